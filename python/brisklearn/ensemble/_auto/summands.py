"""A blend as a weighted sum, whose parts ``inspection.shap_values`` explains one by one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn.ensemble._auto.task import Task

_N_TYPICAL_ROWS = 100


class Summand(NamedTuple):
    factor: float
    # The member's view of the rows and of the background, and the table's column behind each.
    rows: Array
    background: Array
    sources: Array
    score: Callable[[Array], Array]
    trees: TreeEnsemble | None  # if the score is their sum or mean
    line: tuple[Array, Array] | None  # if it is linear: by score, coefficients and an intercept


def typical_rows(matrix: Array, task: Task, seed: int) -> Array:
    """A few rows that stand for all, spread evenly over the targets by weight."""
    if len(matrix) <= _N_TYPICAL_ROWS and task.weights is None:
        return matrix.copy()
    shuffled = np.random.default_rng(seed).permutation(len(matrix))
    order = shuffled[np.argsort(task.y[shuffled], kind="stable")]
    masses = np.cumsum(np.ones(len(order)) if task.weights is None else task.weights[order])
    middles = (np.arange(_N_TYPICAL_ROWS) + 0.5) / _N_TYPICAL_ROWS * masses[-1]
    return np.asarray(matrix[order[masses.searchsorted(middles)]])
