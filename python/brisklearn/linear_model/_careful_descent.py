"""The elastic net under a faint penalty, on columns that are ill conditioned.

Products of columns lose what is below 1e-8 of them, as ordinary rows are beside an outlier or a
heavy row. Here sweeps alternate with solving for the coefficients that are not zero by QR, and
redundant columns are rid of their rounding. To be called with BLAS held to one thread.
"""

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import triangular_factor
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._paths import PathPlan, Solution

_SWEEPS_PER_ROUND = 4


class CarefulDescent:
    def __init__(self, problem: Problem) -> None:
        self._problem, clean = problem, problem.cleaned
        if clean.is_wide:
            rows, targets = clean.weighted_rows()
            self._matrix = np.multiply(rows.T, problem.scale[:, np.newaxis], order="C")
            self._targets = np.ascontiguousarray(targets.T)
        else:
            triangle = triangular_factor(
                with_columns(clean.X, clean.y),
                np.append(clean.centre, clean.y_centre),
                np.append(problem.scale, np.ones(clean.y.shape[1])),
                clean.shares,
            )
            parts = np.split(np.ascontiguousarray(triangle.T), [len(clean.scale)])
            self._matrix, self._targets = parts

    def solve(self, target: int, plan: PathPlan) -> Solution:
        """For the plan's first L1 penalty. Its table is not used."""
        self._y, self._size, self._is_positive = self._targets[target], plan.size, plan.is_positive
        self._l1, self._l2 = plan.l1s[0] * plan.scale, plan.l2 * plan.scale * plan.scale
        coef, movement, n_sweeps, previous = plan.start, plan.tolerance * plan.size, 0, np.inf
        while True:
            allowance = min(_SWEEPS_PER_ROUND, plan.most_rounds - n_sweeps)
            floor = 10 * EPSILON * (plan.size + np.abs(coef).sum())
            rules = self._l1, self._l2, self._is_positive, allowance, max(movement, floor)
            coef, done = _core.coordinate_descent(
                self._matrix, self._residuals_at(coef), coef, *rules
            )
            n_sweeps += done
            if len(used := np.flatnonzero(coef)):
                coef = self._solved_by_qr(coef, used)
            gap, objective = self._gap_and_objective(coef)
            is_done = gap <= plan.tolerance * objective or objective >= previous * (1 - 1e-12)
            if is_done or n_sweeps == plan.most_rounds:
                return Solution(coef * plan.scale, gap, n_sweeps, is_done)
            previous = objective
            if done < allowance:
                movement /= 100

    def _residuals_at(self, coef: Array) -> Array:
        used = np.flatnonzero(coef)
        residuals: Array = self._y - coef[used] @ self._matrix[used]
        return residuals

    def _solved_by_qr(self, coef: Array, used: Array) -> Array:
        from scipy.linalg import qr, qr_delete, solve_triangular

        coef, size = coef.copy(), self._size
        # Along a redundant direction, the slope's rounding must not outweigh all that holds it.
        is_held = self._l1[used].min() > 1e-13 * size
        is_redundant = self._problem.is_wide or self._problem.cleaned is not self._problem
        damping = 1e-13 * len(used) if is_redundant and not is_held else 1e-28
        roots = np.diag(np.sqrt(self._l2[used] + damping))
        basis, triangle = qr(np.vstack([self._matrix[used].T, roots]), mode="economic")
        while True:
            values, residuals = coef[used], self._residuals_at(coef)
            pulls = self._l1[used] * np.sign(values) + self._l2[used] * values
            whitened = residuals @ basis[: len(residuals)] - solve_triangular(triangle, pulls, "T")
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

    def _gap_and_objective(self, coef: Array) -> tuple[float, float]:
        residuals = self._residuals_at(coef)
        products, fit = self._matrix @ residuals, residuals @ residuals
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
