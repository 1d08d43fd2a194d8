"""Boosting's loss, its first scores, and the units in which the core sees targets and weights."""

import math

import numpy as np

from brisklearn._numeric.links import class_probabilities
from brisklearn._runtime.types import Array

LOGARITHMIC_LOSSES = ("poisson", "gamma")
_FAR = 10  # times the next target's distance from the median
# More far targets than this are a part of the data, whose share of the mean can be estimated.
_MOST_FAR = 20
_LIGHTEST = 2.0**-100


def far_targets(y: Array) -> Array:
    """Flags the few targets that a wide gap sets apart from the others."""
    distances = np.abs(y - np.median(y))
    if np.count_nonzero(distances >= distances.max() / _FAR) > _MOST_FAR:
        return np.zeros(len(y), bool)  # The usual case, which needs no sort.
    off_centre = np.sort(distances[distances > 0])
    top = off_centre[-1 - min(math.ceil(len(off_centre) / 10), len(y) // 10, _MOST_FAR) :]
    before_gaps = top[:-1][top[1:] / _FAR > top[:-1]]
    is_far: Array = distances > before_gaps.min(initial=np.inf)
    return is_far


def _power_of_two_near(magnitude: float) -> float:
    return math.ldexp(0.5, math.frexp(magnitude)[1]) if magnitude > 0 else 1.0


class Objective:
    """Gradients are float32, so targets and weights are brought near 1, by powers of two.

    The core reads ``loss``, ``quantile``, ``score_unit`` and ``weight_unit`` by name.
    """

    def __init__(self, loss: str, quantile: float, y: Array, weights: Array | None) -> None:
        self.loss, self.quantile = loss, quantile
        self.is_logarithmic = loss in LOGARITHMIC_LOSSES
        if self.is_logarithmic:
            size = float((y / len(y)).sum()) or float(y.max())
        else:
            size = float(y.max() / 2 - y.min() / 2) or abs(float(y[0]))
        unit = self.target_unit = 1.0 if loss == "log_loss" else _power_of_two_near(size)
        self.weight_unit = 1.0 if weights is None else _power_of_two_near(weights.mean())
        self.loss_unit = {"squared_error": unit * unit, "gamma": 1.0}.get(loss, unit)
        # The unit of a score and of a leaf's value, and the user's score where the core's is zero.
        self.score_unit, self.origin = (1.0, math.log(unit)) if self.is_logarithmic else (unit, 0.0)

    def scaled(self, y: Array, weights: Array | None) -> tuple[Array, Array | None]:
        """No row is left so light that float32 would lose its gradient."""
        weights = None if weights is None else np.maximum(weights / self.weight_unit, _LIGHTEST)
        return y if self.target_unit == 1 else y / self.target_unit, weights

    def scaled_penalty(self, l2: float) -> float:
        return l2 / self.weight_unit / (self.target_unit if self.loss == "poisson" else 1)

    def lightest_event(self, y: Array, least_weight: float) -> float:
        """A row's scaled weight, or with the Poisson loss that times its count."""
        lightest = max(least_weight / self.weight_unit, _LIGHTEST)
        if self.loss == "poisson":
            lightest *= float(y.min(initial=self.target_unit, where=y > 0)) / self.target_unit
        return lightest

    def is_ruled_by_far_targets(self, y: Array) -> bool:
        """Beside their gradients, all differences between other rows look like chance."""
        return self.loss in ("squared_error", *LOGARITHMIC_LOSSES) and bool(far_targets(y).any())

    def averaged(self, y: Array, n_scores: int) -> list[Array]:
        """For each score, the target whose mean tells most about a group of rows."""
        if n_scores > 1:
            return [y == label for label in range(n_scores)]
        if self.loss in ("absolute_error", "quantile"):
            return [np.searchsorted(np.sort(y), y)]  # Ranks, which no far target moves.
        return [y]

    def residuals(self, y: Array, scores: Array) -> list[Array]:
        """What each line of scores leaves unexplained."""
        if self.loss == "log_loss":
            shares = class_probabilities(scores.T).T[-len(scores) :]
            return list(np.subtract(self.averaged(y, len(scores)), shares))
        return self.averaged(y - (np.exp(scores[0]) if self.is_logarithmic else scores[0]), 1)

    def baseline(self, y: Array, weights: Array | None, n_scores: int) -> Array:
        """The scores before the first tree, in the user's units."""
        best = self._best_constant(*self.scaled(y, weights), n_scores)
        return best * self.score_unit + self.origin

    def _best_constant(self, y: Array, weights: Array | None, n_scores: int) -> Array:
        if self.loss == "log_loss":
            totals = np.bincount(y.astype(np.intp), weights, max(2, n_scores))
            present = totals > 0
            logs: Array = np.log(np.where(present, totals, totals[present].min()))
            logs[~present] += math.log(1e-15)
            return np.diff(logs) if n_scores == 1 else logs - logs.mean()
        if self.loss in ("absolute_error", "quantile"):
            return np.array([np.quantile(y, self.quantile, method="inverted_cdf", weights=weights)])
        # Each round undoes only a share of the start's error, so far targets must not set it.
        is_near = ~far_targets(y)
        if not is_near.all():
            y, weights = y[is_near], None if weights is None else weights[is_near]
        mean = y[0] + np.average(y - y[0], weights=weights, keepdims=True)
        if self.is_logarithmic and mean[0] <= 0:
            raise ValueError(f"loss={self.loss!r} needs some positive y to train on.")
        return np.asarray(np.log(mean) if self.is_logarithmic else mean)
