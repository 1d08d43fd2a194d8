"""How far below and above its prediction a row's target tends to lie.

A curve gives the usual error at each prediction, and a small forest multiplies it for each side.
Only the ratios between rows matter: the conformal step sets the scale.
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.stored import Versioned, stored_as
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows
from brisklearn._runtime.valid import LARGEST_INTEGER
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.growth import Rules
from brisklearn._trees.structure import Tree, tree_from

# With fewer rows than this behind a knot, a learnt width is mostly noise. A slope takes two knots.
_ROWS_PER_KNOT, _MOST_KNOTS = 50, 20
FEWEST_ROWS = 2 * _ROWS_PER_KNOT
_CURVE_FOLDS = 5
# Each halving of the rows grows trees on either half, so every row is unseen by half of all trees.
_HALVINGS, _TREES_PER_HALF = 16, 2
# These bound the time and the size of the forest, whatever the table.
_MOST_DRAWS, _MOST_LEAVES, _LEAST_LEAF, _MOST_FEATURES = 6000, 300, 8, 256
# In usual errors. A wilder error would claim a leaf for itself.
_LARGEST_ERROR = 6.0
# Tried in pairs. A forest's votes are noisy, which calls for a power below 1, or else flattened.
_POWERS, _OTHER_SIDES = (0.3, 0.55, 0.8, 1.05), (0.5, 0.3, 0.1)
# In usual errors, added to each vote, so that no side has no reach at all.
_LEAST_VOTE = 0.02
_JUDGED_LEVELS = (0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Errors:
    """Held-out rows: their predictions, and their targets minus those."""

    predicted: Array
    errors: Array
    weights: Array
    blocks: Array

    def take(self, rows: Array) -> Self:
        return type(self)(*(each[rows] for each in vars(self).values()))


@stored_as("model_selection.Difficulty")
@dataclass(frozen=True, eq=False)
class Difficulty(Versioned):
    """By default, the same for all rows."""

    knots: Array = field(default_factory=lambda: np.zeros(1))
    usual_errors: Array = field(default_factory=lambda: np.ones(1))
    # Their two outputs are the errors below and above, in usual errors.
    trees: list[Tree] = field(default_factory=list)
    other_side: float = 0.5  # the share that each side takes of the other's vote
    power: float = 1.0

    def forest(self) -> TreeEnsemble | None:
        if not self.trees:
            return None
        return TreeEnsemble(self.trees, self.trees[0].n_features, is_mean=True)

    def reach(self, predicted: Array, votes: Array | None) -> Array:
        """Below and above, of shape (n_samples, 2). ``votes`` are the predictions of the forest."""
        return self.usual(predicted)[:, None] * self.factors(votes)

    def usual(self, predicted: Array) -> Array:
        return np.asarray(np.interp(predicted, self.knots, self.usual_errors))

    def factors(self, votes: Array | None) -> Array:
        if votes is None:
            return np.ones(2)
        mixed = (1 - self.other_side) * votes + self.other_side * votes[:, ::-1]
        return np.asarray((_LEAST_VOTE + mixed) ** self.power)

    @classmethod
    def along(cls, seen: Errors, n_runs: int) -> Self:
        """The curve alone, through the mean errors of runs of rows with like predictions."""
        seen = seen.take(np.argsort(seen.predicted, kind="stable"))
        predicted, sizes, weights = seen.predicted, np.abs(seen.errors), seen.weights
        knots, usual, wild = [], [], np.quantile(sizes, 0.98)
        for run in _runs(predicted, n_runs):
            shares, start = weights[run] / weights[run].sum(), predicted[run.start]
            knots.append(start + (shares * (predicted[run] - start)).sum())
            tamed = np.minimum(sizes[run], max(wild, np.quantile(sizes[run], 0.95)))
            usual.append((shares * tamed).sum())
        if len(knots) == 1 or max(usual) == 0:
            return cls(usual_errors=np.array([max(usual) or 1.0]))
        # Errors that grow towards an end go on growing, as far as predictions were seen.
        middle, ends = len(knots) // 2, []
        for last, inner, end in ((0, middle, predicted[0]), (-1, -1 - middle, predicted[-1])):
            rise = max(0, usual[last] - usual[inner])
            ends.append(usual[last] + rise * ((end - knots[last]) / (knots[last] - knots[inner])))
        heights = np.maximum([ends[0], *usual, ends[1]], 1e-6 * max(usual))
        return cls(np.array([predicted[0], *knots, predicted[-1]]), heights)


def scores_of(errors: Array, reach: Array) -> Array:
    """How many times its reach each target lies from its prediction."""
    return np.where(errors < 0, -errors / reach[:, 0], errors / reach[:, 1])


def learn_difficulty(
    seen: Errors, features: Rows | None, categorical: list[int], rng: np.random.Generator
) -> tuple[Difficulty, Array]:
    """The model, and each row's reach by a curve and trees that have not seen its block."""
    n_rows = len(seen.errors)
    even = Difficulty(), np.ones((n_rows, 2))
    if n_rows < FEWEST_ROWS or np.ptp(seen.blocks) == 0:
        return even
    n_runs = min(n_rows // max(_ROWS_PER_KNOT, int(5 * math.sqrt(n_rows))), _MOST_KNOTS)
    curve, usual = Difficulty.along(seen, n_runs), _unseen_usual(seen, n_runs, rng)[:, None]
    with_forest, votes = [], None
    if features is not None:
        sides = (seen.errors[:, None] / usual * [-1, 1]).clip(0, _LARGEST_ERROR)
        trees, votes = _grow(features, categorical, sides, seen, rng)
        with_forest = [
            replace(curve, trees=trees, other_side=other_side, power=power)
            for power, other_side in itertools.product(_POWERS, _OTHER_SIDES)
        ]
    candidates = itertools.chain(
        [even, (curve, usual.repeat(2, axis=1))],
        ((each, usual * each.factors(votes)) for each in with_forest),
    )
    return min(candidates, key=lambda candidate: _loss(seen, candidate[1], usual[:, 0]))


def _unseen_usual(seen: Errors, n_runs: int, rng: np.random.Generator) -> Array:
    """Each row's usual error by a curve through other blocks.

    A group's rows have like predictions and like errors, so its own curve would fit it too well.
    """
    folds, usual = _deal(seen.blocks, _CURVE_FOLDS, rng), np.empty(len(seen.errors))
    for fold in range(folds.max() + 1):
        is_unseen = folds == fold
        curve = Difficulty.along(seen.take(~is_unseen), n_runs)
        usual[is_unseen] = curve.usual(seen.predicted[is_unseen])
    return usual


def _deal(blocks: Array, n_parts: int, rng: np.random.Generator) -> Array:
    """Each row's part, when whole blocks are dealt out in a random order."""
    is_present = np.bincount(blocks) > 0
    parts = np.zeros(len(is_present), np.intp)
    parts[is_present] = rng.permutation(np.count_nonzero(is_present)) % n_parts
    return np.asarray(parts[blocks])


def _runs(ascending: Array, count: int) -> list[slice]:
    """Runs of about equal length, which part no equal values."""
    n_rows, cuts = len(ascending), [0]
    length = max(1, n_rows // count)
    while cuts[-1] + 2 * length <= n_rows:
        cut = int(ascending.searchsorted(ascending[cuts[-1] + length - 1], "right"))
        if n_rows - cut < min(length, _ROWS_PER_KNOT):
            break
        cuts.append(cut)
    return [slice(start, stop) for start, stop in itertools.pairwise([*cuts, n_rows])]


def _grow(
    features: Rows, categorical: list[int], sides: Array, seen: Errors, rng: np.random.Generator
) -> tuple[list[Tree], Array]:
    """The trees, and each row's mean vote among those that were grown on the other half."""
    (n_rows, n_features), threads = features.shape, thread_count(None)
    table = _core.RankedTable(features, np.isin(np.arange(n_features), categorical), threads)
    draws = min(n_rows // 2, _MOST_DRAWS)
    leaf = max(_LEAST_LEAF, draws // _MOST_LEAVES)
    tried = min(math.ceil(n_features / 3), _MOST_FEATURES)
    rules = Rules(LARGEST_INTEGER, 2, leaf, 0.0, tried, "squared_error", doubts_categories=True)
    trees, votes = [], np.zeros_like(sides)
    for _ in range(_HALVINGS):
        is_first = _deal(seen.blocks, 2, rng) == 0
        for is_learnt in (is_first, ~is_first):
            seeds = rng.integers(2**32, size=_TREES_PER_HALF, dtype=np.uint64)
            chances = seen.weights * is_learnt
            # Drawing more rows than a small half has would only fill leaves with copies.
            count = min(draws, int(is_learnt.sum()))
            grown = _core.grow_trees(
                table, sides, 2, chances, rules, seeds, count, False, threads, None
            )
            half = [tree_from(fields, n_features, 2, 2) for fields in grown]
            unseen = np.flatnonzero(~is_learnt)
            votes[unseen] += TreeEnsemble(half, n_features, is_mean=True).predict(
                features, None, unseen
            )
            trees += half
    return trees, votes / _HALVINGS


def _loss(seen: Errors, reach: Array, usual: Array) -> float:
    """The interval score, width plus misses, in usual errors so that all predictions count."""
    scores = scores_of(seen.errors, reach)
    order = np.argsort(scores, kind="stable")
    reached = np.cumsum(seen.weights[order])
    widths = reach.sum(axis=1) / usual
    sides = np.where(seen.errors < 0, reach[:, 0], reach[:, 1]) / usual
    total = 0.0
    for level in _JUDGED_LEVELS:
        limit = scores[order[reached.searchsorted(level * reached[-1])]]
        misses = np.maximum(scores - limit, 0) * sides
        total += float((seen.weights * (limit * widths + 2 / (1 - level) * misses)).sum())
    return total
