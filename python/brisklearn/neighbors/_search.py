"""Storing rows, and finding the nearest of them."""

import math
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.distances import (
    Metric,
    MetricName,
    MetricParams,
    Power,
    check_precomputed,
    with_stored_zeros,
)
from brisklearn._numeric.indexes import frozen_rows
from brisklearn._numeric.search import (
    Algorithm,
    Found,
    Ragged,
    RowSearch,
    check_neighbor_count,
    neighbor_graph,
)
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import (
    Count,
    Jobs,
    Range,
    Verbose,
    check_real,
    parameter,
)
from brisklearn.base import BaseEstimator

_BYTES_WORTH_THREADS = 8 << 20


class NeighborSearch(BaseEstimator):
    """The search that all neighbour estimators share.

    Parameters
    ----------
    algorithm
        Affects only the speed. "auto" (and "ball_tree") picks by estimated cost at each query.
    metric
        The distance between rows. With "precomputed", ``X`` holds distances to the fitted rows;
        if it is sparse, only its stored entries can be neighbours.
    p
        The power of the Minkowski distance: 2 is Euclidean, 1 Manhattan.
    metric_params
        May hold "p", which then takes the place of ``p``.
    verbose
        Show a progress bar while searching.

    Attributes
    ----------
    effective_metric_ : str
        The distance in use, such as "euclidean" for "minkowski" with ``p=2``.
    effective_metric_params_ : dict
        Its "p", if it has one.
    n_samples_fit_ : int
        The number of fitted rows.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    algorithm: Algorithm = "auto"
    metric: MetricName = "minkowski"
    p: Power | None = 2
    metric_params: MetricParams | None = None
    n_jobs: Jobs = None
    verbose: Verbose = False

    def _traits(self) -> Traits:
        is_precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        traits = super()._traits()
        return replace(traits, pairwise=is_precomputed, positive_only=is_precomputed, sparse=True)

    def _setting(self, name: str) -> Any:
        """The ``n_neighbors`` or ``weights`` in force."""
        return getattr(self, name)

    def _store_rows(self, X: Data) -> None:
        metric = Metric.parse(self.metric, (self.metric_params or {}).get("p", self.p))
        matrix = fit_matrix(self, X, sparse=True)
        self.n_samples_fit_ = matrix.shape[0]
        self.effective_metric_ = metric.name
        self.effective_metric_params_ = {"p": metric.p} if metric.name == "minkowski" else {}
        if metric.name == "precomputed":
            matrix = with_stored_zeros(check_precomputed(matrix, square=True), X)
        rows = metric.prepare(matrix, is_query=False)
        # The model must not change when the caller later reuses their array.
        if is_sparse(rows) or _may_change(rows, X):
            self._rows = frozen_rows(_copied(rows, self.n_jobs))
        else:
            self._rows = frozen_rows(rows.view())

    def _metric(self) -> Metric:
        return Metric(self.effective_metric_, self.effective_metric_params_.get("p", 2.0))

    def _search(self) -> RowSearch:
        return self._native(
            lambda: RowSearch(self._rows, self._metric(), parameter(self, "algorithm"))
        )

    def _queries(self, X: Data) -> Rows | None:
        if X is None:
            check_fitted(self)
            return None
        matrix = predict_matrix(self, X, sparse=True)
        if self.effective_metric_ == "precomputed":
            return with_stored_zeros(check_precomputed(matrix, square=False), X)
        return matrix

    def _count(self, n_neighbors: int | None, *, leaves_one_out: bool) -> int:
        wanted = self._setting("n_neighbors") if n_neighbors is None else n_neighbors
        return check_neighbor_count(wanted, self.n_samples_fit_, leaves_one_out)

    def _nearest(self, X: Data, n_neighbors: int | None = None) -> Found:
        queries = self._queries(X)
        k = self._count(n_neighbors, leaves_one_out=X is None)
        return self._search().nearest(queries, k, self.n_jobs, self.verbose)

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Output:
        """The nearest fitted rows to each row of ``X``, ordered by distance and then by index.

        Without ``X``, each fitted row's neighbours among the others.

        Returns
        -------
        distances, indices : arrays of shape (n_queries, n_neighbors)
            Only the indices if ``return_distance`` is false.
        """
        distances, indices = self._nearest(X, n_neighbors)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Output:
        """``kneighbors`` as a CSR matrix, of ones or, with ``mode="distance"``, of distances."""
        return neighbor_graph(self._nearest(X, n_neighbors), self.n_samples_fit_, mode)


def _may_change(rows: Array, X: Data) -> bool:
    """Whether ``rows`` may be the caller's memory, and the caller can write to it."""
    if rows.flags.owndata and (isinstance(X, (list, tuple, np.ndarray)) and rows is not X):
        return False
    return not (isinstance(X, np.memmap) and X.mode == "r")


def _copied(rows: Rows, n_jobs: int | None) -> Rows:
    if is_sparse(rows) or rows.nbytes < _BYTES_WORTH_THREADS:
        return rows.copy()
    return _core.copy_rows(rows, thread_count(n_jobs))


def _split(values: Array, starts: Array) -> Array:
    return np.fromiter(np.split(values, starts[1:-1]), object, len(starts) - 1)


class NearestNeighbors(NeighborSearch):
    """Finds the nearest rows, or all rows within a radius, exactly.

    Parameters
    ----------
    n_neighbors
        How many neighbours ``kneighbors`` gives by default.
    radius
        How far ``radius_neighbors`` looks by default.
    leaf_size
        Accepted for compatibility; it has no effect.

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]])
    >>> search.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    _: KW_ONLY
    n_neighbors: Count | None = 5
    radius: Annotated[float, Range(0, math.inf, "[]")] | None = 1.0
    leaf_size: Count = 30

    def fit(self, X: Data, y: Data = None) -> Self:
        """Store the rows of ``X``, of shape (n_samples, n_features)."""
        self._store_rows(X)
        return self

    def _within(self, X: Data, radius: float | None) -> Ragged:
        queries = self._queries(X)
        radius = check_real("radius", self.radius if radius is None else radius, 0, ends="[]")
        return self._search().within(queries, radius, self.n_jobs)

    def radius_neighbors(
        self,
        X: Data = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Output:
        """The fitted rows within ``radius`` of each row of ``X``, the boundary included.

        Results are always ordered by distance and then by index, whatever ``sort_results`` says.
        Without ``X``, each fitted row's neighbours among the others.

        Returns
        -------
        distances, indices : object arrays of shape (n_queries,), each item an array
        """
        distances, indices, starts = self._within(X, radius)
        found = _split(indices, starts)
        return (_split(distances, starts), found) if return_distance else found

    def radius_neighbors_graph(
        self,
        X: Data = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Output:
        """``radius_neighbors`` as a CSR matrix, of ones or of distances."""
        return neighbor_graph(self._within(X, radius), self.n_samples_fit_, mode)
