"""The exact minimum spanning tree of some rows."""

import math
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.indexes import in_faster_form
from brisklearn._runtime.types import Array, Progress, Rows


class SpanningTree(NamedTuple):
    ends: Array  # (n_rows - 1, 2)
    weights: Array  # in the metric's units, in no promised order
    cores: Array  # each row's distance to its ``min_samples``-th nearest, itself being the first
    nearest: tuple[Array, Array] | None = None  # distances and indices, if asked for

    def linkage(self, threads: int = 1) -> Array:
        """SciPy's table of the single linkage."""
        return _core.linkage_of_edges(self.ends, self.weights, threads)


def spanning_tree(
    rows: Rows,
    metric: Metric,
    threads: int,
    progress: Progress = None,
    *,
    min_samples: int = 1,
    alpha: float = 1.0,
    n_nearest: int = 0,
) -> SpanningTree:
    """The tree under the weights max(distance / alpha, core of one row, core of the other).

    By default those are the distances. The rows are prepared by ``metric``; precomputed ones are
    symmetric, and parts that no finite distance links are joined by infinite edges. Progress is
    two for each row, less one. Unless precomputed, each row's ``n_nearest`` come at little cost.
    """
    if metric.name == "precomputed":
        cores = np.zeros(rows.shape[0])
        if min_samples > 1:
            cores = _core.kth_least_entries(rows, min_samples, threads, progress)
        elif progress:
            progress(rows.shape[0])
        return SpanningTree(*_core.prim_edges(rows, cores, alpha, progress), cores)

    native = _core.SpanningTree(
        in_faster_form(rows, metric),
        metric.kernel,
        metric.p,
        min_samples,
        n_nearest,
        threads,
        progress,
    )
    floors = native.core_distances()
    # Rows of zeros share an axis, yet are as far from each other as from any row.
    apart = metric.lack_direction(rows)
    floors[apart] = math.sqrt(2) * (min_samples > 1)
    cores = metric.finish(floors.copy())
    if alpha != 1:
        floors = metric.unfinish(alpha * cores)
    scaled_cores = floors.copy()
    floors[apart] = np.maximum(floors[apart], math.sqrt(2))
    ends, found = native.edges(floors, threads, progress)
    weights = metric.finish(found.copy()) / alpha
    if alpha != 1:
        # Scaling there and back would round the cores.
        for end in ends.T:
            weights = np.where(found == scaled_cores[end], cores[end], weights)
    if not n_nearest:
        return SpanningTree(ends, weights, cores)
    distances, indices = native.nearest(n_nearest)
    return SpanningTree(ends, weights, cores, (metric.finish(distances), indices))
