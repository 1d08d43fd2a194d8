"""Least squares on rows in blocks: the steps of ``Problem``, with each sum taken block by block."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from brisklearn._numeric.design import inverse_or_zero, require_square, triangular_factor
from brisklearn._numeric.moments import refuse_tiny_columns
from brisklearn._numeric.rounding import constant_columns
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import sample_of
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._spread_rows import Part, SpreadRows, added, stacked
from brisklearn.linear_model._weighted_table import SMALLEST_PENALTY, WeightedTable

# What a block's table takes from the whole.
_SHARED = ("fit_intercept", "centre", "variances", "deviations", "scale", "y_centre")


class _PartOfTable(WeightedTable):
    """A block's rows, with their shares, centres and scales in the whole table."""

    def __init__(self, part: Part, total: float, shared: dict[str, Any]) -> None:
        vars(self).update(shared)
        self.X, self.y, self.threads = part.X, part.y.reshape(len(part.X), -1), part.threads
        self.shares, self.centred_y = part.weights_times(1 / total), self.y - self.y_centre


def _on_table(
    part: Part, total: float, shared: dict[str, Any], work: Callable[..., Any], *arguments: Any
) -> Any:
    return work(_PartOfTable(part, total, shared), *arguments)


def _products(table: WeightedTable) -> tuple[Array, Array, Array]:
    means = table.design.combine_rows(np.ones((len(table.y), 1)))[0]
    return table.correlations, table.covariances_with_y, means


def _exact_sums(table: WeightedTable, target: int, coef: Array, intercept: float) -> Any:
    y = np.ascontiguousarray(table.y[:, target])
    residuals, gradient = table.design.exact_residuals(y, coef, intercept)
    return gradient, table.shares @ residuals**2


def _mean_residuals(table: WeightedTable, coef: Array) -> Array:
    means: Array = table.shares @ (table.centred_y - table.along(coef))
    return means


def _residual_moments(table: WeightedTable, coef: Array, means: Array) -> tuple[Array, Array]:
    residuals = table.centred_y - table.along(coef) - means
    return table.covariances_with(residuals), table.shares @ residuals**2


def _joint_triangle(table: WeightedTable) -> Array:
    centre = np.append(table.centre, table.y_centre)
    scale = np.append(table.variances > 0, np.ones(len(table.y_centre)))
    return triangular_factor(np.hstack([table.X, table.y]), centre, scale, table.shares)


class SpreadProblem(Problem):
    """For more rows than columns. It has no ``shares``, and its ``y`` has a shape but no values."""

    X: Any
    is_wide, fits_dense, affords_factor = False, True, True

    def __init__(self, rows: SpreadRows, is_flat: bool, fit_intercept: bool) -> None:
        self.X, self.is_flat, self.fit_intercept = rows, is_flat, fit_intercept
        self.is_weighted, self.threads = rows.is_weighted, 1
        self.total = rows.total * rows.table.weight_unit
        if self.total == math.inf:
            raise ValueError(
                "The sum of sample_weight overflows; divide the weights by a constant."
            )
        self.n_counted, self.n_cells = len(rows), rows.size
        self.squared_shares = rows.squared_weights / rows.total**2
        self.centre, self.variances = rows.columns.centres_and_variances(fit_intercept)
        self._witnesses, deviations = rows.witnesses(), np.sqrt(self.variances)
        self.variances[constant_columns(self._witnesses, None, self.centre, deviations)] = 0
        self.deviations = np.sqrt(self.variances)
        self.scale = inverse_or_zero(self.deviations)
        self.y_centre, self.y_variances = rows.targets.centres_and_variances(fit_intercept)
        self.y = np.broadcast_to(np.nan, (rows.table.n_rows, len(self.y_centre)))
        self._is_cleaned = False

    def _reduced(self, merge: Any, side: int, work: Callable[..., Any], *arguments: Any) -> Any:
        """For summaries of up to ``side`` rows of a value for each column and target."""
        task = self.X.total, {name: getattr(self, name) for name in _SHARED}, work, *arguments
        n_values = side * (len(self.centre) + len(self.y_centre))
        return self.X.reduced(_on_table, merge, *task, n_values=n_values)

    def summed(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self._reduced(added, len(self.y_centre), work, *arguments)

    def stacked(self, work: Callable[..., Array], *arguments: Any) -> Array:
        require_square(len(self.centre), "columns")
        triangle: Array = self._reduced(stacked, len(self.centre), work, *arguments)
        return triangle

    def counted_rows(self, count: int) -> Array:
        rows: Array = self.X[sample_of(self.n_counted, count)]
        return rows

    def ends(self, columns: Array) -> Array:
        return self._witnesses[:2, columns]

    def refuse_underflow(self, penalty: float) -> None:
        refuse_tiny_columns(self.X.targets.extremes, self.y_centre, self.y_variances, "y")
        if penalty < SMALLEST_PENALTY:
            refuse_tiny_columns(self._witnesses[:2], self.centre, self.variances)

    @cached_property
    def _products(self) -> Any:
        require_square(len(self.centre), "columns")
        return self._reduced(added, len(self.centre), _products)

    correlations = cached_property(lambda self: self._products[0])
    covariances_with_y = cached_property(lambda self: self._products[1])
    leftover_means = cached_property(lambda self: self._products[2])

    def residual_moments(self, coef: Array) -> tuple[Array, Array]:
        means = self.summed(_mean_residuals, coef) if self.fit_intercept else 0
        found: tuple[Array, Array] = self.summed(_residual_moments, coef, means)
        return found

    def _exact_sums(self, target: int, coef: Array, intercept: float) -> tuple[Array, Any]:
        gradient, squares = self.summed(_exact_sums, target, coef, intercept)
        return gradient, lambda shift: squares - shift**2

    @cached_property
    def cleaned(self) -> Problem:
        if not self.has_redundant_columns():
            return self
        clean = copy.copy(self)
        clean._is_cleaned = True
        return clean

    def weighted_rows(self) -> tuple[Array, Array]:
        """Far fewer rows, with the same products of columns."""
        rows, y = np.hsplit(self.stacked(_joint_triangle), [len(self.centre)])
        if self._is_cleaned:
            found = self.redundancy
            rows[:, found.others] = rows[:, found.basic] @ found.recipes
        return rows, y
