"""DBSCAN, with scikit-learn's labels."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.neighbors import VALID_METRICS
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.density.checks import metric_of, prepared_rows
from brisklearn._accelerate.fallback import require
from brisklearn._numeric.density import dbscan_labels
from brisklearn._numeric.distances import Metric
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Distances and sums of weights within this share of a limit may fall on either side of it.
_ROUNDING = 1e-11
# Squares of whole numbers below this add up exactly, also in scikit-learn's matrix products.
_LARGEST_WHOLE = 1e6


def _are_whole(values: Array) -> bool:
    # The first few values settle it for most tables.
    parts = values.flat[:100], values
    return all((np.rint(v) == v).all() and np.abs(v).max(initial=0) < _LARGEST_WHOLE for v in parts)


def _radii(rows: Rows, metric: Metric, eps: float) -> tuple[float, float]:
    """One within which scikit-learn takes all pairs, and one beyond which it takes none."""
    if metric.name in ("chebyshev", "hamming"):
        return eps, eps
    is_plain = metric.name in ("euclidean", "manhattan")
    if is_plain and _are_whole(rows.data if issparse(rows) else rows):
        # It may compare squares or their roots, and for an eps such as √3 those disagree.
        square = math.floor(min(eps, 1e100) ** 2)
        if metric.name == "manhattan" or math.sqrt(square) <= eps < math.sqrt(square + 1):
            return eps, eps
    return eps * (1 - _ROUNDING), eps * (1 + _ROUNDING)


def _metric(model: Any, X: Any) -> Metric:
    options = model.metric_params
    if model.metric == "minkowski":
        require(model.p is not None and not options, "options for the metric")
        options = {"p": model.p}
    metric = metric_of(model, X, options)
    if model.algorithm != "auto":
        is_valid = model.metric in VALID_METRICS[model.algorithm]
        require(is_valid and (model.algorithm == "brute" or not issparse(X)), "this algorithm")
    return metric


def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    metric, threads = _metric(self, X), thread_count(self.n_jobs)
    X = validate_data(self, X, accept_sparse="csr")
    rows, weights, margin = prepared_rows(X, metric, threads), None, 0.0
    if sample_weight is not None:
        weights = np.ascontiguousarray(_check_sample_weight(sample_weight, X), np.float64)
        if not _are_whole(weights):
            margin = 1e-5 if X.dtype == np.float32 else _ROUNDING

    # More pairs and a lower bar only add core rows and links. So if the strictest and the loosest
    # reading of the limits agree, scikit-learn's rounding cannot matter.
    inner, outer = _radii(rows, metric, float(self.eps))
    least = float(self.min_samples)
    labels, is_core = dbscan_labels(rows, metric, inner, least * (1 + margin), weights, threads)
    if inner < outer or margin:
        loose = dbscan_labels(rows, metric, outer, least * (1 - margin), weights, threads)
        are_same = np.array_equal(labels, loose[0]) and np.array_equal(is_core, loose[1])
        require(are_same, "rounding at eps or min_samples decides a label")

    self.labels_, self.core_sample_indices_ = labels, np.flatnonzero(is_core)
    has_cores = len(self.core_sample_indices_) > 0
    self.components_ = X[self.core_sample_indices_] if has_cores else np.empty((0, X.shape[1]))
    return self
