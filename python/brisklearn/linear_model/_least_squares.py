"""Least squares and ridge regression, to the digits that the data holds.

A solve applies a matrix F for which F F' inverts the normal equations. F comes from a Cholesky
factor where the standardised columns are well conditioned, and from QR otherwise. Residuals and
gradients in double-double then correct the solution, so F's own error only slows convergence.
Everything here is to be called with BLAS held to one thread.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import (
    dense_rows,
)
from brisklearn._numeric.rounding import EPSILON, fit_float32
from brisklearn._runtime.types import Array, Rows
from brisklearn.linear_model._columns import middles, sample_rows
from brisklearn.linear_model._factors import cholesky, orthogonal_columns
from brisklearn.linear_model._nonnegative import nonnegative_coefficients
from brisklearn.linear_model._redundancy import SINGLE_FACTOR, Redundancy
from brisklearn.linear_model._weighted_table import WeightedTable

# Condition numbers of a matrix of products: up to the first it is factorised, and up to the second
# the solution has eleven digits without correction.
WORST_CONDITION = 1e8
_GOOD_CONDITION = 1e5
# On fewer products than this, corrections cost too little to be worth leaving out.
_CHEAP_WORK = 200_000
_MOST_CORRECTIONS = 12
# A sparse X may be copied as dense up to so many cells. It may be factorised by QR with so many
# multiplications, about a second's worth, or if it has so few columns; and by Cholesky's method up
# to the last number of columns.
_MOST_DENSE_CELLS, _MOST_QR_WORK, _FEW_COLUMNS, _MOST_CHOLESKY_COLUMNS = 8_000_000, 1e10, 250, 1000


class Inverse(NamedTuple):
    """F, of shape (n_columns, rank) and in the units of X, and the condition of what it inverts."""

    factor: Array
    condition: float


class Problem(WeightedTable):
    """A table, and the direct ways to fit it."""

    # What a column may add to the others and yet be tested for being only their rounding.
    tolerance = 1e-6
    # Where a solver iterates: the coefficients' relative error, and the steps allowed and taken.
    tol = 1e-9
    max_iter: int | None = None
    n_steps = 1

    def __init__(
        self, X: Rows, y: Array, weights: Array | None, fit_intercept: bool, threads: int
    ) -> None:
        super().__init__(X, y, weights, fit_intercept, threads)
        is_qr_quick = self.n_cells * min(X.shape) <= _MOST_QR_WORK
        # Whether X may be copied as dense, and whether ``inverse`` is bearable at any condition.
        self.fits_dense = not is_sparse(X) or (is_qr_quick and self.n_cells <= _MOST_DENSE_CELLS)
        is_narrow = not self.is_wide and (is_qr_quick or X.shape[1] <= _FEW_COLUMNS)
        self.affords_factor = self.fits_dense or is_narrow

    @cached_property
    def _doubt(self) -> Array:
        """What each standardised column must add to the others to be surely more than rounding."""
        if_single = self.single_noise + SINGLE_FACTOR * self.tolerance
        is_single = fit_float32(sample_rows(self.X))
        return self.noise + np.where(is_single, if_single, self.tolerance)

    @cached_property
    def redundancy(self) -> Redundancy:
        return Redundancy(self)

    def is_well_conditioned(self, penalty: float = 0.0) -> bool:
        return not self.is_wide and self.by_cholesky(penalty) is not None

    def affords_inverse(self, penalty: float = 0.0) -> bool:
        return self.affords_factor or (
            len(self.scale) <= _MOST_CHOLESKY_COLUMNS and self.is_well_conditioned(penalty)
        )

    def has_redundant_columns(self) -> bool:
        if self.is_wide or self.is_well_conditioned():
            return False
        return bool(len(self.redundancy.basic) and self.scale[self.redundancy.others].any())

    def without_rounding(self) -> tuple[Array, Array] | None:
        """X less an offset, with its redundant columns made exactly so; and that offset.

        It is for iterative solvers, and None if no column is redundant.
        """
        if not self.has_redundant_columns():
            return None
        found, X = self.redundancy, dense_rows(self.X)
        offset = middles(X) * self.fit_intercept
        clean = X - offset
        clean[:, found.others] = clean[:, found.basic] @ found.recipes
        return clean, self.offset_of_cleaned(offset)

    def offset_of_cleaned(self, middle: Array) -> Array:
        """The rounding of the middle values must not shift the redundant columns."""
        found, offset = self.redundancy, middle.copy()
        gaps = (self.centre - middle)[found.basic] @ found.recipes
        offset[found.others] = self.centre[found.others] - gaps
        return offset

    @cached_property
    def cleaned(self) -> Problem:
        """The problem on ``without_rounding``, which has the same coefficients."""
        if (found := self.without_rounding()) is None:
            return self
        return Problem(found[0], self.y, self.shares, self.fit_intercept, self.threads)

    def inverse(self, penalty: float = 0.0) -> Inverse:
        """Of covariance + penalty I. If that is singular, the one that gives the shortest coef."""
        if not self.is_wide and (inverse := self.by_cholesky(penalty)):
            return inverse
        if penalty == 0:
            inverse = self._by_independent_rows() if self.is_wide else None
            return inverse or Inverse(self.redundancy.factor, np.inf)
        factor, squared_lengths = orthogonal_columns(self.redundancy.factor)
        return Inverse(factor / np.sqrt(1 + penalty * squared_lengths), np.inf)

    def by_cholesky(self, penalty: float) -> Inverse | None:
        """``inverse``, if the columns are well conditioned."""
        from scipy.linalg.lapack import dtrtri

        used = np.flatnonzero(self.variances)
        scale = 1 / np.sqrt(self.variances[used] + penalty)
        shrink = self.deviations[used] * scale
        matrix = self.correlations[np.ix_(used, used)] * shrink * shrink[:, np.newaxis]
        matrix[np.diag_indices_from(matrix)] += penalty * scale**2
        root, condition = cholesky(matrix)
        noise = (self.noise[used] * shrink).max(initial=0)
        if condition > WORST_CONDITION or condition * noise**2 > 1e-2:
            return None
        inverse = dtrtri(root)[0]
        # A row's length is the inverse of what its column adds to all the others.
        lengths = np.sqrt(np.einsum("ij,ij->i", inverse, inverse))
        if (lengths * shrink * self._doubt[used]).max() > 0.2:
            return None
        factor = np.zeros((len(self.scale), len(used)))
        factor[used] = inverse * scale[:, np.newaxis]
        return Inverse(factor, condition)

    def _by_independent_rows(self) -> Inverse | None:
        from scipy.linalg import cho_solve, qr

        rows, products = self.rows_and_products()
        root, condition = cholesky(products)
        is_single = fit_float32(sample_rows(self.X))
        noise = np.linalg.norm((self.noise + is_single * self.single_noise) * self.deviations)
        if condition > WORST_CONDITION or products.trace() / condition < 100 * len(rows) * noise**2:
            return None
        # With an intercept, only the combinations of rows that centring has not made zero.
        combinations = qr(np.sqrt(self.shares)[:, np.newaxis])[0][:, int(self.fit_intercept) :]
        directions = cho_solve((root, False), combinations, check_finite=False)
        return Inverse(rows.T @ directions, condition)

    def solve(self, penalties: Array) -> tuple[Array, Array]:
        """With a ridge penalty for each target: a row of coefficients for each, and intercepts."""
        coef, intercepts = np.empty((len(penalties), len(self.scale))), np.empty(len(penalties))
        for penalty in np.unique(penalties).tolist():
            targets = np.flatnonzero(penalties == penalty)
            coef[targets], intercepts[targets] = self.solve_targets(penalty, targets)
        return coef, intercepts

    def solve_targets(self, penalty: float, targets: Array) -> tuple[Array, Array]:
        found = self._by_rows(penalty, targets) if self.is_wide and penalty > 0 else None
        return found or self.solve_with(self.inverse(penalty), penalty, targets)[:2]

    def _by_rows(self, penalty: float, targets: Array) -> tuple[Array, Array] | None:
        from scipy.linalg import cho_solve

        rows, products = self.rows_and_products()
        products[np.diag_indices_from(products)] += penalty
        root, condition = cholesky(products)
        if condition > WORST_CONDITION:
            return None
        y = self.centred_y[:, targets] * np.sqrt(self.shares)[:, np.newaxis]
        coef = cho_solve((root, False), y, check_finite=False).T @ rows
        return coef, self.intercepts(coef, targets)

    def solve_with(
        self, inverse: Inverse, penalty: float, targets: Array
    ) -> tuple[Array, Array, Array | None]:
        """Coefficients, intercepts, and the mean squared residuals if they came as a by-product."""
        coef = self.covariances_with_y[targets] @ inverse.factor @ inverse.factor.T
        intercepts = self.intercepts(coef, targets)
        if inverse.condition < _GOOD_CONDITION and self.X.size * len(targets) > _CHEAP_WORK:
            return coef, intercepts, None
        squares = np.empty(len(targets))
        for row, target in enumerate(targets):
            found = self._corrected(target, coef[row], intercepts[row], inverse, penalty)
            coef[row], intercepts[row], squares[row] = found
        return coef, intercepts, squares

    @cached_property
    def _leftover_means(self) -> Array:
        """Of the standardised columns, whose centres are rounded."""
        means: Array = self.design.combine_rows(np.ones((len(self.y), 1)))[0]
        return means

    def _exact_sums(
        self, target: int, coef: Array, intercept: float
    ) -> tuple[Array, Callable[[float], float]]:
        """The gradient of ``exact_residuals``, and their mean square once they are shifted."""
        y = np.ascontiguousarray(self.y[:, target])
        residuals, gradient = self.design.exact_residuals(y, coef, intercept)
        return gradient, lambda shift: self.shares @ (residuals - shift) ** 2

    def _corrected(
        self, target: int, coef: Array, intercept: float, inverse: Inverse, penalty: float
    ) -> tuple[Array, float, float]:
        previous = np.inf
        for _ in range(_MOST_CORRECTIONS):
            gradient, mean_square = self._exact_sums(target, coef, intercept)
            shift = gradient[-1] * self.fit_intercept
            slopes = (gradient[:-1] - shift * self._leftover_means) * self.deviations
            whitened = (slopes - penalty * coef) @ inverse.factor
            step = inverse.factor @ whitened
            coef, intercept = coef + step, intercept + (shift - step @ self.centre)
            size, length = np.linalg.norm([step * self.deviations, coef * self.deviations], axis=1)
            error_left = size * min(1, 10 * EPSILON * inverse.condition)
            if error_left <= EPSILON * length or size > previous / 2:
                break
            previous = size
        squares = mean_square(shift) - whitened @ whitened
        return coef, intercept, max(squares, 0)

    def solve_positive(self, penalties: Array) -> tuple[Array, Array]:
        """``solve``, with coefficients that are not negative."""
        coef = nonnegative_coefficients(self, penalties)
        return coef, self.intercepts(coef)
