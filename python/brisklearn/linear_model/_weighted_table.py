"""The rows of a regression, centred and weighted, and the sums over them that solvers need."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.columnwise import column_range
from brisklearn._numeric.design import (
    dense_rows,
    design_of,
    inverse_or_zero,
    project,
    require_square,
    triangular_factor,
)
from brisklearn._numeric.moments import centres_and_variances, refuse_tiny_columns
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON, constant_columns
from brisklearn._runtime.types import Array, Rows
from brisklearn.linear_model._columns import sample_of

# Penalties beyond these are as good as infinite, or nothing beside the smallest variances.
LARGEST_PENALTY = 1e270
SMALLEST_PENALTY = 1e-260
# Beyond this, a value in a row without weight might overflow, and infinity times 0 is NaN.
_LARGEST_IDLE_VALUE = 1e20
# In deviations.
_MILD_OFFSET = 2


class WeightedTable:
    """Weighted rows and their targets. ``y`` has a column for each, even if it was given flat.

    The weights are divided by ``total``, so sums over rows are means, and a penalty must be too.
    ``SpreadProblem`` holds no rows, so the direct solvers reach them only through these methods.
    """

    def __init__(
        self, X: Rows, y: Array, weights: Array | None, fit_intercept: bool, threads: int
    ) -> None:
        self.is_flat, self.is_weighted = y.ndim == 1, weights is not None
        y = y.reshape(len(y), -1)
        if weights is not None and not weights.all():
            X, y = _tamed(X, weights), _tamed(y, weights)
        self.X, self.y, self.fit_intercept, self.threads = X, y, fit_intercept, threads
        self.total = float(len(y) if weights is None else weights.sum())
        self.shares = np.full(len(y), 1 / len(y)) if weights is None else weights / self.total
        self.n_counted = len(y) if weights is None else int(np.count_nonzero(weights))
        given = None if weights is None else self.shares
        self.centre, self.variances = centres_and_variances(X, given, threads, fit_intercept)
        self.variances[constant_columns(X, given, self.centre, np.sqrt(self.variances))] = 0
        self.deviations = np.sqrt(self.variances)
        self.scale = inverse_or_zero(self.deviations)
        of_targets = centres_and_variances(y, given, threads, fit_intercept, "y")
        self.y_centre, self.y_variances = of_targets
        self.centred_y = y - self.y_centre
        self.n_cells: int = len(y) * X.shape[1]
        self.is_wide: bool = X.shape[1] >= len(y)

    @cached_property
    def design(self) -> _core.Design | _core.SparseDesign:
        return design_of(self.X, self.centre, self.scale, self.shares, self.threads)

    @cached_property
    def noise(self) -> Array:
        """By how much rounding, ours or that of its values, may move each standardised column."""
        ours = 8 * (len(self.scale) + np.sqrt(len(self.y)))
        noise: Array = EPSILON * (ours + np.abs(self.centre) * self.scale)
        return noise

    @cached_property
    def single_noise(self) -> Array:
        """The same for rounding to float32."""
        noise: Array = SINGLE_EPSILON * np.hypot(1, self.centre * self.scale)
        return noise

    @cached_property
    def squared_shares(self) -> float:
        return float(self.shares @ self.shares)

    def summed(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """``work(table, *arguments)``, whose results add up over runs of rows."""
        return work(self, *arguments)

    def stacked(self, work: Callable[..., Array], *arguments: Any) -> Array:
        """The same for a result that is the R of a QR factorisation."""
        return work(self, *arguments)

    def triangle(self, scale: Array, rest: Array) -> Array:
        return triangular_factor(self.X, self.centre, scale, self.shares, rest)

    def counted_rows(self, count: int) -> Array:
        """A sample of the rows that have weight."""
        counted = np.flatnonzero(self.shares)
        return dense_rows(self.X[counted[sample_of(len(counted), count)]])

    def ends(self, columns: Array) -> Array:
        """Two rows, of these columns' least and greatest values."""
        return np.array(column_range(dense_rows(self.X[:, columns])))

    def mean_squares(self, coef: Array) -> Array:
        """Of each target's residuals."""
        squares: Array = self.shares @ (self.centred_y - self.along(coef)) ** 2
        return squares

    def residual_moments(self, coef: Array) -> tuple[Array, Array]:
        """The residuals' covariances with X's columns, and their variances."""
        residuals = self.centred_y - self.along(coef)
        residuals -= self.fit_intercept * (self.shares @ residuals)
        return self.covariances_with(residuals), self.shares @ residuals**2

    def by_target(self, values: Array) -> Any:
        """Values along a first axis of targets; without that axis if ``y`` had none."""
        return values[0] if self.is_flat else values

    def has_weight(self, split: tuple[Array, Array]) -> bool:
        """Whether both sides of a split do."""
        return all(self.shares[side].any() for side in split)

    def penalty(self, alpha: Array) -> Array:
        """The penalty beside a mean that stands for ``alpha`` beside a sum."""
        with np.errstate(over="ignore"):
            penalties: Array = np.minimum(alpha / self.total, LARGEST_PENALTY)
        return penalties

    def penalties(self, alphas: Array) -> Array:
        """A ``penalty`` for each target, from one alpha for each or for all."""
        return np.full(self.y.shape[1], self.penalty(alphas))

    def refuse_underflow(self, penalty: float) -> None:
        """A column too small to be squared is left out, which only a penalty can justify."""
        refuse_tiny_columns(self.y, self.y_centre, self.y_variances, "y")
        if penalty < SMALLEST_PENALTY:
            refuse_tiny_columns(self.X, self.centre, self.variances)

    @cached_property
    def correlations(self) -> Array:
        require_square(self.X.shape[1], "columns")
        return self.design.gram()

    @cached_property
    def covariances_with_y(self) -> Array:
        return self.covariances_with(self.centred_y)

    def covariances_with(self, values: Array) -> Array:
        """Those of X's columns, in a row for each column of ``values``."""
        return self.design.combine_rows(values) * self.deviations

    def along(self, directions: Array, rows: Array | slice = slice(None)) -> Array:
        """The centred rows times each row of ``directions``."""
        is_whole = isinstance(rows, slice) and rows == slice(None)
        return project(self.X if is_whole else self.X[rows], self.centre, directions, self.threads)

    def weighted_rows(self) -> tuple[Array, Array]:
        """Centred copies of X and y, each row times the root of its share."""
        roots = np.sqrt(self.shares)[:, np.newaxis]
        rows = dense_rows(self.X) - self.centre
        rows *= roots
        rows[:, self.variances == 0] = 0
        return rows, self.centred_y * roots

    def intercepts(self, coef: Array, targets: Array | slice = slice(None)) -> Array:
        found: Array = self.y_centre[targets] - coef @ self.centre
        return found

    def _centred_rows(self, X: Rows, weights: Array) -> Any:
        is_used = (self.variances > 0).astype(float)
        return design_of(X, self.centre, is_used, weights, self.threads)

    @cached_property
    def row_products(self) -> Array:
        """Those of ``weighted_rows`` with each other.

        Centring leaves a null vector, which no target meets; it gets a typical eigenvalue.
        """
        require_square(len(self.y), "rows")
        roots, is_used = np.sqrt(self.shares), self.variances > 0
        # Centring the products instead of the rows costs a few bits where no offset is large.
        if is_sparse(self.X) and (np.abs(self.centre) * self.scale).max() <= _MILD_OFFSET:
            by_columns = self.X.T.tocsr(), np.zeros(len(roots)), roots, is_used.astype(float)
            products: Array = design_of(*by_columns, self.threads).gram()
            if self.fit_intercept:
                pulls = products @ roots
                shift = np.outer(pulls - roots * (pulls @ roots / 2), roots)
                products -= shift
                products -= shift.T
        else:
            products = self._centred_rows(dense_rows(self.X), self.shares).row_products()
        if self.fit_intercept:
            products += np.outer(roots * (products.trace() / len(roots)), roots)
        return products

    def unit_targets(self) -> tuple[Array, Array]:
        """The y of ``weighted_rows`` over its deviations, and those.

        Dual variables have the size of y over the square of X, which might not fit otherwise.
        """
        units = np.sqrt(self.y_variances) + (self.y_variances == 0)
        return self.centred_y / units * np.sqrt(self.shares)[:, np.newaxis], units

    def combined_rows(self, factors: Array) -> Array:
        """factors' times the X of ``weighted_rows``."""
        combined: Array = self._centred_rows(self.X, np.sqrt(self.shares)).combine_rows(factors)
        return combined


def _tamed(values: Rows, weights: Array) -> Rows:
    """With the heaviest row in the place of those without weight, if any of them is huge."""
    is_idle = weights == 0
    if abs(values[is_idle]).max() < _LARGEST_IDLE_VALUE:
        return values
    return values[np.where(is_idle, weights.argmax(), np.arange(len(weights)))]
