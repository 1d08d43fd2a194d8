"""HDBSCAN."""

from dataclasses import KW_ONLY, replace
from typing import Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import check_column_count, match_columns, record_columns
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric, MetricNameOrHaversine, MetricParams
from brisklearn._numeric.indexes import frozen_rows
from brisklearn._numeric.search import Algorithm, RowSearch
from brisklearn._numeric.spanning import spanning_tree
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import (
    Count,
    Jobs,
    NonNegative,
    Positive,
    TwoOrMore,
    Verbose,
    check_integer,
    check_real,
)
from brisklearn.cluster._centres import centroids, medoids
from brisklearn.cluster._density import DensityClusterer
from brisklearn.cluster._given_distances import check_distances
from brisklearn.cluster._non_finite import MISSING, check_any_floats, non_finite_labels

_NEIGHBORS_AT_ONCE = 1 << 22


class HDBSCAN(DensityClusterer):
    """Finds clusters of any shape and of differing densities, and labels the rest as noise.

    It follows DBSCAN's clusters through all radii, and keeps those that last the longest. The
    spanning tree behind that is exact, and equal distances are merged at once, so the clusters do
    not depend on the order of the rows.

    Parameters
    ----------
    min_cluster_size
        The fewest rows that make a cluster.
    min_samples
        A row's density is measured by the distance to this many rows, itself included. More gives
        more noise and smoother clusters. None means ``min_cluster_size``.
    cluster_selection_epsilon
        Clusters that are nearer to each other than this stay together.
    max_cluster_size
        "eom" chooses no larger cluster, though ``cluster_selection_epsilon`` may make one.
    alpha
        Distances between samples are divided by this, but core distances are not.
    cluster_selection_method
        "eom" keeps the clusters that last the longest, and "leaf" the smallest.
    allow_single_cluster
        Whether the result may be one cluster.
    store_centers
        Which of ``centroids_`` and ``medoids_`` to compute. A medoid takes time that grows with
        the square of its cluster's size.
    copy
        Accepted for compatibility, with no effect. ``X`` is never changed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, numbered in order of appearance. Noise is -1, a row with a missing
        value -3, and any other with infinity -2.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster: 1 in its densest part, 0 for noise, and NaN for
        a row with a missing value.
    centroids_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster, weighted by ``probabilities_``. Only with ``store_centers``.
    medoids_ : ndarray of shape (n_clusters, n_features)
        The row of each cluster that is nearest to its others. Only with ``store_centers``.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = HDBSCAN(3).fit([[0], [1], [2], [10], [11], [12], [50]])
    >>> model.labels_.tolist(), model.predict([[11.5], [30]]).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [1, -1])
    """

    min_cluster_size: TwoOrMore = 5
    min_samples: Count | None = None
    cluster_selection_epsilon: NonNegative = 0.0
    max_cluster_size: Count | None = None
    metric: MetricNameOrHaversine = "euclidean"
    metric_params: MetricParams | None = None
    alpha: Positive = 1.0
    algorithm: Algorithm = "auto"
    leaf_size: Count = 40
    n_jobs: Jobs = None
    cluster_selection_method: Literal["eom", "leaf"] = "eom"
    allow_single_cluster: bool = False
    store_centers: Literal["centroid", "medoid", "both"] | None = None
    copy: bool | Literal["warn"] = True
    _: KW_ONLY
    verbose: Verbose = False

    def _traits(self) -> Traits:
        return replace(super()._traits(), allow_nan=not self._is_precomputed())

    def fit(self, X: Data, y: Data = None) -> Self:
        """Cluster the rows of ``X``, dense or sparse, of shape (n_samples, n_features)."""
        metric, is_precomputed = self._parse_metric(), self._is_precomputed()
        if is_precomputed and self.store_centers:
            raise ValueError("Precomputed distances have no centres. Pass store_centers=None.")
        self._min_samples = self.min_samples or self.min_cluster_size
        matrix = check_any_floats(X, self.n_jobs, allow_nan=not is_precomputed)
        record_columns(self, X, matrix.shape[1])
        if is_precomputed:
            matrix = check_distances(matrix, X, self._min_samples)
        labels = np.zeros(matrix.shape[0], int) if is_precomputed else non_finite_labels(matrix)
        self._is_finite = is_finite = labels == 0
        self._check_count(int(is_finite.sum()), len(labels))
        if not is_precomputed:
            # Also a copy, so that the model does not change when the caller reuses their array.
            matrix = matrix.copy() if is_finite.all() else matrix[is_finite]
        rows = metric.prepare(matrix, is_query=False)

        found, probabilities = self._cluster(rows, metric)
        self.probabilities_ = np.where(labels == MISSING, np.nan, 0)
        labels[is_finite], self.probabilities_[is_finite] = found, probabilities
        self.labels_ = labels
        self._rows = None if is_precomputed else frozen_rows(rows)
        self._metric_name, self._p, self._alpha = metric.name, metric.p, self.alpha

        forget(self, "centroids_", "medoids_")
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = centroids(matrix, found, probabilities)
        if self.store_centers in ("medoid", "both"):
            threads = thread_count(self.n_jobs)
            self.medoids_ = medoids(matrix, rows, metric, found, probabilities, threads)
        return self

    def _check_count(self, n_finite: int, n_rows: int) -> None:
        if n_finite >= (needed := max(2, self._min_samples)):
            return
        others = f", besides {n_rows - n_finite} with missing or infinite values"
        raise ValueError(
            f"HDBSCAN with min_samples={self._min_samples} needs at least {needed} rows, got "
            f"n_samples={n_finite}{others if n_finite < n_rows else ''}. Pass more rows, or lower "
            f"{'min_samples' if self.min_samples else 'min_cluster_size'}."
        )

    def _cluster(self, rows: Rows, metric: Metric) -> tuple[Array, Array]:
        n_rows, threads = rows.shape[0], thread_count(self.n_jobs)
        with progress_bar(self.verbose, 2 * n_rows - 1, "HDBSCAN", "step") as bar:
            tree = spanning_tree(
                rows, metric, threads, bar.update, min_samples=self._min_samples, alpha=self.alpha
            )
        self._cores = tree.cores
        self._linkage, labels, probabilities, self._limits = _core.hdbscan_of_edges(
            tree.ends,
            tree.weights,
            min(self.min_cluster_size, n_rows + 1),
            min(self.max_cluster_size or n_rows, n_rows),
            self.cluster_selection_epsilon,
            self.cluster_selection_method == "leaf",
            self.allow_single_cluster,
            threads,
        )
        return labels, probabilities

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """The fitted rows' clusters at one radius, without another fit.

        These are the clusters of DBSCAN's core rows, for a radius just below ``cut_distance``.
        Other rows, and clusters of fewer than ``min_cluster_size`` rows, are noise.
        """
        check_fitted(self)
        height = check_real("cut_distance", cut_distance, 0, ends="[]")
        size = min(check_integer("min_cluster_size", min_cluster_size, 1), len(self.labels_) + 1)
        labels: Array = np.array(self.labels_)
        labels[self._is_finite] = _core.cut_linkage(self._linkage, height, size)
        return labels

    @available_if(lambda self: not self._is_precomputed(), "It needs rows, and not distances.")
    def predict(self, X: Data) -> Array:
        """The fitted cluster that each row of ``X`` lies in, labelled as in ``labels_``.

        Of a sample's ``2 * min_samples`` nearest training samples, the closest by mutual
        reachability distance gives the label. The sample is noise if that distance reaches the one
        at which the cluster merges with another. The clusters do not change, and training samples
        get their own labels.
        """
        check_fitted(self)
        if (rows := self._rows) is None:
            raise ValueError("This HDBSCAN was fitted on distances, so it cannot place other rows.")
        matrix = check_any_floats(match_columns(self, X), self.n_jobs)
        check_column_count(self, matrix.shape[1])
        metric = Metric(self._metric_name, self._p)
        search, fitted = self._native(
            lambda: (RowSearch(rows, metric), self.labels_[self._is_finite])
        )
        labels = non_finite_labels(matrix)
        finite, k = np.flatnonzero(labels == 0), min(2 * self._min_samples, rows.shape[0])
        for block in row_blocks(len(finite), k, cells=_NEIGHBORS_AT_ONCE):
            distances, near = search.nearest(matrix[finite[block]], k, self.n_jobs)
            own_cores = distances[:, self._min_samples - 1, np.newaxis]
            radii = np.maximum(np.maximum(distances / self._alpha, own_cores), self._cores[near])
            best = np.arange(len(near)), radii.argmin(axis=1)
            found = fitted[near[best]]
            is_inside = radii[best] <= np.append(self._limits, [0])[found]
            labels[finite[block]] = np.where(is_inside, found, -1)
        return labels
