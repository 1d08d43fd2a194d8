"""t-distributed stochastic neighbour embedding."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, input_names, numbered_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import (
    Metric,
    MetricName,
    MetricParams,
    check_precomputed,
    with_stored_zeros,
)
from brisklearn._numeric.indexes import frozen_rows
from brisklearn._numeric.map_descent import Stage, checks_of
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import (
    Count,
    Jobs,
    NonNegative,
    Positive,
    Probability,
    Range,
    Seed,
    Values,
    Verbose,
)
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.manifold._affinities import (
    DistinctRows,
    all_affinities,
    first_equal_rows,
    neighbor_affinities,
    neighbor_count,
    require_stored_neighbors,
)
from brisklearn.manifold._start import START_SPREAD, principal_start

_EXAGGERATED_STEPS = 250
# A new row goes among its few nearest rows. More would draw it to the middle of its cluster.
_PLACING_PERPLEXITY = 5.0
_PLACED_AT_ONCE = 1 << 21


def _columns(distances: Rows, kept: Array) -> Rows:
    return distances[:, kept] if is_sparse(distances) else distances.take(kept, axis=1)


class TSNE(TransformerMixin, BaseEstimator):
    """Draws a map, usually in two dimensions, on which similar rows lie close together.

    Neighbourhoods on the map are meaningful; the sizes of clusters and the distances between them
    are not. Duplicates count as one and share one point. ``transform`` adds rows to a fitted map.

    Parameters
    ----------
    n_components
        The dimensions of the map. More than 3 need ``method="exact"``.
    perplexity
        About how many neighbours each row is drawn to. It must be less than the number of rows.
    early_exaggeration
        How many times stronger neighbours pull in the first 250 iterations, while clusters form.
    learning_rate
        The size of the steps. "auto" is ``n_samples / early_exaggeration / 4``, and at least 50.
    max_iter
        The maximum number of iterations, the first 250 included.
    n_iter_without_progress
        Stop if the divergence has not fallen for so many iterations. It is checked every 50.
    min_grad_norm
        Stop if the norm of the gradient is at most this.
    metric
        The distance between rows. With "precomputed", ``X`` holds distances to the fitted rows;
        if it is sparse, only its stored entries can be neighbours.
    metric_params
        May hold "p", the power of "minkowski".
    init : {"pca", "random"} or array of shape (n_samples, n_components)
        Where the map starts. "pca" keeps more of the overall layout, and needs no seed.
    verbose
        Show progress bars.
    random_state
        The seed of ``init="random"``.
    method
        "barnes_hut" treats a distant group of points as one. "exact" takes time and memory in
        proportion to the square of the number of rows.
    angle
        The largest angular size of a group that is treated as one. Lower is slower but more exact.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The coordinates of each training row, in float32.
    kl_divergence_ : float
        The Kullback-Leibler divergence of the map of the distinct rows, which the fit minimises.
    learning_rate_ : float
        The learning rate in use.
    n_iter_ : int
        The number of the last iteration, counted from 0 as in scikit-learn.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [0, 0], [9, 9], [9, 8], [8, 9]]
    >>> places = TSNE(perplexity=2).fit_transform(X)
    >>> places.shape, bool((places[0] == places[3]).all())
    ((7, 2), True)
    """

    n_components: Count = 2
    _: KW_ONLY
    perplexity: Positive = 30.0
    early_exaggeration: Annotated[float, Range(1)] = 12.0
    learning_rate: Literal["auto"] | Positive = "auto"
    max_iter: Annotated[int, Range(_EXAGGERATED_STEPS)] = 1000
    n_iter_without_progress: Annotated[int, Range(-1)] = 300
    min_grad_norm: NonNegative = 1e-7
    metric: MetricName = "euclidean"
    metric_params: MetricParams | None = None
    init: Literal["pca", "random"] | Values = "pca"
    verbose: Verbose = 0
    random_state: Seed = None
    method: Literal["barnes_hut", "exact"] = "barnes_hut"
    angle: Probability = 0.5
    n_jobs: Jobs = None

    def _traits(self) -> Traits:
        is_precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        return replace(
            super()._traits(),
            pairwise=is_precomputed,
            positive_only=is_precomputed,
            sparse=True,
            preserves_dtypes=("float32",),
        )

    def fit(self, X: Data, y: Data = None) -> Self:
        """Draw the map of ``X``, of shape (n_samples, n_features)."""
        metric = Metric.parse(self.metric, (self.metric_params or {}).get("p", 2))
        self._check_together(metric)
        matrix = self._read(X, metric)
        n_samples, threads = matrix.shape[0], thread_count(self.n_jobs)
        given_start = self._given_start(n_samples)
        rows = metric.prepare(matrix, is_query=False)
        distinct, place_of = np.unique(first_equal_rows(rows, metric, threads), return_inverse=True)
        is_precomputed, n_distinct = metric.name == "precomputed", len(distinct)
        if not is_precomputed:
            # A copy, so that the model does not change when the caller later reuses their array.
            rows = frozen_rows(rows[distinct])
        elif n_distinct < n_samples:
            rows = _columns(rows[distinct], distinct)
        # Few distinct rows must not all be each other's neighbours.
        perplexity = min(
            self.perplexity, max(self.perplexity * (n_distinct / n_samples), (n_distinct - 1) / 3)
        )
        automatic_rate = max(n_distinct / self.early_exaggeration / 4, 50.0)
        rate = self.learning_rate
        self.learning_rate_ = automatic_rate if isinstance(rate, str) else rate
        if n_distinct == 1:
            places = np.zeros((1, self.n_components), np.float32)
            self.kl_divergence_, self.n_iter_ = 0.0, 0
        else:
            descent = _core.MapDescent(
                all_affinities(rows, metric, perplexity, threads)
                if self.method == "exact"
                else neighbor_affinities(rows, metric, perplexity, self.n_jobs, self.verbose),
                self._start(matrix, distinct) if given_start is None else given_start[distinct],
                self.angle,
                threads,
            )
            places = self._descend(descent)
        self.embedding_ = places[place_of]
        self._places, self._distinct = frozen(places), distinct
        self._rows = None if is_precomputed else rows
        self._metric_name, self._metric_power = metric.name, metric.p
        self._placing_perplexity = min(perplexity, _PLACING_PERPLEXITY)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:  # type: ignore[override]
        """Draw the map of ``X``, and return a copy of ``embedding_``."""
        return self.fit(X).embedding_.copy()

    def _check_together(self, metric: Metric) -> None:
        if self.method == "barnes_hut" and self.n_components > 3:
            raise ValueError(
                f"n_components={self.n_components} is too many for method='barnes_hut'. "
                "Use at most 3, or method='exact'."
            )
        if metric.name == "precomputed" and isinstance(self.init, str) and self.init == "pca":
            raise ValueError(
                "init='pca' cannot be used with metric='precomputed'. Use init='random'."
            )

    def _read(self, X: Data, metric: Metric) -> Rows:
        matrix = fit_matrix(self, X, min_rows=2, sparse=True)
        n_samples = matrix.shape[0]
        if metric.name == "precomputed":
            matrix = with_stored_zeros(check_precomputed(matrix, square=True), X)
        if self.perplexity >= n_samples:
            raise ValueError(
                f"perplexity ({self.perplexity}) must be less than n_samples ({n_samples}). "
                "Lower it, to a third of n_samples or less."
            )
        if metric.name == "precomputed" and is_sparse(matrix):
            if self.method == "exact":
                raise TypeError(
                    "method='exact' needs all distances, not a sparse graph of them. "
                    "Use method='barnes_hut', or pass a dense matrix."
                )
            require_stored_neighbors(matrix, neighbor_count(self.perplexity, n_samples - 1))
        return matrix

    def _given_start(self, n_samples: int) -> Array | None:
        if isinstance(self.init, str):
            return None
        start = check_matrix(self.init, "init", dtype=np.float64)
        if start.shape != (shape := (n_samples, self.n_components)):
            raise ValueError(
                f"init must have the shape (n_samples, n_components), which is {shape}, "
                f"but has {start.shape}."
            )
        if n_samples > 1 and (start == start[0]).all():
            raise ValueError("init puts all rows in one place, from which no force moves them.")
        return start

    def _start(self, matrix: Rows, distinct: Array) -> Array:
        if self.init == "random":
            shape = len(distinct), self.n_components
            return START_SPREAD * random_source(self.random_state).standard_normal(shape)
        rows = matrix if len(distinct) == matrix.shape[0] else matrix[distinct]
        return principal_start(rows, self.n_components, self.n_jobs)

    def _descend(self, descent: _core.MapDescent) -> Array:
        early = Stage(
            begin=0,
            end=_EXAGGERATED_STEPS,
            exaggeration=self.early_exaggeration,
            momentum=0.5,
            rate=self.learning_rate_,
            patience=_EXAGGERATED_STEPS,
            min_grad_norm=self.min_grad_norm,
        )
        late = early._replace(
            end=self.max_iter, exaggeration=1.0, momentum=0.8, patience=self.n_iter_without_progress
        )
        self.n_iter_ = -1
        with progress_bar(self.verbose, self.max_iter, "t-SNE", "iteration") as bar:
            for stage in (early, late):
                for check in checks_of(descent, stage._replace(begin=self.n_iter_ + 1), bar.update):
                    self.n_iter_ = check.step
                    bar.set_postfix(divergence=f"{check.divergence:.3f}")
        self.kl_divergence_ = descent.measure()[0]
        return descent.places()

    def transform(self, X: Data) -> Output:
        """Place rows on the fitted map, which stays as it is.

        Each row goes among its nearest training rows, whatever other rows come with it. One that
        equals a training row gets that row's point. So even a row unlike all training rows lands
        among them: the map does not reveal novelty.
        """
        queries = predict_matrix(self, X, sparse=True)
        metric, threads = Metric(self._metric_name, self._metric_power), thread_count(self.n_jobs)
        if metric.name == "precomputed":
            queries = with_stored_zeros(check_precomputed(queries, square=False), X)
        search, placer = self._native(
            lambda: (DistinctRows(self._rows, metric), _core.MapPlacer(self._places, threads))
        )
        k = neighbor_count(self._placing_perplexity, len(self._places))
        places = np.empty((queries.shape[0], self._places.shape[1]), np.float32)
        for block in row_blocks(len(places), k, cells=_PLACED_AT_ONCE):
            rows = metric.prepare(queries[block], is_query=False)
            if metric.name == "precomputed" and len(self._distinct) < rows.shape[1]:
                rows = _columns(rows, self._distinct)
            distances, indices = search.nearest(rows, k, self.n_jobs)
            if np.isinf(distances[:, 0]).any():
                raise ValueError(
                    "A row of the sparse distances has no entry for any distinct training row. "
                    "Compute a graph with more neighbours."
                )
            places[block], is_new = self._places[indices[:, 0]], distances[:, 0] > 0
            chances = _core.conditional_probabilities(
                distances[is_new], self._placing_perplexity, threads
            )
            places[block][is_new] = placer.place(indices[is_new], chances, threads)
        return places

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the map's axes: "tsne0", "tsne1", ..."""
        input_names(self, input_features)
        return numbered_names("tsne", self._places.shape[1])
