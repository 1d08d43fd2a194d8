"""A weighted centre for each cluster. Rows with negative labels are in none."""

from collections.abc import Iterator

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Rows

_DISTANCES_AT_ONCE = 1 << 21


def _members(labels: Array) -> Iterator[Array]:
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    return iter(np.split(order, starts)[1:])


def _room_for_centres(matrix: Rows, labels: Array) -> Array:
    count, n_columns = int(labels.max()) + 1, matrix.shape[1]
    what = f"{count:,} dense centres of {n_columns:,} features"
    require_memory(8.0 * count * n_columns, what, "Pass store_centers=None.")
    return np.empty((count, n_columns))


def centroids(matrix: Rows, labels: Array, weights: Array) -> Array:
    centres = _room_for_centres(matrix, labels)
    for centre, members in zip(centres, _members(labels), strict=True):
        shares, rows = weights[members] / weights[members].sum(), matrix[members]
        if is_sparse(rows):
            centre[:] = shares @ rows
        else:
            # Offsets from one of the rows keep the digits that a large common part would take.
            anchor = rows[shares.argmax()].astype(np.float64)
            centre[:] = anchor + ((rows - anchor) * shares[:, np.newaxis]).sum(axis=0)
    return centres


def medoids(
    matrix: Rows, prepared: Rows, metric: Metric, labels: Array, weights: Array, threads: int
) -> Array:
    """In each cluster, the first row with the least weighted sum of distances to the others."""
    centres = _room_for_centres(matrix, labels)
    for centre, members in zip(centres, _members(labels), strict=True):
        rows, sums = prepared[members], np.empty(len(members))
        for block in row_blocks(len(sums), len(sums), fewest=16, cells=_DISTANCES_AT_ONCE):
            distances = metric.between(rows[block], rows, threads)
            sums[block] = np.einsum("ij,j->i", distances, weights[members])
        best = matrix[members[[sums.argmin()]]]
        centre[:] = best.toarray()[0] if is_sparse(best) else best[0]
    return centres
