"""DBSCAN's labels for checked rows."""

import numpy as np

from brisklearn import _core
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.indexes import in_faster_form
from brisklearn._runtime.types import Array, Progress, Rows


def dbscan_labels(
    rows: Rows,
    metric: Metric,
    radius: float,
    least_weight: float,
    weights: Array | None,
    threads: int,
    progress: Progress = None,
) -> tuple[Array, Array]:
    """Each prepared row's label, and whether it is a core row. Progress is two for each row."""
    apart = metric.lack_direction(rows) if radius < 1 else np.empty(0, np.int64)
    if metric.name != "precomputed":
        rows = in_faster_form(rows, metric)
    if len(apart):
        # Rows of zeros share an axis, yet each is near nothing but itself.
        weights = np.ones(rows.shape[0]) if weights is None else weights.copy()
        singles = apart[weights[apart] >= least_weight]
        weights[apart] = 0
    reach = metric.reach(radius)
    if metric.name == "cosine" and radius >= 1:
        # Rows at a right angle are exactly 1 apart, but the square of √2 is more than 2.
        reach = max(reach, np.sqrt(2))
    labels, is_core = _core.dbscan(
        rows, metric.kernel, metric.p, reach, least_weight, weights, threads, progress
    )
    if len(apart) and len(singles):
        labels[singles], is_core[singles] = labels.max() + 1 + np.arange(len(singles)), True
        first_cores = np.unique(labels[is_core], return_index=True)[1]
        labels = np.append(first_cores.argsort().argsort(), -1)[labels]
    return labels, is_core
