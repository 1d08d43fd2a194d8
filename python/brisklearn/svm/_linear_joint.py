"""Crammer and Singer's problem, in which each row's own score must lead all others by 1.

Descent on the dual comes first. On a table whose columns are unscaled or alike it would take
millions of sweeps, so there the method of multipliers takes over, with Newton's steps on whitened
columns. Each row shares out its cost among the classes that come within the margin of its own.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import dense_rows, triangular_factor
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Progress
from brisklearn.svm._linear_solver import Plan, Solution

# Newton's method holds a square of the unknowns, and a few values for each row and column or class.
_MOST_UNKNOWNS, _MOST_CELLS = 2000, 8_000_000
# Descent gets so many iterations, and more where Newton's factorisations cost as much as they do.
_FEWEST_ITERATIONS = 30
_NARROWING = 0.25
_FINEST = 1e-10
_MOST_PROBES = 40


def solve_jointly(
    X: Any, codes: Array, costs: Array, n_classes: int, plan: Plan, progress: Progress
) -> Solution:
    (n_rows, n_columns), most = X.shape, plan.most_iterations
    n_unknowns = n_classes * (n_columns + 1)
    has_newton = n_unknowns <= _MOST_UNKNOWNS and n_rows * (n_columns + n_classes) <= _MOST_CELLS
    if has_newton:
        repaid = n_unknowns**3 // (4 * n_classes * (X.size + 20 * n_rows))
        most = min(_FEWEST_ITERATIONS + repaid, (most + 1) // 2)
    short = replace(plan, most_iterations=most, may_give_up=has_newton)
    columns, n_iter, is_done = _core.fit_joint_margins(X, codes, costs, n_classes, short, progress)
    if is_done or not has_newton or n_iter == plan.most_iterations:
        return Solution(columns.T, n_iter, is_done)
    with single_threaded_blas():
        search = _Multipliers(X, codes, costs, n_classes, plan)
        found = search.run(plan.most_iterations - n_iter, max(plan.tolerance, _FINEST), progress)
    return found._replace(n_iter=n_iter + found.n_iter)


def _onto_simplex(values: Array) -> Array:
    """For each row, the nearest point whose values are not negative and add up to 1."""
    values = values - values.max(axis=1, keepdims=True)
    shares: Array = (values == 0).astype(np.float64)
    divided = np.flatnonzero((values > -1).sum(axis=1) > 1)
    sums = -np.sort(-values[divided], axis=1).cumsum(axis=1)
    levels = ((sums - 1) / np.arange(1, values.shape[1] + 1)).max(axis=1, keepdims=True)
    shares[divided] = np.maximum(values[divided] - levels, 0)
    return shares


class _Multipliers:
    def __init__(self, X: Any, codes: Array, costs: Array, n_classes: int, plan: Plan) -> None:
        from scipy.linalg import qr, solve_triangular

        rows = np.column_stack([dense_rows(X), np.full(len(codes), plan.constant)])
        identity, root = np.eye(rows.shape[1]), np.sqrt(plan.penalty)
        factor = triangular_factor(rows, np.zeros(len(identity)), np.ones(len(identity)), costs)
        factor = qr(np.vstack([factor, root * identity]), mode="economic")[1]
        self._unmixing = solve_triangular(factor, identity)
        self._rows, self._constant = rows @ self._unmixing, plan.constant
        self._penalty = (root * self._unmixing).T @ (root * self._unmixing)
        self._costs, self._own = costs[:, np.newaxis], np.eye(n_classes)[codes]
        self._point = np.zeros((len(identity), n_classes))

    def run(self, most: int, tolerance: float, progress: Progress) -> Solution:
        shares, width, n_iter, is_done = self._own, 1.0, 0, False
        while n_iter < most and not is_done:
            n_iter += 1
            values = shares + (self._rows @ self._point - self._own) / width
            found = _onto_simplex(values)
            direction = self._direction(found, width)
            moves = self._rows @ direction
            length = self._length(values, found, moves, direction, width)
            self._point += length * direction
            reached = _onto_simplex(values + length / width * moves)
            is_exact = length == 1 and np.array_equal(reached > 0, found > 0)
            size = np.abs(moves).max()
            if is_exact or size <= 0.1 * width or length * size < 1e-3 * _FINEST:
                violation = 2 * width * np.abs(reached - shares).max()
                is_done = violation <= tolerance and (is_exact or width <= tolerance)
                shares, width = reached, width * _NARROWING
            if progress:
                progress(1)
        coefficients = (self._unmixing @ self._point).T
        coefficients[:, -1] *= self._constant
        # No loss depends on what all classes have in common, so rounding may have left some.
        return Solution(coefficients - coefficients.mean(axis=0), n_iter, bool(is_done))

    def _direction(self, shares: Array, width: float) -> Array:
        from scipy.linalg import cho_factor, cho_solve

        n_columns, n_classes = self._point.shape
        slopes = self._penalty @ self._point + self._rows.T @ (self._costs * (shares - self._own))
        divided = np.flatnonzero(np.count_nonzero(shares, axis=1) > 1)
        holds = shares[divided] > 0
        counts = holds.sum(axis=1, keepdims=True)
        rows = self._rows[divided] * np.sqrt(self._costs[divided] / width / counts)
        hessian = np.zeros((n_classes, n_columns, n_classes, n_columns))
        for first in range(n_classes):
            hessian[first, :, first] += self._penalty
            own, beside = rows[holds[:, first]], holds[holds[:, first], :first]
            for second in np.flatnonzero(beside.any(axis=0)):
                shared = own[beside[:, second]]
                products = shared.T @ shared
                hessian[first, :, second] = -products
                hessian[first, :, first] += products
                hessian[second, :, second] += products
        square = hessian.reshape(slopes.size, -1)
        sizes = square.diagonal().reshape(n_classes, -1).max(axis=0)
        square.flat[:: slopes.size + 1] += np.tile(1e-13 * sizes + 1e-100, n_classes)
        # The transpose is LAPACK's order, and its upper triangle is the one that was filled.
        factor = cho_factor(square.T, overwrite_a=True, check_finite=False)
        steps: Array = cho_solve(factor, -slopes.T.ravel(), check_finite=False)
        return steps.reshape(n_classes, -1).T

    def _length(
        self, values: Array, shares: Array, moves: Array, direction: Array, width: float
    ) -> float:
        """A step of at most 1 at whose end the objective's slope has nearly vanished."""
        pushed, weighted = self._penalty @ direction, self._costs * moves
        first = np.vdot(pushed, self._point) + np.vdot(weighted, shares - self._own)
        bend = np.vdot(pushed, direction)
        low, high, at_low, at_high, length = 0.0, 1.0, first, np.inf, 1.0
        for probe in range(_MOST_PROBES if first < 0 else 0):
            changes = _onto_simplex(values + length / width * moves) - shares
            slope = first + length * bend + np.vdot(weighted, changes)
            if abs(slope) <= -1e-3 * first or (slope < 0 and length == 1):
                return length
            if slope > 0:
                high, at_high = length, slope
                # A row that is as it was at the bracket's end is so throughout.
                kept = np.flatnonzero(changes.any(axis=1))
                values, shares, moves, weighted = (
                    each[kept] for each in (values, shares, moves, weighted)
                )
            else:
                low, at_low = length, slope
            middle = np.sqrt(low * high) if low else high / 1000
            secant = low + (high - low) * at_low / (at_low - at_high)
            length = float(middle if probe % 2 or not low else secant)
        return high if first < 0 else 0.0
