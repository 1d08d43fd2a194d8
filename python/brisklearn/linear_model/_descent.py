"""The elastic net by coordinate descent, on standardised columns with penalties rescaled to match.

Descent soon finds which coefficients are zero, but crawls where columns are correlated. So between
rounds of sweeps, the others are solved for directly. The duality gap, which bounds the distance
from the least objective, decides when to stop. To be called with BLAS held to one thread.

Products of columns lose what is below 1e-8 of them, as ordinary rows are beside an outlier or a
heavy row. That matters only if the penalty is as faint, and then QR takes their place.
"""

from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import design_of, triangular_factor
from brisklearn._numeric.moments import LARGEST_VALUE
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._factors import cholesky
from brisklearn.linear_model._least_squares import Problem

# The columns' products cost about one sweep over the rows for each hundred columns.
_COLUMNS_PER_SWEEP = 100
_SWEEPS_PER_FIT = 15
# Reading a sparse entry takes as long as reading so many products.
_PRODUCTS_PER_ENTRY = 4
_FIRST_ROUND = 4
# On standardised columns and targets, an L1 penalty below this is faint; so is its square as L2.
_FAINT = 1e-5
# Products still serve if so many sweeps prove an optimum whose coefficients add up to this at most.
_TRIAL_SWEEPS = 64
_MODEST = 10


class Solution(NamedTuple):
    coef: Array
    gap: float
    n_sweeps: int
    has_converged: bool


class Descent:
    """Minimises mean squared error / 2 + l1 |w|₁ + l2 |w|² / 2, for ``n_fits`` settings in turn."""

    def __init__(
        self, problem: Problem, is_positive: bool, max_iter: int, tol: float, n_fits: int
    ) -> None:
        self._problem, self._is_positive = problem, is_positive
        self._max_iter, self._tol = max_iter, tol
        n_columns = problem.X.shape[1]
        is_repaid = n_columns <= _COLUMNS_PER_SWEEP * _SWEEPS_PER_FIT * n_fits
        if is_sparse(problem.X):
            is_repaid &= n_columns**2 <= _PRODUCTS_PER_ENTRY * problem.X.nnz
        self._is_gram = is_repaid and not problem.is_wide
        self._is_careful = self._has_weighed_care = False
        scales = problem.scale[problem.scale > 0]
        self._least_scale = float(scales.min(initial=LARGEST_VALUE))
        self._most_scale = min(float(scales.max(initial=1)), 1e154)
        self._squares = problem.shares @ problem.centred_y**2
        self._columns: _core.DesignColumns | None = None
        if self._is_gram:
            self._matrix = problem.correlations
            self._states = problem.covariances_with_y * problem.scale
        elif isinstance(problem.design, _core.SparseDesign):
            # These stand in for a Gram matrix that is never formed.
            self._columns, self._is_gram = _core.DesignColumns(problem.design), True
            self._states = problem.covariances_with_y * problem.scale
        else:
            self._use_rows()

    def _use_rows(self) -> None:
        rows, targets = self._problem.weighted_rows()
        self._matrix = np.multiply(rows.T, self._problem.scale[:, np.newaxis], order="C")
        self._states, self._is_gram = np.ascontiguousarray(targets.T), False

    def _take_care(self) -> None:
        """From here on, work without products of columns, and without the columns' rounding."""
        problem, self._is_careful = self._problem.cleaned, True
        if not problem.is_wide:
            triangle = triangular_factor(
                with_columns(problem.X, problem.y),
                np.append(problem.centre, problem.y_centre),
                np.append(self._problem.scale, np.ones(problem.y.shape[1])),
                problem.shares,
            )
            parts = np.split(np.ascontiguousarray(triangle.T), [len(problem.scale)])
            self._matrix, self._states, self._is_gram = parts[0], parts[1], False
        elif self._columns:
            self._use_rows()
        self._columns = None

    def solve(self, target: int, l1: float, l2: float, start: Array) -> Solution:
        scale, squares = self._problem.scale, self._squares[target]
        # Larger penalties would overflow on the standardised columns.
        l1, l2 = min(l1, 1e307 / self._most_scale), min(l2, 1e307 / self._most_scale**2)
        self._l1, self._l2 = l1 * scale, l2 * scale * scale
        self._target, size = target, np.sqrt(squares)
        coef = start * self._problem.deviations * (squares > 0)
        if self._is_positive:
            coef = np.maximum(coef, 0)
        is_faint = l1 < _FAINT * size / self._least_scale and l2**0.5 < _FAINT / self._least_scale
        if is_faint and self._problem.fits_dense and not self._has_weighed_care:
            trial, is_proven = self._descend(coef, min(self._max_iter, _TRIAL_SWEEPS))
            if is_proven and np.abs(trial.coef) @ self._problem.deviations < _MODEST * size:
                return trial
            self._has_weighed_care = True
            if not self._problem.is_well_conditioned():
                self._take_care()
        return self._descend(coef, self._max_iter)[0]

    def _descend(self, coef: Array, max_iter: int) -> tuple[Solution, bool]:
        """The solution, and whether its gap proves it."""
        size = np.sqrt(self._squares[self._target])
        movement, n_sweeps, allowance = self._tol * size, 0, _FIRST_ROUND
        state, previous = self._state_at(coef), np.inf
        while True:
            allowance = min(allowance, max_iter - n_sweeps)
            floor = 10 * EPSILON * (size + np.abs(coef).sum())
            coef, state, done = self._swept(coef, state, allowance, max(movement, floor))
            n_sweeps, has_settled = n_sweeps + done, done < allowance
            solved = self._solved_on_support(coef, state, n_sweeps)
            if solved is not coef or not self._columns:
                coef, state = solved, self._state_at(solved)
            gap, objective = self._gap_and_objective(coef, state)
            is_exhausted = self._is_careful or (has_settled and movement <= floor)
            is_stuck = is_exhausted and objective >= previous * (1 - 1e-12)
            is_proven, previous = gap <= self._tol * objective, objective
            if is_proven or is_stuck or n_sweeps == max_iter:
                coef, is_exact = coef * self._problem.scale, objective > (_FAINT * size) ** 2
                return Solution(coef, gap, n_sweeps, is_proven or is_stuck), is_proven and is_exact
            if has_settled:
                movement /= 100
            elif not self._is_careful:
                allowance += allowance // 2

    def _swept(
        self, coef: Array, state: Array, most: int, movement: float
    ) -> tuple[Array, Array, int]:
        rules = self._l1, self._l2, self._is_positive, most, movement
        if not self._columns:
            return _core.coordinate_descent(self._matrix, self._is_gram, state, coef, *rules)
        coef, done = self._columns.descend(self._problem.centred_y[:, self._target], coef, *rules)
        return coef, self._state_at(coef), done

    def _state_at(self, coef: Array) -> Array:
        """The residuals, or with a Gram matrix their products with the columns."""
        if self._columns:
            design, y = self._problem.design, self._problem.centred_y[:, [self._target]]
            products: Array = design.combine_rows(y - design.project(coef[np.newaxis]))[0]
            return products
        used = np.flatnonzero(coef)
        state: Array = self._states[self._target] - coef[used] @ self._matrix[used]
        return state

    def _solved_on_support(self, coef: Array, state: Array, n_sweeps: int) -> Array:
        """Newton's steps for the coefficients that are not zero, each as far as signs last."""
        from scipy.linalg.lapack import dpotrs

        used = np.flatnonzero(coef)
        if self._is_careful and len(used):
            return self._solved_by_qr(coef, used)
        # Factorising may take about as long as the sweeps so far have, or a millisecond.
        size = _PRODUCTS_PER_ENTRY * self._problem.X.nnz if self._columns else self._matrix.size
        budget = 100 * n_sweeps * size + 3e7
        if len(used) == 0 or len(used) ** 3 > budget:
            return coef
        values, (hessian, slopes) = coef[used], self._products_of(used, state)
        slopes -= self._l2[used] * values
        slopes -= self._l1[used] * np.sign(values)
        # The small addition turns a redundant direction into a long step that ends at a zero.
        hessian.flat[:: len(used) + 1] += self._l2[used] + 1e-13 * len(used)
        free = np.arange(len(used))
        while len(free) and budget > 0:
            budget -= len(free) ** 3 + 1e6
            part = hessian if len(free) == len(used) else hessian[free].take(free, axis=1)
            root, condition = cholesky(part)
            if condition == np.inf:
                break
            step = dpotrs(root, slopes[free])[0]
            first, reach = first_zero(values[free], step)
            step *= min(reach, 1)
            values[free] += step
            if reach >= 1:
                break
            slopes[free] -= part @ step
            values[free[first]] = 0
            free = np.delete(free, first)
        solved = np.zeros_like(coef)
        solved[used] = np.where(values * np.sign(coef[used]) > 0, values, 0)
        return solved

    def _products_of(self, used: Array, state: Array) -> tuple[Array, Array]:
        """Those of some columns with each other, and with the residuals."""
        if self._columns:
            problem = self._problem
            frame = problem.centre[used], problem.scale[used], problem.shares, problem.threads
            return design_of(problem.X[:, used], *frame).gram(), state[used]
        rows = self._matrix[used]
        if self._is_gram:
            return rows.take(used, axis=1), state[used]
        return rows @ rows.T, rows @ state

    def _solved_by_qr(self, coef: Array, used: Array) -> Array:
        from scipy.linalg import qr, qr_delete, solve_triangular

        coef, size = coef.copy(), np.sqrt(self._squares[self._target])
        # Along a redundant direction, the slope's rounding must not outweigh all that holds it.
        is_held = self._l1[used].min() > 1e-13 * size
        is_redundant = self._problem.is_wide or self._problem.cleaned is not self._problem
        damping = 1e-13 * len(used) if is_redundant and not is_held else 1e-28
        roots = np.diag(np.sqrt(self._l2[used] + damping))
        basis, triangle = qr(np.vstack([self._matrix[used].T, roots]), mode="economic")
        while True:
            values, state = coef[used], self._state_at(coef)
            pulls = self._l1[used] * np.sign(values) + self._l2[used] * values
            whitened = state @ basis[: len(state)] - solve_triangular(triangle, pulls, "T")
            step = solve_triangular(triangle, whitened)
            first, reach = first_zero(values, step)
            if reach >= 1 or not (self._is_positive or self._l1.any()):
                coef[used] += step
                return coef
            moved = values + reach * step
            coef[used] = np.where(moved * np.sign(values) > 0, moved, 0)
            coef[used[first]] = 0
            if len(used) == 1:
                return coef
            used = np.delete(used, first)
            basis, triangle = qr_delete(basis, triangle, first, which="col")

    def _gap_and_objective(self, coef: Array, state: Array) -> tuple[float, float]:
        if self._is_gram:
            products = state
            fit = self._squares[self._target] - coef @ (self._states[self._target] + state)
            fit = max(fit, 0)
        else:
            products, fit = self._matrix @ state, state @ state
        # One dual point is the residuals, shrunk until no column's slope exceeds its penalty.
        slopes = products - self._l2 * coef
        pulls = slopes if self._is_positive else np.abs(slopes)
        exceeds = pulls > self._l1
        shrink = (self._l1[exceeds] / pulls[exceeds]).min(initial=1)
        l1_cost, l2_cost = self._l1 @ np.abs(coef), self._l2 @ coef**2
        gap = (1 - shrink) ** 2 * (fit + l2_cost) / 2 + l1_cost - shrink * (coef @ slopes)
        # With an L2 penalty the residuals themselves are another, which serves even if l1 is 0.
        if self._l2.any():
            excess = (products if self._is_positive else np.abs(products)) - self._l1
            over = excess > 0
            conjugate = (excess[over] ** 2 / self._l2[over]).sum() / 2
            gap = min(gap, l1_cost + l2_cost / 2 + conjugate - coef @ products)
        return max(float(gap), 0.0), float((fit + l2_cost) / 2 + l1_cost)


def first_zero(values: Array, step: Array) -> tuple[int, float]:
    """Which of the values the step takes to zero first, and at what multiple of the step."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        reach = np.where(step * np.sign(values) < 0, -values / step, np.inf)
    first = int(reach.argmin())
    return first, float(reach[first])
