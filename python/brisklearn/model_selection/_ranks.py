"""From the scores of held-out rows to the score that a new row stays within."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn._runtime.stored import Versioned, stored_as
from brisklearn._runtime.types import Array

# So that 19 rows reach 0.95, however their share was rounded.
_ROUNDING = 1e-12


@stored_as("model_selection.ScoreRanks")
@dataclass(frozen=True, eq=False)
class ScoreRanks(Versioned):
    """Distinct scores in order, each with the least chance that a new row's is no higher."""

    scores: Array
    levels: Array

    @classmethod
    def of(cls, scores: Array, weights: Array, rows: Array) -> Self:
        """``rows`` tell which scores are repeats of one row."""
        if len(scores) == 0:
            return cls(np.array([np.inf]), np.zeros(1))
        distinct, places = np.unique(scores, return_inverse=True)
        weights = weights / weights.max()
        by_row = np.bincount(rows, weights)
        # The new row takes part in the ranking, with the weight of a row drawn by weight.
        new_row = np.square(by_row).sum() / by_row.sum()
        reached = np.cumsum(np.bincount(places, weights))
        return cls(distinct, reached / (reached[-1] + new_row))

    def limit(self, level: float, whose: str = "") -> float:
        place = self.levels.searchsorted(level - _ROUNDING)
        if place < len(self.scores):
            return float(self.scores[place])
        highest = float(self.levels[-1])
        needed = math.ceil((level - _ROUNDING) / (1 - level + _ROUNDING))
        found = math.floor(highest / (1 - highest) + 1e-6)
        raise ValueError(
            f"level={level} needs at least {needed:,} calibration rows{whose}, and fit had "
            f"{found:,} (rows of uneven weight count for less). Fit on more rows, or ask for a "
            f"level of at most {math.floor(highest * 1e4 + 1e-9) / 1e4}."
        )
