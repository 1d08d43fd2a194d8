"""Putting transformers' outputs side by side."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.column import join_columns
from brisklearn._input.features import numbered_names
from brisklearn._input.frames import Frame, as_frame, cells_of, is_sparse, to_frame
from brisklearn._input.joining import joined_rows
from brisklearn._input.layout import Layout, as_vectors, for_others
from brisklearn._input.numbers import as_cells, as_floats, check_matrix
from brisklearn._input.row_order import in_row_order
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Output


@dataclass(frozen=True)
class Vectors:
    """A block of numbers whose columns keep their own types."""

    columns: list[Array]
    shape: tuple[int, int]


def passed_through(frame: Frame, layout: Layout | None) -> Output:
    """Columns for an array of outputs. Numbers are spared the making of a DataFrame."""
    if frame.source is None or set(map(type, frame.stored())) == {np.ndarray}:
        vectors = as_vectors(frame, layout) if frame.source is None else frame.stored()
        if all(vector.dtype.kind in "iuf" for vector in vectors):
            return Vectors(vectors, frame.shape)
    return for_others(frame, layout)


def checked_block(block: Any, X: Any, name: str, factor: float | None) -> Output:
    """One transformer's output times its weight, with a row for each row of ``X``, in order."""
    n_rows, title = X.shape[0], f"The output of {name!r}"
    is_frame = as_frame(block) is not None
    if not (is_frame or is_sparse(block) or type(block) is Vectors):
        block = as_cells(block, title)
    if block.shape == (0, 0):  # A polars frame without columns has no rows either.
        return np.empty((n_rows, 0))
    if len(block.shape) != 2 or block.shape[0] != n_rows:
        raise ValueError(
            f"{title} must be 2-D with {n_rows} rows, got shape {block.shape}. "
            "To give it a table of one column, put the column in a list."
        )
    block = in_row_order(block, X, repr(name)) if is_frame else block
    if factor is None:
        return block
    return (block if is_sparse(block) else as_floats(stack_dense([block], n_rows), title)) * factor


def is_sparse_enough(blocks: list[Any], threshold: float) -> bool:
    if not any(map(is_sparse, blocks)):
        return False
    stored = sum(block.nnz if is_sparse(block) else math.prod(block.shape) for block in blocks)
    return bool(stored < threshold * sum(math.prod(block.shape) for block in blocks))


def stack_sparse(blocks: list[Any]) -> Output:
    from scipy import sparse

    name = "the output, which is sparse under this sparse_threshold,"
    parts = [stack_dense([b], b.shape[0]) if type(b) is Vectors else b for b in blocks]
    parts = [b if is_sparse(b) else check_matrix(b, name, allow_nan=True) for b in parts]
    joined = joined_rows(parts)
    if joined is None:
        return as_sparse_output(sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr"))
    return as_sparse_output(sparse.csr_matrix(*joined))


def stack_dense(blocks: list[Any], n_rows: int) -> Array:
    width = sum(block.shape[1] for block in blocks)
    require_memory(8 * n_rows * width, "The dense output", "Raise sparse_threshold.")
    parts: list[Array] = [np.empty((n_rows, 0))] if width == 0 else []
    for block in blocks:
        frame = as_frame(block)
        if type(block) is Vectors:
            parts += block.columns
        elif frame is None:
            parts.append(block.toarray() if is_sparse(block) else block)
        else:
            parts += [cells_of(series) for series in frame.iter_columns()]
    if not all(part.dtype.kind in "biuf" for part in parts):
        return join_columns(parts)
    if np.result_type(*parts) == np.float64:
        parts = [as_floats(part, "A column beside floats in ColumnTransformer") for part in parts]
    return np.column_stack(parts)


def stack_frames(blocks: list[Any], container: str, source: Any) -> Output:
    """A DataFrame in which each column keeps its type. Its names are yet to be set."""
    import narwhals as nw

    frames = []
    for number, block in enumerate(blocks):
        named = to_frame(block, numbered_names(f"{number}_", block.shape[1]), container, None)
        # The rows are in order by now, whatever their index says.
        frames.append(nw.maybe_reset_index(nw.from_native(named)))
    whole = nw.concat(frames, how="horizontal").to_native()
    if container == "pandas" and (index := getattr(source, "index", None)) is not None:
        whole.index = index
    return whole
