"""Each category's mean target as a feature, never computed from the row that it describes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.ensemble._auto.curves import Category, Curve
from brisklearn.ensemble._auto.task import Task
from brisklearn.ensemble._boosting_categories import standardised

_MOST_CLASSES = 8
_LEAST_SHRINKAGE, _MOST_SHRINKAGE = 1.0, 200.0
# A strong category's statistics then spread about as the other features of a network do.
_SPREAD = 2.0


@dataclass(frozen=True)
class TargetStatistics:
    """Features of ``categories``: one for each, or one for each of the commonest classes."""

    categories: list[Category]
    task: Task

    def curves(self) -> list[Curve]:
        """For new rows, from all the rows of the task."""
        rows = np.arange(len(self.task.y))
        return [
            category.lookup(tally.means(tally.sums.sum(0), tally.masses.sum(0)))
            for category, tally in self._tallies(rows)
        ]

    def of_split(self, train: Array, test: Array) -> tuple[Array, Array]:
        """For the test rows from the training rows, and for those from other blocks of them."""
        blocks = self.task.blocks[train]
        inside, outside = [], []
        for category, tally in self._tallies(train):
            others = tally.means(self._of_others(tally.sums), self._of_others(tally.masses))
            inside.append(others[blocks, category.levels[train]])
            outside.append(
                tally.means(tally.sums.sum(0), tally.masses.sum(0))[category.levels[test]]
            )
        return _as_columns(inside, len(train)), _as_columns(outside, len(test))

    def _of_others(self, by_block: Array) -> Array:
        """In time order, only earlier blocks count, as only earlier rows will for new ones."""
        known: Array = by_block.cumsum(0) if self.task.is_time_ordered else by_block.sum(0)
        return np.asarray(known - by_block)

    def _tallies(self, rows: Array) -> Iterator[tuple[Category, _Tally]]:
        if not self.categories:
            return
        task = self.task
        weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
        blocks, n_blocks = task.blocks[rows].astype(np.int64), int(task.blocks.max()) + 1
        for target in self._targets(rows):
            centred = standardised(target, weights)
            for category in self.categories:
                shape = (n_blocks, len(category.counts))
                cells = blocks * shape[1] + category.levels[rows]
                sums, masses = (
                    np.bincount(cells, each, shape[0] * shape[1]).reshape(shape)
                    for each in (weights * centred, weights)
                )
                yield category, _Tally(sums, masses)

    def _targets(self, rows: Array) -> list[Array]:
        y = self.task.y[rows]
        if self.task.n_classes <= 2:
            return [y]
        commonest = np.argsort(-np.bincount(self.task.y), kind="stable")[:_MOST_CLASSES]
        return [y == label for label in commonest]


class _Tally:
    """By block and level, the weighted sum of a target of mean 0 and variance 1, and the weight."""

    def __init__(self, sums: Array, masses: Array) -> None:
        self.sums, self.masses = sums, masses
        self._shrinkage = _shrinkage(sums.sum(0), masses.sum(0))

    def means(self, sums: Array, masses: Array) -> Array:
        return np.asarray(_SPREAD * sums / (masses + self._shrinkage))


def _shrinkage(sums: Array, masses: Array) -> float:
    """The variance within levels over that between them, by the analysis of variance."""
    sums, masses = sums[masses > 0], masses[masses > 0]
    total, explained = masses.sum(), np.sum(sums**2 / masses)
    within = (total - explained) / max(total - len(masses), 1)
    excess = explained - within * (len(masses) - 1)
    if excess <= 0:
        return _MOST_SHRINKAGE
    ratio = within * (total - np.sum(masses**2) / total) / excess
    return float(np.clip(ratio, _LEAST_SHRINKAGE, _MOST_SHRINKAGE))


def _as_columns(columns: list[Array], n_rows: int) -> Array:
    # In C order, which a view joined from these and single columns would otherwise lack.
    return np.array(columns, np.float32).reshape(len(columns), n_rows).T.copy()
