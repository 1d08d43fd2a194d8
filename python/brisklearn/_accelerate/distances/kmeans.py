"""KMeans, with scikit-learn's random draws and stopping rule, and so with its clusters."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster._k_means_common import _is_same_clustering
from sklearn.cluster._k_means_lloyd import lloyd_iter_chunked_sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from brisklearn import _core
from brisklearn._accelerate.distances.checks import any_shape, metric_for, real_rows
from brisklearn._accelerate.distances.pairwise import distance_matrix, require_matrix_gain
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.kmeans import DENSE_SHARE, as_centres, in_units, occupancy
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# With fewer centres, sorting the entries of sparse rows takes longer than scikit-learn's answer.
_FEWEST_CENTRES_FOR_SPARSE_ROWS = 48


def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    _, n_columns = any_shape(X)
    require(not self.verbose, "verbose output")
    require(not callable(self.init), "a function as init")
    # KBinsDiscretizer spaces its centres evenly, so rounding decides for whole numbers between two.
    require(isinstance(self.init, str) or n_columns > 1, "given centres on a single column")
    require(not issparse(X) or self.algorithm == "lloyd", "algorithm='elkan' on sparse input")
    threads = thread_count(None)
    X = validate_data(
        self,
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        order="C",
        accept_large_sparse=False,
    )
    rows = real_rows(X, threads)
    weights = _weights(sample_weight, rows)
    # It would take several passes over all rows for their variance, which we find in one.
    self._check_params_vs_input(rows[: self.n_clusters])
    self._tol = rows.dtype.type(_core.mean_variance(rows, threads)) * self.tol if self.tol else 0
    self._n_threads = _openmp_effective_n_threads()

    scaled, unit = in_units(weights)
    engine = _core.KMeans(dense_if_fuller(rows, DENSE_SHARE), scaled, threads)
    runs = (_run(self, engine, X, weights, start) for start in _starts(self, engine, rows, weights))
    centres, labels, inertia, n_iter = next(runs)
    for run in runs:
        if run[2] < inertia and not _is_same_clustering(run[1], labels, self.n_clusters):
            centres, labels, inertia, n_iter = run
    if rows.dtype == np.float32:
        # The labels must be those of the rounded centres, as predict's are.
        centres = centres.astype(np.float32)
        labels = _core.nearest_centres(rows, centres, threads)

    if (n_found := np.count_nonzero(occupancy(labels, None, self.n_clusters))) < self.n_clusters:
        warnings.warn(
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters "
            f"({self.n_clusters}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=2,
        )
    self.cluster_centers_, self._n_features_out = centres, len(centres)
    self.labels_, self.inertia_, self.n_iter_ = labels, inertia * unit, n_iter
    return self


def _run(
    model: Any, engine: _core.KMeans, X: Rows, weights: Array | None, start: Array
) -> tuple[Array, Array, float, int]:
    if not issparse(X):
        return engine.lloyd_until(start, model.max_iter, model._tol)
    # A row that shares no column with any starting centre may be equally far from all of them.
    # Rounding then decides, so the first step is scikit-learn's own.
    start, first_labels = np.ascontiguousarray(start, X.dtype), np.full(X.shape[0], -1, np.int32)
    moved, (totals, steps) = np.zeros_like(start), np.zeros((2, len(start)), X.dtype)
    shares = np.ones(X.shape[0], X.dtype) if weights is None else weights
    lloyd_iter_chunked_sparse(
        X, shares, start, moved, totals, first_labels, steps, model._n_threads
    )
    n_more = 0 if (steps**2).sum() <= model._tol else model.max_iter - 1
    centres, labels, inertia, n_iter = engine.lloyd_until(moved, n_more, model._tol)
    # Our means of the same clusters differ from its own in their last bits, which is no step.
    if np.array_equal(labels, first_labels):
        n_iter = min(n_iter, 1)
    return centres, labels, inertia, 1 + n_iter


def _weights(sample_weight: Any, rows: Rows) -> Array | None:
    if sample_weight is None:
        return None
    weights: Array = _check_sample_weight(sample_weight, rows, dtype=rows.dtype)
    require(weights.min() >= 0 and 0 < weights.max() < np.inf, "negative or missing weights")
    return weights


def _starts(model: Any, engine: _core.KMeans, rows: Rows, weights: Array | None) -> Iterator[Array]:
    source, k = check_random_state(model.random_state), model.n_clusters
    for _ in range(model._n_init):
        if not isinstance(model.init, str):
            given = check_array(model.init, dtype=rows.dtype)
            model._validate_center_shape(rows, given)
            given = real_rows(given, 1)
            # We refill empty clusters in another order, and without a seed nothing may differ.
            nearest = _core.nearest_centres(rows, given, thread_count(None))
            require(occupancy(nearest, weights, k).all(), "a given centre is nearest to no row")
            yield given
        elif model.init == "k-means++":
            yield as_centres(
                rows[engine.seed_from(k, source.random_sample(_core.seeding_draws(k)))]
            )
        else:
            shares = np.ones(rows.shape[0], rows.dtype) if weights is None else weights
            yield model._init_centroids(rows, None, model.init, source, shares)


def _rows_and_centres(model: Any, X: Any, threads: int) -> tuple[Rows, Array]:
    check_is_fitted(model)
    any_shape(X)
    has_enough = len(model.cluster_centers_) >= _FEWEST_CENTRES_FOR_SPARSE_ROWS
    require_gain(has_enough or not issparse(X), "few centres for sparse input")
    rows, centres = model._check_test_data(X), model.cluster_centers_
    require(centres.dtype == rows.dtype, "X of another dtype than the centres")
    require(centres.shape[1:] == rows.shape[1:], "centres of another shape")
    return real_rows(rows, threads), real_rows(centres, threads)


def predict(self: Any, X: Any) -> Any:
    threads = thread_count(None)
    return _core.nearest_centres(*_rows_and_centres(self, X, threads), threads)


def score(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    threads = thread_count(None)
    rows, centres = _rows_and_centres(self, X, threads)
    return -_core.inertia(rows, _weights(sample_weight, rows), centres, threads)


def _transform(self: Any, X: Any) -> Any:
    metric = metric_for("euclidean")
    require_matrix_gain(X, self.cluster_centers_, metric)
    return distance_matrix(X, self.cluster_centers_, metric)
