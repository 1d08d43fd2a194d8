"""What k-means and its mini-batch form share: the first centres, and all use of the last."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal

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
    occupancy,
)
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.seeds import draw_seed, random_source
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Progress, Rows
from brisklearn._runtime.valid import (
    Count,
    Function,
    Jobs,
    Range,
    Seed,
    Values,
    Verbose,
)
from brisklearn.base import BaseEstimator, ClusterMixin, TransformerMixin

_LEAST_OFFSET = 1e-155
# A fit holds the centres, their start, and the clusters' sums and means.
_BYTES_PER_CENTRE_CELL = 32.0


class RowsInMemory:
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
        return Run(centres, inertia, n_iter, occupancy(labels, self._weights, len(centres)), labels)

    def largest_offset(self, centres: Array) -> float:
        return largest_offset(self.rows, self._weights, centres, self._threads)


def check_range(inertia: float, centres: Array, offset_of: Callable[[Array], float]) -> None:
    """Refuse a fit whose squared distances, by which it chose its starts, were out of range."""
    if not np.isfinite(inertia):
        raise ValueError("The sum of the squared distances overflows float64. Rescale the data.")
    offset = offset_of(centres) if inertia < _LEAST_OFFSET**2 else 0
    if 0 < offset < _LEAST_OFFSET:
        raise ValueError(
            f"The rows of X lie within {offset:.3g} of their centres, too near for their squared "
            "distances to be told from zero. Rescale the columns."
        )


class CentreClusterer(ClusterMixin, TransformerMixin, BaseEstimator):
    """A model that gives each row to the nearest of its centres.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    init : "k-means++", "random", an array of shape (n_clusters, n_features), or a function
        How the first centres are chosen, or those centres. A function is called as
        ``init(X, n_clusters, random_state=...)``.
    """

    n_clusters: Annotated[int, Range(1, 2**31 - 1)] = 8
    _: KW_ONLY
    init: Literal["k-means++", "random"] | Function | Values = "k-means++"
    n_init: Literal["auto"] | Count = "auto"
    verbose: Verbose = 0
    random_state: Seed = None
    n_jobs: Jobs = None

    _traits = with_traits(sparse=True)
    _random_starts: ClassVar[int]  # what n_init="auto" means for a random start
    _output_prefix: ClassVar[str]
    _is_spherical: bool
    cluster_centers_: Array

    def _fit_rows(self, X: Data) -> Rows:
        matrix = fit_matrix(self, X, for_distances=not self._is_spherical, sparse=True)
        return self._points(matrix, "X")

    def _require_room(self, n_rows: int) -> None:
        if self.n_clusters > n_rows:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the rows to cluster, "
                f"n_samples={n_rows}. Lower n_clusters."
            )
        require_memory(
            _BYTES_PER_CENTRE_CELL * self.n_clusters * self.n_features_in_,
            f"{self.n_clusters:,} dense centres of {self.n_features_in_:,} features",
            "Lower n_clusters, or use fewer features.",
        )

    def _count_starts(self) -> int:
        is_named = isinstance(self.init, str)
        if self.n_init == "auto":
            is_random = callable(self.init) or (is_named and self.init == "random")
            return self._random_starts if is_random else 1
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
        """The names of ``transform``'s columns: the class's in lower case, and a number."""
        input_names(self, input_features)
        return numbered_names(self._output_prefix, len(self.cluster_centers_))
