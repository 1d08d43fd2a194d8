"""The elastic net on standardised columns, with penalties rescaled to match.

This chooses the form in which the native solver reads the table. That solver relies on products of
columns, which are too coarse only if the penalty is faint; then a careful descent takes its place.
To be called with BLAS held to one thread.
"""

from functools import cached_property

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.moments import LARGEST_VALUE
from brisklearn._runtime.types import Array
from brisklearn.linear_model._careful_descent import CarefulDescent
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._paths import PathPlan, Solution, follow_paths

# All the columns' products cost about one pass over the rows for each so many columns.
_COLUMNS_PER_PASS = 30
# Without them, a fit makes so many passes, and reads each column in play so many times.
_PASSES_PER_FIT, _SWEEPS_PER_FIT = 3, 40
# Reading a sparse entry takes as long as reading so many products.
_PRODUCTS_PER_ENTRY = 4
# On standardised columns and targets, an L1 penalty below this is faint; so is its square as L2.
_FAINT = 1e-5
# Products still serve if so many rounds prove an optimum whose coefficients add up to this at most.
_TRIAL_ROUNDS = 20
_MODEST = 10
# Fits that run side by side may hold so many values in all, each in a copy or two.
MOST_VALUES_AT_ONCE = 5_000_000


class Descent:
    """Minimises mean squared error / 2 + l1 |w|₁ + l2 |w|² / 2, for ``n_fits`` settings."""

    def __init__(
        self, problem: Problem, is_positive: bool, max_iter: int, tol: float, n_fits: int
    ) -> None:
        self.problem, self._is_positive, self._n_fits = problem, is_positive, n_fits
        self._max_iter, self._tol = max_iter, tol
        self._careful: CarefulDescent | None = None
        self._has_weighed_care = False
        scales = problem.scale[problem.scale > 0]
        self._least_scale = float(scales.min(initial=LARGEST_VALUE))
        self._most_scale = min(float(scales.max(initial=1)), 1e154)
        self._sizes = np.sqrt(problem.shares @ problem.centred_y**2)

    def is_faint(self, target: int, l1: Array | float, l2: float) -> Array:
        limit = _FAINT / self._least_scale
        found: Array = (l1 < limit * self._sizes[target]) & (l2**0.5 < limit)
        return found

    def plan(self, target: int, l1s: Array, l2: float, start: Array) -> PathPlan:
        """For penalties that are not faint, from the strongest down."""
        problem, size = self.problem, self._sizes[target]
        # Larger penalties would overflow on the standardised columns.
        l1s, l2 = np.minimum(l1s, 1e307 / self._most_scale), min(l2, 1e307 / self._most_scale**2)
        start = start * problem.deviations * (size > 0)
        if self._is_positive:
            start = np.maximum(start, 0)
        rules = size, problem.scale, l1s, l2, self._is_positive, start, self._max_iter, self._tol
        if self.are_products_repaid(l1s.min(initial=np.inf)):
            pulls = problem.covariances_with_y[target] * problem.scale
            return PathPlan(problem.correlations, pulls, *rules)
        return PathPlan(self._rows, problem.centred_y[:, target], *rules)

    def are_products_repaid(self, l1: float) -> bool:
        problem, n_columns = self.problem, len(self.problem.scale)
        if problem.is_wide:
            return False
        if "correlations" in vars(problem):
            return True
        if is_sparse(problem.X) and n_columns**2 > _PRODUCTS_PER_ENTRY * problem.X.nnz:
            return False
        passes = n_columns / _COLUMNS_PER_PASS / self._n_fits - _PASSES_PER_FIT
        if passes <= 0 or is_sparse(problem.X):
            return passes <= _SWEEPS_PER_FIT
        return bool(passes <= _SWEEPS_PER_FIT * (np.abs(problem.covariances_with_y) > l1).mean())

    @cached_property
    def _rows(self) -> _core.Design | _core.DesignColumns:
        design = self.problem.design
        return _core.DesignColumns(design) if isinstance(design, _core.SparseDesign) else design

    def solve_all(self, l1: float, l2: float, starts: Array) -> list[Solution]:
        """For each target."""
        targets, l1s = range(len(starts)), np.array([l1])
        if len(starts) == 1 or any(self.is_faint(at, l1, l2) for at in targets):
            return [self.solve(at, l1, l2, starts[at]) for at in targets]
        problem, found = self.problem, []
        size = starts.shape[1] ** 2 if self.are_products_repaid(l1) else problem.X.size
        step = max(MOST_VALUES_AT_ONCE // (size + sum(problem.X.shape)), 1)
        for first in targets[::step]:
            plans = [self.plan(at, l1s, l2, starts[at]) for at in targets[first : first + step]]
            found += follow_paths(plans, problem.threads)
        return [path.solution(0, starts.shape[1]) for path in found]

    def solve(self, target: int, l1: float, l2: float, start: Array) -> Solution:
        problem = self.problem
        # The penalty may keep every column out, and then their products are not needed.
        if self.are_products_repaid(l1) and np.abs(problem.covariances_with_y[target]).max() < l1:
            return Solution(np.zeros(len(start)), 0.0, 1, True)
        plan = self.plan(target, np.array([l1]), l2, start)
        if not self._has_weighed_care and problem.fits_dense and self.is_faint(target, l1, l2):
            short = plan._replace(most_rounds=min(self._max_iter, _TRIAL_ROUNDS))
            path = follow_paths([short], problem.threads)[0]
            trial = path.solution(0, len(start))
            is_exact = path.is_proven[0] and path.objectives[0] > (_FAINT * plan.size) ** 2
            if is_exact and np.abs(trial.coef) @ problem.deviations < _MODEST * plan.size:
                return trial
            self._has_weighed_care = True
            if not problem.is_well_conditioned():
                self._careful = CarefulDescent(problem)
        if self._careful:
            return self._careful.solve(target, plan)
        return follow_paths([plan], problem.threads)[0].solution(0, len(start))
