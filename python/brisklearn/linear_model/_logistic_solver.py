"""Minimising the logistic objective with L-BFGS-B, in variables that are free of X's units.

The objective is the weighted mean cross-entropy plus l1 |w|₁ + l2 |w|² / 2. Its first Hessian
is about covariance / 4 + l2, and the variables make that, or at least its diagonal, a multiple of
the identity. Under an L1 penalty each coefficient is the difference of two variables that may not
be negative, which makes the objective smooth and the zeros exact.

Small slopes in these variables mean a near optimum only while the first Hessian is still a guide.
Where outliers, uneven weights, rare classes or a nearly perfect fit may have changed it, Newton's
method goes on from there. If its Hessian is dear, smaller slopes are tried first.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import inverse_or_zero, is_large_float32
from brisklearn._numeric.moments import centres_and_variances, refuse_tiny_columns
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON, constant_columns, fit_float32
from brisklearn._runtime.types import Array, Progress
from brisklearn.linear_model._columns import FAR, sample_rows, typical_spreads
from brisklearn.linear_model._least_squares import SMALLEST_PENALTY
from brisklearn.linear_model._logistic_columns import search_on_sound_columns
from brisklearn.linear_model._logistic_newton import Fit, Newton, Objective

# A pass reads X at the speed of memory, as if it computed the scores of so many more classes.
_READING_COST = 15
# Decorrelating may cost as much as this many passes.
_PASSES_TO_DECORRELATE = 4
# A Hessian may cost so many passes, or so many multiplications however long a pass is: the first
# figure to polish an ordinary fit, and the second to rescue a doubtful one.
_PASSES_FOR_HESSIAN = 30
_QUICK_HESSIAN = 1e8
_BEARABLE_HESSIAN = 1e9
_MOST_UNKNOWNS = 2000
# Newton's method holds a few values for each row and class, and a sparse X as dense, up to this.
_CHEAP_CELLS = 1_000_000
# Beyond these ratios the first Hessian is in doubt: of the mean weight to the least, and of the
# classes' entropy to the objective.
_LIGHT = 1000
_NEARLY_PERFECT = 10
# L-BFGS cannot make up for slopes that are masked by more than this.
_HOPELESS = 20
# Below this level, a class is rare enough for doubt.
_RARE = 0.2
# Slopes up to this are as small as rounding may let them become.
_STALLED = 1e-5
# The squared share of a column that is its own, below which it may be another's rounding.
_NEARLY_REDUNDANT = 1e-7
# The loss of a large fit ends about so many times flatter than it began, for each class up to ten.
_FLATTENING = 25
# A proven bound on the relative gap, which is pessimistic, may be so many times tol.
_GAP_PER_TOL = 10
# L-BFGS may finish a fit that has met tol and has a bound below this: the first figure if Newton's
# method could form the Hessian, and the second if it would take ten times as long.
_FAIR_GAP = 0.02
_FAIR_GAP_WITHOUT_HESSIAN = 0.2
# Without the Hessian, it may need a thousand passes. Beyond so many multiplications in each, only
# an excess from outliers or weights of more than the second figure is worth that.
_LONG_PASS = 6e7
_MILD = 2


def _levels(shares: Array) -> Array:
    """For each class, the factor by which rarity makes its loss, slopes and curvature small."""
    if shares.min() > 1 / 16:
        return np.ones(len(shares))
    rests = np.where(shares > 0.75, shares @ (shares <= 0.75), 1 - shares)
    levels = (32 * shares * rests).clip(EPSILON**2, 1)
    # A class without weight has nothing to be resolved.
    is_counted = shares * rests > 0
    return np.where(is_counted, levels, levels.max() if is_counted.any() else 1)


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
        class_totals = np.bincount(codes, weights, n_classes)
        n_scores = 1 if n_classes == 2 else n_classes
        self._total, self._shape = class_totals.sum(), (n_scores, X.shape[1] + 1)
        self._penalties = l1, l2 = penalties
        self._centre, variances = centres_and_variances(X, weights, threads, fit_intercept)
        if l1 < math.sqrt(SMALLEST_PENALTY) and l2 < SMALLEST_PENALTY:
            refuse_tiny_columns(X, self._centre, variances)
        self._deviations = np.sqrt(variances)
        self._varies = ~constant_columns(X, weights, self._centre, self._deviations)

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
        self._slope_factors = self._stretch / self._level
        self._slope_factors[:, -1] *= fit_intercept
        self._is_split = l1 > 0
        self._use_precision(is_large_float32(X))
        self._root, self._unmixing = self._hessian_root()

    def _use_precision(self, is_single: bool) -> None:
        X, frame = self._X, (self._centre, self._scale, self._weights)
        self._is_single = is_single
        if is_sparse(X):
            columns = X.indices.astype(np.int32, copy=False)
            self._design: Any = _core.SparseDesign(X.indptr, columns, X.data, *frame, self._threads)
        else:
            self._design = _core.Design(X, *frame, is_single, self._threads)

    def _hessian_root(self) -> tuple[Array | None, Array | None]:
        """The Cholesky factor that decorrelates columns, and its inverse, if they are cheap."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        n_scores, n_columns = self._shape[0], self._shape[1] - 1
        widest = _PASSES_TO_DECORRELATE * 4 * (n_scores + _READING_COST)
        if self._is_split or is_sparse(self._X) or n_columns > widest:
            return None, None
        floor = 1e-4 if self._is_single else 1e-10
        hessian = self._design.gram() / self._total + np.diag(self._ridge + floor)
        root, failure = dpotrf(hessian)
        return (None, None) if failure else (root, dtrtri(root)[0])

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
        if not self._is_split:
            return parameters.ravel()
        negative = np.maximum(-parameters[:, :-1], 0)
        parameters[:, :-1] += negative
        return np.concatenate([parameters.ravel(), negative.ravel()])

    def _objective(self, variables: Array) -> tuple[float, Array]:
        parameters = self._parameters(variables)
        loss, gradient = self._design.logistic_loss(self._codes, parameters)
        coef = parameters[:, :-1]
        pull = self._l2 * coef
        value = (loss / self._total + np.vdot(pull, coef) / 2) / self._level
        gradient /= self._total
        slopes = gradient[:, :-1]
        slopes += pull
        gradient *= self._slope_factors
        if self._unmixing is not None:
            slopes[:] = slopes @ self._unmixing
        if not self._is_split:
            return value, gradient.ravel()
        l1, slopes = self._l1 * self._slope_factors[:, :-1], slopes.copy()
        both = variables[: gradient.size].reshape(self._shape)[:, :-1]
        both = both + variables[gradient.size :].reshape(slopes.shape)
        gradient[:, :-1] = l1 + slopes
        value += np.vdot(both, l1)
        return value, np.concatenate([gradient.ravel(), (l1 - slopes).ravel()])

    def solve(
        self, start: tuple[Array, Array] | None, max_iter: int, tol: float, progress: Progress
    ) -> Fit:
        """From coefficients and intercepts in X's units, to those of a fit about the origin."""
        self._max_iter, self._tol, self._progress = max_iter, tol, progress
        varies = self._varies
        if not (self._fit_intercept or is_sparse(self._X)):
            # Uncentred, a constant deviates by its value, and no search would find its spread.
            varies = varies & (abs(self._deviations - abs(self._X[0])) > 1e-12 * self._deviations)
        spreads = typical_spreads(self._X, varies)
        variables, n_iter, is_optimal = self._approach(self._variables(start), spreads)
        parameters = self._parameters(variables)
        coef = parameters[:, :-1] * self._scale
        fit = Fit(coef, parameters[:, -1], self._centre, n_iter, is_optimal)
        if self._affords_scores and not is_optimal and n_iter < max_iter:
            fit = self._by_newton(fit, spreads)
        fit = fit.about(np.zeros(len(self._centre)))
        return fit._replace(intercept=fit.intercept - (len(coef) > 1) * fit.intercept.mean())

    def _by_newton(self, fit: Fit, spreads: Array) -> Fit:
        def search(objective: Objective, start: Fit) -> Fit:
            newton = Newton(objective, start, self._by_matrix)
            return newton.run(self._max_iter, self._tol, self._progress)

        X = self._X.toarray() if self._by_matrix and is_sparse(self._X) else self._X
        shares = (np.ones(X.shape[0]) if self._weights is None else self._weights) / self._total
        is_used = np.append(self._varies, self._fit_intercept)
        l1, l2 = self._penalties[0], np.full(X.shape[1], self._penalties[1])
        objective = Objective(X, self._codes, shares, l1, l2, is_used, spreads, self._threads)
        if self._by_matrix:
            return search_on_sound_columns(search, objective, fit)
        return search(objective, fit)

    def _approach(self, variables: Array, spreads: Array) -> tuple[Array, int, bool]:
        """L-BFGS-B's part: its variables, its iterations, and whether it can be trusted."""
        max_iter, tol, excess = self._max_iter, self._tol, self._excess(spreads)
        by_matrix, has_newton = self._by_matrix, self._affords_scores
        is_uneven = self._lowest_level < _RARE or (
            self._weights is not None and self._weights.mean() > _LIGHT * self._weights.min()
        )
        is_doubtful = by_matrix and (excess > 1 or is_uneven or self._may_meet_rounding(tol))
        # Newton's method needs few iterations, but each costs many passes.
        most = allowed = max_iter - has_newton * (max_iter // 4)
        if is_doubtful or (has_newton and excess > _HOPELESS):
            most = allowed = min(max_iter // 4, 25)
        elif not by_matrix:
            allowed = max_iter
            if excess < _MILD and self._cost_of_pass() > _LONG_PASS:
                most = max_iter
        fair_gap = (_FAIR_GAP if by_matrix else _FAIR_GAP_WITHOUT_HESSIAN) * (excess < _MILD)
        goal = tol * math.sqrt(self._lowest_level / self._level)
        variables, n_iter, value, slope = self._search(variables, allowed, goal)
        has_converged = not is_doubtful and (
            slope <= goal or (n_iter < allowed and slope <= _STALLED)
        )
        if self._is_quick:
            has_converged &= self._perfection(value) == 1
        # Without a quick Hessian, the slopes must be smaller by all that may mask them.
        while has_converged and not self._is_quick:
            masking = excess * self._perfection(value) ** 2
            if masking == 1 or slope * masking <= goal:
                break
            gap = self._gap_bound(variables, value)
            if gap <= _GAP_PER_TOL * tol:
                break
            is_fair = n_iter >= most and gap < fair_gap
            if is_fair and n_iter == max_iter:
                break
            needed = max(goal / masking, slope * math.sqrt(_GAP_PER_TOL * tol / gap))
            left = (max_iter if is_fair else most) - n_iter
            variables, more, value, slope = self._search(variables, left, needed / 2)
            n_iter += more
            has_converged = more > 0 or slope * masking <= _STALLED
            if more == 0:
                break
        return variables, n_iter, has_converged

    def _search(self, start: Array, max_iter: int, goal: float) -> tuple[Array, int, float, float]:
        """L-BFGS-B's variables, its iterations, the objective, and the steepest slope."""
        from scipy.optimize import Bounds, minimize

        variables, progress = start, self._progress
        lowest, bounds = np.full(len(start), -np.inf), None
        if self._is_split:
            n_scores, width = self._shape
            lowest[:] = 0
            lowest[width - 1 : n_scores * width : width] = -np.inf
            bounds = Bounds(lowest, np.inf)
        n_iter, value, slope = 0, self._entropy, math.inf
        # With jac=True, SciPy's own memory of the last point costs a small fit a twentieth.
        evaluated = lru_cache(1)(lambda point: self._objective(np.frombuffer(point)))
        while n_iter < max_iter:
            limits = {"maxiter": max_iter - n_iter, "maxfun": 2**31 - 1, "maxls": 30}
            result = minimize(
                lambda point: evaluated(point.tobytes())[0],
                variables,
                method="L-BFGS-B",
                jac=lambda point: evaluated(point.tobytes())[1],
                bounds=bounds,
                callback=progress and (lambda _: progress(1)),
                options={"gtol": goal, "ftol": EPSILON, **limits},
            )
            variables, n_iter, value = result.x, n_iter + result.nit, result.fun * self._level
            slope = float(np.abs(np.minimum(result.jac, variables - lowest)).max())
            # Short of the limit, the search ends only where rounding hides any further gain.
            if slope <= goal or not self._is_single or n_iter == max_iter:
                break
            self._use_precision(is_single=False)
            evaluated.cache_clear()
        return variables, n_iter, value, slope

    def _gap_bound(self, variables: Array, value: float) -> float:
        """The share of the objective that may yet be gained, as far as an L2 penalty proves it."""
        l1, l2 = self._penalties
        if l1 or not l2:
            return math.inf
        parameters = self._parameters(variables)
        gradient = self._design.logistic_loss(self._codes, parameters)[1]
        slopes = gradient[:, :-1] / self._total + self._l2 * parameters[:, :-1]
        slopes *= inverse_or_zero(self._scale)
        return float(np.vdot(slopes, slopes)) / max(2 * l2 * float(value), 1e-300)

    def _excess(self, spreads: Array) -> float:
        """By what factor outliers or heavy rows may mask the slopes of typical rows."""
        ratio = (self._deviations * self._varies / spreads).max()
        if self._weights is not None:
            ratio = max(ratio, self._weights.mean() / np.median(self._weights) / FAR)
        return float(max(ratio / FAR, 1))

    def _perfection(self, value: float) -> float:
        """By what factor the slopes are small only because the loss is."""
        return min(max(self._entropy / max(_NEARLY_PERFECT * value, 1e-300), 1), 1e6)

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

    def _may_meet_rounding(self, tol: float) -> bool:
        if self._root is None or self._is_single:
            return tol < _STALLED
        # Far from zero, float32's rounding is a larger share of a column.
        offsets = np.abs(self._centre) * self._scale * fit_float32(sample_rows(self._X))
        least = max(_NEARLY_REDUNDANT, (SINGLE_EPSILON * offsets.max()) ** 2)
        return bool((self._root.diagonal()[self._varies] ** 2 < least).any())
