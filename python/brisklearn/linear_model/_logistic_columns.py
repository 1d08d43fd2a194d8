"""Columns on which Newton's method neither fits rounding nor loses a faint, real direction."""

from __future__ import annotations

import numpy as np

from brisklearn._numeric.design import project
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import evened_weights, typical_spreads
from brisklearn.linear_model._least_squares import Problem, orthogonal_columns
from brisklearn.linear_model._logistic_newton import Fit, Objective

# An L1 penalty of this many deviations outweighs the slope along any rounding.
_STRONG_L1 = 1e-5
# Whether a column is more than rounding is judged on this many of the largest classes.
_CLASSES_AS_EVIDENCE = 8
# Axes would spread a value this far out over all columns, whose own digits it would drown.
_FARTHEST = 1e4


class Columns:
    """Those of X as they are. ``inward`` and ``outward`` carry a fit to them and back."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    def inward(self, fit: Fit) -> Fit:
        return fit

    def outward(self, fit: Fit) -> Fit:
        return fit


class _Axes(Columns):
    """The whitened principal axes that are more than rounding. An L2 penalty keeps them apart."""

    def __init__(self, objective: Objective, problem: Problem) -> None:
        self._factor, squares = orthogonal_columns(problem.inverse().factor)
        directions = np.ascontiguousarray(self._factor.T)
        X = project(problem.X, problem.centre, directions, problem.threads)
        is_used = np.append(np.ones(len(squares), bool), problem.fit_intercept)
        spreads, l2 = typical_spreads(X, is_used[:-1]), objective.l2.max() * squares
        super().__init__(objective._replace(X=X, l2=l2, is_used=is_used, spreads=spreads))
        self._problem = problem

    def inward(self, fit: Fit) -> Fit:
        problem, X = self._problem, self.objective.X
        fit = fit.about(problem.centre)
        scores = project(problem.X, problem.centre, fit.coef, problem.threads)
        return Fit(scores.T * problem.shares @ X, fit.intercept, np.zeros(X.shape[1]))

    def outward(self, fit: Fit) -> Fit:
        fit = fit.about(np.zeros(len(fit.centre)))
        return Fit(fit.coef @ self._factor.T, fit.intercept, self._problem.centre)


class _Cleaned(Columns):
    """With the redundant ones made exactly so, which keeps an L1 penalty and outliers in place."""

    def __init__(self, objective: Objective, problem: Problem, X: Array, offset: Array) -> None:
        super().__init__(objective._replace(X=X))
        self._problem, self._offset = problem, offset

    def _shortest(self, fit: Fit) -> Fit:
        fit = fit.about(self._problem.centre)
        return fit._replace(coef=self._problem.redundancy.shortest(fit.coef))

    def inward(self, fit: Fit) -> Fit:
        fit = self._shortest(fit)
        return fit._replace(centre=fit.centre - self._offset)

    def outward(self, fit: Fit) -> Fit:
        fit = fit._replace(centre=fit.centre + self._offset)
        return fit if self.objective.l1 else self._shortest(fit)


def sound_columns(objective: Objective, n_scores: int, threads: int) -> Columns:
    """For an objective on a dense X."""
    X, codes, l1 = objective.X, objective.codes, objective.l1
    if l1 > _STRONG_L1 * objective.spreads.max() or X.shape[1] >= len(X):
        return Columns(objective)
    largest = np.argsort(-np.bincount(codes), kind="stable")[: min(n_scores, _CLASSES_AS_EVIDENCE)]
    members = (codes[:, np.newaxis] == largest).astype(np.float64)
    weights = evened_weights(X, objective.spreads)
    problem = Problem(X, members, weights, bool(objective.is_used[-1]), threads)
    if problem.is_well_conditioned(objective.l2.max()) or not problem.variances.any():
        return Columns(objective)
    if l1 == 0 and weights.min() > _FARTHEST**-2:
        return _Axes(objective, problem)
    found = problem.without_rounding()
    return Columns(objective) if found is None else _Cleaned(objective, problem, *found)
