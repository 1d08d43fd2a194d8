"""The rows that boosting scores as it goes, and the signs that it has stopped gaining."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from brisklearn._input.frames import take_rows
from brisklearn._runtime.types import Array, Data
from brisklearn._trees.ensemble import round_scores
from brisklearn._trees.structure import Tree
from brisklearn.ensemble._boosting_objective import LOGARITHMIC_LOSSES, Objective, far_targets


@dataclass(frozen=True)
class Examples:
    X: Array
    y: Array  # float64 targets, or class codes
    weights: Array | None
    table: Data  # the same rows as the user gave them; None unless a scorer will read them
    groups: Array | None
    lightest: float  # the least weight, had all classes the mean class weight

    def take(self, rows: Array) -> Examples:
        weights = None if self.weights is None else self.weights[rows]
        table = None if self.table is None else take_rows(self.table, rows)
        groups = None if self.groups is None else self.groups[rows]
        return Examples(self.X[rows], self.y[rows], weights, table, groups, self.lightest)


class Tally:
    """Some rows' running scores, in the core's units, with a line for each tree of a round."""

    def __init__(self, examples: Examples, scores: Array, objective: Objective) -> None:
        self.examples, self.objective = examples, objective
        self.y, self.weights = objective.scaled(examples.y, examples.weights)
        self.total_weight = len(self.y) if self.weights is None else float(self.weights.sum())
        self.scores = np.ascontiguousarray((scores.T - objective.origin) / objective.score_unit)

    def add(self, trees: list[Tree], n_jobs: int | None) -> None:
        steps = round_scores(trees, self.examples.X, n_jobs)
        self.scores += steps.T / self.objective.score_unit

    def users_scores(self, rows: Array) -> Array:
        scores: Array = self.scores.T[rows] * self.objective.score_unit + self.objective.origin
        return scores

    def typical_score(self, spread: float) -> float:
        """Minus the mean logarithm of the errors, which no single row can dominate."""
        is_logarithmic = self.objective.loss in LOGARITHMIC_LOSSES
        errors = self.y - (np.exp(self.scores[0]) if is_logarithmic else self.scores[0])
        errors *= np.where(errors > 0, self.objective.quantile, self.objective.quantile - 1)
        return -float(np.average(np.log(errors + spread) - math.log(spread), weights=self.weights))


class Watch:
    """Early stopping. It keeps a curve of each tally's ``score``, and goes by the last one."""

    def __init__(self, tallies: list[Tally], score: Callable[[Tally], float], unit: float) -> None:
        self._tallies, self._score, self._unit = tallies, score, unit
        self._curves = [[score(tally)] for tally in tallies]
        # A far target's loss would drown what the other rows still gain.
        self._typical_scores: list[float] = []
        self._spread = None
        if tallies[0].objective.loss != "log_loss":
            self._spread = _spread_beside_far_targets(np.concatenate([each.y for each in tallies]))

    def resume(self, earlier_curves: Sequence[Array], n_rounds: int) -> None:
        """Put the earlier rounds first. Those scored otherwise, or not at all, are NaN."""
        for curve, earlier in zip(self._curves, earlier_curves, strict=False):
            goes_on = (
                len(earlier) == n_rounds + 1
                and math.isclose(earlier[-1], curve[0] * self._unit, rel_tol=1e-6)
                and 0 < self._unit < math.inf
            )
            curve[:0] = (earlier[:-1] / self._unit).tolist() if goes_on else [math.nan] * n_rounds

    def stalls(self, patience: int, tolerance: float) -> bool:
        """Record a round, and tell whether it should be the last."""
        for curve, tally in zip(self._curves, self._tallies, strict=True):
            curve.append(self._score(tally))
        signs = self._curves[-1:]
        if self._spread is not None:
            self._typical_scores.append(self._tallies[-1].typical_score(self._spread))
            signs.append(self._typical_scores)
        return all(_has_stalled(sign, patience, tolerance) for sign in signs)

    def users_curves(self) -> list[Array]:
        """Of the training rows and of the validation rows, which is empty if there are none."""
        curves = [*self._curves, []][:2]
        # The unit may be infinite.
        return [np.array([value and value * self._unit for value in curve]) for curve in curves]


def _spread_beside_far_targets(y: Array) -> float | None:
    """The typical distance from the median, or None if no target is far."""
    if not far_targets(y).any():
        return None
    distances = np.abs(y - np.median(y))
    return float(np.median(distances[distances > 0]))


def _has_stalled(scores: list[float], patience: int, tolerance: float) -> bool:
    if len(scores) <= patience:
        return False
    before = scores[-patience - 1]
    return max(scores[-patience:]) <= before + tolerance * abs(before)
