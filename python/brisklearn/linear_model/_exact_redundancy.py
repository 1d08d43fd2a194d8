"""Least squares beside columns that the others give exactly, such as full sets of indicators.

The columns' products suggest which those are, but hold only half the digits, so the rows must
confirm it. That takes a few passes where ``Redundancy`` takes a QR factorisation; every case that
is less plain is left to it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array
from brisklearn.linear_model._weighted_table import WeightedTable

if TYPE_CHECKING:
    from brisklearn.linear_model._least_squares import Problem

# A column is suspected if the others leave less than this share of its variance.
_SUSPECT = 1e-11
# The other columns' products then give ten digits or more.
_WORST_CONDITION = 1e6
# Columns that share a coefficient may differ in deviation by this factor.
_WIDEST_UNITS = 1e4
# What the rows leave along the relations may take so many cells, or as many as X.
_FREE_CELLS = 4_000_000
# Two rows must agree with a relation to this share of their differences.
_ROW_TOLERANCE = 1e-9
_SAMPLED_ROWS = 32


def shortest_factor(problem: Problem) -> tuple[Array, float] | None:
    """What ``Redundancy.factor`` would be, and the condition of the other columns' products."""
    from scipy.linalg import qr
    from scipy.linalg.lapack import dpstrf

    used = np.flatnonzero(problem.variances)
    if len(used) < 2:
        return None
    _, order, rank, _ = dpstrf(problem.correlations[np.ix_(used, used)].T, _SUSPECT, lower=True)
    basic, others = np.sort(used[order[:rank] - 1]), used[order[rank:] - 1]
    if not 0 < len(others) * len(problem.y) <= max(_FREE_CELLS, problem.X.size):
        return None
    inverse = problem.by_columns(0, basic)
    if inverse is None or inverse.condition > _WORST_CONDITION:
        return None
    factor = inverse.factor
    if (relations := _confirmed_relations(problem, factor, others)) is None:
        return None
    involved = np.flatnonzero(relations.any(axis=0))
    deviations = problem.deviations[involved]
    if deviations.max() > _WIDEST_UNITS * deviations.min():
        return None
    flat = qr(relations[:, involved].T, mode="economic", check_finite=False)[0]
    factor[involved] -= flat @ (flat.T @ factor[involved])
    return factor, inverse.condition


def _confirmed_relations(problem: Problem, factor: Array, others: Array) -> Array | None:
    """For each of ``others``, a direction in which the centred rows have only rounding."""
    deviations, noise = problem.deviations, problem.noise[others]
    relations = -(problem.correlations[others] * deviations) @ factor @ factor.T
    relations[np.arange(len(others)), others] = problem.scale[others]
    covariances, means, squares = problem.summed(_moments_along, relations)
    # The products' rounding lies along the basic columns, and the centres' along the intercept.
    missed = covariances @ factor
    squares = squares - np.square(missed).sum(axis=1) - problem.fit_intercept * means**2
    if not (squares <= (noise / 4) ** 2).all():
        return None
    relations -= missed @ factor.T
    # Rounding must not tie a redundant column to one of far smaller units.
    relations[np.abs(relations) * deviations < noise[:, np.newaxis]] = 0
    # Beside a huge or heavy row, all columns look alike.
    steps = np.diff(problem.counted_rows(_SAMPLED_ROWS).astype(np.float64), axis=0)
    limits = _ROW_TOLERANCE * np.abs(steps) @ np.abs(relations).T
    is_sound = (np.abs(steps @ relations.T) <= limits).all() and noise.max() < _ROW_TOLERANCE
    return relations if is_sound else None


def _moments_along(table: WeightedTable, directions: Array) -> tuple[Array, Array, Array]:
    """Of the rows' products with each direction: covariances with X, mean, and mean square."""
    products, total = table.along(directions), table.shares.sum()
    # A block of a spread table may have no weight.
    weights = table.shares if total else None
    means, variances = _core.column_moments(products, weights, table.threads)
    return table.covariances_with(products), total * means, total * (variances + means**2)
