"""The silhouette of checked rows."""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import DENSE_SHARE_FOR_PAIRS, Metric
from brisklearn._runtime.types import Array, Rows

_DISTANCES_AT_ONCE = 1 << 21
# The core takes clusters two at a time, which is slow if most of them are tiny.
_LEAST_MEAN_SIZE = 24

# Each row's summed distance to its own cluster, and its least mean distance to another.
_Totals = tuple[Array, Array]


def silhouettes(matrix: Rows, codes: Array, measure: Metric, threads: int) -> Array:
    """One for each row. ``codes`` number two or more clusters from 0, with none left out."""
    # With the rows grouped by cluster, each cluster's distances are one run to sum.
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    codes = codes[order]
    is_precomputed = measure.name == "precomputed"
    matrix = dense_if_fuller(matrix, DENSE_SHARE_FOR_PAIRS)
    rows = matrix
    if not is_precomputed:
        rows = matrix[order] if is_sparse(matrix) else _core.rows_at(matrix, order, threads)
        rows = measure.prepare(rows, is_query=False)
    totals = None if is_precomputed else _from_each_pair_once(rows, sizes, measure, threads)
    within, nearest = totals or _from_blocks(rows, order, codes, measure, threads)

    peers = sizes[codes] - 1
    within /= np.maximum(peers, 1)
    larger = np.maximum(within, nearest)
    is_defined = (peers > 0) & (larger > 0)
    values = np.zeros(len(order))
    values[order[is_defined]] = (nearest - within)[is_defined] / larger[is_defined]
    return values


def _from_each_pair_once(rows: Rows, sizes: Array, measure: Metric, threads: int) -> _Totals | None:
    """None where that is slow, a sum could overflow, or a row has no direction."""
    if rows.shape[0] < _LEAST_MEAN_SIZE * len(sizes) or measure.as_queries(rows) is not rows:
        return None
    values = rows.data[np.newaxis] if is_sparse(rows) else rows
    # The core adds up chords, which are in no fixed ratio to their arcs.
    if measure.name == "haversine":
        return None
    if not _core.largest_magnitude(values, threads) < 1e150 or measure.p < 1:
        return None
    # Cosine distances come out doubled, but silhouettes are ratios, so any unit will do.
    takes_roots = measure.name != "cosine"
    return _core.cluster_distances(
        rows, np.cumsum(sizes), measure.kernel, measure.p, takes_roots, threads
    )


def _from_blocks(rows: Rows, order: Array, codes: Array, measure: Metric, threads: int) -> _Totals:
    n_rows, sizes = rows.shape[0], np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    within, nearest = np.empty((2, n_rows))
    for block in row_blocks(n_rows, n_rows, fewest=16, cells=_DISTANCES_AT_ONCE):
        if measure.name == "precomputed":
            distances = (
                rows[order[block]].toarray()[:, order]
                if is_sparse(rows)
                else rows[np.ix_(order[block], order)]
            )
        else:
            distances = measure.between(measure.as_queries(rows[block]), rows, threads)
        np.fill_diagonal(distances[:, block], 0)
        with np.errstate(over="ignore"):
            sums = np.add.reduceat(distances, starts, axis=1, dtype=np.float64)
        if np.isinf(sums).any():
            sums = np.add.reduceat(distances / (2 * n_rows), starts, axis=1)
        own = (np.arange(len(sums)), codes[block])
        within[block] = sums[own]
        sums[own] = np.inf
        nearest[block] = (sums / sizes).min(axis=1)
    return within, nearest
