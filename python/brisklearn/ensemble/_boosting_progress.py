"""The rows that boosting scores as it goes, and the signs that it has stopped gaining."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from brisklearn._input.frames import take_rows
from brisklearn._runtime.types import Array, Data
from brisklearn._trees.structure import Tree, compile_trees
from brisklearn.ensemble._boosting_rules import LOGARITHMIC_LOSSES, Rules, Units, far_targets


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

    def __init__(self, examples: Examples, scores: Array, units: Units) -> None:
        self.examples, self.units = examples, units
        self.y = examples.y / units.target
        self.weights = units.of_weights(examples.weights)
        self.total_weight = len(self.y) if self.weights is None else float(self.weights.sum())
        self.scores: Array = np.ascontiguousarray((scores.T - units.origin) / units.step)

    def add(self, trees: list[Tree], threads: int) -> None:
        X = self.examples.X
        steps = compile_trees(trees, X.shape[1], len(trees)).sum(X, threads)
        self.scores += steps.T / self.units.step

    def users_scores(self, rows: Array) -> Array:
        return self.scores.T[rows] * self.units.step + self.units.origin

    def typical_score(self, rules: Rules, spread: float) -> float:
        """Minus the mean logarithm of the errors, which no single row can dominate."""
        is_logarithmic = rules.loss in LOGARITHMIC_LOSSES
        errors = self.y - (np.exp(self.scores[0]) if is_logarithmic else self.scores[0])
        errors *= np.where(errors > 0, rules.quantile, rules.quantile - 1)
        return -float(np.average(np.log(errors + spread) - math.log(spread), weights=self.weights))


def spread_beside_far_targets(y: Array) -> float | None:
    """The typical distance from the median, or None if no target is far."""
    if not far_targets(y).any():
        return None
    distances = np.abs(y - np.median(y))
    return float(np.median(distances[distances > 0]))


def resumed(earlier: Array, score: float, unit: float, n_rounds: int) -> list[float]:
    """A curve up to the present ``score``. Rounds scored otherwise, or not at all, are NaN."""
    goes_on = len(earlier) == n_rounds + 1 and math.isclose(earlier[-1], score * unit, rel_tol=1e-6)
    if goes_on and 0 < unit < math.inf:
        return [*(earlier[:-1] / unit).tolist(), score]
    return [math.nan] * n_rounds + [score]


def has_stalled(scores: list[float], patience: int, tolerance: float) -> bool:
    if len(scores) <= patience:
        return False
    before = scores[-patience - 1]
    return max(scores[-patience:]) <= before + tolerance * abs(before)
