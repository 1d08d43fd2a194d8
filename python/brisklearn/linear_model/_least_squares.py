"""Least squares and ridge regression, to the digits that the data holds.

A solve applies a matrix F for which F F' inverts the normal equations. F comes from a Cholesky
factor where the standardised columns are well conditioned, and from QR otherwise. Residuals and
gradients in double-double then correct the solution, so F's own error only slows convergence.
Everything here is to be called with BLAS held to one thread.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import (
    dense_rows,
    design_of,
    inverse_or_zero,
    project,
    require_square,
    row_products,
)
from brisklearn._numeric.moments import centres_and_variances, refuse_tiny_columns
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON, constant_columns, fit_float32
from brisklearn._runtime.types import Array, Rows
from brisklearn.linear_model._columns import middles, sample_rows
from brisklearn.linear_model._factors import cholesky, orthogonal_columns
from brisklearn.linear_model._nonnegative import nonnegative_coefficients
from brisklearn.linear_model._redundancy import SINGLE_FACTOR, Redundancy

# Condition numbers of a matrix of products: up to the first it is factorised, and up to the second
# the solution has eleven digits without correction.
WORST_CONDITION = 1e8
_GOOD_CONDITION = 1e5
# Penalties beyond these are as good as infinite, or nothing beside the smallest variances.
LARGEST_PENALTY = 1e270
SMALLEST_PENALTY = 1e-260
# On fewer products than this, corrections cost too little to be worth leaving out.
_CHEAP_WORK = 200_000
_MOST_CORRECTIONS = 12
# Beyond this, a value in a row without weight might overflow, and infinity times 0 is NaN.
_LARGEST_IDLE_VALUE = 1e20
# A sparse X may be copied as dense up to so many cells. It may be factorised by QR with so many
# multiplications, about a second's worth, or if it has so few columns; and by Cholesky's method up
# to the last number of columns.
_MOST_DENSE_CELLS, _MOST_QR_WORK, _FEW_COLUMNS, _MOST_CHOLESKY_COLUMNS = 8_000_000, 1e10, 250, 1000


class Inverse(NamedTuple):
    """F, of shape (n_columns, rank) and in the units of X, and the condition of what it inverts."""

    factor: Array
    condition: float


class Problem:
    """Weighted rows and their targets. ``y`` has a column for each, even if it was given flat.

    The weights are divided by ``total``, so sums over rows are means, and a penalty must be too.
    """

    # What a column may add to the others and yet be tested for being only their rounding.
    tolerance = 1e-6
    # Where a solver iterates: the coefficients' relative error, and the steps allowed and taken.
    tol = 1e-9
    max_iter: int | None = None
    n_steps = 1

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
        is_qr_quick = self.n_cells * min(X.shape) <= _MOST_QR_WORK
        # Whether X may be copied as dense, and whether ``inverse`` is bearable at any condition.
        self.fits_dense = not is_sparse(X) or (is_qr_quick and self.n_cells <= _MOST_DENSE_CELLS)
        is_narrow = not self.is_wide and (is_qr_quick or X.shape[1] <= _FEW_COLUMNS)
        self.affords_factor = self.fits_dense or is_narrow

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
        return np.broadcast_to(self.penalty(alphas), self.y.shape[1])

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

    def without_rounding(self) -> tuple[Array, Array] | None:
        """X less an offset, with its redundant columns made exactly so; and that offset.

        It is for iterative solvers, and None if no column is redundant.
        """
        if self.is_wide or self.is_well_conditioned():
            return None
        found = self.redundancy
        if not (len(found.basic) and self.scale[found.others].any()):
            return None
        X = dense_rows(self.X)
        offset = middles(X) * self.fit_intercept
        clean = X - offset
        clean[:, found.others] = clean[:, found.basic] @ found.recipes
        # The rounding of the middle values must not shift the columns.
        gaps = (self.centre - offset)[found.basic] @ found.recipes
        offset[found.others] = self.centre[found.others] - gaps
        return clean, offset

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

    def rows_and_products(self) -> tuple[Array, Array]:
        """Centring leaves a null vector, which no target meets; it gets a typical eigenvalue."""
        rows = self.weighted_rows()[0]
        products = row_products(rows, self.threads)
        if self.fit_intercept:
            roots = np.sqrt(self.shares)
            products += np.outer(roots * (products.trace() / len(rows)), roots)
        return rows, products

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
            y = np.ascontiguousarray(self.y[:, target])
            found = self._corrected(y, coef[row], intercepts[row], inverse, penalty)
            coef[row], intercepts[row], squares[row] = found
        return coef, intercepts, squares

    @cached_property
    def _leftover_means(self) -> Array:
        """Of the standardised columns, whose centres are rounded."""
        means: Array = self.design.combine_rows(np.ones((len(self.y), 1)))[0]
        return means

    def _corrected(
        self, y: Array, coef: Array, intercept: float, inverse: Inverse, penalty: float
    ) -> tuple[Array, float, float]:
        previous = np.inf
        for _ in range(_MOST_CORRECTIONS):
            residuals, gradient = self.design.exact_residuals(y, coef, intercept)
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
        squares = self.shares @ (residuals - shift) ** 2 - whitened @ whitened
        return coef, intercept, max(squares, 0)

    def solve_positive(self, penalties: Array) -> tuple[Array, Array]:
        """``solve``, with coefficients that are not negative."""
        coef = nonnegative_coefficients(self, penalties)
        return coef, self.intercepts(coef)


def _tamed(values: Rows, weights: Array) -> Rows:
    """With the heaviest row in the place of those without weight, if any of them is huge."""
    is_idle = weights == 0
    if abs(values[is_idle]).max() < _LARGEST_IDLE_VALUE:
        return values
    return values[np.where(is_idle, weights.argmax(), np.arange(len(weights)))]
