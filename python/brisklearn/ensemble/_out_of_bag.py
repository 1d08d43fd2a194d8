"""Predicting each training row by members that have not seen it.

A bootstrap does not provide these for every row. Nearly all members draw a heavy row, and all have
seen some other row of its group. Such rows get stand-ins: further members, fitted with the rows
hidden, that vote and are then dropped.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.errors import warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.traits import has_parameter
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Function
from brisklearn._trees.ensemble import SHRINK
from brisklearn._trees.targets import Targets, flat_if_single
from brisklearn.ensemble._difficulty import ROUNDING, Difficulty, unit_of

# As in cross-validation, all of a row's stand-ins lack the same rows. If each lacked others, their
# mean would be smoother than the model's, and would flatter it.
_FOLDS = 4
# A row is heavy if its chance of being out of a bag is lower. Few votes make a regression's error a
# little too large, but let a rare class win by luck.
_LEAST_CHANCE_OF_NUMBER, LEAST_CHANCE_OF_CLASS = 0.05, 0.2
# Fewer say too little of how far the trees disagree.
_FEWEST_VOTES = 4
_VOTES_AT_ONCE = 2**15
ERROR_QUANTILES = 2000
OOB_ATTRIBUTES = ("oob_score_", "oob_decision_function_", "oob_prediction_")


def require_room_for_votes(targets: Targets) -> None:
    n_bytes = 8.0 * len(targets.values) * targets.width
    require_memory(2 * n_bytes, "The out-of-bag votes", "Set oob_score=False.")


class OutOfBag:
    """The votes for each row. ``groups`` are codes, and ``draws`` is the size of a bootstrap."""

    def __init__(self, targets: Targets, groups: Array | None, draws: int) -> None:
        n_rows = len(targets.values)
        self.targets, self.draws = targets, draws
        self._groups = np.arange(n_rows) if groups is None else groups
        self._is_alone = np.bincount(self._groups)[self._groups] == 1
        self._sums, self._votes = np.zeros((n_rows, targets.width)), np.zeros(n_rows)
        self._unit = SHRINK if targets.are_huge else 1.0

    def unseen_rows(self, counts: Array) -> Array:
        """The rows on which a member may vote, if it drew each so often."""
        return np.flatnonzero((counts == 0) & self._is_alone)

    def add(self, rows: Array, values: Array, weights: Array | float = 1.0) -> None:
        self._sums[rows] += values * np.reshape(weights * self._unit, (-1, 1))
        self._votes[rows] += weights

    def stand_ins(
        self, n_members: int, seed: int, *, for_all_rows: bool = False
    ) -> Iterator[tuple[Targets, list[int], Iterator[Array]]]:
        """Targets that hide some rows, a seed for each stand-in, and the rows that each votes on.

        Call this once the members have voted.
        """
        targets, weights = self.targets, self.targets.row_weights
        is_numeric = targets.classes is None
        least_chance = _LEAST_CHANCE_OF_NUMBER if is_numeric else LEAST_CHANCE_OF_CLASS
        is_needy = weights / weights.sum() * self.draws > -math.log(least_chance)
        is_needy |= ~self._is_alone | for_all_rows
        # Stand-ins know fewer rows of a heavy class, and give it lower shares than the members do.
        # Rows can be ranked against each other only if all have the same judges.
        judge_all = not is_numeric and bool(is_needy.any())
        if judge_all:
            self._sums[:], self._votes[:] = 0, 0
        elif weights.min() < weights.max():
            # Which rows are left without a vote is then no matter of chance alone.
            is_needy |= ~self.is_scored
        if not is_needy.any():
            return
        count = math.ceil(n_members / _FOLDS)
        labels = np.zeros(len(weights), np.intp) if is_numeric else targets.values
        rng = np.random.default_rng([seed, _FOLDS])
        credit = np.where(is_needy, -np.inf, 0)
        for hidden in _folds(np.flatnonzero(is_needy), self._groups, labels, rng):
            left = _without(weights, hidden, 2 * labels + is_needy)
            if left.any() and (judge_all or len(hidden)):
                seeds = rng.integers(2**32, size=count).tolist()
                unseen = self._unseen_by(seeds, left, hidden, credit)
                voted = unseen if judge_all else repeat(hidden, count)
                yield replace(targets, weights=left), seeds, voted

    def _unseen_by(
        self, seeds: list[int], weights: Array, hidden: Array, credit: Array
    ) -> Iterator[Array]:
        bootstrap = _core.Bootstrap(len(weights), weights, self.draws)
        for seed in seeds:
            # A hidden row hears from one fold, so the others get as few votes: a mean of more is
            # less often zero, and would rank them above it.
            credit += 1 / _FOLDS
            is_unseen = (bootstrap.counts(seed) == 0) & self._is_alone & (credit > 0)
            credit -= is_unseen
            is_unseen[hidden] = True
            yield np.flatnonzero(is_unseen)

    @property
    def is_scored(self) -> Array:
        return self._votes > 0

    @cached_property
    def _means(self) -> Array:
        """Of shape (n_samples, width); NaN for a row without votes. No more may be added."""
        self._sums /= np.where(self.is_scored, self._votes * self._unit, np.nan)[:, None]
        return self._sums

    def attributes(self, metric: Function | None, noun: str) -> dict[str, Any]:
        """The fitted attributes that ``oob_score`` asks for."""
        score = self._score(metric, noun)
        if self.targets.classes is None:
            return {"oob_score_": score, "oob_prediction_": flat_if_single(self._means)}
        return {"oob_score_": score, "oob_decision_function_": self._means}

    def _score(self, metric: Function | None, noun: str) -> float:
        """By ``metric``, or else accuracy or R². Rows count by ``sample_weight``."""
        from brisklearn.metrics import accuracy_score, r2_score

        targets, is_scored, means = self.targets, self.is_scored, self._means
        if not is_scored.all():
            cause, mend = f"were drawn by every {noun}", "Raise n_estimators."
            if not self._groups.any() and len(self._groups) > 1:
                cause, mend = "are all of one group", "Pass two or more groups."
            warn(
                UserWarning,
                f"{np.count_nonzero(~is_scored)} rows {cause}, and oob_score_ leaves them out. "
                f"{mend}",
            )
        weights = None if targets.sample_weight is None else targets.sample_weight[is_scored]
        if not (is_scored if weights is None else weights).any():
            return math.nan
        if targets.classes is None:
            unit = 1.0 if metric else self._unit
            truth, predicted = flat_if_single(targets.values) * unit, flat_if_single(means) * unit
        else:
            truth, predicted = targets.classes[targets.values], targets.classes[means.argmax(1)]
        metric = metric or (r2_score if targets.classes is None else accuracy_score)
        options: dict[str, Any] = {}
        if weights is not None and weights.min() < weights.max():
            if has_parameter(metric, "sample_weight"):
                options["sample_weight"] = weights
            else:
                warn(
                    UserWarning,
                    "oob_score_ counts all rows equally, though the fit was weighted. Give the "
                    "oob_score function a sample_weight parameter.",
                )
        return float(metric(truth[is_scored], predicted[is_scored], **options))


class OutOfBagErrors(OutOfBag):
    """Of numeric targets: also how far each row's votes differ, for intervals."""

    def __init__(self, targets: Targets, groups: Array | None, draws: int) -> None:
        super().__init__(targets, groups, draws)
        self._units = unit_of(targets.values[targets.row_weights > 0])
        with np.errstate(over="ignore"):
            self._y = targets.values / self._units
        # Around each row's own target, so that no offset cancels.
        self._squares = np.zeros(self._y.shape)
        self._waiting: list[tuple[Array, Array]] = []

    def add(self, rows: Array, values: Array, weights: Array | float = 1.0) -> None:
        if isinstance(weights, np.ndarray) or weights != 1:
            self._settle()
            self._count(rows, values, weights)
            return
        # A small table's votes take less time to count than NumPy's calls take to start.
        self._waiting.append((rows, values))
        if len(self._waiting) * len(self._y) >= _VOTES_AT_ONCE:
            self._settle()

    def _settle(self) -> None:
        if self._waiting:
            self._count(*map(np.concatenate, zip(*self._waiting, strict=True)))
            self._waiting = []

    def _count(self, rows: Array, values: Array, weights: Array | float | None = None) -> None:
        for target, column in enumerate(values.T):
            with np.errstate(over="ignore"):
                squares = column / self._units[target]
                squares -= self._y[:, target].take(rows)
                squares *= squares
            if weights is not None or self._unit != 1:
                factor = 1.0 if weights is None else weights
                squares, column = squares * factor, column * (factor * self._unit)
            np.add.at(self._squares[:, target], rows, squares)
            np.add.at(self._sums[:, target], rows, column)
        np.add.at(self._votes, rows, 1.0 if weights is None else weights)

    @property
    def is_scored(self) -> Array:
        self._settle()
        return super().is_scored

    def intervals(self) -> tuple[Array, list[Difficulty]] | tuple[None, None]:
        """By target, quantiles of the errors over their difficulty; None if no row has votes."""
        counts = self.is_scored & (self.targets.row_weights > 0)
        if not counts.any():
            return None, None
        weights, votes = self.targets.row_weights[counts], self._votes[counts]
        quantiles, difficulties = [], []
        for target, unit in enumerate(self._units.tolist()):
            y, predicted = self._y[counts, target], self._means[counts, target] / unit
            errors = np.abs(y - predicted)
            squares = np.maximum(self._squares[counts, target] - votes * errors**2, 0)
            spreads = np.sqrt(squares / np.where(votes < _FEWEST_VOTES, np.nan, votes - 1))
            # The difference of squares keeps only half of the digits.
            is_agreed = spreads <= ROUNDING + ROUNDING**0.5 * errors
            spreads[is_agreed] = 0
            difficulties.append(found := Difficulty.learn(y, predicted, spreads, weights, unit))
            ratios = errors / found.factors(predicted, spreads)
            levels = _quantiles(ratios, weights)
            if 0 < is_agreed.sum() < len(y):
                # Rows that any width covers, such as sure zeros, must not use up the level.
                levels = np.maximum(levels, _quantiles(ratios[~is_agreed], weights[~is_agreed]))
            quantiles.append(levels)
        return np.column_stack(quantiles), difficulties


def _quantiles(errors: Array, weights: Array) -> Array:
    """At evenly spaced levels; as in conformal prediction, the new row counts as one more."""
    order = np.argsort(errors)
    shares = weights[order] / weights.sum()
    below = np.cumsum(shares)
    # The new row is likely to be like the heavy ones, and so takes their share.
    levels = np.linspace(0, 1 + (shares**2).sum(), ERROR_QUANTILES + 1)
    quantiles: Array = errors[order].take(np.searchsorted(below, levels), mode="clip")
    return quantiles


def _folds(
    rows: Array, groups: Array, labels: Array, rng: "np.random.Generator"
) -> Iterator[Array]:
    """Parts of ``rows`` that hold whole groups, and about the same share of each class."""
    _, first, group = np.unique(groups[rows], return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), labels[rows[first]]))
    folds = np.argsort(order)[group] % _FOLDS
    return (rows[folds == fold] for fold in range(_FOLDS))


def hidden_folds(
    targets: Targets, groups: Array | None, rng: "np.random.Generator"
) -> Iterator[tuple[Targets, Array]]:
    """For each fold of all rows that have weight: targets that hide it, and its rows."""
    weights = targets.row_weights
    labels = np.zeros(len(weights), np.intp) if targets.classes is None else targets.values
    groups = np.arange(len(weights)) if groups is None else groups
    for hidden in _folds(np.flatnonzero(weights), groups, labels, rng):
        if len(hidden) and (left := _without(weights, hidden, labels)).any():
            yield replace(targets, weights=left), hidden


def _without(weights: Array, hidden: Array, kinds: Array) -> Array:
    """No weight for the hidden rows. The rest of their kind takes it, so the balance stays."""
    left = weights.copy()
    left[hidden] = 0
    remaining = np.bincount(kinds, left)
    shares = left / np.where(remaining > 0, remaining, 1)[kinds]
    restored: Array = shares * np.bincount(kinds, weights)[kinds]
    return restored
