"""Columns on which Newton's method neither fits rounding nor loses a faint, real direction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import evened_weights, middles, typical_spreads
from brisklearn.linear_model._factors import orthogonal_columns
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._logistic_newton import Fit, Objective

# An L1 penalty of this many deviations outweighs the slope along any rounding.
_STRONG_L1 = 1e-5
# Whether a column is more than rounding is judged on this many of the largest classes.
_CLASSES_AS_EVIDENCE = 8
# Axes would spread a value this far out over all columns, whose own digits it would drown.
_FARTHEST = 1e4

Search = Callable[[Objective, Fit], Fit]


class SoundColumns:
    """Carries a fit from a dense X to such columns, searches there, and carries the result back."""

    def __init__(self, search: Search, objective: Objective) -> None:
        self._search, self._objective = search, objective

    def search(self, fit: Fit) -> Fit:
        search, objective = self._search, self._objective
        X, l1 = objective.X, objective.l1
        if l1 > _STRONG_L1 * objective.spreads.max() or X.shape[1] >= len(X):
            return search(objective, fit)
        problem, least_weight = self._evened(min(len(fit.coef), _CLASSES_AS_EVIDENCE))
        if problem.is_well_conditioned(objective.l2.max()) or not problem.variances.any():
            return search(objective, fit)
        if l1 == 0 and least_weight > _FARTHEST**-2:
            return self._on_axes(fit.about(problem.centre), problem)
        return self._on_cleaned(fit, problem)

    def _evened(self, n_classes: int) -> tuple[Problem, float]:
        """Least squares for the largest classes, with outliers made light; and the least weight."""
        objective = self._objective
        X, codes = objective.X, objective.codes
        members = codes[:, np.newaxis] == np.argsort(-np.bincount(codes), kind="stable")[:n_classes]
        weights, has_intercept = (
            evened_weights(X, middles(X), objective.spreads),
            bool(objective.is_used[-1]),
        )
        return Problem(X, 1.0 * members, weights, has_intercept, objective.threads), weights.min()

    def _projected(self, problem: Problem, axes: Array, coef: Array) -> tuple[Any, Array, Array]:
        """The rows along these whitened axes, their typical spreads, and coefficients for them."""
        X = problem.along(axes)
        spreads = typical_spreads(X, np.ones(len(axes), bool))
        return X, spreads, problem.along(coef).T * problem.shares @ X

    def _on_axes(self, fit: Fit, problem: Problem) -> Fit:
        """The whitened principal axes that are more than rounding. L2 penalties keep them apart."""
        search, objective = self._search, self._objective
        factor, squares = orthogonal_columns(problem.inverse().factor)
        X, spreads, coef = self._projected(problem, np.ascontiguousarray(factor.T), fit.coef)
        origin, l2 = np.zeros(len(squares)), objective.l2.max() * squares
        is_used = np.append(np.ones(len(squares), bool), problem.fit_intercept)
        fit = fit._replace(coef=coef, centre=origin)
        fit = search(objective._replace(X=X, l2=l2, is_used=is_used, spreads=spreads), fit)
        return fit.about(origin)._replace(coef=fit.coef @ factor.T, centre=problem.centre)

    def _cleaned(self, problem: Problem) -> tuple[Any, Array] | None:
        return problem.without_rounding()

    def _on_cleaned(self, fit: Fit, problem: Problem) -> Fit:
        """With redundant ones made exactly so, which keeps an L1 penalty and outliers in place."""
        search, objective = self._search, self._objective
        if (found := self._cleaned(problem)) is None:
            return search(objective, fit)
        (X, offset), shortest = found, problem.redundancy.shortest
        fit = fit.about(problem.centre)._replace(coef=shortest(fit.coef))
        fit = search(objective._replace(X=X), fit._replace(centre=fit.centre - offset))
        fit = fit._replace(centre=fit.centre + offset)
        return fit if objective.l1 else fit.about(problem.centre)._replace(coef=shortest(fit.coef))
