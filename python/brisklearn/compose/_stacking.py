"""Putting transformers' outputs side by side."""

from __future__ import annotations

import math

import numpy as np

from brisklearn._input.column import as_cells, join_columns
from brisklearn._input.features import numbered_names
from brisklearn._input.frames import as_frame, is_sparse, to_frame
from brisklearn._input.numbers import check_matrix
from brisklearn._memory import require_memory
from brisklearn._typing import Array, Data


def check_block(block: Data, n_rows: int, owner: str) -> Data:
    """One transformer's output, as a frame, a sparse matrix or an array with a row for each row."""
    if as_frame(block) is None and not is_sparse(block):
        block = as_cells(block, f"The output of {owner}")
    if len(block.shape) != 2 or block.shape[0] != n_rows:
        raise ValueError(
            f"The output of {owner} must be 2-D with {n_rows} rows, got shape {block.shape}. "
            "To give it a table of one column, put the column in a list."
        )
    return block


def is_sparse_enough(blocks: list[Data], threshold: float) -> bool:
    if not any(map(is_sparse, blocks)):
        return False
    stored = sum(block.nnz if is_sparse(block) else math.prod(block.shape) for block in blocks)
    return bool(stored < threshold * sum(math.prod(block.shape) for block in blocks))


def stack_sparse(blocks: list[Data]) -> Data:
    from scipy import sparse

    name = "the output, which is sparse under this sparse_threshold,"
    parts = [b if is_sparse(b) else check_matrix(b, name, allow_nan=True) for b in blocks]
    return sparse.hstack([sparse.csr_matrix(part) for part in parts], format="csr")


def stack_dense(blocks: list[Data], n_rows: int) -> Array:
    width = sum(block.shape[1] for block in blocks)
    require_memory(8 * n_rows * width, "The dense output", "Raise sparse_threshold.")
    parts: list[Array] = [np.empty((n_rows, 0))] if width == 0 else []
    for block in blocks:
        frame = as_frame(block)
        if frame is None:
            parts.append(block.toarray() if is_sparse(block) else block)
        else:
            parts += [series.to_numpy() for series in frame.iter_columns()]
    are_numbers = all(part.dtype.kind in "biuf" for part in parts)
    return np.column_stack(parts) if are_numbers else join_columns(parts)


def stack_frames(blocks: list[Data], container: str, source: Data) -> Data:
    """A DataFrame in which each column keeps its type. Its names are yet to be set."""
    import narwhals as nw

    frames = []
    for number, block in enumerate(blocks):
        named = to_frame(block, numbered_names(f"{number}_", block.shape[1]), container, None)
        # Rows belong together by position, whatever a transformer did to pandas' index.
        frames.append(nw.maybe_reset_index(nw.from_native(named)))
    whole = nw.concat(frames, how="horizontal").to_native()
    if container == "pandas" and hasattr(source, "index"):
        whole.index = source.index
    return whole
