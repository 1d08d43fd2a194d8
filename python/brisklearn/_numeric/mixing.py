"""Expectation-maximisation for Gaussian mixtures. Hold BLAS to one thread around all of it.

One pass of the core is both steps: it finds the rows' shares and adds up the moments that they
weigh. Moments are taken about each component's last mean, so they cancel only if that mean moves
by many of its new standard deviations. The pass is then repeated about the new mean.
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.gaussians import Collapse, Mixture, diagonals, factors_of
from brisklearn._numeric.rounding import EPSILON
from brisklearn._numeric.summary import summarize
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array

_SECONDS = {"full": "products", "tied": "pooled", "diag": "squares", "spherical": "squares"}
# A mean may move by eight standard deviations, at the cost of six bits of the variance.
_MOST_SQUARED_MOVE = 64
# Each repeat brings an anchor some fifteen digits nearer.
_MOST_PASSES = 12
# A tied covariance is the rows' scatter less that of the means, unless this loses more digits.
_LEAST_SHARE_WITHIN = 1e-4
# scikit-learn's k-means, by default.
_KMEANS_ITERATIONS, _KMEANS_TOLERANCE = 300, 1e-4

_Moments = tuple[Array, Array, Array]
_Pass = Callable[[Array, str], _Moments]


class Estimate(NamedTuple):
    mixture: Mixture
    covariances: Array | None = None  # None where the precisions were given


class Run(NamedTuple):
    estimate: Estimate
    lower_bounds: list[float]
    has_converged: bool

    @property
    def lower_bound(self) -> float:
        return self.lower_bounds[-1] if self.lower_bounds else -math.inf


class Problem:
    """The rows of one fit. ``floor`` is added to every variance; for ``mends``, see factors_of."""

    def __init__(
        self, rows: Array, k: int, kind: str, floor: float | Array, threads: int, *, mends: bool
    ) -> None:
        d = rows.shape[1]
        cells = {"full": k * d * d, "tied": (k + d) * d}.get(kind, k * d)
        require_memory(
            8.0 * cells * (10 + threads),
            f"Fitting {k:,} components with {kind} covariances of {d:,} features",
            "Use covariance_type='diag', fewer components, or fewer features, for example by PCA.",
        )
        self.rows, self.k, self.kind, self._floor = rows, k, kind, floor
        self._threads, self._mends = threads, mends
        self._subtracts_means = kind == "tied"

    def best_run(
        self,
        starts: Iterable[Estimate],
        max_iter: int,
        tol: float,
        watch: Callable[[Mixture, float], object],
        earlier_bound: float = -math.inf,
    ) -> Run:
        """Of equals, the first. ``watch`` gets each iteration's mixture and lower bound."""
        best = None
        for estimate in starts:
            bounds, has_converged = [earlier_bound], False
            while len(bounds) <= max_iter and not has_converged:
                estimate, bound = self._improved(estimate.mixture)
                has_converged = abs(bound - bounds[-1]) < tol
                bounds.append(bound)
                watch(estimate.mixture, bound)
            run = Run(estimate, bounds[1:], has_converged)
            if best is None or _is_better(run.lower_bound, best.lower_bound):
                best = run
        assert best is not None
        return best

    def _improved(self, mixture: Mixture) -> tuple[Estimate, float]:
        """The next estimate, and the mean log density under this mixture."""
        total = 0.0

        def expected(anchors: Array, seconds: str) -> _Moments:
            nonlocal total
            sums, total = _core.expected_moments(
                self.rows, mixture, anchors, seconds, self._threads
            )
            return sums

        return self._estimate(expected, mixture.means), total / len(self.rows)

    def _estimate(self, moments: _Pass, anchors: Array) -> Estimate:
        if self._subtracts_means:
            if estimate := self._tied_by_subtraction(moments, anchors):
                return estimate
            self._subtracts_means = False
        for _ in range(_MOST_PASSES):
            totals, firsts, seconds = moments(anchors, _SECONDS[self.kind])
            totals, moves = _mean_moves(totals, firsts)
            covariances, squared_moves = self._centred(totals, moves, seconds)
            diagonals(covariances)[:] += self._floor
            means = anchors + moves
            is_far = squared_moves / _MOST_SQUARED_MOVE > diagonals(covariances)
            if not (is_far & (means != anchors)).any():
                break
            anchors = means
        factors = factors_of(covariances, mends=self._mends)
        return Estimate(Mixture(totals / totals.sum(), means, factors), covariances)

    def _centred(self, totals: Array, moves: Array, seconds: Array) -> tuple[Array, Array]:
        """The covariances about the new means, and what was subtracted from their diagonals."""
        if self.kind == "full":
            seconds /= totals[:, None, None]
            seconds -= moves[:, :, None] * moves[:, None, :]
            return seconds, moves * moves
        if self.kind == "tied":
            between = _scatter(moves, totals / totals.sum())
            return seconds / totals.sum() - between, between.diagonal()
        squares = moves * moves
        variances = seconds / totals[:, None] - squares
        if self.kind == "diag":
            return variances, squares
        variances[:] = variances.mean(axis=1, keepdims=True)
        return variances, squares.mean(axis=1, keepdims=True)

    def _tied_by_subtraction(self, moments: _Pass, anchors: Array) -> Estimate | None:
        """Without any products in the pass. None where too much would cancel."""
        totals, moves = _mean_moves(*moments(anchors, "none")[:2])
        weights, whole = totals / totals.sum(), self._whole_scatter
        if (moves * moves / _MOST_SQUARED_MOVE > diagonals(whole) + self._floor).any():
            anchors = anchors + moves
            moves = _mean_moves(*moments(anchors, "none")[:2])[1]
        covariances = whole - _scatter((anchors - self._centre) + moves, weights)
        diagonals(covariances)[:] += self._floor
        try:
            factors = factors_of(covariances)
        except Collapse:
            return None
        if (np.sqrt(_LEAST_SHARE_WITHIN * diagonals(whole)) * diagonals(factors) > 1).any():
            return None
        return Estimate(Mixture(weights, anchors + moves, factors), covariances)

    @cached_property
    def _centre(self) -> Array:
        return summarize(self.rows).mean[np.newaxis]

    @cached_property
    def _whole_scatter(self) -> Array:
        labels = np.zeros(len(self.rows), np.int64)
        sums = _core.labelled_moments(self.rows, labels, self._centre, "pooled", self._threads)
        return sums[2] / len(self.rows)

    # The starts take scikit-learn's random draws, so that a seed gives its components.

    def start(self, method: str, source: np.random.RandomState, width: float | Array) -> Estimate:
        """``width`` is the variance of a component that starts from a single row."""
        if method == "random":
            return self._random_start(source)
        if method == "random_from_data":
            picks = source.choice(len(self.rows), self.k, replace=False)
        else:
            draws = source.random_sample(_core.seeding_draws(self.k))
            if method == "kmeans":
                return self._kmeans_start(draws)
            picks = self._kmeans.seed_from(self.k, draws)
        d = self.rows.shape[1]
        shape = {"full": (self.k, d, d), "tied": (1, d, d)}.get(self.kind, (self.k, d))
        covariances = np.zeros(shape)
        diagonals(covariances)[:] = width
        # Each has the weight of its one row, which shows only in the first lower bound.
        weights, means = np.full(self.k, 1 / len(self.rows)), self.rows[picks].astype(np.float64)
        return Estimate(Mixture(weights, means, factors_of(covariances)), covariances)

    @cached_property
    def _kmeans(self) -> _core.KMeans:
        return _core.KMeans(self.rows, None, self._threads)

    def _kmeans_start(self, draws: Array) -> Estimate:
        if self.k == 1:
            centres, labels = self._centre, np.zeros(len(self.rows), np.int64)
        else:
            seeds = self.rows[self._kmeans.seed_from(self.k, draws)].astype(np.float64)
            movement = _KMEANS_TOLERANCE * _core.mean_variance(self.rows, self._threads)
            centres, labels, *_ = self._kmeans.lloyd_until(seeds, _KMEANS_ITERATIONS, movement)

        def labelled(anchors: Array, seconds: str) -> _Moments:
            return _core.labelled_moments(self.rows, labels, anchors, seconds, self._threads)

        return self._estimate(labelled, centres)

    def _random_start(self, source: np.random.RandomState) -> Estimate:
        state = source.get_state(legacy=False)

        def drawn(anchors: Array, seconds: str) -> _Moments:
            # A second pass must see the same shares, and they are too many to keep.
            source.set_state(state)
            sums: list[Array] = []
            for block in row_blocks(len(self.rows), self.k, fewest=2048):
                rows = self.rows[block]
                shares = source.uniform(size=(len(rows), self.k))
                shares /= shares.sum(axis=1, keepdims=True)
                part = _core.weighted_moments(rows, shares, anchors, seconds, self._threads)
                sums = list(map(np.add, sums, part) if sums else part)
            return sums[0], sums[1], sums[2]

        return self._estimate(drawn, self._centre.repeat(self.k, axis=0))


def _is_better(bound: float, best: float) -> bool:
    """Starts that reach one optimum differ by rounding, which must not choose their numbering."""
    return best == -math.inf or bound - best > 16 * EPSILON * abs(best)


def _mean_moves(totals: Array, firsts: Array) -> tuple[Array, Array]:
    """The totals, above zero, and the means less the anchors. Without rows, a mean stays."""
    totals = totals + 10 * EPSILON
    return totals, firsts / totals[:, None]


def _scatter(offsets: Array, weights: Array) -> Array:
    scaled = offsets * np.sqrt(weights)[:, None]
    return np.asarray(scaled.T @ scaled)


class GivenStart(NamedTuple):
    """The parts of a start that the user has chosen."""

    weights: Array | None
    means: Array | None
    factors: Array | None

    def completed(self, draw: Callable[[], Estimate]) -> Estimate:
        if self.weights is not None and self.means is not None and self.factors is not None:
            return Estimate(Mixture(self.weights, self.means, self.factors))
        drawn, covariances = draw()
        parts = (own if given is None else given for own, given in zip(drawn, self, strict=True))
        return Estimate(Mixture(*parts), covariances if self.factors is None else None)
