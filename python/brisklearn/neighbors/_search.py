"""Storing rows, and finding the nearest of them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._numeric.distances import Metric, check_precomputed
from brisklearn._runtime.checks import ParameterError, check_choice, check_integer, check_real
from brisklearn._runtime.fitted import check_fitted, frozen
from brisklearn._runtime.memory import memory_limit, require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data
from brisklearn.base import BaseEstimator

_ALGORITHMS = {"auto": "auto", "brute": "brute", "kd_tree": "kd_tree", "ball_tree": "auto"}
# A neighbour within a radius is held twice, at 16 bytes, while the result is put together.
_BYTES_PER_NEIGHBOR = 48
# Asking for the memory's limit takes longer than a small search.
_NEIGHBORS_THAT_ALWAYS_FIT = 2_000_000


class NeighborSearch(BaseEstimator):
    """The search that all neighbour estimators share."""

    algorithm: str
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    verbose: bool

    def _traits(self) -> Traits:
        is_precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        return replace(super()._traits(), pairwise=is_precomputed)

    def _default_count(self) -> int:
        raise NotImplementedError

    def _store_rows(self, X: Data) -> None:
        extra = dict(self.metric_params or {})
        metric = Metric.parse(self.metric, extra.pop("p", self.p))
        if extra:
            raise ParameterError(f"metric_params supports only 'p', got {sorted(extra)}.")
        check_choice("algorithm", self.algorithm, _ALGORITHMS)
        thread_count(self.n_jobs)
        matrix = fit_matrix(self, X)
        self.n_samples_fit_ = len(matrix)
        self.effective_metric_ = metric.name
        self.effective_metric_params_ = {"p": metric.p} if metric.name == "minkowski" else {}
        if metric.name == "precomputed":
            check_precomputed(matrix, square=True)
        rows = metric.prepare(matrix, is_query=False)
        # The model must not change when the caller later reuses their array.
        self._rows = frozen(rows.copy() if _may_change(rows, X) else rows.view())

    def _metric(self) -> Metric:
        return Metric(self.effective_metric_, self.effective_metric_params_.get("p", 2.0))

    def _index(self) -> _core.NeighborIndex:
        def build() -> _core.NeighborIndex:
            metric = self._metric()
            if metric.name == "precomputed":
                return _core.NeighborIndex()
            algorithm = _ALGORITHMS[check_choice("algorithm", self.algorithm, _ALGORITHMS)]
            return _core.NeighborIndex(frozen(self._rows), metric.kernel, metric.p, algorithm)

        return self._native(build)

    def _queries(self, X: Data) -> Array:
        check_fitted(self)
        metric = self._metric()
        if X is None:
            return metric.as_queries(self._rows)
        matrix = predict_matrix(self, X)
        if metric.name == "precomputed":
            check_precomputed(matrix, square=False)
        return metric.prepare(matrix, is_query=True)

    def _nearest(self, X: Data, n_neighbors: int | None = None) -> tuple[Array, Array]:
        queries = self._queries(X)
        wanted = self._default_count() if n_neighbors is None else n_neighbors
        k = check_integer("n_neighbors", wanted, 1)
        leaves_one_out = X is None
        if k + leaves_one_out > self.n_samples_fit_:
            others = ", and a row is not its own neighbour" if leaves_one_out else ""
            raise ValueError(
                f"n_neighbors={k} is too many: the model was fitted on "
                f"n_samples = {self.n_samples_fit_} rows{others}. Lower n_neighbors."
            )
        require_memory(16.0 * len(queries) * k, "These neighbours", "Query fewer rows at a time.")
        threads = thread_count(self.n_jobs)
        if self.verbose:
            with progress_bar(True, len(queries), "Neighbours", "row") as bar:
                found = self._index().nearest(queries, k + leaves_one_out, threads, bar.update)
        else:
            found = self._index().nearest(queries, k + leaves_one_out, threads, None)
        distances, indices = _without_self(*found) if leaves_one_out else found
        return self._metric().finish(distances), indices

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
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
    ) -> Any:
        """``kneighbors`` as a CSR matrix, of ones or, with ``mode="distance"``, of distances."""
        distances, indices = self._nearest(X, n_neighbors)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph(distances.ravel(), indices.ravel(), starts, mode)

    def _graph(self, distances: Array, indices: Array, starts: Array, mode: str) -> Any:
        from scipy.sparse import csr_matrix

        check_choice("mode", mode, ("connectivity", "distance"))
        values = distances if mode == "distance" else np.ones(len(indices))
        return csr_matrix((values, indices, starts), shape=(len(starts) - 1, self.n_samples_fit_))


def _may_change(rows: Array, X: Data) -> bool:
    """Whether ``rows`` may be the caller's memory, and the caller can write to it."""
    if rows.flags.owndata and (isinstance(X, (list, tuple, np.ndarray)) and rows is not X):
        return False
    return not (isinstance(X, np.memmap) and X.mode == "r")


def _without_self(distances: Array, indices: Array) -> tuple[Array, Array]:
    is_self = indices == np.arange(len(indices))[:, None]
    # A row with enough earlier duplicates is not among its own neighbours; it loses the last.
    is_self[:, -1] |= ~is_self.any(axis=1)
    shape = (len(indices), -1)
    return distances[~is_self].reshape(shape), indices[~is_self].reshape(shape)


def _ragged(values: Array, starts: Array) -> Array:
    lists = np.empty(len(starts) - 1, dtype=object)
    for row, part in enumerate(np.split(values, starts[1:-1])):
        lists[row] = part
    return lists


class NearestNeighbors(NeighborSearch):
    """Finds the nearest rows, or all rows within a radius, exactly.

    Parameters
    ----------
    n_neighbors, radius
        The defaults of ``kneighbors`` and ``radius_neighbors``.
    algorithm : "auto", "brute", "kd_tree" or "ball_tree"
        Affects only the speed. "auto" (and "ball_tree") picks by estimated cost at each query.
    leaf_size
        Accepted for compatibility; it has no effect.
    metric : "minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "hamming", "precomputed"
    p
        The power of the Minkowski distance: 2 is Euclidean, 1 Manhattan.
    n_jobs
        The number of threads; None means all usable cores.
    verbose
        Show a progress bar while searching.

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]])
    >>> search.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _default_count(self) -> int:
        return self.n_neighbors

    def fit(self, X: Data, y: Data = None) -> Self:
        """Store the rows of ``X``, of shape (n_samples, n_features)."""
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)
        self._store_rows(X)
        return self

    def _within(self, X: Data, radius: float | None) -> tuple[Array, Array, Array]:
        queries = self._queries(X)
        metric = self._metric()
        radius = check_real("radius", self.radius if radius is None else radius, 0, ends="[]")
        reach = math.sqrt(2 * radius) * (1 + 1e-12) if metric.name == "cosine" else radius
        most = len(queries) * self.n_samples_fit_
        if most > _NEIGHBORS_THAT_ALWAYS_FIT:
            most = memory_limit() // _BYTES_PER_NEIGHBOR
        threads = thread_count(self.n_jobs)
        try:
            if len(queries) * self.n_samples_fit_ > most:
                # A sample shows at once what would otherwise fail only when memory is full.
                sample = np.ascontiguousarray(queries[:: max(1, len(queries) // 100)])
                self._index().within(sample, reach, 2 * most * len(sample) // len(queries), threads)
            distances, indices, starts = self._index().within(queries, reach, most, threads)
        except MemoryError:
            raise MemoryError(
                f"radius={radius} takes in more than the {most:,} neighbours that memory can "
                "hold. Lower it, or query fewer rows at a time."
            ) from None
        kept = metric.finish(distances) <= radius
        if X is None:
            kept &= indices != np.repeat(np.arange(len(queries)), np.diff(starts))
        if kept.all():
            return distances, indices, starts
        return distances[kept], indices[kept], np.append(0, np.cumsum(kept))[starts]

    def radius_neighbors(
        self,
        X: Data = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The fitted rows within ``radius`` of each row of ``X``, the boundary included.

        Results are always ordered by distance and then by index, whatever ``sort_results`` says.
        Without ``X``, each fitted row's neighbours among the others.

        Returns
        -------
        distances, indices : object arrays of shape (n_queries,), each item an array
        """
        distances, indices, starts = self._within(X, radius)
        found = _ragged(indices, starts)
        return (_ragged(distances, starts), found) if return_distance else found

    def radius_neighbors_graph(
        self,
        X: Data = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """``radius_neighbors`` as a CSR matrix, of ones or of distances."""
        return self._graph(*self._within(X, radius), mode)
