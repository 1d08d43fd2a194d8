"""Searching for the direction along which one cut tells most about the class.

The best hyperplane is NP-hard to find. The search starts from the best of Fisher's discriminants,
the columns themselves and a few random directions, and climbs the mutual information of a soft
cut, which sends each row to both sides in the proportions of a logistic curve. It works on
standardised columns, so their units and origins do not matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array

_DISCRIMINANTS = 3
_RANDOM_DIRECTIONS = 4
_STEPS = 25
# The soft cut's first slope, per standard deviation; the penalty on its weights keeps it soft.
_SHARPNESS = 3
_PENALTY = 0.1
# Beyond these a column's weight, which is about the inverse of its span, would not be a number.
_SPANS = (1e-280, 1e280)


@dataclass(frozen=True)
class Standardised:
    """Those columns that vary in a node, with mean 0 and variance 1, and gaps at 0."""

    values: Array
    columns: Array
    center: Array
    scale: Array

    @classmethod
    def of(cls, sample: Array, is_usable: Array, shares: Array) -> Standardised:
        low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        with np.errstate(over="ignore"):
            span = high - low
        columns = np.flatnonzero(is_usable & (span > _SPANS[0]) & (span < _SPANS[1]))
        low, span = low[columns], span[columns]
        values = (sample[:, columns] - low) / span
        gaps = np.isnan(values)
        values[gaps] = 0
        mean = shares @ values / np.maximum(1 - shares @ gaps, 1e-12)
        values -= mean
        values[gaps] = 0
        spread = np.maximum(np.sqrt(shares @ values**2), 1e-12)
        values /= spread
        return cls(values, columns, low + mean * span, spread * span)

    def strongest(self, class_shares: Array) -> Standardised:
        """At most MOST_PLANE_COLUMNS columns: those whose class means differ most."""
        if len(self.columns) <= _core.MOST_PLANE_COLUMNS:
            return self
        strength = (_class_offsets(self.values, class_shares) ** 2).sum(axis=0)
        kept = np.argsort(-strength, kind="stable")[: _core.MOST_PLANE_COLUMNS]
        return Standardised(
            self.values[:, kept], self.columns[kept], self.center[kept], self.scale[kept]
        )


def _class_offsets(values: Array, class_shares: Array) -> Array:
    """Each class's mean times the root of its share: a factor of the scatter between classes."""
    offsets: Array = class_shares.T @ values / np.sqrt(class_shares.sum(axis=0))[:, None]
    return offsets


def _soft_information(scores: Array, class_shares: Array) -> tuple[float, Array]:
    """Minus the classes' entropy given the side, in nats, and its gradient in the scores."""
    right = 0.5 + 0.5 * np.tanh(scores / 2)
    sides = np.maximum(np.stack([1 - right, right]) @ class_shares, 1e-300)
    surprises = np.log(sides / sides.sum(axis=1, keepdims=True))
    gradient = class_shares @ (surprises[1] - surprises[0]) * right * (1 - right)
    return float((sides * surprises).sum()), gradient


class Starts:
    """The directions from which a climb may start: some that are worked out, then the columns.

    ``class_shares`` has each row's share of the weight under its class, and ``size`` is how many
    rows the weights are worth.
    """

    def __init__(
        self, values: Array, class_shares: Array, size: float, rng: np.random.Generator
    ) -> None:
        self._values, self._class_shares, self._size = values, class_shares, size
        self._shares, n_columns = class_shares.sum(axis=1), values.shape[1]
        variances, axes = np.linalg.eigh((values.T * self._shares) @ values)
        offsets = _class_offsets(values, class_shares)
        # Few rows need the covariance shrunk. With many, the class may hide in a thin direction,
        # such as the difference of two timestamps.
        ridges = [n_columns / size, 1e-12] if size > 10 * n_columns else [n_columns / size]
        whitenings = [axes / np.sqrt(np.maximum(variances, 0) + ridge) for ridge in ridges]
        count = min(_DISCRIMINANTS, len(offsets) - 1)
        candidates = [
            whitening @ np.linalg.svd(offsets @ whitening, full_matrices=False)[2][:count].T
            for whitening in whitenings
        ]
        starts = np.column_stack([*candidates, rng.normal(size=(n_columns, _RANDOM_DIRECTIONS))])
        # LAPACK's signs are arbitrary, and would decide between cuts that are equally good.
        starts *= np.sign(rng.normal(size=n_columns) @ starts)
        self._starts, self._whitening = starts, whitenings[0]

    def scores(self) -> Array:
        """Of each row along each start."""
        return np.column_stack([self._values @ self._starts, self._values])

    def _spread(self, direction: Array) -> float:
        return max(float(np.sqrt(self._shares @ (self._values @ direction) ** 2)), 1e-100)

    def climb(self, number: int, threshold: float) -> Array:
        """Where a cut along one of the starts leads, and that start, as rows."""
        from scipy.optimize import minimize

        values, whitening, n_columns = self._values, self._whitening, len(self._starts)
        start = np.column_stack([self._starts, np.eye(n_columns)])[:, number]
        spread = self._spread(start)
        start, threshold = start / spread, threshold / spread

        def loss(step: Array) -> tuple[float, Array]:
            direction = _SHARPNESS * start + whitening @ step[1:]
            scores = values @ direction + step[0] - _SHARPNESS * threshold
            information, slopes = _soft_information(scores, self._class_shares)
            pull = _PENALTY * direction / self._size
            gradient = np.append(-slopes.sum(), (pull - slopes @ values) @ whitening)
            return float(pull @ direction / 2 - information), gradient

        options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-6}
        best = minimize(loss, np.zeros(n_columns + 1), jac=True, method="L-BFGS-B", options=options)
        climbed = _SHARPNESS * start + whitening @ best.x[1:]
        return np.array([climbed / self._spread(climbed), start])
