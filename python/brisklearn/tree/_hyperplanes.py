"""Searching for the direction along which one cut tells most about the class.

The best hyperplane is NP-hard to find. The search starts from the best of Fisher's discriminants,
the columns themselves and a few random directions, and climbs the mutual information of a soft
cut, which sends each row to both sides in the proportions of a logistic curve. It works on
standardised columns, so their units and origins do not matter.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from brisklearn._runtime.types import Array

MOST_ROWS = 20_000
MOST_COLUMNS = 1024
_DISCRIMINANTS = 3
_RANDOM_DIRECTIONS = 4
_STEPS = 25
# The soft cut's first slope, per standard deviation; the penalty on its weights keeps it soft.
_SHARPNESS = 3
_PENALTY = 0.1
_CELLS_AT_ONCE = 1 << 16
# Beyond these a column's weight, which is about the inverse of its span, would not be a number.
_SPANS = (1e-280, 1e280)

# From columns of scores to the best column and its threshold; None if none can be cut.
BestCut = Callable[[Array], tuple[int, float] | None]


def project(rows: Array, members: Array, centers: Array, directions: Array, planes: Array) -> Array:
    """How far each row of ``members`` lies along its plane's direction; a gap is at the centre.

    A row's sum has one order whatever rows come with it, which BLAS would not promise.
    """
    scores = np.empty(len(members))
    step = max(1, _CELLS_AT_ONCE // rows.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(members), step):
            block = slice(start, start + step)
            terms = rows[members[block]] - centers[planes[block]]
            terms[~np.isfinite(terms)] = 0
            terms *= directions[planes[block]]
            scores[block] = terms.sum(axis=1)
    return np.nan_to_num(scores, copy=False)


@dataclass(frozen=True)
class Standardised:
    """Those columns that vary in a node, with mean 0 and variance 1, and gaps at 0."""

    values: Array
    columns: Array
    center: Array
    scale: Array

    @classmethod
    def of(cls, sample: Array, is_numeric: Array, shares: Array) -> Standardised:
        low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        with np.errstate(over="ignore"):
            span = high - low
        columns = np.flatnonzero(is_numeric & (span > _SPANS[0]) & (span < _SPANS[1]))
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
        """At most MOST_COLUMNS columns: those whose class means differ most."""
        if len(self.columns) <= MOST_COLUMNS:
            return self
        strength = (_class_offsets(self.values, class_shares) ** 2).sum(axis=0)
        kept = np.argsort(-strength, kind="stable")[:MOST_COLUMNS]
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


def find_directions(
    values: Array, class_shares: Array, size: float, best_cut: BestCut, rng: np.random.Generator
) -> Array:
    """The best start and where it leads, as rows; no rows if nothing can be cut.

    ``class_shares`` has each row's share of the weight under its class, and ``size`` is how many
    rows the weights are worth.
    """
    from scipy.optimize import minimize

    n_columns = values.shape[1]
    shares = class_shares.sum(axis=1)
    variances, axes = np.linalg.eigh((values.T * shares) @ values)
    offsets = _class_offsets(values, class_shares)
    # Few rows need the covariance shrunk. With many, the class may hide in a thin direction, such
    # as the difference of two timestamps.
    ridges = [n_columns / size, 1e-12] if size > 10 * n_columns else [n_columns / size]
    whitenings = [axes / np.sqrt(np.maximum(variances, 0) + ridge) for ridge in ridges]
    count = min(_DISCRIMINANTS, len(offsets) - 1)
    candidates = [
        whitening @ np.linalg.svd(offsets @ whitening, full_matrices=False)[2][:count].T
        for whitening in whitenings
    ]
    candidates.append(rng.normal(size=(n_columns, _RANDOM_DIRECTIONS)))
    starts = np.column_stack(candidates)
    # LAPACK's signs are arbitrary, and would decide between cuts that are equally good.
    starts *= np.sign(rng.normal(size=n_columns) @ starts)
    cut = best_cut(np.column_stack([values @ starts, values]))
    if cut is None:
        return np.empty((0, n_columns))
    start = np.column_stack([starts, np.eye(n_columns)])[:, cut[0]]
    spread = max(np.sqrt(shares @ (values @ start) ** 2), 1e-100)
    start, threshold = start / spread, cut[1] / spread

    whitening = whitenings[0]

    def loss(step: Array) -> tuple[float, Array]:
        direction = _SHARPNESS * start + whitening @ step[1:]
        scores = values @ direction + step[0] - _SHARPNESS * threshold
        information, slopes = _soft_information(scores, class_shares)
        pull = _PENALTY * direction / size
        gradient = np.append(-slopes.sum(), (pull - slopes @ values) @ whitening)
        return float(pull @ direction / 2 - information), gradient

    options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-6}
    step = minimize(loss, np.zeros(n_columns + 1), jac=True, method="L-BFGS-B", options=options).x
    climbed = _SHARPNESS * start + whitening @ step[1:]
    return np.array([climbed / max(np.sqrt(shares @ (values @ climbed) ** 2), 1e-100), start])
