"""What the native solver of the elastic net is told, and what it finds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array, Progress


class PathPlan(NamedTuple):
    """Minimise |y - Z v|² / 2 + l1 |w|₁ + l2 |w|² / 2, where w = scale * v, for each of ``l1s``."""

    # Z under its weights, with y; or Z'Z, with Z'y.
    table: _core.Design | _core.DesignColumns | Array
    target: Array
    # The length of y.
    size: float
    scale: Array
    l1s: Array
    l2: float
    is_positive: bool
    # The first v.
    start: Array
    most_rounds: int
    # Of the duality gap, as a share of the objective.
    tolerance: float


class Solution(NamedTuple):
    coef: Array
    gap: float
    n_rounds: int
    has_converged: bool


class Path(NamedTuple):
    """The columns that some solution uses; and for each solution, the rest."""

    used: Array
    coefs: Array
    gaps: Array
    objectives: Array
    rounds: Array
    is_proven: Array
    # Only rounding is left to gain, though the gap does not show it.
    is_stuck: Array

    def solution(self, index: int, n_columns: int) -> Solution:
        coef = np.zeros(n_columns)
        coef[self.used] = self.coefs[index]
        has_converged = bool(self.is_proven[index] or self.is_stuck[index])
        return Solution(coef, float(self.gaps[index]), int(self.rounds[index]), has_converged)


def follow_paths(plans: list[PathPlan], threads: int, progress: Progress = None) -> list[Path]:
    """Threads share the plans, or if there is only one its passes."""
    found = zip(plans, _core.follow_paths(plans, threads, progress), strict=True)
    return [Path(used, values * plan.scale[used], *rest) for plan, (used, values, *rest) in found]
