"""Minimising the logistic objective with L-BFGS, in variables that are free of X's units.

The objective is the weighted mean cross-entropy plus l1 |w|₁ + l2 |w|² / 2. Its first Hessian
is about covariance / 4 + l2, and the variables make that, or at least its diagonal, a multiple of
the identity. Under an L1 penalty each coefficient is the difference of two variables that may not
be negative, which makes the objective smooth and the zeros exact.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import design_of, inverse_or_zero, is_large_float32
from brisklearn._numeric.moments import centres_and_variances, refuse_tiny_columns
from brisklearn._numeric.plans import LogisticPlan
from brisklearn._numeric.rounding import EPSILON, constant_columns
from brisklearn._runtime.types import Array, Progress
from brisklearn.linear_model._logistic_l1 import (
    L1Plan,
    minimize_on_working_sets,
    suits_working_sets,
)
from brisklearn.linear_model._weighted_table import SMALLEST_PENALTY

# A pass reads X at the speed of memory, as if it computed the scores of so many more classes.
_READING_COST = 15
# Decorrelating may cost as much as this many passes.
_PASSES_TO_DECORRELATE = 4
# The same for sparse rows, whose passes are short beside the rest of an iteration.
_SPARSE_PASSES_TO_DECORRELATE = 20
# With more unknowns than this, reading L-BFGS's history takes most of an iteration, and a shorter
# one does nearly as well.
_LONG_VECTOR, _SHORT_HISTORY, _USUAL_HISTORY = 200_000, 5, 10
_MOST_PROBES = 30
# A Hessian may cost so many passes, or so many multiplications however long a pass is: the first
# figure to polish an ordinary fit, and the second to rescue a doubtful one.
_PASSES_FOR_HESSIAN = 30
_QUICK_HESSIAN = 1e8
_BEARABLE_HESSIAN = 1e9
_MOST_UNKNOWNS = 2000
# Newton's method holds a few values for each row and class, and a sparse X as dense, up to this.
_CHEAP_CELLS = 1_000_000
# The loss of a large fit ends about so many times flatter than it began, for each class up to ten.
_FLATTENING = 25

# Gives the work of some name, which does not depend on the penalty's strength.
Shared = Callable[[str, Callable[[], Any]], Any]
# The only such work that depends on the labels.
CLASS_TOTALS = "class totals"


def _levels(shares: Array) -> Array:
    """For each class, the factor by which rarity makes its loss, slopes and curvature small."""
    if shares.min() > 1 / 16:
        return np.ones(len(shares))
    rests = np.where(shares > 0.75, shares @ (shares <= 0.75), 1 - shares)
    levels = (32 * shares * rests).clip(EPSILON**2, 1)
    # A class without weight has nothing to be resolved.
    is_counted = shares * rests > 0
    return np.where(is_counted, levels, levels.max() if is_counted.any() else 1)


def _split(parameters: Array) -> Array:
    """The variables whose differences give these, which are overwritten."""
    negative = np.maximum(-parameters[:, :-1], 0)
    parameters[:, :-1] += negative
    return np.concatenate([parameters.ravel(), negative.ravel()])


class LogisticSearch:
    """Parameters have a row for each score: coefficients on scaled columns, then an intercept.

    ``SpreadLogistic`` holds no rows, and replaces each method and shared work that reads them all.
    """

    _progress: Progress = None

    def __init__(
        self,
        X: Any,
        codes: Array,
        weights: Array | None,
        n_classes: int,
        penalties: tuple[float, float],
        fit_intercept: bool,
        threads: int,
        shared: Shared = lambda name, make: make(),
    ) -> None:
        self._X, self._codes, self._weights, self._threads = X, codes, weights, threads
        self._fit_intercept, self._shared = fit_intercept, shared
        class_totals = shared(CLASS_TOTALS, lambda: np.bincount(codes, weights, n_classes))
        n_scores = 1 if n_classes == 2 else n_classes
        self._total, self._shape = class_totals.sum(), (n_scores, X.shape[1] + 1)
        self._penalties = l1, l2 = penalties
        self._centre, variances = shared(
            "moments", lambda: centres_and_variances(X, weights, threads, fit_intercept)
        )
        witnesses, their_weights = self._witnesses()
        if l1 < math.sqrt(SMALLEST_PENALTY) and l2 < SMALLEST_PENALTY:
            refuse_tiny_columns(witnesses, self._centre, variances)
        self._deviations = np.sqrt(variances)
        self._varies = ~constant_columns(witnesses, their_weights, self._centre, self._deviations)

        self._shares = shares = class_totals / self._total
        self._entropy = -float(shares @ np.log(shares + EPSILON**2))
        levels = _levels(shares)[-n_scores:]
        self._level, self._lowest_level = float(levels.max()), float(levels.min())
        self._affords_scores = n_scores <= 16 or n_scores * X.shape[0] <= max(X.size, _CHEAP_CELLS)
        self._is_quick = self._affords_hessian(_QUICK_HESSIAN)
        self._by_matrix = self._affords_hessian(_BEARABLE_HESSIAN)
        # The L2 penalty, as the variance that would bend the loss as much.
        ridge = 4 * l2 / self._level
        if not self._is_quick:
            # Only columns that outweigh the penalty can flatten the loss.
            ridge = np.clip(variances.max(), ridge, ridge * _FLATTENING * min(n_classes, 10))
        self._scale = self._varies * inverse_or_zero(np.sqrt(variances + ridge))
        self._ridge = ridge * self._scale * self._scale
        # Beyond the slope that any column can have, an L1 penalty is as good as infinite.
        self._l1 = np.minimum(l1, 1e10 * self._deviations) * self._scale
        self._l2 = l2 * self._scale * self._scale
        # By these, the variables of rarer classes are stretched to the same curvature.
        self._stretch = np.ones(self._shape)
        if self._lowest_level < self._level:
            ratios = levels[:, np.newaxis] / self._level
            self._stretch /= np.sqrt(ratios + (1 - ratios) * np.append(self._ridge, 0))
        self._is_split = l1 > 0
        self._use_precision(is_large_float32(X))
        self._root, self._unmixing = self._hessian_root()

    def _witnesses(self) -> tuple[Any, Array | None]:
        """Rows that show the range of each column, and their weights."""
        return self._X, self._weights

    def _design_of(self, scale: Array, is_single: bool) -> Any:
        return design_of(self._X, self._centre, scale, self._weights, self._threads, is_single)

    def _use_precision(self, is_single: bool) -> None:
        self._design, self._is_single = self._design_of(self._scale, is_single), is_single

    def _hessian_root(self) -> tuple[Array | None, Array | None]:
        """The Cholesky factor that decorrelates columns, and its inverse, if they are cheap."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        if self._is_split or not self._is_decorrelating_cheap():
            return None, None
        # On standardised columns they do not depend on the penalty.
        standard = self._varies * inverse_or_zero(self._deviations)
        products = self._shared(
            "products", lambda: self._design_of(standard, self._is_single).gram()
        )
        factors = self._scale * self._deviations
        products = products * factors * factors[:, np.newaxis]
        floor = 1e-4 if self._is_single else 1e-10
        root, failure = dpotrf(products / self._total + np.diag(self._ridge + floor))
        return (None, None) if failure else (root, dtrtri(root)[0])

    def _is_decorrelating_cheap(self) -> bool:
        n_scores, (n_rows, n_columns) = self._shape[0], self._X.shape
        if not is_sparse(self._X):
            return bool(n_columns <= _PASSES_TO_DECORRELATE * 4 * (n_scores + _READING_COST))
        # In cycles.
        entries = self._X.nnz
        of_pass = 1e5 + entries * (3 + n_scores / 2) + 25 * n_rows * n_scores
        of_root = entries**2 / n_rows + n_columns**3 / 12 + 40 * n_columns**2
        is_mixing_cheap = n_columns**2 * (2 + n_scores / 4) < of_pass
        return bool(is_mixing_cheap and of_root < _SPARSE_PASSES_TO_DECORRELATE * of_pass)

    def _parameters(self, variables: Array) -> Array:
        size = self._shape[0] * self._shape[1]
        parameters = variables[:size].reshape(self._shape).copy()
        if self._is_split:
            parameters[:, :-1] -= variables[size:].reshape(len(parameters), -1)
        if self._unmixing is not None:
            parameters[:, :-1] = parameters[:, :-1] @ self._unmixing.T
        parameters *= self._stretch
        return parameters

    def _variables(self, start: tuple[Array, Array] | None) -> Array:
        parameters = np.zeros(self._shape)
        if start is not None:
            coef, intercept = start
            parameters[:, :-1] = coef * inverse_or_zero(self._scale)
            parameters[:, -1] = intercept + coef @ self._centre
        else:
            logs = np.log(np.maximum(self._shares, EPSILON * self._lowest_level))
            parameters[:, -1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
        parameters[:, -1] *= self._fit_intercept
        parameters /= self._stretch
        if self._root is not None:
            parameters[:, :-1] = parameters[:, :-1] @ self._root.T
        return _split(parameters) if self._is_split else parameters.ravel()

    def _search(self, start: Array, max_iter: int, goal: float) -> tuple[Array, int, float, float]:
        """The variables that are reached, the iterations, the objective, and the steepest slope."""
        minimize = self._minimize_within_bounds if self._is_split else self._minimize
        if self._is_split and suits_working_sets(self._X, self._shape[0]):
            minimize = self._minimize_on_working_sets
        variables, n_iter, value, slope = start, 0, self._entropy, math.inf
        while n_iter < max_iter:
            variables, more, value, slope = minimize(variables, max_iter - n_iter, goal)
            n_iter, value = n_iter + more, value * self._level
            # Short of the limit, the search ends only where rounding hides any further gain.
            if slope <= goal or not self._is_single or n_iter == max_iter:
                break
            self._use_precision(is_single=False)
        return variables, n_iter, value, slope

    def _minimize(self, start: Array, most: int, goal: float) -> tuple[Array, int, float, float]:
        mixing = None
        if self._unmixing is not None:
            mixing = np.eye(self._shape[1])
            mixing[:-1, :-1] = self._unmixing
        plan = LogisticPlan(
            total_weight=self._total * self._level,
            l2=self._l2 / self._level,
            has_intercept=self._fit_intercept,
            most_iterations=most,
            most_evaluations=2**62,
            most_probes=_MOST_PROBES,
            gradient_tolerance=goal,
            value_tolerance=EPSILON,
            stretch=self._stretch.T if self._lowest_level < self._level else None,
            mixing=mixing,
            most_pairs=_SHORT_HISTORY if start.size > _LONG_VECTOR else _USUAL_HISTORY,
            progress=self._progress,
        )
        by_column = start.reshape(self._shape).T
        found, value, slope, n_iter, _ = self._design.fit_logistic(self._codes, by_column, plan)
        return found.T.ravel(), n_iter, value, slope

    def _minimize_on_working_sets(
        self, start: Array, most: int, goal: float
    ) -> tuple[Array, int, float, float]:
        weights = np.ones(len(self._codes)) if self._weights is None else self._weights
        rules = self._stretch / self._level, goal, self._fit_intercept, most, self._progress
        problem = self._design, self._codes, weights / self._total, self._parameters(start)
        found, n_iter, value, slope = minimize_on_working_sets(
            *problem, L1Plan(self._l1, self._l2, *rules)
        )
        return _split(found / self._stretch), n_iter, value / self._level, slope

    def _minimize_within_bounds(
        self, start: Array, most: int, goal: float
    ) -> tuple[Array, int, float, float]:
        from scipy.optimize import Bounds, minimize

        (n_scores, width), progress, lowest = self._shape, self._progress, np.zeros(len(start))
        lowest[width - 1 : n_scores * width : width] = -np.inf
        # With jac=True, SciPy's own memory of the last point costs a small fit a twentieth.
        evaluated = lru_cache(1)(lambda point: self._split_objective(np.frombuffer(point)))
        limits = {"maxiter": most, "maxfun": 2**31 - 1, "maxls": _MOST_PROBES}
        result = minimize(
            lambda point: evaluated(point.tobytes())[0],
            start,
            method="L-BFGS-B",
            jac=lambda point: evaluated(point.tobytes())[1],
            bounds=Bounds(lowest, np.inf),
            callback=progress and (lambda _: progress(1)),
            options={"gtol": goal, "ftol": EPSILON, **limits},
        )
        slope = float(np.abs(np.minimum(result.jac, result.x - lowest)).max())
        return result.x, result.nit, result.fun, slope

    def _split_objective(self, variables: Array) -> tuple[float, Array]:
        parameters = self._parameters(variables)
        loss, gradient = self._design.logistic_loss(self._codes, parameters)
        coef = parameters[:, :-1]
        pull = self._l2 * coef
        value = (loss / self._total + np.vdot(pull, coef) / 2) / self._level
        gradient /= self._total
        slopes = gradient[:, :-1]
        slopes += pull
        factors = self._stretch / self._level
        gradient *= factors
        gradient[:, -1] *= self._fit_intercept
        l1, slopes = self._l1 * factors[:, :-1], slopes.copy()
        both = variables[: gradient.size].reshape(self._shape)[:, :-1]
        both = both + variables[gradient.size :].reshape(slopes.shape)
        gradient[:, :-1] = l1 + slopes
        value += np.vdot(both, l1)
        return value, np.concatenate([gradient.ravel(), (l1 - slopes).ravel()])

    def _cost_of_pass(self) -> float:
        return float(2 * (self._X.size + self._X.shape[0]) * (self._shape[0] + _READING_COST))

    def _affords_hessian(self, multiplications: float) -> bool:
        (n_rows, n_columns), (n_scores, width) = self._X.shape, self._shape
        if is_sparse(self._X) and n_rows * n_columns > 4 * _CHEAP_CELLS:
            return False
        n_pairs, n_unknowns = max(n_scores * (n_scores - 1) // 2, 1), n_scores * width
        per_pair = n_rows * width * (width / 2 + 2 * _READING_COST) + 1e6
        cost = n_pairs * per_pair + n_unknowns**3 / 3
        is_repaid = cost <= max(multiplications, _PASSES_FOR_HESSIAN * self._cost_of_pass())
        return bool(is_repaid and n_unknowns <= _MOST_UNKNOWNS and self._affords_scores)
