"""Weighing the members by their scores on rows that they did not train on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn._numeric.links import class_log_probabilities
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array
from brisklearn.model_selection import Estimate

# Pulls the weights towards equal shares, as much as a few rows' evidence would.
_PULL = 6.0
# A lighter member is not worth its time in every prediction.
_LEAST_WEIGHT = 0.02
# The smallest squared error, of standardised targets, that float32 features can tell from none.
_NO_ERROR = 1e-14


@dataclass(frozen=True)
class HeldOut:
    """The members' raw scores, less that of a constant, by member, row and score."""

    scores: Array
    constant: Array
    y: Array
    weights: Array
    is_regression: bool

    def take(self, rows: Array) -> Self:
        parts = self.scores[:, rows], self.constant, self.y[rows], self.weights[rows]
        return type(self)(*parts, self.is_regression)

    def blended(self, shares: Array) -> Array:
        return np.asarray(self.constant + np.einsum("m,mik->ik", shares, self.scores))

    def losses(self, raw: Array) -> tuple[Array, Array]:
        """Each row's squared error or log loss, and its derivatives by the raw scores."""
        if self.is_regression:
            errors = raw - self.y[:, np.newaxis]
            return errors[:, 0] ** 2, 2 * errors
        own = (np.arange(len(raw)), self.y)
        logarithms = class_log_probabilities(raw)
        slopes = np.exp(logarithms)
        slopes[own] -= 1
        return -logarithms[own], slopes[:, -raw.shape[1] :]

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))


def best_shares(held_out: HeldOut) -> Array:
    """A weight of at least 0 for each member. Their sum is free, which calibrates the blend."""
    shares = _solve(held_out, np.ones(len(held_out.scores), bool))
    is_kept = shares >= min(_LEAST_WEIGHT, shares.max())
    return shares if (is_kept | (shares == 0)).all() else _solve(held_out, is_kept)


def _solve(held_out: HeldOut, is_free: Array) -> Array:
    from scipy.optimize import minimize

    weights = held_out.weights / held_out.weights.sum()
    pull = _PULL * np.sum(weights**2)
    even = np.full(len(is_free), 1 / len(is_free))

    def objective(shares: Array) -> tuple[float, Array]:
        losses, slopes = held_out.losses(held_out.blended(shares))
        loss = np.sum(weights * losses)
        gradient = np.einsum("mik,ik->m", held_out.scores, slopes * weights[:, np.newaxis])
        if held_out.is_regression:
            # The Gaussian's log loss, which is on the scale of the pull whatever the noise.
            loss, gradient = np.log(loss + _NO_ERROR) / 2, gradient / (loss + _NO_ERROR) / 2
        return loss + pull * np.sum((shares - even) ** 2), gradient + 2 * pull * (shares - even)

    bounds = [(0, None if free else 0) for free in is_free]
    limits = {"ftol": 1e-9, "gtol": 1e-7}
    with single_threaded_blas():
        result = minimize(objective, even * is_free, jac=True, bounds=bounds, options=limits)
    return np.asarray(result.x)


def honest_scores(held_out: HeldOut, parts: Array) -> Array:
    """Each row's blended raw scores, with weights that the other ``parts`` chose."""
    raw = held_out.blended(np.full(len(held_out.scores), 1 / len(held_out.scores)))
    for part in np.unique(parts):
        if not (is_own := parts == part).all():
            shares = _solve(held_out.take(~is_own), np.ones(len(held_out.scores), bool))
            raw[is_own] = held_out.take(is_own).blended(shares)
    return raw


@dataclass(frozen=True)
class Parts:
    """A division of the held-out rows, for honest scores and their error bars."""

    numbers: Array
    are_folds: bool


def estimate(
    held_out: HeldOut,
    values: Array,
    parts: Parts,
    limits: tuple[float, float],
    least_margin: float = 0,
) -> Estimate:
    """The mean of each row's value, with a 95% margin from the means of the ``parts``."""
    from scipy.special import stdtrit

    _, numbers = np.unique(parts.numbers, return_inverse=True)
    means = np.bincount(numbers, values * held_out.weights) / np.bincount(numbers, held_out.weights)
    margin = np.nan
    if (count := len(means)) > 1:
        # Nadeau and Bengio's correction, since the models of folds share training rows.
        error = means.std(ddof=1) * np.sqrt(1 / count + parts.are_folds / (count - 1))
        margin = max(least_margin, float(stdtrit(count - 1, 0.975) * error))
    mean = held_out.mean(values)
    lower, upper = np.clip([mean - margin, mean + margin], *limits).tolist()
    return Estimate(mean, margin, means, _ends=(lower, upper))
