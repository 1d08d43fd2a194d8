"""The rows that boosting scores as it goes, and the signs that it has stopped gaining."""

import contextlib
import copy
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import take_rows
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Function
from brisklearn.ensemble._boosting_objective import Objective, far_targets
from brisklearn.exceptions import DataWarning

if TYPE_CHECKING:
    from brisklearn.ensemble._boosting_base import Boosting

_MOST_TRAINING_ROWS_SCORED = 10_000


@dataclass(frozen=True)
class Examples:
    X: Rows
    y: Array  # float64 targets, or class codes
    weights: Array | None
    table: Data  # the same rows as the user gave them; None unless a scorer will read them
    groups: Array | None
    lightest: float  # the least weight, had all classes the mean class weight
    positions: Array | None = None  # among the rows that fit was given; None for all

    def take(self, rows: Array) -> Self:
        """Of sorted rows without repeats."""
        if len(rows) == len(self.y):
            return self
        weights = None if self.weights is None else self.weights[rows]
        table = None if self.table is None else take_rows(self.table, rows)
        groups = None if self.groups is None else self.groups[rows]
        positions = rows if self.positions is None else self.positions[rows]
        X, y = self.X[rows], self.y[rows]
        return type(self)(X, y, weights, table, groups, self.lightest, positions)


class Tally:
    """Some rows' running scores, in the core's units, with a line for each tree of a round.

    The core reads its attributes by name, and adds each round to ``scores``.
    """

    def __init__(self, examples: Examples, scores: Array, objective: Objective) -> None:
        self.examples, self.objective = examples, objective
        self.y, self.weights = objective.scaled(examples.y, examples.weights)
        self.total_weight = len(self.y) if self.weights is None else float(self.weights.sum())
        self.scores = np.subtract(scores.T, objective.origin, order="C")
        self.scores /= objective.score_unit

    def score_by(self, scorer: Function, model: "Boosting", most_rows: int = 0) -> float:
        """Of all rows, or of evenly spaced ones and one of each class."""
        rows = np.arange(0, len(self.y), math.ceil(len(self.y) / (most_rows or len(self.y))))
        has_classes = self.objective.loss == "log_loss"
        if has_classes and len(rows) < len(self.y):
            rows = np.union1d(rows, np.unique(self.y, return_index=True)[1])
        part = self.examples.take(rows)
        scores = self.scores.T[rows] * self.objective.score_unit + self.objective.origin
        # A stand-in that knows these rows' scores need not walk all trees again in every round.
        stand_in = copy.copy(model)
        vars(stand_in)["_known_scores"] = (part.table, scores)
        y = model.classes_.take(part.y.astype(np.intp)) if has_classes else part.y
        weights = {} if part.weights is None else {"sample_weight": part.weights}
        return float(scorer(stand_in, part.table, y, **weights))

    def typical_score(self, spread: float) -> float:
        """Minus the mean logarithm of the errors, which no single row can dominate."""
        errors = self.y - (
            np.exp(self.scores[0]) if self.objective.is_logarithmic else self.scores[0]
        )
        errors *= np.where(errors > 0, self.objective.quantile, self.objective.quantile - 1)
        return -float(np.average(np.log(errors + spread) - math.log(spread), weights=self.weights))


class Watch:
    """A model's early stopping. It keeps a curve of each tally's score, and goes by the last one.

    The first tally has the booster's training rows, and any second the validation rows.
    """

    def __init__(
        self,
        model: "Boosting",
        tallies: list[Tally],
        booster: _core.Booster,
        scorer: Function | None,
    ) -> None:
        self._model, self._tallies, self._booster = model, tallies, booster
        self._scorer = scorer if scorer is not None and self._can_score(scorer) else None
        self._unit = tallies[0].objective.loss_unit if self._scorer is None else 1.0
        earlier = (model.train_score_, model.validation_score_)
        self._curves = list(map(self._resumed, earlier, tallies))
        # A far target's loss would drown what the other rows still gain.
        self._typical_scores: list[float] = []
        self._spread = None
        if model.loss != "log_loss":
            self._spread = _spread_beside_far_targets(np.concatenate([each.y for each in tallies]))

    def _can_score(self, scorer: Function) -> bool:
        """Some scores are undefined on rows that lack a class; the loss never is."""
        model, tally = self._model, self._tallies[-1]
        if model.loss != "log_loss" or len(np.unique(tally.y)) == len(model.classes_):
            return True
        with contextlib.suppress(ValueError):
            if math.isfinite(tally.score_by(scorer, model)):
                return True
        warn(
            DataWarning,
            f"scoring={model.scoring!r} is undefined on the validation rows, which lack a class, "
            "so early stopping watches the loss. Pass X_val and y_val that have every class.",
        )
        return False

    def _score(self, tally: Tally) -> float:
        is_training = tally is self._tallies[0]
        if self._scorer is not None:
            most_rows = _MOST_TRAINING_ROWS_SCORED if is_training else 0
            return tally.score_by(self._scorer, self._model, most_rows)
        return -self._booster.losses()[0 if is_training else 1] / tally.total_weight

    def _resumed(self, earlier: Array, tally: Tally) -> list[float]:
        """The scores up to now. Those of rounds that were scored otherwise, or not, are NaN."""
        score, unit, n_rounds = self._score(tally), self._unit, self._model.n_iter_
        goes_on = len(earlier) == n_rounds + 1 and 0 < unit < math.inf
        if goes_on and math.isclose(earlier[-1], score * unit, rel_tol=1e-6):
            return [*(earlier[:-1] / unit).tolist(), score]
        return [*[math.nan] * n_rounds, score]

    def stalls(self) -> bool:
        """Record a round, and tell whether it should be the last."""
        for curve, tally in zip(self._curves, self._tallies, strict=True):
            curve.append(self._score(tally))
        signs = self._curves[-1:]
        if self._spread is not None:
            self._typical_scores.append(self._tallies[-1].typical_score(self._spread))
            signs.append(self._typical_scores)
        return all(map(self._has_stalled, signs))

    def _has_stalled(self, scores: list[float]) -> bool:
        if len(scores) <= self._model.n_iter_no_change:
            return False
        before, *since = scores[-self._model.n_iter_no_change - 1 :]
        return max(since) <= before + self._model.tol * abs(before)

    def best_rounds(self) -> Array:
        """The best round up to each. Beside far targets, the later of the two signs' best."""
        curve = self._curves[-1]
        if self._spread is None:
            return _leaders(curve)
        unscored = [math.nan] * (len(curve) - len(self._typical_scores))
        later: Array = np.maximum(_leaders(curve), _leaders(unscored + self._typical_scores))
        return later

    def users_curves(self) -> list[Array]:
        """Of the training rows and of the validation rows, which is empty if there are none."""
        curves = [*self._curves, []][:2]
        # The unit may be infinite.
        return [np.array([value and value * self._unit for value in curve]) for curve in curves]


def _leaders(scores: list[float]) -> Array:
    """Of equal scores the last leads: accuracy, for one, stands still while a model improves."""
    known = np.fmax(scores, -np.inf)
    leads = known >= np.maximum.accumulate(known)
    return np.maximum.accumulate(np.where(leads, np.arange(len(known)), 0))


def _spread_beside_far_targets(y: Array) -> float | None:
    """The typical distance from the median, or None if no target is far."""
    if not far_targets(y).any():
        return None
    distances = np.abs(y - np.median(y))
    return float(np.median(distances[distances > 0]))
