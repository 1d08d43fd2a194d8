"""Hard margins, where the penalty is next to nothing beside the losses.

Among the coefficients that leave no loss only the penalty chooses, and no solver can see one so
faint. But a fit with a stronger penalty that leaves no loss is the optimum of every weaker one too.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array, Progress
from brisklearn.svm._linear_joint import solve_jointly
from brisklearn.svm._linear_solver import Goals, Plan, Solution, solve, typical_size

# A stiffness is a row's cost over the penalty, for columns of size 1. Rows fall short of a hard
# margin by about its inverse. L1 needs small steps, each from the last one's coefficients.
_STIFFNESSES = {False: (1e6, 1e8, 1e10, 1e12), True: tuple(100 * 10.0**k for k in range(11))}
# Tall tables can seldom be fitted perfectly, so they are tried only where Newton's method could
# not soften the losses by itself.
_STIFFEST_TALL = 1e20
# A shortfall above this, or above this share of the last one, is not going to vanish.
_LASTING = 0.5

# Both take the positions of the boundaries that are left.
Fitter = Callable[[Array, Plan, Array | None, Progress], Solution]
Shortfalls = Callable[[Array, Array], Any]


def fit_boundaries(X: Any, goals: Goals, plan: Plan, threads: int, progress: Progress) -> Solution:
    def fit(left: Array, stage: Plan, guess: Array | None, progress: Progress) -> Solution:
        return solve(X, goals.only(left), stage, threads, progress, guess)

    def shortfall(own_code: int, coefficients: Array) -> Any:
        scores = _scores(X, coefficients[np.newaxis], threads)[:, 0]
        if goals.targets is not None:
            return np.abs(scores - goals.targets).max() - goals.epsilon
        return 1 - np.where(goals.codes == own_code, scores, -scores).min()

    def shortfalls(left: Array, coefficients: Array) -> Any:
        return list(map(shortfall, goals.own_codes[left], coefficients))

    return _by_stages(X, len(goals.own_codes), goals.mean_cost(), plan, fit, shortfalls, progress)


def fit_jointly(
    X: Any, codes: Array, costs: Array, n_classes: int, plan: Plan, progress: Progress
) -> Solution:
    def fit(left: Array, stage: Plan, guess: Array | None, progress: Progress) -> Solution:
        return solve_jointly(X, codes, costs, n_classes, stage, progress)

    def shortfalls(left: Array, coefficients: Array) -> Any:
        scores, own = _scores(X, coefficients, 1), (np.arange(len(codes)), codes)
        scores[own] -= 1
        return np.full(n_classes, (scores.max(axis=1) - scores[own]).max())

    return _by_stages(X, n_classes, float(costs.mean()), plan, fit, shortfalls, progress)


def _scores(X: Any, coefficients: Array, threads: int) -> Array:
    weights = np.ascontiguousarray(coefficients[:, :-1])
    scores: Array = _core.linear_scores(X, weights, threads) + coefficients[:, -1]
    return scores


def _stronger_penalties(X: Any, cost: float, plan: Plan) -> list[float]:
    size = typical_size(X)
    scale = cost * size * (1 if plan.is_l1 else size)
    if X.shape[0] > 2 * X.shape[1] and scale < _STIFFEST_TALL * plan.penalty:
        return []
    penalties = (min(scale / stiffness, 1e300) for stiffness in _STIFFNESSES[plan.is_l1])
    return [penalty for penalty in penalties if penalty > 10 * plan.penalty]


def _by_stages(
    X: Any,
    count: int,
    cost: float,
    plan: Plan,
    fit: Fitter,
    shortfalls: Shortfalls,
    progress: Progress,
) -> Solution:
    left = np.arange(count)
    if not (penalties := _stronger_penalties(X, cost, plan)):
        return fit(left, plan, None, progress)
    coefficients, lacks = np.zeros((count, X.shape[1] + 1)), np.ones(count)
    spent = 0
    for penalty in penalties:
        most = plan.most_iterations // 2 - spent
        stage = replace(plan, penalty=penalty, tolerance=plan.tolerance / 2, most_iterations=most)
        found = fit(left, stage, coefficients[left], None)
        spent += found.n_iter
        if not found.has_converged:
            break
        coefficients[left] = found.coefficients
        before, lacks[left] = lacks[left], shortfalls(left, found.coefficients)
        is_open, is_closing = ~(lacks[left] <= plan.tolerance), lacks[left] < _LASTING * before
        left = left[is_open]
        if not (is_open & is_closing).any():
            break
    if progress:
        progress(count - len(left))
    if len(left) == 0:
        return Solution(coefficients, spent, True)
    rest = replace(plan, most_iterations=plan.most_iterations - spent)
    found = fit(left, rest, coefficients[left], progress)
    coefficients[left] = found.coefficients
    return Solution(coefficients, spent + found.n_iter, found.has_converged)
