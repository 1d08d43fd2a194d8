"""Columns on which Newton's method neither fits rounding nor loses a faint, real direction."""

from collections.abc import Callable

import numpy as np

from brisklearn.linear_model._columns import evened_weights, typical_spreads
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


def search_on_sound_columns(search: Search, objective: Objective, fit: Fit) -> Fit:
    """Carry a fit from a dense X to such columns, search there, and carry the result back."""
    X, codes, l1 = objective.X, objective.codes, objective.l1
    if l1 > _STRONG_L1 * objective.spreads.max() or X.shape[1] >= len(X):
        return search(objective, fit)
    by_size = np.argsort(-np.bincount(codes), kind="stable")
    members = codes[:, np.newaxis] == by_size[: min(len(fit.coef), _CLASSES_AS_EVIDENCE)]
    weights = evened_weights(X, objective.spreads)
    problem = Problem(X, 1.0 * members, weights, bool(objective.is_used[-1]), objective.threads)
    if problem.is_well_conditioned(objective.l2.max()) or not problem.variances.any():
        return search(objective, fit)
    if l1 == 0 and weights.min() > _FARTHEST**-2:
        return _on_axes(search, objective, fit.about(problem.centre), problem)
    return _on_cleaned(search, objective, fit, problem)


def _on_axes(search: Search, objective: Objective, fit: Fit, problem: Problem) -> Fit:
    """The whitened principal axes that are more than rounding. An L2 penalty keeps them apart."""
    factor, squares = orthogonal_columns(problem.inverse().factor)
    X, origin = problem.along(np.ascontiguousarray(factor.T)), np.zeros(len(squares))
    is_used = np.append(np.ones(len(squares), bool), problem.fit_intercept)
    spreads, l2 = typical_spreads(X, is_used[:-1]), objective.l2.max() * squares
    fit = fit._replace(coef=problem.along(fit.coef).T * problem.shares @ X, centre=origin)
    fit = search(objective._replace(X=X, l2=l2, is_used=is_used, spreads=spreads), fit)
    return fit.about(origin)._replace(coef=fit.coef @ factor.T, centre=problem.centre)


def _on_cleaned(search: Search, objective: Objective, fit: Fit, problem: Problem) -> Fit:
    """With the redundant ones made exactly so, which keeps an L1 penalty and outliers in place."""
    if (found := problem.without_rounding()) is None:
        return search(objective, fit)
    (X, offset), shortest = found, problem.redundancy.shortest
    fit = fit.about(problem.centre)._replace(coef=shortest(fit.coef))
    fit = search(objective._replace(X=X), fit._replace(centre=fit.centre - offset))
    fit = fit._replace(centre=fit.centre + offset)
    return fit if objective.l1 else fit.about(problem.centre)._replace(coef=shortest(fit.coef))
