"""k-means."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import (
    fit_matrix,
    input_names,
    match_columns,
    numbered_names,
    predict_matrix,
)
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import check_weights
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.kmeans import (
    DENSE_SHARE,
    Problem,
    Run,
    as_centres,
    centre_distances,
    directions,
    in_units,
    largest_offset,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed, random_source
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Progress, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    Jobs,
    NonNegative,
    Range,
    Seed,
    Values,
    Verbose,
)
from brisklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from brisklearn.exceptions import ConvergenceWarning

_LEAST_OFFSET = 1e-155
# A fit holds the centres, their start, and the clusters' sums and means.
_BYTES_PER_CENTRE_CELL = 32.0


class _RowsInMemory:
    """A ``Problem`` that the core prepares once for all starts."""

    def __init__(self, rows: Rows, weights: Array | None, is_spherical: bool, threads: int):
        self.rows, self.n_rows = rows, rows.shape[0]
        weights, self.weight_unit = in_units(weights)
        self._weights, self._is_spherical, self._threads = weights, is_spherical, threads
        self._native = _core.KMeans(dense_if_fuller(rows, DENSE_SHARE), weights, threads)

    def random_start(self, k: int, seed: int, number: int) -> Array:
        shares = None if self._weights is None else self._weights / self._weights.sum()
        has_too_few = shares is not None and bool(np.count_nonzero(shares) < k)
        picks = np.random.default_rng([seed, number]).choice(self.n_rows, k, has_too_few, shares)
        return as_centres(self.rows[picks])

    def spread_start(self, k: int, seed: int, number: int) -> Array:
        return as_centres(self.rows[self._native.seed(k, seed, number)])

    def run(self, start: Array, max_iter: int, tol: float, progress: Progress) -> Run:
        centres, labels, inertia, n_iter = self._native.lloyd(
            start, max_iter, tol, self._is_spherical, "auto", progress
        )
        return Run(centres, inertia, n_iter, np.bincount(labels, self._weights), labels)

    def largest_offset(self, centres: Array) -> float:
        return largest_offset(self.rows, self._weights, centres, self._threads)


def _check_range(run: Run, problem: Problem) -> None:
    """Refuse a fit whose squared distances, by which it chose its starts, were out of range."""
    if np.isinf(run.inertia):
        raise ValueError("The sum of the squared distances overflows float64. Rescale the data.")
    offset = problem.largest_offset(run.centres) if run.inertia < _LEAST_OFFSET**2 else 0
    if 0 < offset < _LEAST_OFFSET:
        raise ValueError(
            f"The rows of X lie within {offset:.3g} of their centres, too near for their squared "
            "distances to be told from zero. Rescale the columns."
        )


class KMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """Partitions rows among centres, each the mean of the rows nearest to it.

    Every label is the exact nearest centre, the first of equals. A cluster that falls empty takes
    the row that is farthest from its own centre.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    init : "k-means++", "random", an array of shape (n_clusters, n_features), or a function
        How the first centres are chosen, or those centres. A function is called as
        ``init(X, n_clusters, random_state=...)``.
    n_init
        The number of starts, of which the best is kept. "auto" means 10 for "random" or a
        function, and otherwise 1.
    max_iter
        The most iterations of one start.
    tol
        Stop once the centres' summed squared movement is at most this times the columns' mean
        variance, and is as small beside the gaps between the centres, which outliers do not widen.
    metric
        With "cosine", only the rows' directions count, and centres have length one.
    algorithm, copy_x
        Accepted for compatibility, with no effect. ``X`` is never changed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centre of each cluster, in float64.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row.
    inertia_ : float
        The weighted sum of squared distances, or of cosine distances, to the centres.
    n_iter_ : int
        The number of iterations of the start that was kept.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [5]]).fit([[1], [2], [10], [12]])
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.tolist(), model.inertia_
    ([1.5, 11.0], [0, 0, 1, 1], 2.5)
    """

    n_clusters: Annotated[int, Range(1, 2**31 - 1)] = 8
    _: KW_ONLY
    init: Literal["k-means++", "random"] | Function | Values = "k-means++"
    n_init: Literal["auto"] | Count = "auto"
    max_iter: Count = 300
    tol: NonNegative = 1e-4
    metric: Literal["euclidean", "cosine"] = "euclidean"
    verbose: Verbose = 0
    random_state: Seed = None
    copy_x: bool = True
    algorithm: Literal["lloyd", "elkan"] = "lloyd"
    n_jobs: Jobs = None

    _traits = with_traits(sparse=True)

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``, dense or sparse, of shape (n_samples, n_features)."""
        self._is_spherical = self.metric == "cosine"
        problem, n_starts = self._problem(X, sample_weight), self._count_starts()
        if self.n_clusters > problem.n_rows:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the rows to cluster, "
                f"n_samples={problem.n_rows}. Lower n_clusters."
            )
        require_memory(
            _BYTES_PER_CENTRE_CELL * self.n_clusters * self.n_features_in_,
            f"{self.n_clusters:,} dense centres of {self.n_features_in_:,} features",
            "Lower n_clusters, or use fewer features.",
        )
        with progress_bar(self.verbose, n_starts * self.max_iter, "k-means", "iteration") as bar:
            starts = self._starts(problem, n_starts)
            runs = (problem.run(start, self.max_iter, self.tol, bar.update) for start in starts)
            best = min(runs, key=lambda run: run.inertia)
        _check_range(best, problem)
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iter
        self.inertia_ = self._in_metric(best.inertia * problem.weight_unit)
        self.labels_ = self.predict(X) if best.labels is None else best.labels

        if (n_found := np.count_nonzero(best.cluster_weights)) < self.n_clusters:
            is_cut_short = best.n_iter == self.max_iter
            warn(
                ConvergenceWarning,
                f"KMeans found {n_found} distinct clusters, fewer than n_clusters={self.n_clusters}"
                f": {'it reached max_iter' if is_cut_short else 'X has too few distinct rows'}.",
            )
        return self

    def _problem(self, X: Data, sample_weight: Data) -> Problem:
        """The door of ``fit``, and all that differs for rows that are not in memory."""
        rows = self._points(
            fit_matrix(self, X, for_distances=not self._is_spherical, sparse=True), "X"
        )
        weights = check_weights(sample_weight, rows.shape[0])
        return _RowsInMemory(rows, weights, self._is_spherical, thread_count(self.n_jobs))

    def _count_starts(self) -> int:
        is_named = isinstance(self.init, str)
        if self.n_init == "auto":
            return 10 if callable(self.init) or (is_named and self.init == "random") else 1
        # Given centres would only repeat the same run.
        return self.n_init if is_named or callable(self.init) else 1

    def _starts(self, problem: Problem, count: int) -> Iterator[Array]:
        k, rows = self.n_clusters, problem.rows
        if isinstance(self.init, str):
            draw = problem.random_start if self.init == "random" else problem.spread_start
            seed = draw_seed(self.random_state)
            yield from (draw(k, seed, number) for number in range(count))
            return
        source = random_source(self.random_state)
        for _ in range(count):
            given = self.init(rows, k, random_state=source) if callable(self.init) else self.init
            given = match_columns(self, given, expects_names=False)
            centres = check_matrix(given, "init", for_distances=True, allow_tiny=True, sparse=True)
            if centres.shape != (k, rows.shape[1]):
                raise ValueError(
                    f"init must have shape (n_clusters, n_features) = {(k, rows.shape[1])}, "
                    f"got {centres.shape}."
                )
            yield as_centres(self._points(centres, "init"))

    def _points(self, matrix: Rows, name: str) -> Rows:
        return directions(matrix, name) if self._is_spherical else matrix

    def _in_metric(self, inertia: float) -> float:
        """Between unit rows, the squared distance is twice the cosine distance."""
        return inertia / 2 if self._is_spherical else inertia

    def _queries(self, X: Data) -> Rows:
        check_fitted(self)
        matrix = predict_matrix(
            self, X, for_distances=not self._is_spherical, allow_tiny=True, sparse=True
        )
        return self._points(matrix, "X")

    def _centres(self) -> Array:
        # Users do assign and edit cluster_centers_, so it is checked like any input.
        return check_matrix(
            self.cluster_centers_,
            "cluster_centers_",
            dtype=np.float64,
            for_distances=True,
            allow_tiny=True,
        )

    def predict(self, X: Data) -> Array:
        """The index of each row's nearest centre."""
        return _core.nearest_centres(self._queries(X), self._centres(), thread_count(self.n_jobs))

    def transform(self, X: Data) -> Output:
        """The distance from each row to each centre, of shape (n_samples, n_clusters)."""
        rows = self._queries(X)
        metric = Metric("cosine" if self._is_spherical else "euclidean")
        return centre_distances(rows, self._centres(), metric, thread_count(self.n_jobs))

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the inertia of these rows."""
        rows = self._queries(X)
        weights = check_weights(sample_weight, rows.shape[0])
        inertia = _core.inertia(rows, weights, self._centres(), thread_count(self.n_jobs))
        return -self._in_metric(inertia)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of ``transform``'s columns: kmeans0, kmeans1, ..."""
        input_names(self, input_features)
        return numbered_names("kmeans", len(self.cluster_centers_))
