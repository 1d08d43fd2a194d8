"""What the core asks for while it grows an oblique tree: directions worth cutting along."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._numeric.outliers import outlier_bounds
from brisklearn._runtime.types import Array
from brisklearn._trees.targets import Targets
from brisklearn.tree._hyperplanes import Standardised, Starts

MOST_ROWS = 20_000


class PlaneSearch:
    """Its public methods are those of ``PlaneSearch`` in cpp/tree/oblique.hpp."""

    def __init__(self, rows: Array, targets: Targets, seed: int) -> None:
        self._rows, self._labels, self._rng = rows, targets.values, np.random.default_rng(seed)
        self._weights = np.ones(len(rows)) if targets.weights is None else targets.weights
        self._bounds = outlier_bounds(rows[self._sample(np.flatnonzero(self._weights))])

    def _sample(self, members: Array) -> Array:
        if len(members) <= MOST_ROWS:
            return members
        return np.sort(self._rng.choice(members, MOST_ROWS, replace=False))

    def draw_seed(self) -> int:
        return int(self._rng.integers(2**62))

    def starts(self, members: Array, is_usable: Array) -> tuple[Array, Array] | None:
        """A sample of a node's rows and their scores along each start, if a plane is possible."""
        sample = self._sample(members)
        weights = self._weights[sample]
        shares = np.maximum(weights / weights.sum(), 1e-300)
        class_shares = _by_class(shares, self._labels[sample])
        clipped = np.clip(self._rows[sample], *self._bounds)
        self._standard = Standardised.of(clipped, is_usable, shares).strongest(class_shares)
        if len(self._standard.columns) < 2:
            return None
        relative = weights / weights.max()
        size = float(relative.sum() ** 2 / (relative**2).sum())
        self._starts = Starts(self._standard.values, class_shares, size, self._rng)
        return sample, self._starts.scores()

    def climb(self, start: int, threshold: float) -> tuple[Array, Array]:
        """A centre, and directions as rows, in the units of the table."""
        standard, n_features = self._standard, self._rows.shape[1]
        found = self._starts.climb(start, threshold)
        center, directions = np.zeros(n_features), np.zeros((len(found), n_features))
        center[standard.columns] = standard.center
        directions[:, standard.columns] = found / standard.scale
        return center, directions


def _by_class(shares: Array, labels: Array) -> Any:
    """A matrix with a column for each class that is present, and each row's share in its own."""
    present, classes = np.unique(labels, return_inverse=True)
    if len(present) <= _core.MOST_DENSE_CLASSES:
        return np.equal.outer(labels, present) * shares[:, None]
    from scipy.sparse import csr_array

    return csr_array((shares, classes, np.arange(len(shares) + 1)), (len(shares), len(present)))
