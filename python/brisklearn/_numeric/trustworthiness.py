"""The trustworthiness of checked rows."""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import DENSE_SHARE_FOR_PAIRS, Metric
from brisklearn._numeric.search import RowSearch
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

_DISTANCES_AT_ONCE = 1 << 22
# On a wide table, sorting more than a few rows would cost more than the ranks.
_ROWS_FOR_A_CENTRE = 9


def rank_score(rows: Rows, places: Rows, k: int, metric: Metric, n_jobs: int | None) -> float:
    n_rows, threads = rows.shape[0], thread_count(n_jobs)
    # The search freezes what it is given.
    neighbors = RowSearch(places.copy(), Metric("euclidean")).nearest(None, k, n_jobs)[1]
    prepared = metric.prepare(dense_if_fuller(rows, DENSE_SHARE_FOR_PAIRS), is_query=False)
    excess = _excess_ranks(prepared, neighbors, metric, threads)
    return float(1 - 2 * excess / (n_rows * k * (2 * n_rows - 3 * k - 1)))


def _excess_ranks(rows: Rows, neighbors: Array, metric: Metric, threads: int) -> float:
    n_rows, queries = rows.shape[0], metric.as_queries(rows)
    if is_sparse(rows):
        return _core.sparse_excess_ranks(queries, rows, metric.kernel, metric.p, neighbors, threads)
    if metric.kernel == "euclidean" and queries is rows:
        sample = np.sort(rows[:: 1 + n_rows // _ROWS_FOR_A_CENTRE], axis=0)
        centre = sample[len(sample) // 2].astype(np.float64)
        return _core.euclidean_excess_ranks(rows, centre, neighbors, threads)
    excess = 0.0
    for block in row_blocks(n_rows, n_rows, fewest=16, cells=_DISTANCES_AT_ONCE):
        is_given = metric.name == "precomputed"
        distances = rows[block] if is_given else metric.between(queries[block], rows, threads)
        excess += _core.excess_ranks(distances, block.start, neighbors[block], threads)
    return excess
