"""One fit's rounds of exact boosting: which rows each draws, its losses, and when to stop."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn._trees.rounds import HELD_OUT, IN_BAG, OUT_OF_BAG, Task
from brisklearn._trees.structure import ReadOnlyArrays, Tree, tree_from

CLASS_LOSSES = ("log_loss", "exponential")
SQUARED_LOSSES = ("squared_error", "huber")


@stored_as("ensemble.BoostingHistory")
@dataclass(frozen=True, eq=False)
class History(ReadOnlyArrays):
    """A record of each round. Any first rounds are the history of a shorter fit."""

    trees: list[Tree]  # in the core's units, and not yet multiplied by the learning rate
    rates: Array
    # By round, the mean loss after it of the rows in each role, in the core's units.
    losses: Array
    oob_improvements: Array
    best_rounds: Array  # the number of rounds to predict with, had each been the last

    @classmethod
    def empty(cls) -> Self:
        return cls([], np.empty(0), np.empty((0, 3)), np.empty(0), np.empty(0, np.int64))

    def first(self, count: int) -> Self:
        trees = self.trees[: count * len(self.trees) // len(self.rates)]
        by_round = (self.rates, self.losses, self.oob_improvements, self.best_rounds)
        return type(self)(trees, *(each[:count] for each in by_round))


class Rounds:
    """Adds to a model's history. ``roles`` has all training rows in the bag."""

    def __init__(self, model: Any, booster: _core.ExactBooster, task: Task, roles: Array) -> None:
        self._model, self._booster, self._task = model, booster, task
        self.roles = roles
        earlier: History = model._history
        self._trees = list(earlier.trees)
        self._rates, self._losses = earlier.rates.tolist(), earlier.losses.tolist()
        self._improvements = earlier.oob_improvements.tolist()
        self._best_rounds = earlier.best_rounds.tolist()
        self._pool = np.flatnonzero(roles == IN_BAG)
        self._no_bag = np.where(roles == IN_BAG, OUT_OF_BAG, roles).astype(np.uint8)
        if task.loss == "huber":
            errors = np.abs(task.y - task.scores[0])[self._pool]
            weights = None if task.weights is None else task.weights[self._pool]
            limit = np.quantile(errors, task.quantile, method="inverted_cdf", weights=weights)
            booster.huber_threshold = float(limit)
        if model.n_iter_no_change is not None:
            self._start_watching(booster.mean_losses(roles)[HELD_OUT])

    def _start_watching(self, loss: float) -> None:
        model = self._model
        self._recent = [math.inf] * min(model.n_iter_no_change, model.n_estimators)
        self._tol = model._in_core_units(model.tol, model._loss_power)
        if self._task.loss not in CLASS_LOSSES:
            # Otherwise targets in small units would stop at once.
            self._tol = min(self._tol, model.tol * loss)
        self._best, self._least = len(self._rates), loss
        # A warm start on the same validation rows may keep an earlier best round.
        goes_on = self._rates and math.isclose(self._losses[-1][HELD_OUT], loss, rel_tol=1e-9)
        if goes_on and (best := self._best_rounds[-1]):
            self._best, self._least = best, self._losses[best - 1][HELD_OUT]

    def _draw(self, number: int) -> None:
        size = max(1, int(self._model.subsample * len(self._pool)))
        stream = np.random.default_rng([self._model._seed, number])
        self.roles = self._no_bag.copy()
        self.roles[stream.choice(self._pool, size, replace=False, shuffle=False)] = IN_BAG

    def add(self) -> bool:
        """Train a round, and tell whether early stopping ends the fit with it."""
        model, booster, number = self._model, self._booster, len(self._rates)
        before = self._losses[-1][OUT_OF_BAG] if number else math.nan
        if model.subsample < 1:
            self._draw(number)
            if math.isnan(before):
                before = booster.mean_losses(self.roles)[OUT_OF_BAG]
        count = len(self._task.scores)
        seeds = [model._tree_seed(number * count + k) for k in range(count)]
        grown = booster.add_round(model.learning_rate, seeds, self.roles)
        if grown is None:
            raise ValueError(
                f"Boosting diverged in round {number + 1}. Lower learning_rate, which is "
                f"{model.learning_rate}, or check the predictions of init."
            )
        self._trees += [tree_from(fields, model.n_features_in_) for fields in grown]
        losses = booster.mean_losses(self.roles)
        self._rates.append(float(model.learning_rate))
        self._losses.append(losses)
        self._improvements.append(before - losses[OUT_OF_BAG])
        if model.n_iter_no_change is None:
            self._best_rounds.append(number + 1)
            return False
        return self._stalls(number, losses[HELD_OUT])

    def _stalls(self, number: int, loss: float) -> bool:
        if loss <= self._least:
            self._best, self._least = number + 1, loss
        self._best_rounds.append(self._best)
        has_gained = loss + self._tol < max(self._recent)
        self._recent[number % len(self._recent)] = loss
        return not has_gained

    def history(self) -> History:
        by_round = (self._rates, self._losses, self._improvements, self._best_rounds)
        return History(list(self._trees), *map(np.array, by_round))
