"""Least squares without negative coefficients, on a dense copy of the rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from brisklearn._numeric.design import inverse_or_zero
from brisklearn._runtime.types import Array

if TYPE_CHECKING:
    from brisklearn.linear_model._least_squares import Problem

# At an optimum, rounding leaves slopes far below this.
_LARGEST_PULL = 1e-10


def nonnegative_coefficients(problem: Problem, penalties: Array) -> Array:
    """A row for each target, under its ridge penalty."""
    clean = problem if problem.is_well_conditioned(penalties.min()) else problem.cleaned
    rows, y = clean.weighted_rows()
    coef, is_redundant = np.zeros((y.shape[1], len(problem.scale))), np.zeros(len(problem.scale))
    if clean is not problem:
        is_redundant[problem.redundancy.others] = 1
    for row, target, penalty in zip(coef, y.T, penalties, strict=True):
        scale = inverse_or_zero(np.sqrt(problem.variances + penalty))
        matrix, size = rows * scale, np.linalg.norm(target) or 1.0
        if penalty or clean is not problem:
            # A trace of a penalty keeps redundant columns from growing against each other.
            diagonal = np.sqrt(penalty) * scale + 1e-6 * is_redundant
            matrix = np.vstack([matrix, np.diag(diagonal)])
        padded = np.pad(target / size, (0, len(matrix) - len(target)))
        row[:] = _solution(matrix, padded) * scale * size
    return coef


def _solution(matrix: Array, target: Array) -> Array:
    """For columns and a target of length up to 1."""
    from scipy.optimize import lsq_linear, nnls

    found: Array = nnls(matrix, target, maxiter=50 * matrix.shape[1])[0]
    # On sparse rows under a penalty, SciPy's nnls can stop short of the optimum without a word.
    pulls = (target - matrix @ found) @ matrix
    if np.where(found > 0, np.abs(pulls), pulls).max() > _LARGEST_PULL * (1 + found.sum()):
        found = lsq_linear(matrix, target, (0, np.inf), "bvls", tol=1e-13).x.clip(0)
    return found
