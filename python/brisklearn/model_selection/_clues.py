"""What any kind of ``X`` tells of a row's difficulty, as numbers for trees."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from brisklearn._input.frames import Frame, count_rows, is_sparse, read_frame
from brisklearn._input.numbers import as_cells, check_matrix
from brisklearn._input.records import as_records, fields_of
from brisklearn._input.table import Schema, Table, lookups_of
from brisklearn._runtime.errors import listing
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.stored import Versioned, stored_as
from brisklearn._runtime.types import Array, Data, Rows

# A text column with more values than this, and than a quarter of its rows, holds no categories.
_FEW_CATEGORIES = 32


@stored_as("model_selection.Clues")
@dataclass(frozen=True, eq=False)
class Clues(Versioned):
    """Reads a matrix or a table for its columns, and texts for their lengths.

    The model judges ``X``, so this warns of nothing and passes over what trees cannot read.
    """

    kind: Literal["nothing", "matrix", "table", "texts"] = "nothing"
    positions: list[int] | None = None  # of the columns that are read, unless those are all
    labels: list[Any] | None = None
    schemas: list[Schema] = field(default_factory=list)
    zoned_dates: dict[int, bool] = field(default_factory=dict)

    def categorical(self) -> list[int]:
        return [i for i, schema in enumerate(self.schemas) if schema.categories is not None]

    def read(self, X: Data) -> Rows | None:
        if self.kind == "nothing":
            return None
        if self.kind == "texts":
            texts: Any = as_cells(X, "X").ravel() if hasattr(X, "shape") else X
            return np.fromiter(map(len, map(str, texts)), np.float64)[:, None]
        if self.kind == "matrix":
            matrix: Rows = check_matrix(X, allow_nan=True, sparse=True)
            if self.positions is None:
                return matrix
            # NumPy checks stored positions first, since SciPy crashes on one that is NaN.
            return matrix[:, np.arange(matrix.shape[1])[self.positions]]
        table = Table(self._columns(X), self.zoned_dates)
        if table.is_short():
            coded, left = table.code_plainly(lookups_of(self.schemas))
        else:
            coded, left = np.empty(table.shape, order="F"), list(range(len(table)))
        for index in left:
            coded[:, index] = self.schemas[index].code(table.column(index), expects_unseen=True)
        return coded

    def _columns(self, X: Data) -> Frame:
        positions, labels = self.positions or [], self.labels
        if labels and (records := as_records(X)) is not None:
            return Frame(labels, len(records), fields_of(records, labels), None, True)
        frame = read_frame(X) or _as_frame(X.toarray() if is_sparse(X) else as_cells(X, "X"))
        place = {str(label): index for index, label in enumerate(frame.labels)}
        if labels and not (missing := [label for label in labels if str(label) not in place]):
            return frame.take([place[str(label)] for label in labels])
        if labels and isinstance(labels[0], str) and isinstance(frame.labels[0], str):
            raise ValueError(
                f"X lacks {listing(missing)}, on which the width of an interval depends. Pass "
                "the columns of fit, or fit without those that will not be known."
            )
        return frame.take(positions)


def learn_clues(model: Any, X: Data) -> Clues:
    """Of the columns that a fitted model reads."""
    names = getattr(model, "feature_names_in_", None)
    if traits_of(model).pairwise or (names is None and as_records(X) is not None):
        return Clues()
    with suppress(TypeError, ValueError):
        if (frame := read_frame(X)) is not None:
            place = {str(label): index for index, label in enumerate(frame.labels)}
            if names is not None and place.keys() >= set(names):
                frame = frame.take([place[name] for name in names])
            return _of_table(frame, _used_columns(model, frame.labels), frame.labels)
        if isinstance(X, (list, tuple)) and all(isinstance(each, str) for each in X):
            return Clues("texts")
        cells: Any = X if is_sparse(X) else as_cells(X, "X")
        if cells.ndim == 1 and isinstance(cells[0], str):
            return Clues("texts")
        if cells.ndim == 2:
            labels = None if names is None else list(names)
            used = _used_columns(model, labels or range(cells.shape[1]))
            if not is_sparse(cells) and (labels or cells.dtype.kind not in "biuf"):
                return _of_table(_as_frame(cells), used, labels)
            check_matrix(cells, allow_nan=True, sparse=True)
            return Clues("matrix", used)
    return Clues()


def beside(clues: Rows | None, predicted: Array) -> Rows:
    """The clues, and then the prediction as a last column."""
    if clues is None:
        return np.ascontiguousarray(predicted[:, None])
    if not is_sparse(clues):
        joined = np.empty((count_rows(clues), clues.shape[1] + 1))
        joined[:, :-1], joined[:, -1] = clues, predicted
        return joined
    from scipy.sparse import csr_array, hstack

    stacked = hstack([clues, csr_array(predicted[:, None])], format="csr")
    return check_matrix(stacked, allow_nan=True, sparse=True)


def _as_frame(cells: Array) -> Frame:
    return Frame(list(range(cells.shape[1])), len(cells), list(cells.T))


def _of_table(frame: Frame, used: list[int] | None, labels: list[Any] | None) -> Clues:
    table, schemas, zoned_dates = Table(frame), dict[int, Schema](), {}
    most_categories = max(_FEW_CATEGORIES, table.shape[0] // 4)
    for position in range(len(table)) if used is None else used:
        with suppress(TypeError, ValueError):
            column = table.column(position)
            if column.kind == "empty":
                continue
            if column.levels is None or len(column.levels) <= most_categories:
                if column.is_zoned is not None:
                    zoned_dates[len(schemas)] = column.is_zoned
                schemas[position] = Schema(column.kind, column.levels)
    if not schemas:
        return Clues()
    kept = labels and [labels[position] for position in schemas]
    return Clues("table", list(schemas), kept, list(schemas.values()), zoned_dates)


def _used_columns(model: Any, labels: Any) -> list[int] | None:
    """Those that a leading column transformer keeps. The others may give the target away."""
    for name in ("best_estimator_", "regressor_"):
        if hasattr(model, name):
            return _used_columns(getattr(model, name), labels)
    if hasattr(model, "steps"):
        return _used_columns(model.steps[0][1], labels)
    if not hasattr(model, "transformers_") or not hasattr(model, "remainder"):
        return None
    place = {label: index for index, label in enumerate(labels)}
    is_used = np.zeros(len(labels), bool)
    for _, transformer, key in model.transformers_:
        if isinstance(transformer, str) and transformer == "drop":
            continue
        if not isinstance(key, slice):
            chosen = np.atleast_1d(np.asarray(key, object)).tolist()
            is_used[[place[each] if isinstance(each, str) else each for each in chosen]] = True
        elif isinstance(key.start, str) or isinstance(key.stop, str):
            is_used[place.get(key.start, 0) : place.get(key.stop, len(labels)) + 1] = True
        else:
            is_used[key] = True
    return None if is_used.all() else list(np.flatnonzero(is_used).tolist())
