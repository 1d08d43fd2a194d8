"""The user's columns: their names and cells, and where a model expects each."""

from typing import Any

import numpy as np

from brisklearn._input.features import fitted_labels
from brisklearn._input.frames import Frame, cells_of, is_sparse, read_frame
from brisklearn._input.gaps import are_missing
from brisklearn._input.numbers import as_cells, check_shape
from brisklearn._input.stored_columns import as_series
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data, Output


def cells_in(X: Data, name: str = "X") -> Any:
    """A CSR array, an array of numbers, or else one of objects with NaN for missing values."""
    if is_sparse(X):
        from scipy.sparse import csr_array

        check_shape(X.shape, name)
        return csr_array(X)
    if (frame := read_frame(X, name)) is None:
        cells = as_cells(X, name)
        check_shape(cells.shape, name)
        return cells
    check_shape(frame.shape, name)
    columns = list(map(_cells_of_column, frame.stored()))
    if all(column.dtype.kind in "fiu" for column in columns):
        return np.stack(columns, axis=1)
    cells = np.stack([column.astype(object) for column in columns], axis=1)
    cells[are_missing(cells)] = np.nan
    return cells


def _cells_of_column(stored: Any) -> Array:
    if isinstance(stored, list | tuple):
        return np.fromiter(stored, object, len(stored))
    cells = stored if isinstance(stored, np.ndarray) else cells_of(as_series(stored))
    # As objects, nanoseconds would become integers.
    return cells.astype(f"{cells.dtype.kind}8[us]") if cells.dtype.kind in "Mm" else cells


def names_of(X: Data, reader: Any, count: int) -> list[str]:
    if (frame := read_frame(X)) is not None:
        return list(map(str, frame.labels))
    fitted = fitted_labels(reader) or ()
    return list(map(str, fitted)) if len(fitted) == count else [f"x{j}" for j in range(count)]


def first_players(X: Data, reader: Any, count: int) -> Array:
    """Where in ``X`` each column is that ``reader`` was fitted on; -1 for one that it drops."""
    frame, fitted = read_frame(X), fitted_labels(reader)
    if frame is not None and fitted is not None:
        place = {str(label): index for index, label in enumerate(frame.labels)}
        found = np.array([place.get(str(label), -1) for label in fitted])
        if (found >= 0).any() if hasattr(reader, "feature_names_in_") else (found >= 0).all():
            return found
    return np.arange(count)


def aligned(background: Data, X: Any, names: list[str]) -> Output:
    """The background, with the columns of ``X`` in their order, and with labels if that has any."""
    theirs, ours = read_frame(background, "background"), read_frame(X)
    if theirs is not None:
        check_shape(theirs.shape, "background")
        place = {str(label): index for index, label in enumerate(theirs.labels)}
        if not (missing := [name for name in names if name not in place]):
            order = [place[name] for name in names]
            return as_table(theirs if order == list(range(len(place))) else theirs.take(order))
        if ours is not None:
            raise ValueError(f"background lacks {listing(missing)}. Give it the columns of X.")
    cells = cells_in(background, "background")
    if cells.shape[1] != len(names):
        raise ValueError(f"background has {cells.shape[1]} features, but X has {len(names)}.")
    if ours is None:
        return cells
    cells = cells.toarray() if is_sparse(cells) else cells
    if hasattr(X, "infer_objects"):
        return type(X)(cells, columns=X.columns).infer_objects()
    return Frame(ours.labels, len(cells), list(cells.T), is_records=True).to_records()


def as_table(frame: Frame) -> Output:
    """In a form whose rows can be counted and taken."""
    return frame.to_records() if frame.is_records else frame.to_native()
