"""Which rows are distinct, which are near which, and how strongly each picks its neighbours."""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.search import Found, RowSearch, without_own_row
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows, Sparse

_PAIRS_AT_ONCE = 1 << 21
# A pair is held by its row and by its column, and then twice in the joint probabilities.
_BYTES_PER_NEIGHBOR = 32
_BYTES_PER_PAIR = 8


def neighbor_count(perplexity: float, most: int) -> int:
    """Rows beyond three times the perplexity would get next to no probability."""
    return min(most, int(3 * perplexity + 1))


def first_equal_rows(rows: Rows, metric: Metric, threads: int) -> Array:
    """For each prepared row, the number of the first that equals it."""
    if not (metric.name == "precomputed" and is_sparse(rows)):
        return _core.first_equal_rows(rows, threads)
    from scipy.sparse.csgraph import connected_components

    # The rows of a graph differ in which entries they store, but a stored zero links equal ones.
    links = type(rows)((rows.data == 0, rows.indices, rows.indptr), rows.shape, copy=True)
    links.eliminate_zeros()
    groups = connected_components(links, directed=False)[1]
    firsts: Array = np.unique(groups, return_index=True)[1][groups]
    return firsts


def require_stored_neighbors(graph: Sparse, k: int) -> None:
    counts = np.diff(graph.indptr)
    owners = np.repeat(np.arange(len(counts)), counts)
    counts[owners[owners == graph.indices]] -= 1
    if counts.min() < k:
        raise ValueError(
            f"This perplexity needs {k} neighbours for each row, but a row of the sparse distances "
            f"stores only {counts.min()}. Lower perplexity, or give the graph more neighbours."
        )


def stored_neighbors(graph: Sparse, k: int, first_row: int | None = None) -> Found:
    """Each row's least entries, without its own if the rows' numbers start at ``first_row``.

    A row that has too few is filled up with infinite distances.
    """
    owners = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    lengths = graph.data.astype(np.float64)
    if first_row is not None:
        lengths[graph.indices == owners + first_row] = np.inf
    entries = np.lexsort((graph.indices, lengths, owners))
    ranks = np.arange(len(entries)) - graph.indptr[owners]
    entries, places = entries[ranks < k], (owners[ranks < k], ranks[ranks < k])
    distances, indices = np.full((graph.shape[0], k), np.inf), np.zeros((graph.shape[0], k), int)
    distances[places], indices[places] = lengths[entries], graph.indices[entries]
    return distances, indices


class DistinctRows:
    """Searches prepared rows, no two of them equal. Precomputed distances need no rows.

    Queries are prepared as the rows are, so that for the cosine too a row of zeros finds its like.
    """

    def __init__(self, rows: Rows | None, metric: Metric) -> None:
        self._metric = metric
        plain = Metric(metric.kernel, metric.p)
        self._search = RowSearch(np.empty((0, 0)) if rows is None else rows, plain)

    def nearest(
        self, queries: Rows, k: int, n_jobs: int | None, first_row: int | None = None
    ) -> Found:
        """With ``first_row``, the queries are the rows from there on, and skip themselves."""
        if self._metric.name == "precomputed" and is_sparse(queries):
            return stored_neighbors(queries, k, first_row)
        found = self._search.nearest(queries, k + (first_row is not None), n_jobs)
        distances, indices = found if first_row is None else without_own_row(found, first_row)
        return self._metric.finish(distances), indices


def neighbor_affinities(
    rows: Rows, metric: Metric, perplexity: float, n_jobs: int | None, verbose: int | None
) -> Sparse:
    """The probability with which each row picks each of its nearest."""
    from scipy.sparse import csr_array

    n_rows, threads = rows.shape[0], thread_count(n_jobs)
    k = neighbor_count(perplexity, n_rows - 1)
    require_memory(
        float(_BYTES_PER_NEIGHBOR) * n_rows * k,
        f"{k:,} neighbours for each of {n_rows:,} rows",
        "Lower perplexity, or fit on a sample and place the other rows with transform.",
    )
    search = DistinctRows(rows, metric)
    columns, chances = np.empty((n_rows, k), np.int32), np.empty((n_rows, k), np.float32)
    with progress_bar(verbose, n_rows, "Neighbours", "row") as bar:
        for block in row_blocks(n_rows, k, fewest=256, cells=_PAIRS_AT_ONCE):
            distances, indices = search.nearest(rows[block], k, n_jobs, block.start)
            # One sort of whole numbers puts each row in the order of its columns.
            pairs = indices << 32
            pairs |= _core.conditional_probabilities(distances, perplexity, threads).view(np.uint32)
            pairs.sort(axis=1)
            columns[block], chances.view(np.uint32)[block] = pairs >> 32, pairs
            bar.update(len(pairs))
    # SciPy would widen the columns to match wider starts.
    starts = np.arange(n_rows + 1, dtype=np.int32 if columns.size < 2**31 else np.int64) * k
    affinities = csr_array((chances.ravel(), columns.ravel(), starts), (n_rows, n_rows))
    # What fills up a short row of a graph may repeat a column.
    affinities.eliminate_zeros()
    return affinities


def all_affinities(rows: Rows, metric: Metric, perplexity: float, threads: int) -> Array:
    """The probability with which each row picks each other."""
    n_rows = rows.shape[0]
    require_memory(
        float(_BYTES_PER_PAIR) * n_rows**2,
        f"method='exact' on {n_rows:,} rows",
        "Use method='barnes_hut'.",
    )
    affinities = np.empty((n_rows, n_rows), np.float32)
    for block in row_blocks(n_rows, n_rows, fewest=16, cells=_PAIRS_AT_ONCE):
        if metric.name == "precomputed":
            distances = rows[block].astype(np.float64)
        else:
            distances = metric.between(rows[block], rows, threads)
        np.fill_diagonal(distances[:, block], np.inf)
        affinities[block] = _core.conditional_probabilities(distances, perplexity, threads)
    return affinities
