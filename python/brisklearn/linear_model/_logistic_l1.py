"""Logistic regression under an L1 penalty, by Newton's method on working sets of columns."""

from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._runtime.types import Array, Progress

# Sweeps run on one thread, over a float64 copy of the columns in play. That beats many passes on
# all threads for two classes and up to so many cells, or with up to so many rows for each column.
_FEW_CELLS, _MOST_ROWS_PER_COLUMN = 1_000_000, 10


class L1Plan(NamedTuple):
    """Minimise the loss + sum(l1 |w|) + sum(l2 w²) / 2. Arrays have the shape of the parameters."""

    l1: Array
    l2: Array
    # It stops once no slope, times this, exceeds the goal.
    emphasis: Array
    goal: float
    has_intercept: bool
    most_iterations: int
    progress: Progress


def suits_working_sets(X: Any, n_scores: int) -> bool:
    is_small = n_scores == 1 and X.size <= _FEW_CELLS
    return bool(is_sparse(X) or is_small or X.shape[0] <= _MOST_ROWS_PER_COLUMN * X.shape[1])


def minimize_on_working_sets(
    design: _core.Design | _core.SparseDesign,
    codes: Array,
    shares: Array,
    start: Array,
    plan: L1Plan,
) -> tuple[Array, int, float, float]:
    """The parameters, the iterations, the objective and the steepest slope.

    The plan's penalties have a value for each column, which serves all scores.
    """
    l1, l2 = (np.tile(np.append(each, 0), len(start)) for each in (plan.l1, plan.l2))
    return _core.fit_l1_logistic(design, codes, shares, start, plan._replace(l1=l1, l2=l2))
