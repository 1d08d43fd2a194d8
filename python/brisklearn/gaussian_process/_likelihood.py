"""The marginal likelihood of a kernel, and the search for the kernel that maximises it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.moments import column_moments
from brisklearn._numeric.rounding import precisions
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.gaussian_process._algebra import Kernel, WhiteKernel
from brisklearn.gaussian_process._covariance import Covariance
from brisklearn.gaussian_process._scoring import Survey, near_peak

# "auto" bounds, and the range of restarts within them, as factors of a typical value.
_AUTO_BOUNDS = np.log([1e-8, 1e5])
_AUTO_RESTARTS = np.log([1e-2, 1e1])
_PLATEAU = math.log(1e3)
# Length scales tried before the search, as factors of the spread of X. From far too long a
# scale, the search would call a fine pattern noise; from far too short a one it cannot move.
_TRIAL_SCALES = (1, 0.2, 0.04, 0.008)
_MOST_ITERATIONS = 1000
# A step costs a factorisation, beside which a long memory is cheap.
_STEPS_REMEMBERED = 30
# With fewer rows a search takes little time; with fewer hyperparameters, few steps.
_FEWEST_ROWS_TO_SCORE, _FEWEST_TO_SCORE_PER_TARGET = 150, 6
# In log-likelihood for each value, as from explaining a quarter of the variance.
_SLIGHT_GAIN = 0.15
_LOG_2_PI_E = math.log(2 * math.pi * math.e)
# A deviation above this many times a column's occupied extent comes from far rows or groups.
_MOST_INFLATION = 2


class Observations(NamedTuple):
    X: Array
    targets: Array  # (n_samples, n_targets)
    noise: Any  # the variance added to the diagonal: one number, or one per row

    def typical_theta(self, kernel: Kernel, spread: Array | None = None) -> Any:
        """Hyperparameters in the data's units, for length scales like the columns' ``spread``."""
        spread = column_moments(self.X).deviation if spread is None else spread
        variance = float(np.mean(self.targets**2)) or 1.0
        return np.log(kernel._typical(spread, variance))[kernel._free()]

    def spreads(self) -> list[Array]:
        """The columns' deviations; and if wide empty stretches inflate those, the ones without."""
        deviation = column_moments(self.X).deviation
        extents = _occupied_extents(self.X)
        is_inflated = deviation > _MOST_INFLATION * extents
        if not is_inflated.any():
            return [deviation]
        return [deviation, np.where(is_inflated, extents / 3, deviation)]

    def evidence_for(self, kernel: Kernel) -> Observations:
        """The rows that a search counts.

        Copied rows make the likelihood grow without bound as the noise falls to zero. So if that is
        fitted, only the first row counts of each place whose rows all have the same target.
        """
        if not any(isinstance(leaf, WhiteKernel) and leaf.theta.size for leaf in kernel._leaves()):
            return self
        _, first, place = np.unique(self.X, axis=0, return_index=True, return_inverse=True)
        place = place.ravel()
        differs = (self.targets != self.targets[first[place]]).any(axis=1)
        # Where some readings differ, equal ones are chance, and tell of the noise.
        kept = np.union1d(first, np.flatnonzero(np.isin(place, place[differs])))
        noise = self.noise[kept] if np.ndim(self.noise) else self.noise
        return Observations(self.X[kept], self.targets[kept], noise)

    def solve(self, covariance: Covariance) -> tuple[Array, Array, float]:
        """The lower Cholesky factor of K, K⁻¹y and the log-likelihood; or ``LinAlgError``."""
        from scipy.linalg.lapack import dpotrf, dpotrs

        diagonal = covariance.diagonal + self.noise
        matrix = covariance._replace(diagonal=diagonal).triangle(len(self.X))
        factor, has_failed = dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
        if has_failed:
            raise np.linalg.LinAlgError("The covariance is not positive definite.")
        dual = dpotrs(factor, self.targets, lower=True)[0]
        volume = np.log(math.sqrt(2 * math.pi) * factor.diagonal()).sum()
        return factor, dual, -0.5 * (dual * self.targets).sum() - dual.shape[1] * volume

    def log_likelihood(self, kernel: Kernel) -> float:
        try:
            return self.solve(kernel._within(self.X))[2]
        except np.linalg.LinAlgError:
            return -math.inf

    def is_like_noise(self, value: float) -> bool:
        """Whether a log-likelihood is little above that of independent targets."""
        variance = max(float(self.targets.var(axis=0).mean()), math.ulp(0))
        return value / self.targets.size < _SLIGHT_GAIN - 0.5 * (_LOG_2_PI_E + math.log(variance))

    def log_likelihood_and_gradient(self, kernel: Kernel) -> tuple[float, Array]:
        return self.survey(kernel)[:2]

    def survey(self, kernel: Kernel, to_beat: float | None = None) -> Survey:
        """With ``to_beat``: also the information, but only the value if that is no better."""
        from scipy.linalg import blas, lapack

        covariance, free, root = kernel._within(self.X), kernel._free(), np.empty((0, 0))
        try:
            factor, dual, value = self.solve(covariance)
        except np.linalg.LinAlgError:
            return Survey(-math.inf, np.zeros(free.sum()), root)
        if to_beat is not None:
            if not value > to_beat:
                return Survey(value, np.zeros(free.sum()), root)
            moves = (np.array(covariance.push(1.0, 1.0, vector))[free] for vector in dual.T)
            root = np.vstack([blas.dtrsm(0.5**0.5, factor, move.T, lower=True) for move in moves])
        # The derivative by K is half of (K⁻¹y)(K⁻¹y)ᵀ − K⁻¹, and each pair stands in K twice.
        inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        gains = blas.dsyrk(1.0, dual, -dual.shape[1], inverse, lower=True, overwrite_c=True)
        by_pair, by_diagonal = _core.fold_pairs(gains.T), 0.5 * gains.trace()
        del factor, inverse, gains
        return Survey(value, np.array(covariance.pull_back(by_pair, by_diagonal))[free], root)


def _occupied_extents(X: Array) -> Array:
    """How wide each column would be if all gaps between its values were of the usual size."""
    rising = np.sort(X, axis=0)
    gaps = np.diff(rising, axis=0, append=rising[-1:])
    is_real = gaps > 16 * precisions(X) * np.abs(np.roll(rising, -1, axis=0))
    gaps, counts = np.sort(np.where(is_real, gaps, np.inf), axis=0), is_real.sum(axis=0)
    middle = np.take_along_axis(gaps, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return np.asarray(np.maximum(counts, 1) * middle.mean(axis=0))


def best_kernel(
    kernel: Kernel, data: Observations, n_restarts: int, seed: int, *, from_given: bool
) -> Kernel:
    """Climb from values that suit the data, from the kernel's own, and from random ones."""
    trials = [
        [data.typical_theta(kernel, factor * spread) for factor in _TRIAL_SCALES]
        for spread in data.spreads()
    ]
    typical, usual = trials[0][0], trials[-1][0]
    given = np.where(np.isfinite(kernel.theta), kernel.theta, typical)
    with np.errstate(divide="ignore"):
        stated = np.log(kernel._flat_bounds())
    # The data decides "auto" bounds, and stated ones of 0 or infinity.
    floor = np.fmin(np.minimum(usual + _AUTO_BOUNDS[0], given), stated[:, 1])
    ceiling = np.fmax(np.maximum(typical + _AUTO_BOUNDS[1], given), stated[:, 0])
    bounds = np.where(np.isfinite(stated), stated, np.column_stack([floor, ceiling]))
    low, high = bounds.T

    def likelihood(theta: Array) -> float:
        return data.log_likelihood(kernel.clone_with_theta(theta))

    starts = [max((theta.clip(low, high) for theta in row), key=likelihood) for row in trials]
    if from_given:
        starts.insert(0, given.clip(low, high))
    likely = np.where(np.isnan(stated), usual[:, np.newaxis] + _AUTO_RESTARTS, bounds)
    random = np.random.default_rng(seed)
    starts += [random.uniform(*likely.T) for _ in range(n_restarts)]
    n_rows, n_targets = data.targets.shape
    scores = n_rows >= _FEWEST_ROWS_TO_SCORE and len(low) >= _FEWEST_TO_SCORE_PER_TARGET * n_targets
    climbs = [_climb(kernel, data, start, bounds, scores) for start in starts]
    # Newton's steps may pass a fine pattern by and call it noise. L-BFGS-B takes another way.
    if scores and data.is_like_noise(max(climb[0] for climb in climbs)):
        climbs += [_climb(kernel, data, start, bounds, False) for start in starts]
    # A length scale that overshoots finds no slope to lead it back, so it gets a second chance.
    theta = max(climbs, key=lambda climb: climb[0])[1]
    if (stranded := theta > np.maximum(usual + _PLATEAU, likely[:, 1])).any():
        climbs.append(_climb(kernel, data, np.where(stranded, likely[:, 1], theta), bounds, scores))
    _, theta, finished = max(climbs, key=lambda climb: climb[0])

    if not finished:
        warn(
            ConvergenceWarning,
            f"The kernel was still improving after {_MOST_ITERATIONS} iterations. Use fewer "
            "columns, or one length scale for all.",
        )
    fitted = kernel.clone_with_theta(theta)
    if ((np.abs(stated - theta[:, np.newaxis]) < 1e-6).any(axis=1) & (low < high)).any():
        warn(
            ConvergenceWarning,
            f"A hyperparameter ended at one of its bounds, in {fitted!r}. Wider bounds, or "
            "'auto', may fit better.",
        )
    return fitted


def _climb(
    kernel: Kernel, data: Observations, start: Array, bounds: Array, scores: bool
) -> tuple[float, Array, bool]:
    """The likelihood at the peak above ``start``, its theta, and whether the search ended there."""
    from scipy.optimize import minimize

    def survey(theta: Array, to_beat: float) -> Survey:
        return data.survey(kernel.clone_with_theta(theta), to_beat)

    if scores:
        value, start, is_peak = near_peak(survey, start, bounds)
        if is_peak:
            return value, start, True
    first = data.log_likelihood_and_gradient(kernel.clone_with_theta(start))
    if not math.isfinite(first[0]):
        return -math.inf, start, True
    # L-BFGS-B's first step is the gradient itself, which would leap onto a plateau at the bounds.
    # In these units it changes no hyperparameter by more than a factor of e.
    unit = 1 / math.sqrt(max(1.0, np.abs(first[1]).max()))

    def loss(step: Array) -> tuple[float, Array]:
        value, gradient = first
        if step.any():
            trial = kernel.clone_with_theta(start + unit * step)
            value, gradient = data.log_likelihood_and_gradient(trial)
        if not math.isfinite(value):
            # The line search backs away from a bad finite value, but gives up at an infinite one.
            value = first[0] - 1
        return -value, -unit * gradient

    found = minimize(
        loss,
        np.zeros_like(start),
        jac=True,
        method="L-BFGS-B",
        bounds=(bounds - start[:, np.newaxis]) / unit,
        options={"maxiter": _MOST_ITERATIONS, "gtol": 1e-5 * unit, "maxcor": _STEPS_REMEMBERED},
    )
    return -found.fun, start + unit * found.x, found.status != 1
