"""All that Newton's method computes row by row. Each result adds up, or is a maximum, over rows."""

from typing import Any

import numpy as np

from brisklearn._numeric.links import complements, log_changes, softmax_and_losses
from brisklearn._runtime.types import Array


class Expansion:
    """The loss about some scores, with the probabilities of wrong classes below ``floors`` at 0."""

    def __init__(self, scores: Array, codes: Array, shares: Array, floors: Array) -> None:
        self._scores, self._shares, self._own = scores, shares, (codes, np.arange(len(codes)))
        self.probabilities, losses = softmax_and_losses(scores, self._own)
        self._is_wrong = np.ones(scores.shape, bool)
        self._is_wrong[self._own] = False
        self.probabilities[self._is_wrong & (self.probabilities < floors)] = 0
        self.bends = shares * (self.probabilities * complements(self.probabilities)).sum(axis=0)
        self.loss, self.total_bend = float(shares @ losses), float(self.bends.sum())

    def residuals(self, probabilities: Array) -> Array:
        residuals: Array = probabilities * self._shares
        residuals[self._own] = 0
        residuals[self._own] = -residuals.sum(axis=0)
        return residuals

    def reach(self, changes: Any, negligible: float) -> Array:
        """How far changes of the scores move the log-probabilities.

        That is the largest rise; the largest move of any above 0; and of any above ``negligible``.
        """
        moves, is_own = log_changes(self.probabilities, changes), ~self._is_wrong
        rise, moves = moves.max(), np.abs(moves, out=moves)
        counted = (is_own | (self.probabilities > least) for least in (0, negligible))
        return np.array([rise, *(moves.max(where=each, initial=0) for each in counted)])

    def along(self, changes: Any, length: float) -> tuple[float, float]:
        """The loss after ``length`` times these changes, and its slope there."""
        probabilities, losses = softmax_and_losses(self._scores + length * changes, self._own)
        return float(self._shares @ losses), float(np.vdot(self.residuals(probabilities), changes))
