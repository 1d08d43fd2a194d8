"""The indexes behind ``RowSearch``, for rows and queries that are dense or sparse."""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric, as_sparse
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.types import Array, Progress, Rows, Sparse

# Sparse queries of dense rows are made dense in blocks of this size.
_CELLS_AT_ONCE = 1 << 23
# Emptier rows are never made dense, which bounds the memory that it takes.
_LEAST_DENSE_SHARE = 1 / 32


def frozen_rows(rows: Rows) -> Rows:
    for array in (rows.data, rows.indices, rows.indptr) if is_sparse(rows) else (rows,):
        frozen(array)
    return rows


def index_of(rows: Rows, metric: Metric, algorithm: str) -> "DenseIndex | SparseIndex":
    if metric.name == "precomputed":
        return PrecomputedIndex(_core.NeighborIndex())
    rows = frozen_rows(in_faster_form(rows, metric))
    if is_sparse(rows):
        return SparseIndex(_core.SparseIndex(rows, metric.kernel, metric.p))
    return DenseIndex(_core.NeighborIndex(rows, metric.kernel, metric.p, algorithm))


def in_faster_form(rows: Rows, metric: Metric) -> Rows:
    """Sparse rows as dense ones, if those are searched faster."""
    return rows.toarray() if is_sparse(rows) and _is_dense_faster(rows, metric) else rows


def _is_dense_faster(rows: Sparse, metric: Metric) -> bool:
    """By the cycles that a pair of rows takes, if the queries are like the rows."""
    n_rows, n_columns = rows.shape
    if rows.nnz < _LEAST_DENSE_SHARE * n_rows * n_columns:
        return False
    if metric.kernel in ("euclidean", "manhattan"):
        sparse = 2 + 2 * np.square(np.bincount(rows.indices) / n_rows).sum()
    else:
        sparse = 10 + 2.5 * rows.nnz / n_rows
    return bool(n_columns * (0.05 if metric.kernel == "euclidean" else 0.3) < sparse)


class SparseIndex:
    def __init__(self, native: _core.SparseIndex) -> None:
        self._native = native

    def nearest(self, X: Rows, k: int, threads: int, progress: Progress) -> tuple[Array, Array]:
        return self._native.nearest(as_sparse(X), k, threads, progress)

    def within(self, X: Rows, radius: float, most: int, threads: int) -> tuple[Array, Array, Array]:
        return self._native.within(as_sparse(X), radius, most, threads)


class DenseIndex:
    def __init__(self, native: _core.NeighborIndex) -> None:
        self._native = native

    def nearest(self, X: Rows, k: int, threads: int, progress: Progress) -> tuple[Array, Array]:
        if not is_sparse(X):
            return self._native.nearest(X, k, threads, progress)
        distances, indices = np.empty((X.shape[0], k)), np.empty((X.shape[0], k), np.int64)
        for block in row_blocks(X.shape[0], X.shape[1], cells=_CELLS_AT_ONCE):
            found = self._native.nearest(X[block].toarray(), k, threads, progress)
            distances[block], indices[block] = found
        return distances, indices

    def within(self, X: Rows, radius: float, most: int, threads: int) -> tuple[Array, Array, Array]:
        if not is_sparse(X):
            return self._native.within(X, radius, most, threads)
        parts = []
        for block in row_blocks(X.shape[0], X.shape[1], cells=_CELLS_AT_ONCE):
            near, found, starts = self._native.within(X[block].toarray(), radius, most, threads)
            parts.append((near, found, np.diff(starts)))
            most -= len(found)
        distances, indices, counts = map(np.concatenate, zip(*parts, strict=True))
        return distances, indices, np.append(0, np.cumsum(counts))


class PrecomputedIndex(DenseIndex):
    """Queries are distances. Sparse ones are a graph, in which only stored entries count."""

    def nearest(self, X: Rows, k: int, threads: int, progress: Progress) -> tuple[Array, Array]:
        if not is_sparse(X):
            return super().nearest(X, k, threads, progress)
        if (fewest := np.diff(X.indptr).min()) < k:
            raise ValueError(
                f"{k} neighbours are needed for each row, but a row of the sparse distances stores "
                f"only {fewest}. Lower n_neighbors, or compute a graph with more neighbours."
            )
        entries = _nearest_first(X)[X.indptr[:-1, np.newaxis] + np.arange(k)]
        if progress:
            progress(X.shape[0])
        return X.data[entries].astype(np.float64), X.indices[entries].astype(np.int64)

    def within(self, X: Rows, radius: float, most: int, threads: int) -> tuple[Array, Array, Array]:
        if not is_sparse(X):
            return super().within(X, radius, most, threads)
        entries = _nearest_first(X)
        distances = X.data[entries].astype(np.float64)
        kept = distances <= radius
        starts = np.append(0, np.cumsum(kept))[X.indptr]
        return distances[kept], X.indices[entries[kept]].astype(np.int64), starts


def _nearest_first(graph: Sparse) -> Array:
    """The places of the entries, in order of row, distance and column."""
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    return np.lexsort((graph.indices, graph.data, rows))
