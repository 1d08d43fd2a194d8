"""How far L-BFGS can be trusted with the logistic objective.

Small slopes in its variables mean a near optimum only while the first Hessian is still a guide.
Where outliers, uneven weights, rare classes or a nearly perfect fit may have changed it, Newton's
method goes on from there. If its Hessian is dear, smaller slopes are tried first.
"""

import math
from functools import cached_property

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import inverse_or_zero
from brisklearn._numeric.rounding import SINGLE_EPSILON, fit_float32
from brisklearn._runtime.types import Array, Progress
from brisklearn.linear_model._columns import FAR, sample_rows, typical_spreads
from brisklearn.linear_model._logistic_columns import SoundColumns
from brisklearn.linear_model._logistic_newton import Fit, Newton, Objective
from brisklearn.linear_model._logistic_search import LogisticSearch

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


class LogisticProblem(LogisticSearch):
    _newton_type, _columns_type = Newton, SoundColumns

    def solve(
        self, start: tuple[Array, Array] | None, max_iter: int, tol: float, progress: Progress
    ) -> Fit:
        """From coefficients and intercepts in X's units, to those of a fit about the origin."""
        self._max_iter, self._tol, self._progress = max_iter, tol, progress
        varies = self._varies
        if not (self._fit_intercept or is_sparse(self._X)):
            # Uncentred, a constant deviates by its value, and no search would find its spread.
            varies = varies & (abs(self._deviations - abs(self._X[0])) > 1e-12 * self._deviations)
        spreads = self._shared("spreads", lambda: self._typical_spreads(varies))
        variables, n_iter, is_optimal = self._approach(self._variables(start), spreads)
        parameters = self._parameters(variables)
        coef = parameters[:, :-1] * self._scale
        fit = Fit(coef, parameters[:, -1], self._centre, n_iter, is_optimal)
        if self._affords_scores and not is_optimal and n_iter < max_iter:
            fit = self._by_newton(fit, spreads)
        fit = fit.about(np.zeros(len(self._centre)))
        return fit._replace(intercept=fit.intercept - (len(coef) > 1) * fit.intercept.mean())

    def _typical_spreads(self, varies: Array) -> Array:
        return typical_spreads(self._X, varies, self._threads)

    def _by_newton(self, fit: Fit, spreads: Array) -> Fit:
        def search(objective: Objective, start: Fit) -> Fit:
            newton = self._newton_type(objective, start, self._by_matrix)
            return newton.run(self._max_iter, self._tol, self._progress)

        X = self._X.toarray() if self._by_matrix and is_sparse(self._X) else self._X
        shares = (
            np.ones(len(self._codes)) if self._weights is None else self._weights
        ) / self._total
        is_used = np.append(self._varies, self._fit_intercept)
        l1, l2 = self._penalties[0], np.full(X.shape[1], self._penalties[1])
        objective = Objective(X, self._codes, shares, l1, l2, is_used, spreads, self._threads)
        if self._by_matrix:
            return self._columns_type(search, objective).search(fit)
        return search(objective, fit)

    def _approach(self, variables: Array, spreads: Array) -> tuple[Array, int, bool]:
        """L-BFGS's part: its variables, its iterations, and whether it can be trusted."""
        max_iter, tol, excess = self._max_iter, self._tol, self._excess(spreads)
        by_matrix, has_newton = self._by_matrix, self._affords_scores
        least, _, mean = self._weight_levels
        is_uneven = self._lowest_level < _RARE or mean > _LIGHT * least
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
        _, median, mean = self._weight_levels
        return float(max(ratio / FAR, mean / median / FAR**2, 1))

    @cached_property
    def _weight_levels(self) -> tuple[float, float, float]:
        """The least weight, the median and the mean."""
        if (weights := self._weights) is None:
            return 1, 1, 1
        return weights.min(), float(np.median(weights)), weights.mean()

    def _perfection(self, value: float) -> float:
        """By what factor the slopes are small only because the loss is."""
        return min(max(self._entropy / max(_NEARLY_PERFECT * value, 1e-300), 1), 1e6)

    def _may_meet_rounding(self, tol: float) -> bool:
        if self._root is None or self._is_single:
            return tol < _STALLED
        # Far from zero, float32's rounding is a larger share of a column.
        is_single = self._shared("float32", lambda: fit_float32(sample_rows(self._X)))
        offsets = np.abs(self._centre) * self._scale * is_single
        least = max(_NEARLY_REDUNDANT, (SINGLE_EPSILON * offsets.max()) ** 2)
        return bool((self._root.diagonal()[self._varies] ** 2 < least).any())
