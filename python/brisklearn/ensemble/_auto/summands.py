"""A blend as a weighted sum, whose parts ``inspection.shap_values`` explains one by one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._trees.ensemble import TreeEnsemble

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


def typical_rows(matrix: Array, weights: Array | None, seed: int) -> Array:
    """Made-up rows: each column's quantiles by weight, in a random order of its own.

    Model files are shared, so these must not tell which values were found together in a row.
    """
    middles = (np.arange(_N_TYPICAL_ROWS) + 0.5) / _N_TYPICAL_ROWS
    quantiles = np.column_stack([_quantiles(column, weights, middles) for column in matrix.T])
    return np.random.default_rng(seed).permuted(quantiles, axis=0)


def _quantiles(column: Array, weights: Array | None, levels: Array) -> Array:
    """Missing values sort last, and so keep their share."""
    if weights is None:
        return np.asarray(np.sort(column)[(levels * len(column)).astype(np.intp)])
    order = np.argsort(column, kind="stable")
    masses = np.cumsum(weights[order])
    return np.asarray(column[order[masses.searchsorted(levels * masses[-1], "right")]])
