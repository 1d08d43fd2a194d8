"""The three maps from scores to probabilities. Their attributes have scikit-learn's names.

Each is fitted on float64 scores and positive weights. Sums are NumPy's own and not BLAS's, whose
bits depend on the number of threads.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn._numeric.links import log_sigmoid, sigmoid, softmax
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data

_EPSILON = float(np.finfo(np.float64).eps)
# Stands for an infinite score, since zero times it is still zero.
_VAST = 1e300
# Newton's method takes under ten steps, unless the classes are separable and the weights vast.
_MOST_STEPS, _MOST_HALVINGS = 100, 40
# Scores closer than this, such as a forest's votes summed in two orders, are a tie.
_TIE = 1e-15
# The temperature stays within e to the power of this, either way, for scores of about 1.
_LOG_REACH = 10.0


def _bounded(scores: Data) -> Array:
    return np.clip(np.asarray(scores, np.float64), -_VAST, _VAST)


def _dot(first: Array, second: Array) -> float:
    return float(np.einsum("i,i", first, second))


@stored_as("calibration._Sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    """Platt scaling: ``1 / (1 + exp(a_ * score + b_))``."""

    a_: float
    b_: float

    @classmethod
    def fitted(cls, scores: Array, is_positive: Array, weights: Array) -> Self:
        # Platt's targets add one sample to each class. That would outweigh all the data if the
        # weights were shares of 1, so the heaviest row counts as one sample at least.
        weights = weights / min(1, weights.max())
        n_positive, n_negative = weights[is_positive].sum(), weights[~is_positive].sum()
        targets = np.where(is_positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
        scores = _bounded(scores)
        centre = float(np.median(scores))
        spread = float(np.abs(scores - centre).max())
        varies = spread > 64 * _EPSILON * abs(centre)
        standard = (scores - centre) / spread if varies else np.zeros(len(scores))
        start = float(np.log(n_positive + 1) - np.log(n_negative + 1))
        slope, intercept = _logistic_line(standard, targets, weights / weights.sum(), start)
        slope = slope / spread if varies else 0.0
        return cls(-slope, slope * centre - intercept)

    def predict(self, scores: Data) -> Array:
        with np.errstate(over="ignore"):
            return sigmoid(-(self.a_ * _bounded(scores) + self.b_))


def _logistic_line(x: Array, targets: Array, shares: Array, start: float) -> tuple[float, float]:
    """The slope and intercept of the least log loss, by Newton's method with halved steps."""

    def loss_at(line: Array) -> tuple[float, Array]:
        logits = line[0] * x + line[1]
        log_positive = log_sigmoid(logits)
        return _dot(shares, (1 - targets) * logits - log_positive), log_positive

    line = np.array([0.0, start])
    loss, log_positive = loss_at(line)
    for _ in range(_MOST_STEPS):
        positive = np.exp(log_positive)
        errors = shares * (positive - targets)
        curvatures = shares * positive * -np.expm1(log_positive)
        if not (total := curvatures.sum()) > 0:
            break
        # About this middle the two unknowns are independent, so no matrix is inverted.
        middle = _dot(curvatures, x) / total
        offsets = x - middle
        pull, stiffness = _dot(errors, offsets), _dot(curvatures * offsets, offsets)
        turn, shift = pull / stiffness if stiffness > 0 else 0.0, errors.sum() / total
        step = np.array([turn, shift - middle * turn])
        if pull * turn + total * shift**2 <= 1e-12 * loss:
            # The loss can no longer judge a step, but this one still doubles the correct digits.
            line = line - step
            break
        for _ in range(_MOST_HALVINGS):
            if (tried := loss_at(line - step))[0] < loss:
                break
            step /= 2
        else:
            break
        line, (loss, log_positive) = line - step, tried
    return float(line[0]), float(line[1])


@stored_as("calibration._Isotonic")
@dataclass(frozen=True, eq=False)
class Isotonic:
    """Straight lines through points that never fall, and level beyond the first and the last."""

    X_thresholds_: Array
    y_thresholds_: Array

    @classmethod
    def fitted(cls, scores: Array, is_positive: Array, weights: Array) -> Self:
        from scipy.optimize import isotonic_regression

        order = np.argsort(scores, kind="stable")
        scores, weights = _bounded(scores[order]), weights[order]
        tie = _TIE * min(1, np.abs(scores[[0, -1]]).max())
        starts = np.flatnonzero(np.r_[True, np.diff(scores) > tie])
        totals = np.add.reduceat(weights, starts)
        rates = np.add.reduceat(weights * is_positive[order], starts) / totals
        levels = np.clip(isotonic_regression(rates, weights=totals).x, 0, 1)
        rises = np.diff(levels) != 0
        is_corner = np.r_[True, rises] | np.r_[rises, True]
        return cls(scores[starts[is_corner]], levels[is_corner])

    def predict(self, scores: Data) -> Array:
        return np.asarray(np.interp(_bounded(scores), self.X_thresholds_, self.y_thresholds_))


@stored_as("calibration._Temperature")
@dataclass(frozen=True)
class Temperature:
    """``softmax(beta_ * logits)``, where ``beta_`` is one over the temperature."""

    beta_: float

    @classmethod
    def fitted(cls, logits: Array, columns: Array, weights: Array) -> Self:
        """``columns`` holds each row's true class, whose logit must be finite."""
        from scipy.optimize import brentq

        gaps = _below_the_largest(logits)
        spread = -float(gaps.min(where=np.isfinite(logits), initial=0))
        if spread == 0:
            return cls(1.0)
        shares, own = weights / weights.sum(), gaps[np.arange(len(gaps)), columns]
        # With the classes along the first axis, sums over them add whole rows.
        gaps = np.ascontiguousarray(gaps.T)

        def slope(log_beta: float) -> float:
            """That of the log loss, which is convex in beta."""
            with np.errstate(over="ignore"):
                powers = np.exp(np.exp(log_beta) * gaps)
            return _dot(shares, np.einsum("ki,ki->i", powers, gaps) / powers.sum(axis=0) - own)

        low = -_LOG_REACH - max(0, np.log(spread))
        high = _LOG_REACH - min(0, np.log(max(spread, 1 / _VAST)))
        if slope(high) <= 0:
            return cls(float(np.exp(high)))
        best = low if slope(low) >= 0 else brentq(slope, low, high, xtol=1e-13, maxiter=500)
        return cls(float(np.exp(best)))

    def predict(self, logits: Data) -> Array:
        with np.errstate(over="ignore"):
            return softmax(self.beta_ * _below_the_largest(logits))


def _below_the_largest(logits: Data) -> Array:
    bounded = _bounded(logits)
    return np.asarray(bounded - bounded.max(axis=1, keepdims=True))
