"""Putting transformers' outputs side by side."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from brisklearn._input.column import join_columns
from brisklearn._input.features import numbered_names
from brisklearn._input.frames import as_frame, cells_of, is_sparse, to_frame
from brisklearn._input.numbers import as_cells, as_floats, check_matrix
from brisklearn._runtime.errors import warn
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning


def check_block(block: Data, n_rows: int, owner: str) -> Data:
    """One transformer's output, as a frame, a sparse matrix or an array with a row for each row."""
    if as_frame(block) is None and not is_sparse(block):
        block = as_cells(block, f"The output of {owner}")
    if block.shape == (0, 0):  # A polars frame without columns has no rows either.
        return np.empty((n_rows, 0))
    if len(block.shape) != 2 or block.shape[0] != n_rows:
        raise ValueError(
            f"The output of {owner} must be 2-D with {n_rows} rows, got shape {block.shape}. "
            "To give it a table of one column, put the column in a list."
        )
    return block


def in_row_order(block: Data, source: Data, owner: str) -> Data:
    """A pandas block whose index is that of ``source`` in another order, put back in order."""
    given: Any = getattr(source, "index", None)
    found: Any = getattr(block, "index", None)
    if not (hasattr(given, "nlevels") and hasattr(found, "nlevels")) or found.equals(given):
        return block
    # groupby puts its keys before the index.
    found = found.droplevel(list(range(found.nlevels - given.nlevels)))
    is_reordered = (
        found.names == given.names and found.isin(given).all() and given.isin(found).all()
    )
    if found.equals(given) or not is_reordered:
        return block
    if not given.is_unique:
        raise ValueError(
            f"The output of {owner} has the index of X in another order, and labels repeat, so "
            "its rows cannot be put back. Call reset_index(drop=True) on X first."
        )
    if found.nlevels == 1 and np.array_equal(found, np.arange(len(found))):
        warn(
            DataWarning,
            f"The output of {owner} is indexed from 0, and X by the same numbers in another order. "
            "Its rows were taken by position, which is wrong if it sorted them. Call "
            "reset_index(drop=True) on X first.",
        )
        return block
    return block.iloc[found.get_indexer(given)]


def is_sparse_enough(blocks: list[Data], threshold: float) -> bool:
    if not any(map(is_sparse, blocks)):
        return False
    stored = sum(block.nnz if is_sparse(block) else math.prod(block.shape) for block in blocks)
    return bool(stored < threshold * sum(math.prod(block.shape) for block in blocks))


def stack_sparse(blocks: list[Data]) -> Data:
    from scipy import sparse

    name = "the output, which is sparse under this sparse_threshold,"
    parts = [b if is_sparse(b) else check_matrix(b, name, allow_nan=True) for b in blocks]
    return as_sparse_output(sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr"))


def stack_dense(blocks: list[Data], n_rows: int) -> Array:
    width = sum(block.shape[1] for block in blocks)
    require_memory(8 * n_rows * width, "The dense output", "Raise sparse_threshold.")
    parts: list[Array] = [np.empty((n_rows, 0))] if width == 0 else []
    for block in blocks:
        frame = as_frame(block)
        if frame is None:
            parts.append(block.toarray() if is_sparse(block) else block)
        else:
            parts += [cells_of(series) for series in frame.iter_columns()]
    if not all(part.dtype.kind in "biuf" for part in parts):
        return join_columns(parts)
    if np.result_type(*parts) == np.float64:
        parts = [as_floats(part, "A column beside floats in ColumnTransformer") for part in parts]
    return np.column_stack(parts)


def stack_frames(blocks: list[Data], container: str, source: Data) -> Data:
    """A DataFrame in which each column keeps its type. Its names are yet to be set."""
    import narwhals as nw

    frames = []
    for number, block in enumerate(blocks):
        named = to_frame(block, numbered_names(f"{number}_", block.shape[1]), container, None)
        # The rows are in order by now, whatever their index says.
        frames.append(nw.maybe_reset_index(nw.from_native(named)))
    whole = nw.concat(frames, how="horizontal").to_native()
    if container == "pandas" and hasattr(source, "index"):
        whole.index = source.index
    return whole
