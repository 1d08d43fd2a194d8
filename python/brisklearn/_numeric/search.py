"""Finding the nearest of some stored rows, exactly: what every user of neighbours builds on."""

from typing import Any, Literal

import numpy as np

from brisklearn._numeric.distances import Metric
from brisklearn._numeric.indexes import index_of
from brisklearn._runtime.memory import memory_limit, require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows
from brisklearn._runtime.valid import check_choice, check_integer

Algorithm = Literal["auto", "brute", "kd_tree", "ball_tree"]
# Distances and indices, each of shape (n_queries, k).
Found = tuple[Array, Array]
# Distances and indices of all queries in a row, and where each query's start.
Ragged = tuple[Array, Array, Array]

# A neighbour within a radius is held twice, at 16 bytes, while the result is put together.
_BYTES_PER_NEIGHBOR = 48
# Asking for the memory's limit takes longer than a small search.
_NEIGHBORS_THAT_ALWAYS_FIT = 2_000_000
_NEIGHBORS_AT_ONCE = 1 << 18


def check_neighbor_count(wanted: int | None, n_rows: int, leaves_one_out: bool = False) -> int:
    k = check_integer("n_neighbors", wanted, 1)
    if k + leaves_one_out > n_rows:
        others = ", and a row is not its own neighbour" if leaves_one_out else ""
        raise ValueError(
            f"n_neighbors={k} is too many: the model was fitted on n_samples = {n_rows} "
            f"rows{others}. Lower n_neighbors."
        )
    return k


def require_room_for_neighbors(n_queries: int, k: int) -> None:
    require_memory(16.0 * n_queries * k, "These neighbours", "Query fewer rows at a time.")


class RowSearch:
    """An index of rows that ``metric`` has prepared. It is a cache, and is never stored.

    Queries are checked matrices, or None for each row among the others. Neighbours are ordered
    by distance and then by index.
    """

    def __init__(self, rows: Rows, metric: Metric, algorithm: Algorithm = "auto") -> None:
        self._rows, self._metric = rows, metric
        self._index = index_of(rows, metric, "auto" if algorithm == "ball_tree" else algorithm)

    def _prepared(self, X: Rows | None) -> Rows:
        if X is None:
            return self._metric.as_queries(self._rows)
        return self._metric.prepare(X, is_query=True)

    def nearest(self, X: Rows | None, k: int, n_jobs: int | None, verbose: int | None = 0) -> Found:
        queries, count, threads = self._prepared(X), k + (X is None), thread_count(n_jobs)
        require_room_for_neighbors(queries.shape[0], k)
        if verbose:
            with progress_bar(True, queries.shape[0], "Neighbours", "row") as bar:
                found = self._index.nearest(queries, count, threads, bar.update)
        else:
            found = self._index.nearest(queries, count, threads, None)
        distances, indices = without_own_row(found) if X is None else found
        return self._metric.finish(distances), indices

    def nearest_in_other_groups(
        self, group_of: Array, k: int, n_jobs: int | None, verbose: int | None = 0
    ) -> Found:
        """Each row's neighbours among the rows whose group has another code."""
        sizes = np.bincount(group_of)[group_of]
        if k > (n_others := len(sizes) - sizes.max()):
            raise ValueError(
                f"n_neighbors={k} is too many: only {n_others} rows lie outside the largest of "
                "the groups. Lower n_neighbors, or use more groups."
            )
        queries, threads = self._prepared(None), thread_count(n_jobs)
        distances, indices = np.empty((len(sizes), k)), np.empty((len(sizes), k), np.int64)
        # Largest groups first, so that a block's first row needs the most spare neighbours.
        waiting = np.argsort(-sizes, kind="stable")
        with progress_bar(verbose, len(sizes), "Neighbours", "row") as bar:
            while len(waiting):
                count = k + int(sizes[waiting[0]])
                rows, waiting = np.split(waiting, [1 + _NEIGHBORS_AT_ONCE // count])
                near, found = self._index.nearest(queries[rows], count, threads, bar.update)
                kept = group_of[found] != group_of[rows, np.newaxis]
                kept &= kept.cumsum(axis=1) <= k
                distances[rows] = near[kept].reshape(-1, k)
                indices[rows] = found[kept].reshape(-1, k)
        return self._metric.finish(distances), indices

    def within(self, X: Rows | None, radius: float, n_jobs: int | None) -> Ragged:
        queries, threads = self._prepared(X), thread_count(n_jobs)
        reach = self._metric.reach(radius)
        most = n_pairs = queries.shape[0] * self._rows.shape[0]
        if n_pairs > _NEIGHBORS_THAT_ALWAYS_FIT:
            most = memory_limit() // _BYTES_PER_NEIGHBOR
        try:
            if n_pairs > most:
                # A sample shows at once what would otherwise fail only when memory is full.
                sample = queries[:: max(1, queries.shape[0] // 100)].copy()
                self._index.within(
                    sample, reach, 2 * most * sample.shape[0] // queries.shape[0], threads
                )
            distances, indices, starts = self._index.within(queries, reach, most, threads)
        except MemoryError:
            raise MemoryError(
                f"radius={radius} takes in more than the {most:,} neighbours that memory can "
                "hold. Lower it, or query fewer rows at a time."
            ) from None
        kept = self._metric.finish(distances) <= radius
        if X is None:
            kept &= indices != np.repeat(np.arange(queries.shape[0]), np.diff(starts))
        if kept.all():
            return distances, indices, starts
        return distances[kept], indices[kept], np.append(0, np.cumsum(kept))[starts]


def without_own_row(found: Found, start: int = 0) -> Found:
    """One neighbour fewer for the queries that are the stored rows from ``start`` on."""
    distances, indices = found
    n_queries, count = indices.shape
    is_own = indices == np.arange(start, start + n_queries)[:, None]
    # A row with enough earlier duplicates is not among its own neighbours; it loses the last.
    is_own[:, -1] |= ~is_own.any(axis=1)
    shape = n_queries, count - 1
    return distances[~is_own].reshape(shape), indices[~is_own].reshape(shape)


def neighbor_graph(found: Found | Ragged, n_rows: int, mode: str = "connectivity") -> Any:
    """A CSR matrix with a row for each query and a column for each stored row."""
    from scipy.sparse import csr_matrix

    check_choice("mode", mode, ("connectivity", "distance"))
    distances, indices = found[:2]
    starts = found[2] if len(found) == 3 else np.arange(0, indices.size + 1, indices.shape[1])
    values = distances.ravel() if mode == "distance" else np.ones(indices.size)
    return csr_matrix((values, indices.ravel(), starts), shape=(len(starts) - 1, n_rows))
