"""Dask's arrays and frames, where a table is needed in one process."""

import math
from typing import Any

import numpy as np

from brisklearn._runtime.memory import memory_limit
from brisklearn._runtime.types import Array, Data

ON_DASK = (
    "Only KMeans, PCA, NearestNeighbors, LinearRegression, Ridge and LogisticRegression of "
    "brisklearn.dask fit on a table that stays on Dask, and brisklearn.dask.predict applies any "
    "fitted model to one."
)


def is_dask(data: object) -> bool:
    return hasattr(type(data), "__dask_graph__")


def _count_cells(block: Any) -> int:
    """Text in a frame counts as a cell for every eight bytes."""
    n_bytes = np.sum(block.memory_usage(index=False, deep=True)) if hasattr(block, "iloc") else 0
    return int(max(math.prod(block.shape), n_bytes // 8))


def _cells_up_to(data: Any, most: float) -> int:
    """Unknown sizes are counted where the blocks lie, in growing waves, until they are too many."""
    import dask

    if hasattr(type(data), "chunks"):
        known = math.prod(sum(size for size in sizes if size > 0) for sizes in data.chunks)
        if known > most or not math.isnan(data.size):
            return int(known)
    blocks = data.to_delayed()
    blocks = blocks if isinstance(blocks, list) else blocks.ravel().tolist()
    n_cells, first = 0, 0
    while first < len(blocks) and n_cells <= most:
        wave = blocks[first : 2 * first + 8]
        n_cells += sum(dask.compute(*map(dask.delayed(_count_cells), wave)))
        first += len(wave)
    return n_cells


def refuse_too_large(data: Any, name: str) -> None:
    """Refuse what is on Dask and cannot be gathered. Anything else passes."""
    if not (is_dask(data) and hasattr(data, "to_delayed") and hasattr(type(data), "ndim")):
        return
    dtype = data.dtype if hasattr(type(data), "dtype") else None
    size = dtype.itemsize if isinstance(dtype, np.dtype) else 8
    # The blocks are held while they are joined, and the whole while it is converted to floats.
    per_cell = size + (size if dtype == np.float32 else max(size, 8))
    limit = memory_limit()
    if (n_bytes := per_cell * _cells_up_to(data, limit / per_cell)) > limit:
        raise MemoryError(
            f"{name} is on Dask. Gathering it would take at least {n_bytes / 1e9:,.1f} GB, and "
            f"this process may use {limit / 1e9:,.1f} GB. {ON_DASK} Otherwise, take a sample."
        )


def gathered(data: Data, name: str = "X") -> Array:
    """``np.asarray``, for what may be on Dask."""
    refuse_too_large(data, name)
    return np.asarray(data)
