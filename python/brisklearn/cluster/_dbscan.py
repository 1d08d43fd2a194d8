"""DBSCAN."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_weights
from brisklearn._numeric.density import dbscan_labels
from brisklearn._numeric.distances import (
    MetricNameOrHaversine,
    MetricParams,
    Power,
    check_precomputed,
    with_stored_zeros,
)
from brisklearn._numeric.search import Algorithm
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Jobs, Positive, Verbose
from brisklearn.cluster._density import DensityClusterer


def _signed_weights(sample_weight: Data, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    given = as_floats(as_array(sample_weight, "sample_weight"), "sample_weight")
    sizes = check_weights(np.abs(given), n_rows)
    return None if sizes is None else np.copysign(sizes, given)


class DBSCAN(DensityClusterer):
    """Finds clusters of any shape as regions of a given density, and labels the rest as noise.

    A core row has at least ``min_samples`` rows within ``eps``. Core rows within ``eps`` of each
    other are in one cluster, and any other row joins the first cluster that has a core row so near.
    Memory is linear in the rows, whatever ``eps`` is.

    Parameters
    ----------
    eps
        The radius of a row's neighbourhood, in the units of ``metric``. The boundary is included.
    min_samples
        The number, or total weight, of the rows in a core row's neighbourhood, itself included.
    p
        The power of the Minkowski distance. None means 2.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise. Clusters are numbered by their first core rows.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The indices of the core rows.
    components_ : ndarray or sparse matrix of shape (n_core_samples, n_features)
        A copy of the core rows.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict([[0], [1], [2], [7], [8], [20]]).tolist()
    [0, 0, 0, 1, 1, -1]
    """

    eps: Positive = 0.5
    _: KW_ONLY
    min_samples: Count = 5
    metric: MetricNameOrHaversine = "euclidean"
    metric_params: MetricParams | None = None
    algorithm: Algorithm = "auto"
    leaf_size: Count = 30
    p: Power | None = None
    n_jobs: Jobs = None
    verbose: Verbose = False

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``, dense or sparse, of shape (n_samples, n_features).

        A row of weight 3 counts as three rows, and a negative weight counts against its neighbours.
        """
        metric = self._parse_metric(self.p)
        matrix = fit_matrix(self, X, sparse=True)
        if metric.name == "precomputed":
            matrix = with_stored_zeros(check_precomputed(matrix, square=True), X)
        weights = _signed_weights(sample_weight, matrix.shape[0])
        rows, threads = metric.prepare(matrix, is_query=False), thread_count(self.n_jobs)
        with progress_bar(self.verbose, 2 * matrix.shape[0], "DBSCAN", "step") as bar:
            self.labels_, is_core = dbscan_labels(
                rows, metric, self.eps, self.min_samples, weights, threads, bar.update
            )
        cores = self.core_sample_indices_ = np.flatnonzero(is_core)
        self.components_ = (
            _core.rows_at(matrix, cores, threads) if type(matrix) is np.ndarray else matrix[cores]
        )
        return self

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None) -> Array:  # type: ignore[override]
        """Fit, and return the cluster of each row, or -1 for noise."""
        return self.fit(X, sample_weight=sample_weight).labels_
