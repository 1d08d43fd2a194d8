"""Searching for the direction along which one cut tells most about the class.

The best hyperplane is NP-hard to find. The search starts from the best of Fisher's discriminants,
the columns themselves and a few random directions, and climbs the mutual information of a soft
cut, which sends each row to both sides in the proportions of a logistic curve. It works on
standardised columns, so their units and origins do not matter.
"""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._numeric.outliers import outlier_bounds
from brisklearn._runtime.types import Array
from brisklearn._trees.targets import Targets

MOST_ROWS = 20_000
_DISCRIMINANTS = 3
_RANDOM_DIRECTIONS = 4
_STEPS = 25
# The soft cut's first slope, per standard deviation; the penalty on its weights keeps it soft.
_SHARPNESS = 3
_PENALTY = 0.1
# Beyond these a column's weight, which is about the inverse of its span, would not be a number.
_SPANS = (1e-280, 1e280)


class Standardised:
    """Those columns that vary in a node, with mean 0 and variance 1, and gaps at 0.

    Of more than MOST_PLANE_COLUMNS, it has those whose class means differ most.
    """

    def __init__(self, sample: Array, is_usable: Array, shares: Array, class_shares: Array) -> None:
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
        kept: Array | slice = slice(None)
        if len(columns) > _core.MOST_PLANE_COLUMNS:
            strength = (_class_offsets(values, class_shares) ** 2).sum(axis=0)
            kept = np.argsort(-strength, kind="stable")[: _core.MOST_PLANE_COLUMNS]
        self.values, self.columns = values[:, kept], columns[kept]
        self.center, self.scale = (low + mean * span)[kept], (spread * span)[kept]


def _by_class(shares: Array, labels: Array) -> Any:
    """A matrix with a column for each class that is present, and each row's share in its own."""
    present, classes = np.unique(labels, return_inverse=True)
    if len(present) <= _core.MOST_DENSE_CLASSES:
        return np.equal.outer(labels, present) * shares[:, None]
    from scipy.sparse import csr_array

    return csr_array((shares, classes, np.arange(len(shares) + 1)), (len(shares), len(present)))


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


class PlaneSearch:
    """What the core asks for while it grows an oblique tree; see cpp/tree/oblique.hpp.

    ``starts`` turns to a node, and ``climb`` goes on in that node.
    """

    def __init__(self, rows: Array, targets: Targets, seed: int) -> None:
        self._rows, self._labels, self._rng = rows, targets.values, np.random.default_rng(seed)
        self._weights = targets.row_weights
        self._bounds = outlier_bounds(rows[self._sample(np.flatnonzero(self._weights))])

    def _sample(self, members: Array) -> Array:
        if len(members) <= MOST_ROWS:
            return members
        return np.sort(self._rng.choice(members, MOST_ROWS, replace=False))

    def draw_seed(self) -> int:
        return int(self._rng.integers(2**62))

    def starts(self, members: Array, is_usable: Array) -> tuple[Array, Array] | None:
        """A sample of a node's rows, and their scores along some directions and the columns."""
        sample = self._sample(members)
        weights = self._weights[sample]
        shares = np.maximum(weights / weights.sum(), 1e-300)
        self._class_shares = _by_class(shares, self._labels[sample])
        clipped = np.clip(self._rows[sample], *self._bounds)
        self._standard = Standardised(clipped, is_usable, shares, self._class_shares)
        if len(self._standard.columns) < 2:
            return None
        relative = weights / weights.max()
        # How many rows the weights are worth.
        self._size = float(relative.sum() ** 2 / (relative**2).sum())
        self._shares, values = self._class_shares.sum(axis=1), self._standard.values
        self._starts, self._whitening = self._directions(values, values.shape[1])
        return sample, np.column_stack([values @ self._starts, values])

    def _directions(self, values: Array, n_columns: int) -> tuple[Array, Array]:
        """Discriminants and random directions, as columns; and a matrix that whitens the rows."""
        rng, size = self._rng, self._size
        variances, axes = np.linalg.eigh((values.T * self._shares) @ values)
        offsets = _class_offsets(values, self._class_shares)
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
        return starts, whitenings[0]

    def _spread(self, direction: Array) -> float:
        return max(float(np.sqrt(self._shares @ (self._standard.values @ direction) ** 2)), 1e-100)

    def climb(self, number: int, threshold: float) -> tuple[Array, Array]:
        """A centre, and as rows where a cut along a start leads and that start, in X's units."""
        from scipy.optimize import minimize

        standard, whitening, n_columns = self._standard, self._whitening, len(self._starts)
        start = np.column_stack([self._starts, np.eye(n_columns)])[:, number]
        values, spread = standard.values, self._spread(start)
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
        center, directions = np.zeros(self._rows.shape[1]), np.zeros((2, self._rows.shape[1]))
        center[standard.columns] = standard.center
        directions[:, standard.columns] = [climbed / self._spread(climbed), start] / standard.scale
        return center, directions
