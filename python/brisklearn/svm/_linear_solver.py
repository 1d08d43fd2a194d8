"""Choosing the method that finds a linear support-vector machine, whose optimum is the same.

Descent on the dual is the quickest where rows are short beside the penalty or unlike each other,
as texts are. Newton's method takes what remains, at any scale or offset of the columns.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import with_values
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Progress

_SAMPLED_ROWS = 63
# Up to the first width a Hessian costs next to nothing, and up to the second it can be formed.
_NARROW, _WIDEST_HESSIAN = 64, 1600
# The dual's sweeps grow with a row's cost times its squared length. On a tall table they lose to
# Newton's method above the first figure, and above the second they could overflow.
_STIFF, _RIGID = 10, 1e20
# The dual's iterations before Newton's method takes over, by whether the loss is squared.
_PATIENCE = {True: 60, False: 400}
# A basis of a wide table's rows costs a pass for every so many rows. Fewer passes are not tried.
_ROWS_PER_PASS_OF_BASIS, _FEWEST_PASSES = 3, 10
# With these, no factorisation takes more than a few tenths of a second.
_MOST_ROWS_OF_BASIS, _PRODUCTS_PER_BASIS = 600, 400_000_000
# Above this, sums of squares need the objective to be scaled down.
_HUGE = 1e100


@dataclass(frozen=True)
class Plan:
    """The objective is the losses plus ``penalty`` times the norm; see svm/linear/problem.hpp."""

    is_squared: bool
    is_l1: bool
    penalty: float
    constant: float
    tolerance: float
    most_iterations: int
    may_give_up: bool = False


@dataclass(frozen=True)
class Goals:
    """Each boundary's class, with the costs of other rows and of its own; or a regression."""

    own_codes: Array
    costs: Array
    weights: Array | None
    codes: Array | None = None
    targets: Array | None = None
    epsilon: float = 0.0

    def only(self, boundaries: Array) -> "Goals":
        return replace(self, own_codes=self.own_codes[boundaries], costs=self.costs[boundaries])

    def mean_cost(self) -> float:
        return float(self.costs.mean() * (1 if self.weights is None else self.weights.mean()))


class Solution(NamedTuple):
    coefficients: Array  # A row for each boundary, which ends with the intercept.
    n_iter: int
    has_converged: bool


def solve(
    X: Any, goals: Goals, plan: Plan, threads: int, progress: Progress, guess: Array | None = None
) -> Solution:
    """Newton's method starts from the ``guess``, unless descent comes first."""
    if is_sparse(X) and X.shape[1] > X.nnz > 0:
        return _solve_on_used_columns(X, goals, plan, threads, progress, guess)
    largest, squares = _sizes(X)
    goals, plan = _within_range(goals, plan, largest)
    count = len(goals.own_codes)
    coefficients = np.zeros((count, X.shape[1] + 1)) if guess is None else guess.copy()
    spent, left = 0, np.arange(count)
    budget, is_wide = _dual_budget(X, goals, plan, squares), _has_short_basis(X, plan, largest)
    if is_wide:
        repaid = X.shape[0] // (_ROWS_PER_PASS_OF_BASIS * count)
        budget = min(budget, repaid) if repaid >= _FEWEST_PASSES else 0
    if budget:
        short = replace(plan, most_iterations=budget, may_give_up=True)
        n_iter, is_done = _core.fit_margins(
            X, None, goals, short, True, coefficients, threads, progress
        )
        spent, left = int(n_iter.max()), np.flatnonzero(~is_done)
        if len(left) == 0:
            return Solution(coefficients, spent, True)
    start = np.nan_to_num(coefficients[left], copy=False, posinf=0, neginf=0)
    goals = goals.only(left)
    plan = replace(plan, most_iterations=plan.most_iterations - spent)
    if is_wide:
        found = _solve_in_row_space(X, goals, plan, threads, progress)
        coefficients[left] = found.coefficients
        return Solution(coefficients, spent + found.n_iter, found.has_converged)
    X, centre = _with_centre(X)
    n_iter, is_done = _core.fit_margins(X, centre, goals, plan, False, start, threads, progress)
    coefficients[left] = start
    return Solution(coefficients, spent + int(n_iter.max()), bool(is_done.all()))


def _solve_on_used_columns(
    X: Any, goals: Goals, plan: Plan, threads: int, progress: Progress, guess: Array | None
) -> Solution:
    """Most columns of hashed texts are empty, and would slow every step on the coefficients."""
    is_used = np.zeros(X.shape[1] + 1, bool)
    is_used[X.indices] = is_used[-1] = True
    used = np.flatnonzero(is_used)
    guess = None if guess is None else guess[:, used]
    found = solve(X[:, used[:-1]], goals, plan, threads, progress, guess)
    coefficients = np.zeros((len(found.coefficients), len(is_used)))
    coefficients[:, used] = found.coefficients
    return found._replace(coefficients=coefficients)


def _has_short_basis(X: Any, plan: Plan, largest: float) -> bool:
    n_rows, n_columns = X.shape
    if plan.is_l1 or is_sparse(X) or n_columns < max(2 * n_rows, _NARROW + 1):
        return False
    if n_rows > _MOST_ROWS_OF_BASIS:
        return False
    # Mixing the columns would lose the small ones in the rounding of the large.
    return largest < 1e7 * typical_size(X)


def _solve_in_row_space(
    X: Array, goals: Goals, plan: Plan, threads: int, progress: Progress
) -> Solution:
    """The coefficients are a sum of rows, so a basis of those gives the same problem.

    Each block of columns gets its own, which keeps LAPACK's calls short enough for Ctrl-C.
    """
    from scipy.linalg import qr

    n_rows, n_columns = X.shape
    n_blocks = max(n_columns // max(2 * n_rows, _PRODUCTS_PER_BASIS // n_rows**2), 1)
    with single_threaded_blas():
        factors = [
            qr(block.T.astype(np.float64), True, mode="economic", check_finite=False)
            for block in np.array_split(X, n_blocks, axis=1)
        ]
        shorter = np.ascontiguousarray(np.vstack([triangle for _, triangle in factors]).T)
        found = solve(shorter, goals, plan, threads, progress)
        parts = np.hsplit(found.coefficients[:, :-1], n_blocks)
        coef = [part @ basis.T for part, (basis, _) in zip(parts, factors, strict=True)]
    return found._replace(coefficients=np.hstack([*coef, found.coefficients[:, -1:]]))


def _sample(X: Any) -> Any:
    """Some rows, or of a sparse X some entries."""
    return X.data[:: X.nnz // 5000 + 1] if is_sparse(X) else X[:: -(-len(X) // _SAMPLED_ROWS)]


def typical_size(X: Any) -> float:
    """The median range of the columns that vary, or size of the entries; 0 if there are none."""
    with np.errstate(over="ignore"):
        sizes = np.abs(_sample(X)) if is_sparse(X) else np.ptp(_sample(X), axis=0)
    sizes = sizes[sizes > 0]
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 0.0


def _sizes(X: Any) -> tuple[float, float]:
    """Roughly, the largest value and the mean squared length of a row."""
    values = _sample(X)
    if values.size == 0:
        return 0.0, 0.0
    values = np.abs(values, dtype=np.float64)
    with np.errstate(over="ignore"):
        return float(values.max()), float(np.square(values).mean() * (X.size / X.shape[0]))


def _within_range(goals: Goals, plan: Plan, largest: float) -> tuple[Goals, Plan]:
    factor = 1 / largest if largest > _HUGE else 1.0
    penalty = min(max(plan.penalty * factor, 1e-300), 1e300)
    return replace(goals, costs=goals.costs * factor), replace(plan, penalty=penalty)


def _dual_budget(X: Any, goals: Goals, plan: Plan, squares: float) -> int:
    n_rows, n_columns = X.shape
    if plan.is_l1 or n_columns <= _NARROW:
        return 0
    stiffness = goals.mean_cost() / plan.penalty * (squares + plan.constant * plan.constant)
    is_tall = n_columns <= min(n_rows, _WIDEST_HESSIAN)
    # On a table that is not much taller than wide, few rows may pull, and Newton's steps are dear.
    limit = max(_STIFF, n_columns**2 / n_rows) if is_tall else _RIGID
    if not stiffness <= limit:
        return 0
    if n_columns > _WIDEST_HESSIAN and not plan.is_squared:
        # Each of Newton's many steps would cost as much as a hundred sweeps.
        return min(2 * _PATIENCE[False], (3 * plan.most_iterations + 1) // 4)
    return min(_PATIENCE[plan.is_squared], (plan.most_iterations + 1) // 2)


def _with_centre(X: Any) -> tuple[Any, Array | None]:
    """A point amid the rows that outliers do not move. A sparse X comes back less that point."""
    if not is_sparse(X):
        sample = _sample(X)
        middle = len(sample) // 2
        return X, np.partition(sample, middle, axis=0)[middle].astype(np.float64)
    # Only a column without zeros can lie far from zero.
    first = X.indices[: X.indptr[1]]
    rows = X[:: -(-X.shape[0] // _SAMPLED_ROWS)]
    full = first[np.bincount(rows.indices, minlength=X.shape[1])[first] == rows.shape[0]]
    if len(full):
        full = full[np.bincount(X.indices, minlength=X.shape[1])[full] == X.shape[0]]
    if len(full) == 0:
        return X, None
    centre = np.zeros(X.shape[1])
    centre[full] = np.median(rows[:, full].toarray(), axis=0)
    return with_values(X, X.data - centre[X.indices]), centre
