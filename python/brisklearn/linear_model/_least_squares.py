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
from brisklearn._numeric.design import dense_rows
from brisklearn._numeric.rounding import EPSILON, fit_float32
from brisklearn._runtime.types import Array, Rows
from brisklearn.linear_model._columns import middles, sample_rows
from brisklearn.linear_model._exact_redundancy import shortest_factor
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
# The same two for a penalised fit with thirteen digits: it has no round answer to be met exactly.
_FINE_CONDITION, _SLIGHT_WORK = 1e3, 5000
_MOST_CORRECTIONS = 12
# With fewer multiplications, QR is done before a short cut for exactly redundant columns would be.
_CHEAP_QR_WORK = 3e6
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
        if penalty == 0:
            return self._inverse_without_penalty
        has_axes = "principal_axes" in vars(self) and self._has_plain_axes
        if not (has_axes or self.is_wide) and (inverse := self.by_cholesky(penalty)):
            return inverse
        if has_axes:
            (factor, squared_lengths), condition = self.principal_axes, self.inverse().condition
        else:
            factor = self.redundancy.factor if self.is_wide else self._singular_inverse.factor
            (factor, squared_lengths), condition = orthogonal_columns(factor), np.inf
        return Inverse(factor / np.hypot(1, penalty**0.5 * np.sqrt(squared_lengths)), condition)

    @cached_property
    def principal_axes(self) -> tuple[Array, Array]:
        """``orthogonal_columns`` of the F without a penalty."""
        return orthogonal_columns(self.inverse().factor, self._has_plain_axes)

    @cached_property
    def _has_plain_axes(self) -> bool:
        """Whether the columns are well conditioned even in their own units."""
        deviations, room = self.deviations[self.variances > 0], _GOOD_CONDITION / self.inverse()[1]
        return not self.is_wide and bool(room**0.5 * deviations.min() > deviations.max())

    @cached_property
    def _inverse_without_penalty(self) -> Inverse:
        if self.is_wide:
            return self._by_independent_rows() or Inverse(self.redundancy.factor, np.inf)
        return self._regular_inverse or self._singular_inverse

    @cached_property
    def _regular_inverse(self) -> Inverse | None:
        return self.by_columns(0, np.flatnonzero(self.variances))

    @cached_property
    def _singular_inverse(self) -> Inverse:
        is_qr_slow = self.n_cells * self.X.shape[1] > _CHEAP_QR_WORK
        found = shortest_factor(self) if is_qr_slow else None
        return Inverse(*found) if found else Inverse(self.redundancy.factor, np.inf)

    def by_cholesky(self, penalty: float) -> Inverse | None:
        """``inverse``, if the columns are well conditioned."""
        if penalty == 0:
            return self._regular_inverse
        return self.by_columns(penalty, np.flatnonzero(self.variances))

    def by_columns(self, penalty: float, used: Array) -> Inverse | None:
        """``by_cholesky`` for these columns alone."""
        from scipy.linalg.lapack import dtrtri

        scale = 1 / np.sqrt(self.variances[used] + penalty)
        shrink = self.deviations[used] * scale
        matrix = self.correlations
        if len(used) < len(matrix):
            matrix = matrix[used][:, used]
        if penalty:
            matrix = matrix * shrink * shrink[:, np.newaxis]
            matrix.flat[:: len(used) + 1] += penalty * scale**2
        root, condition = cholesky(matrix)
        # A direction collects the rounding of all its columns.
        noise = np.linalg.norm(self.noise[used] * shrink)
        if condition > WORST_CONDITION or condition * noise**2 > 1e-2:
            return None
        inverse = dtrtri(root.T, lower=True, overwrite_c=True)[0].T
        # A row's length is the inverse of what its column adds to all the others.
        lengths = np.sqrt(np.einsum("ij,ij->i", inverse, inverse))
        if (lengths * shrink * self._doubt[used]).max() > 0.2:
            return None
        factor = np.zeros((len(self.scale), len(used)))
        factor[used] = inverse * scale[:, np.newaxis]
        return Inverse(factor, condition)

    @cached_property
    def _root_of_rows(self) -> tuple[Array, float] | None:
        """``cholesky`` of the rows' products, if the rows are independent by more than rounding."""
        products, n_rows = self.row_products, len(self.y)
        root, condition = cholesky(products)
        is_single = fit_float32(sample_rows(self.X))
        noise = np.linalg.norm((self.noise + is_single * self.single_noise) * self.deviations)
        if condition > WORST_CONDITION or products.trace() / condition < 100 * n_rows * noise**2:
            return None
        return root, condition

    def through_every_row(self) -> tuple[Array, Array, Array] | None:
        """A wide table's exact fit, if that needs no F and no correction.

        After the coefficients and intercepts comes a far smaller matrix with F's singular values.
        """
        from scipy.linalg.lapack import dtrtri

        found = self._root_of_rows if self.is_wide and self.n_cells > _CHEAP_WORK else None
        if found is None or found[1] > _GOOD_CONDITION:
            return None
        inverse, roots = dtrtri(found[0].T, lower=True)[0], np.sqrt(self.shares)
        y, units = self.unit_targets()
        coef = self.combined_rows(inverse.T @ (inverse @ y)) * units[:, np.newaxis]
        if self.fit_intercept:
            # A reflection makes the centring's null vector the first axis, which is then dropped.
            roots[0] += 1
            inverse = inverse[:, 1:] - np.outer(roots[1:], inverse @ roots / roots[0]).T
        return coef, self.intercepts(coef), inverse

    def _by_independent_rows(self) -> Inverse | None:
        from scipy.linalg import cho_solve, qr

        if self._root_of_rows is None:
            return None
        root, condition = self._root_of_rows
        # With an intercept, only the combinations of rows that centring has not made zero.
        combinations = qr(np.sqrt(self.shares)[:, np.newaxis])[0][:, int(self.fit_intercept) :]
        directions = cho_solve((root, False), combinations, check_finite=False)
        return Inverse(self.combined_rows(directions).T, condition)

    def solve(self, penalties: Array) -> tuple[Array, Array]:
        """With a ridge penalty for each target: a row of coefficients for each, and intercepts."""
        coef, intercepts = np.empty((len(penalties), len(self.scale))), np.empty(len(penalties))
        for penalty in sorted(set(penalties.tolist())):
            targets = np.flatnonzero(penalties == penalty)
            coef[targets], intercepts[targets] = self.solve_targets(penalty, targets)
        return coef, intercepts

    def solve_targets(self, penalty: float, targets: Array) -> tuple[Array, Array]:
        found = self._by_rows(penalty, targets) if self.is_wide and penalty > 0 else None
        return found or self.solve_with(self.inverse(penalty), penalty, targets)[:2]

    def _by_rows(self, penalty: float, targets: Array) -> tuple[Array, Array] | None:
        from scipy.linalg import cho_solve

        root, condition = cholesky(self.row_products, penalty)
        if condition > WORST_CONDITION:
            return None
        y, units = self.unit_targets()
        duals = cho_solve((root, False), y[:, targets], check_finite=False)
        coef = self.combined_rows(duals) * units[targets, np.newaxis]
        return coef, self.intercepts(coef, targets)

    def solve_with(
        self, inverse: Inverse, penalty: float, targets: Array
    ) -> tuple[Array, Array, Array | None]:
        """Coefficients, intercepts, and the mean squared residuals if they came as a by-product."""
        whitened = self.covariances_with_y[targets] @ inverse.factor
        coef = whitened @ inverse.factor.T
        intercepts = self.intercepts(coef, targets)
        work = self.X.size * len(targets)
        is_close = penalty > 0 and inverse.condition < _FINE_CONDITION and work > _SLIGHT_WORK
        if is_close or (inverse.condition < _GOOD_CONDITION and work > _CHEAP_WORK):
            # The variance less what is explained has eleven digits too, unless little is left.
            variances = self.y_variances[targets]
            left = variances - np.square(whitened).sum(axis=1)
            is_sound = (left * _GOOD_CONDITION > variances * max(inverse.condition, 100)).all()
            return coef, intercepts, left if is_sound and penalty == 0 else None
        squares = np.empty(len(targets))
        for row, target in enumerate(targets):
            found = self._corrected(target, coef[row], intercepts[row], inverse, penalty)
            coef[row], intercepts[row], squares[row] = found
        return coef, intercepts, squares

    @cached_property
    def leftover_means(self) -> Array:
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
            slopes = (gradient[:-1] - shift * self.leftover_means) * self.deviations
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
