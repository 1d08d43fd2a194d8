"""Agglomerative clustering."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, Self

from brisklearn import _core
from brisklearn._input.features import fit_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._meta.step_cache import Cache
from brisklearn._numeric.distances import Metric, MetricNameOrHaversine
from brisklearn._numeric.linkage import (
    Hierarchy,
    free_hierarchy,
    linked_hierarchy,
    links_of,
    steps_of,
    with_bridges,
)
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Function, Jobs, Kind, NonNegative, Values, Verbose
from brisklearn.base import BaseEstimator, ClusterMixin
from brisklearn.exceptions import DataWarning

_SparseMatrix = Annotated[Any, Kind("a sparse matrix", is_sparse)]


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Hierarchical clustering: merges the two nearest clusters again and again, and cuts that tree.

    Ward and single linkage take memory linear in the rows. Complete and average linkage hold all
    distances, 8 bytes a pair (10 GB for 50,000 rows), and refuse at once what would not fit.
    ``plot.dendrogram`` draws the tree.

    Parameters
    ----------
    n_clusters
        The number of clusters. It must be None if ``distance_threshold`` is set.
    metric
        The distance between rows; Ward takes only "euclidean". "haversine" takes latitude and
        longitude in radians. With "precomputed", ``X`` is a square matrix of distances, of which
        the upper triangle counts.
    memory
        Accepted for compatibility, with no effect.
    connectivity : a matrix of shape (n_samples, n_samples), a function of X that gives one, or None
        Only clusters that a nonzero entry links may merge, as with ``kneighbors_graph``.
        Disconnected components are linked at their nearest samples, with a warning.
    compute_full_tree
        With a ``connectivity``, False leaves the merges above the cut out of ``children_``. So does
        "auto" if ``n_clusters`` is at least 100 and at least 2% of the rows.
    linkage
        What each merge minimises: "ward" the sum of squares within clusters, and the others the
        greatest ("complete"), the mean ("average") or the least ("single") distance between the
        rows of the two clusters.
    distance_threshold
        Clusters at this distance or more are not merged.
    compute_distances
        Whether to set ``distances_`` even without a ``distance_threshold``.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    n_clusters_ : int
        The number of clusters found.
    children_ : ndarray of shape (n_samples - 1, 2)
        The two nodes of each merge. Nodes below ``n_samples`` are rows, and merge ``i`` makes node
        ``n_samples + i``.
    distances_ : ndarray of shape (n_samples - 1,)
        The height of each merge, as in SciPy. It needs ``compute_distances`` or a threshold.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The number of connected components of ``connectivity``, or 1.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = AgglomerativeClustering(None, linkage="single", distance_threshold=3)
    >>> model.fit_predict([[0], [1], [3], [10]]).tolist(), model.distances_.tolist()
    ([0, 0, 0, 1], [1.0, 2.0, 7.0])
    """

    n_clusters: Count | None = 2
    _: KW_ONLY
    metric: MetricNameOrHaversine = "euclidean"
    memory: Cache | None = None
    connectivity: _SparseMatrix | Function | Values | None = None
    compute_full_tree: Literal["auto"] | bool = "auto"
    linkage: Literal["ward", "complete", "average", "single"] = "ward"
    distance_threshold: NonNegative | None = None
    compute_distances: bool = False
    n_jobs: Jobs = None
    verbose: Verbose = False

    def _traits(self) -> Traits:
        is_square = isinstance(self.metric, str) and self.metric == "precomputed"
        return replace(super()._traits(), pairwise=is_square)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Cluster the rows of ``X``, of shape (n_samples, n_features)."""
        metric = Metric.parse(self.metric)
        self._check_together(metric)
        matrix = fit_matrix(self, X, min_rows=2)
        n_rows = self.n_leaves_ = len(matrix)
        if self.n_clusters is not None and self.n_clusters > n_rows:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the rows to cluster, "
                f"n_samples={n_rows}. Lower n_clusters."
            )
        children, heights, _ = self._hierarchy(matrix, metric)
        self.n_clusters_ = self.n_clusters or int((heights >= self.distance_threshold).sum()) + 1
        is_cut_short = self._is_cut_short()
        self.labels_ = _core.cut_tree(children, self.n_clusters_, is_cut_short)
        if is_cut_short and self.linkage != "single":
            n_merges = n_rows - self.n_clusters_
            children, heights = children[:n_merges], heights[:n_merges]
        self.children_, self._heights = children, heights
        vars(self).pop("distances_", None)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = heights.copy()
        return self

    def _check_together(self, metric: Metric) -> None:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ParameterError(
                "Exactly one of n_clusters and distance_threshold must be set, and the other None; "
                f"got {self.n_clusters} and {self.distance_threshold}."
            )
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ParameterError("With a distance_threshold, compute_full_tree must not be False.")
        if self.linkage == "ward" and metric.name != "euclidean":
            raise ParameterError(
                f"linkage='ward' takes only metric='euclidean', got {self.metric!r}. "
                "Use linkage='average', 'complete' or 'single' with that metric."
            )

    def _is_cut_short(self) -> bool:
        if self.connectivity is None or self.n_clusters is None:
            return False
        if self.compute_full_tree == "auto":
            return self.n_clusters >= max(100, 0.02 * self.n_leaves_)
        return not self.compute_full_tree

    def _hierarchy(self, matrix: Array, metric: Metric) -> Hierarchy:
        rows, threads = _prepared(matrix, metric), thread_count(self.n_jobs)
        self.n_connected_components_ = 1
        links = None if self.connectivity is None else self._links(matrix, rows, metric, threads)
        total = steps_of(self.linkage, len(rows), links is not None)
        with progress_bar(self.verbose, total, f"{self.linkage} linkage", "step") as bar:
            if links is None:
                return free_hierarchy(rows, metric, self.linkage, threads, bar.update)
            return linked_hierarchy(rows, metric, self.linkage, links, threads, bar.update)

    def _links(self, matrix: Array, rows: Array, metric: Metric, threads: int) -> Array:
        given = self.connectivity(matrix) if callable(self.connectivity) else self.connectivity
        graph = check_matrix(given, "connectivity", sparse=True)
        if graph.shape != (len(rows), len(rows)):
            raise ValueError(
                f"connectivity must have shape (n_samples, n_samples) = {(len(rows), len(rows))}, "
                f"got {graph.shape}."
            )
        links, parts = links_of(graph)
        self.n_connected_components_ = int(parts.max()) + 1
        if self.n_connected_components_ == 1:
            return links
        warn(
            DataWarning,
            f"connectivity has {self.n_connected_components_:,} connected components, so every two "
            "are linked at their nearest rows. Link each row to more neighbours to avoid that.",
        )
        return with_bridges(links, parts, rows, metric, threads)


def _prepared(matrix: Array, metric: Metric) -> Array:
    if metric.name == "precomputed" and matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            "With metric='precomputed', X must be a square matrix of distances, "
            f"got shape {matrix.shape}."
        )
    rows: Array = metric.prepare(matrix, is_query=False)
    if len(zeros := metric.lack_direction(rows)):
        raise ValueError(
            f"Row {zeros[0]} of X is all zeros, so with metric='cosine' it has no direction. "
            "Drop such rows."
        )
    return rows
