"""Minimising the logistic objective with L-BFGS-B, in variables that are free of X's units.

The objective is the weighted mean cross-entropy plus l1 |w|₁ + l2 |w|² / 2. Its first Hessian
is about covariance / 4 + l2, and the variables make that, or at least its diagonal, a multiple of
the identity. Under an L1 penalty each coefficient is the difference of two variables that may not
be negative, which makes the objective smooth and the zeros exact.

Small slopes in these variables mean a near optimum only while the first Hessian is still a guide.
Where outliers, uneven weights, rare classes or a nearly perfect fit may have changed it, Newton's
method goes on from there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._design import (
    EPSILON,
    centres_and_variances,
    inverse_or_zero,
    is_large_float32,
    refuse_tiny_columns,
)
from brisklearn._input.frames import is_sparse
from brisklearn._typing import Array
from brisklearn.linear_model._columns import constant_columns, typical_spreads
from brisklearn.linear_model._least_squares import SMALLEST_PENALTY
from brisklearn.linear_model._logistic_columns import Columns, sound_columns
from brisklearn.linear_model._logistic_newton import Fit, Newton, Objective

# A pass reads X at the speed of memory, as if it computed the scores of so many more classes.
_READING_COST = 15
# Decorrelating may cost as much as this many passes.
_PASSES_TO_DECORRELATE = 4
# A Hessian may cost so many passes, or so many multiplications however long a pass is.
_PASSES_FOR_HESSIAN = 30
_CHEAP_HESSIAN = 1e9
_MOST_UNKNOWNS = 2000
# Newton's method holds a few values for each row and class, and a sparse X as dense, up to this.
_CHEAP_CELLS = 1_000_000
# Beyond these ratios the first Hessian is in doubt: of a column's deviation to its typical spread,
# of the mean weight to the least, and of the classes' entropy to the objective.
_FAR = 8
_LIGHT = 1000
_NEARLY_PERFECT = 10
# Below this level, a class is rare enough for doubt.
_RARE = 0.1
# Slopes up to this are as small as rounding may let them become.
_STALLED = 1e-5
# The squared share of a column that is its own, below which it may be another's rounding.
_NEARLY_REDUNDANT = 1e-7


class LogisticProblem:
    """Parameters have a row for each score: coefficients on scaled columns, then an intercept."""

    def __init__(
        self,
        X: Any,
        codes: Array,
        weights: Array | None,
        n_classes: int,
        penalties: tuple[float, float],
        fit_intercept: bool,
        threads: int,
    ) -> None:
        self._X, self._codes, self._weights, self._threads = X, codes, weights, threads
        self._fit_intercept = fit_intercept
        self._class_totals = np.bincount(codes, weights, n_classes)
        self._total = self._class_totals.sum()
        self._shape = (1 if n_classes == 2 else n_classes, X.shape[1] + 1)
        self._penalties = l1, l2 = penalties
        self._centre, variances = centres_and_variances(X, weights, threads, fit_intercept)
        if l1 < np.sqrt(SMALLEST_PENALTY) and l2 < SMALLEST_PENALTY:
            refuse_tiny_columns(X, self._centre, variances)
        self._deviations = np.sqrt(variances)
        self._varies = ~constant_columns(X, weights, self._centre, self._deviations)

        # A rare class's loss, slopes and curvature are all small by the factor of its level.
        shares = self._class_totals / self._total
        rests = np.where(shares > 0.75, shares @ (shares <= 0.75), 1 - shares)
        levels = np.minimum(16 * shares * rests, 1)[-self._shape[0] :, np.newaxis]
        self._entropy = -shares @ np.log(np.maximum(shares, EPSILON**2))
        self._level = max(levels.max(), EPSILON**2) if levels.any() else 1.0
        self._levels = np.where(levels > 0, levels.clip(EPSILON**2), self._level)
        with np.errstate(over="ignore"):
            self._scale = self._varies * inverse_or_zero(np.sqrt(variances + 4 * l2 / self._level))
        self._l1, self._l2 = np.minimum(l1 * self._scale, 1e10), l2 * self._scale * self._scale
        # By these, the variables of rarer classes are stretched to the same curvature.
        ratios, held = self._levels / self._level, np.append(4 * self._l2 / self._level, 0)
        self._stretch = 1 / np.sqrt(ratios + (1 - ratios) * held)
        self._is_split = l1 > 0
        self._use_precision(is_large_float32(X))
        self._root = self._hessian_root()

    def _use_precision(self, is_single: bool) -> None:
        X, frame = self._X, (self._centre, self._scale, self._weights)
        self._is_single = is_single
        self._design: Any
        if is_sparse(X):
            columns = X.indices.astype(np.int32, copy=False)
            self._design = _core.SparseDesign(X.indptr, columns, X.data, *frame, self._threads)
        else:
            self._design = _core.Design(X, *frame, is_single, self._threads)

    def _hessian_root(self) -> Array | None:
        """The Cholesky factor that decorrelates the columns, where that is cheap."""
        from scipy.linalg.lapack import dpotrf

        n_scores, n_columns = self._shape[0], self._shape[1] - 1
        widest = _PASSES_TO_DECORRELATE * 4 * (n_scores + _READING_COST)
        if self._is_split or is_sparse(self._X) or n_columns > widest:
            return None
        floor = 1e-4 if self._is_single else 1e-10
        hessian = self._design.gram() / self._total + np.diag(4 * self._l2 / self._level + floor)
        root, failure = dpotrf(hessian)
        return None if failure else root

    def _unmixed(self, rows: Array, is_gradient: bool = False) -> Array:
        from scipy.linalg.lapack import dtrtrs

        if self._root is None:
            return rows
        solved: Array = dtrtrs(self._root, rows.T, trans=is_gradient)[0].T
        return solved

    def _parameters(self, variables: Array) -> Array:
        size = self._shape[0] * self._shape[1]
        parameters = variables[:size].reshape(self._shape).copy()
        if self._is_split:
            parameters[:, :-1] -= variables[size:].reshape(len(parameters), -1)
        parameters[:, :-1] = self._unmixed(parameters[:, :-1])
        parameters *= self._stretch
        return parameters

    def _variables(self, start: tuple[Array, Array] | None) -> Array:
        parameters = np.zeros(self._shape)
        if start is not None:
            coef, intercept = start
            parameters[:, :-1] = coef * inverse_or_zero(self._scale)
            parameters[:, -1] = intercept + coef @ self._centre
        else:
            logs = np.log(
                np.maximum(self._class_totals / self._total, EPSILON * self._levels.min())
            )
            parameters[:, -1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
        parameters[:, -1] *= self._fit_intercept
        parameters /= self._stretch
        if self._root is not None:
            parameters[:, :-1] = parameters[:, :-1] @ self._root.T
        if not self._is_split:
            return parameters.ravel()
        negative = np.maximum(-parameters[:, :-1], 0)
        parameters[:, :-1] += negative
        return np.concatenate([parameters.ravel(), negative.ravel()])

    def _objective(self, variables: Array) -> tuple[float, Array]:
        parameters = self._parameters(variables)
        loss, gradient = self._design.logistic_loss(self._codes, parameters)
        gradient /= self._total
        gradient[:, -1] *= self._fit_intercept
        pull = self._l2 * parameters[:, :-1]
        value = loss / self._total + np.einsum("ij,ij", pull, parameters[:, :-1]) / 2
        gradient[:, :-1] += pull
        gradient *= self._stretch / self._level
        slopes = self._unmixed(gradient[:, :-1], is_gradient=True).copy()
        if not self._is_split:
            gradient[:, :-1] = slopes
            return value / self._level, gradient.ravel()
        l1 = self._l1 * self._stretch[:, :-1] / self._level
        both = variables[: gradient.size].reshape(self._shape)[:, :-1]
        both = both + variables[gradient.size :].reshape(slopes.shape)
        gradient[:, :-1] = l1 + slopes
        value = value / self._level + np.vdot(both, l1)
        return value, np.concatenate([gradient.ravel(), (l1 - slopes).ravel()])

    def solve(
        self,
        start: tuple[Array, Array] | None,
        max_iter: int,
        tol: float,
        progress: Callable[[int], object],
    ) -> tuple[Array, Array, int, bool]:
        """Coefficients and intercepts in X's units, the iterations, and whether they sufficed."""
        by_matrix, spreads = self._affords_hessian(), typical_spreads(self._X, self._varies)
        has_newton, excess = by_matrix or self._affords_scores(), self._excess(spreads)
        is_doubtful = excess > 1 or (by_matrix and self._is_uneven(tol))

        def hands_over(n_iter: int, value: float) -> bool:
            if is_doubtful and has_newton:
                return n_iter >= (min(max_iter // 4, 25) if by_matrix else max_iter // 2)
            is_wanted = by_matrix or (has_newton and self._perfection(value) > 1)
            return is_wanted and n_iter >= max_iter - max_iter // 4

        def masking(value: float) -> float:
            """Without the Hessian, the slopes must be smaller by all that may mask them."""
            return 1 if by_matrix else excess * self._perfection(value) ** 2

        variables, n_iter, has_converged, value = self._search(
            self._variables(start), max_iter, tol, masking, hands_over, progress
        )
        parameters = self._parameters(variables)
        fit = Fit(parameters[:, :-1] * self._scale, parameters[:, -1], self._centre)
        if by_matrix and (is_doubtful or self._perfection(value) > 1):
            has_converged = False
        if has_newton and not has_converged and n_iter < max_iter:
            columns = self._columns(spreads, by_matrix)
            newton = Newton(columns.objective, columns.inward(fit), by_matrix, self._threads)
            n_steps, has_converged = newton.run(max_iter - n_iter, tol, progress)
            fit, n_iter = columns.outward(newton.fit()), n_iter + n_steps
        coef, intercept, _ = fit.about(np.zeros(len(self._centre)))
        if len(intercept) > 1:
            intercept -= intercept.mean()
        return coef, intercept, n_iter, has_converged

    def _search(
        self,
        variables: Array,
        max_iter: int,
        tol: float,
        masking: Callable[[float], float],
        hands_over: Callable[[int, float], bool],
        progress: Callable[[int], object],
    ) -> tuple[Array, int, bool, float]:
        """L-BFGS-B's variables, its iterations, whether they sufficed, and the objective."""
        from scipy.optimize import Bounds, minimize

        lowest, bounds = np.full(len(variables), -np.inf), None
        if self._is_split:
            n_scores, width = self._shape
            lowest[:] = 0
            lowest[width - 1 : n_scores * width : width] = -np.inf
            bounds = Bounds(lowest, np.inf)
        rarity = np.sqrt(self._levels.min() / self._level)
        n_iter, has_converged, value, slope = 0, False, self._entropy, np.inf

        def count(intermediate_result: Any) -> None:
            nonlocal n_iter
            n_iter += 1
            progress(1)
            if hands_over(n_iter, intermediate_result.fun * self._level):
                raise StopIteration

        while n_iter < max_iter and not has_converged and not hands_over(n_iter, value):
            limits = {"maxiter": max_iter - n_iter, "maxfun": 2**31 - 1, "maxls": 30}
            asked = min(tol * rarity / masking(value), slope / 2)
            result = minimize(
                self._objective,
                variables,
                method="L-BFGS-B",
                jac=True,
                bounds=bounds,
                callback=count,
                options={"gtol": asked, "ftol": EPSILON, **limits},
            )
            variables, value = result.x, result.fun * self._level
            slope = np.abs(np.minimum(result.jac, variables - lowest)).max()
            has_converged = slope <= tol * rarity / masking(value)
            if not slope <= asked and n_iter < max_iter and not hands_over(n_iter, value):
                if not self._is_single:
                    # Rounding hides any further gain, so a smaller tol cannot be met.
                    has_converged |= slope * masking(value) <= _STALLED
                    break
                self._use_precision(is_single=False)
        return variables, n_iter, has_converged, value

    def _excess(self, spreads: Array) -> float:
        """By what factor outliers or heavy rows may mask the slopes of typical rows."""
        ratio = (self._deviations * self._varies / spreads).max()
        if self._weights is not None:
            ratio = max(ratio, self._weights.mean() / np.median(self._weights) / _FAR)
        return float(max(ratio / _FAR, 1))

    def _perfection(self, value: float) -> float:
        """By what factor the slopes are small only because the loss is."""
        return float(np.clip(self._entropy / max(_NEARLY_PERFECT * value, 1e-300), 1, 1e6))

    def _affords_hessian(self) -> bool:
        (n_rows, n_columns), (n_scores, width) = self._X.shape, self._shape
        if is_sparse(self._X) and n_rows * n_columns > 4 * _CHEAP_CELLS:
            return False
        n_pairs, n_unknowns = max(n_scores * (n_scores - 1) // 2, 1), n_scores * width
        cost = (
            n_pairs * (n_rows * width * (width / 2 + 2 * _READING_COST) + 1e6) + n_unknowns**3 / 3
        )
        of_pass = 2 * (self._X.size + n_rows) * (n_scores + _READING_COST)
        is_repaid = cost <= max(_CHEAP_HESSIAN, _PASSES_FOR_HESSIAN * of_pass)
        return bool(is_repaid and n_unknowns <= _MOST_UNKNOWNS and self._affords_scores())

    def _affords_scores(self) -> bool:
        n_scores = self._shape[0]
        return bool(
            n_scores <= 16 or n_scores * self._X.shape[0] <= max(self._X.size, _CHEAP_CELLS)
        )

    def _is_uneven(self, tol: float) -> bool:
        weights = self._weights
        return bool(
            self._levels.min() < _RARE
            or (weights is not None and weights.mean() > _LIGHT * weights.min())
            or self._may_meet_rounding(tol)
        )

    def _may_meet_rounding(self, tol: float) -> bool:
        if self._root is None or self._is_single:
            return tol < _STALLED
        return bool((self._root.diagonal()[self._varies] ** 2 < _NEARLY_REDUNDANT).any())

    def _columns(self, spreads: Array, by_matrix: bool) -> Columns:
        X = self._X.toarray() if by_matrix and is_sparse(self._X) else self._X
        shares = (np.ones(X.shape[0]) if self._weights is None else self._weights) / self._total
        is_used = np.append(self._varies, self._fit_intercept)
        objective = Objective(X, self._codes, shares, *self._penalties, is_used, spreads)
        if by_matrix:
            return sound_columns(objective, self._shape[0], self._threads)
        return Columns(objective)
