"""From a coded table to the matrices that the members read, here called views."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.table import Schema
from brisklearn._numeric.cycles import PERIODS, cycles_shown
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn.ensemble._auto.curves import Category, Curve, Curves, Quantity
from brisklearn.ensemble._auto.statistics import TargetStatistics
from brisklearn.ensemble._auto.task import Task

# Up to so many levels, flags say all that statistics could.
_FEW_LEVELS = 4
_MOST_FLAGS_IN_TREES, _MOST_FLAGS = 12, 32
# With more columns of numbers, ramps cost much and mostly fit noise.
_MOST_RAMPED_COLUMNS = 120
_SAMPLE_ROWS = 50_000
_TREE_VIEWS = ("trees", "trees with flags")


@stored_as("ensemble.Features")
@dataclass(frozen=True, eq=False)
class Features:
    """A view is its curves and then the statistics; that of trees starts with the numbers."""

    # Each date's place in the year, the week or the day is one more column of numbers.
    dates: Array
    periods: Array
    numbers: Array
    views: dict[str, Curves]
    statistics: Curves

    def keeping(self, views: Collection[str]) -> Self:
        kept = {name: curves for name, curves in self.views.items() if name in views}
        return type(self)(self.dates, self.periods, self.numbers, kept, self.statistics)


class Viewer:
    """``Features`` with their native curves."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self._curves = {name: _core.Curves(each) for name, each in features.views.items()}
        self._statistics = _core.Curves(features.statistics)

    def views(self, matrix: Array, threads: int) -> dict[str, Array]:
        """Every view of new rows."""
        matrix = _with_cycles(matrix, self.features.dates, self.features.periods)
        statistics = self._statistics.apply(matrix, threads)
        return {name: self._joined(name, matrix, statistics, threads) for name in self._curves}

    def view(self, name: str, matrix: Array, statistics: Array, threads: int) -> Array:
        """One view of training rows, whose ``statistics`` must not come from themselves."""
        matrix = _with_cycles(matrix, self.features.dates, self.features.periods)
        return self._joined(name, matrix, statistics, threads)

    def sources(self, name: str, n_columns: int) -> Array:
        """For each column of a view, the column of the table that it is made from."""
        features = self.features
        with_cycles = np.append(np.arange(n_columns), features.dates)
        if name in _TREE_VIEWS and len(features.numbers) == len(with_cycles):
            return with_cycles
        parts = [features.views[name].sources, features.statistics.sources]
        if name in _TREE_VIEWS:
            parts.insert(0, features.numbers)
        return np.asarray(with_cycles[np.concatenate(parts)])

    def _joined(self, name: str, matrix: Array, statistics: Array, threads: int) -> Array:
        if name in _TREE_VIEWS and len(self.features.numbers) == matrix.shape[1]:
            return matrix
        parts = [self._curves[name].apply(matrix, threads), statistics]
        if name in _TREE_VIEWS:
            parts.insert(0, matrix.take(self.features.numbers, axis=1))
        return np.concatenate(parts, axis=1) if statistics.size or len(parts) > 2 else parts[0]


def learn_features(
    matrix: Array, schemas: Sequence[Schema], task: Task
) -> tuple[Features, TargetStatistics]:
    """All but the statistics come from ``matrix`` alone, so every fold may share them."""
    sample = matrix
    if len(matrix) > _SAMPLE_ROWS:
        sample = matrix[np.random.default_rng(0).choice(len(matrix), _SAMPLE_ROWS, replace=False)]
    cycles = [
        (index, float(PERIODS[cycle]))
        for index, schema in enumerate(schemas)
        if schema.kind == "date"
        for cycle in cycles_shown(sample[:, index])
    ]
    dates, periods = np.array([i for i, _ in cycles], np.intp), np.array([p for _, p in cycles])
    sample = _with_cycles(sample, dates, periods)

    categories = [
        Category(index, matrix[:, index], len(schema.categories))
        for index, schema in enumerate(schemas)
        if schema.categories is not None
    ]
    numbers = np.setdiff1d(np.arange(sample.shape[1]), [each.source for each in categories])
    quantities = [Quantity(index, sample[:, index]) for index in numbers.tolist()]
    statistics = TargetStatistics([c for c in categories if c.n_levels > _FEW_LEVELS], task)

    def for_trees(most_flags: int) -> list[Curve]:
        curves: list[Curve] = []
        for each in categories:
            if each.n_levels <= most_flags:
                curves += each.flags(most_flags)
            elif task.is_shuffled:
                # Otherwise a count would tell of the row's own group, or of its future.
                curves.append(each.lookup(each.counts))
        return curves

    flags = [curve for each in categories for curve in each.flags(_MOST_FLAGS)]
    flags += [curve for each in quantities for curve in each.missing_flag()]
    bells = [curve for each in quantities for curve in each.bell()]
    lines = [curve for each in quantities for curve in each.line()]
    ramped = quantities if len(quantities) <= _MOST_RAMPED_COLUMNS else []
    ramps = [curve for each in ramped for curve in each.ramps()]
    views = {
        "trees": for_trees(_FEW_LEVELS),
        "trees with flags": for_trees(_MOST_FLAGS_IN_TREES),
        "bells": bells + flags,
        "bells and ramps": bells + ramps + flags,
        "lines and ramps": lines + ramps + flags,
    }
    # A table of constants still needs a column.
    nothing = [Curve(0, [0], [0], 0)]
    joined = {name: Curves.of(curves or nothing) for name, curves in views.items()}
    return Features(dates, periods, numbers, joined, Curves.of(statistics.curves())), statistics


def _with_cycles(matrix: Array, dates: Array, periods: Array) -> Array:
    if len(dates) == 0:
        return matrix
    return np.concatenate([matrix, matrix.take(dates, axis=1) % periods], axis=1)
