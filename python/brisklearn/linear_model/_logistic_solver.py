"""Minimising the logistic objective with L-BFGS-B, in variables that are free of X's units.

The objective is the weighted mean cross-entropy plus l1 |w|₁ + l2 |w|² / 2. Its first Hessian
is about covariance / 4 + l2, and the variables make that, or at least its diagonal, a multiple of
the identity. Under an L1 penalty each coefficient is the difference of two variables that may not
be negative, which makes the objective smooth and the zeros exact.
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

# A pass reads X at the speed of memory, as if it computed the scores of so many more classes.
_READING_COST = 15
# Decorrelating may cost as much as this many passes.
_PASSES_TO_DECORRELATE = 4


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
        l1, l2 = penalties
        self._centre, variances = centres_and_variances(X, weights, threads, fit_intercept)
        if l1 == l2 == 0:
            refuse_tiny_columns(X, self._centre, variances)
        self._scale = (variances > 0) * inverse_or_zero(np.sqrt(variances + 4 * l2))
        self._l1, self._l2 = l1 * self._scale, l2 * self._scale**2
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
        hessian = self._design.gram() / self._total + np.diag(4 * self._l2 + floor)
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
        return parameters

    def _variables(self, start: tuple[Array, Array] | None) -> Array:
        parameters = np.zeros(self._shape)
        if start is not None:
            coef, intercept = start
            parameters[:, :-1] = coef * inverse_or_zero(self._scale)
            parameters[:, -1] = intercept + coef @ self._centre
            if self._root is not None:
                parameters[:, :-1] = parameters[:, :-1] @ self._root.T
        else:
            logs = np.log(np.maximum(self._class_totals / self._total, EPSILON))
            parameters[:, -1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
        parameters[:, -1] *= self._fit_intercept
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
        slopes = self._unmixed(gradient[:, :-1] + pull, is_gradient=True)
        if not self._is_split:
            gradient[:, :-1] = slopes
            return value, gradient.ravel()
        negative = variables[gradient.size :].reshape(slopes.shape)
        value += ((parameters[:, :-1] + 2 * negative) @ self._l1).sum()
        gradient[:, :-1] = self._l1 + slopes
        return value, np.concatenate([gradient.ravel(), (self._l1 - slopes).ravel()])

    def solve(
        self,
        start: tuple[Array, Array] | None,
        max_iter: int,
        tol: float,
        progress: Callable[[int], object],
    ) -> tuple[Array, Array, int, bool]:
        """Coefficients and intercepts in X's units, the iterations, and whether they sufficed."""
        from scipy.optimize import Bounds, minimize

        variables, n_iter, bounds = self._variables(start), 0, None
        lowest = np.full(len(variables), -np.inf)
        if self._is_split:
            n_scores, width = self._shape
            lowest[:] = 0
            lowest[width - 1 : n_scores * width : width] = -np.inf
            bounds = Bounds(lowest, np.inf)
        has_converged = False
        while n_iter < max_iter:
            limits = {"maxiter": max_iter - n_iter, "maxfun": 2**31 - 1, "maxls": 30}
            result = minimize(
                self._objective,
                variables,
                method="L-BFGS-B",
                jac=True,
                bounds=bounds,
                callback=lambda _: progress(1),
                options={"gtol": tol, "ftol": EPSILON, **limits},
            )
            variables, n_iter = result.x, n_iter + result.nit
            is_flat = np.abs(np.minimum(result.jac, variables - lowest)).max() <= tol
            # Short of the limit, the search ends only where rounding hides any further gain.
            has_converged = is_flat or n_iter < max_iter
            if is_flat or not self._is_single:
                break
            self._use_precision(is_single=False)

        parameters = self._parameters(variables)
        coef = parameters[:, :-1] * self._scale
        intercept = parameters[:, -1] - coef @ self._centre
        if len(intercept) > 1:
            intercept -= intercept.mean()
        return coef, intercept, n_iter, has_converged
