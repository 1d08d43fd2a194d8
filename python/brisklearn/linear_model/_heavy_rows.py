"""The errors of least squares where weights mean importance, not precision.

The fit then rests on its few heavy rows. It passes close to them, which hides their noise, and it
is less certain than the number of rows suggests.
"""

from __future__ import annotations

import numpy as np

from brisklearn._numeric.design import squared_lengths, triangular_factor
from brisklearn._runtime.types import Array
from brisklearn.linear_model._least_squares import Problem

# Uneven weights matter if they add this share to the variance of a new row's error.
_MATERIAL = 0.01
# The logarithm of the likelihood ratio at which equal noise is believed.
_DECISIVE = 5
# With less than this share of the usual slack, the heavy rows' residuals cannot show their noise.
_LEAST_SLACK = 0.25


def heavy_row_errors(
    problem: Problem, factor: Array, coef: Array
) -> tuple[Array, Array, float] | None:
    """None unless heavy rows matter, and their noise is as large as the others' or is hidden.

    Otherwise it returns E, for which |E [x - centre, 1]|² is a fitted value's variance in units of
    the noise's; each target's noise, or 0 if its heavy rows are more precise; and the degrees of
    freedom of that.
    """
    shares, n_rows, rank = problem.shares, problem.n_counted, factor.shape[1]
    n_free = rank + problem.fit_intercept
    if n_free == n_rows or (n_free + 2) * (shares @ shares - 1 / n_rows) < _MATERIAL:
        return None
    directions = np.ascontiguousarray(factor.T)
    slack = 1 - shares * problem.fit_intercept
    slack -= shares * squared_lengths(problem.X, problem.centre, directions, problem.threads)
    squares = problem.residuals(coef) ** 2
    kept = np.flatnonzero((shares > 0) & (slack > 1e-12))
    weights, slack, squares = shares[kept], slack[kept], squares[kept]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.log(weights @ squares / squares.sum(axis=0)) - np.log(weights).mean()
    is_equal = len(kept) / 2 * log_ratios > _DECISIVE
    is_equal |= weights @ slack < _LEAST_SLACK * (1 - n_free / n_rows)
    if not (len(kept) and is_equal.any()):
        return None
    noise = np.sqrt(weights @ squares / (weights @ slack)) * is_equal
    freedom = max((weights @ slack) ** 2 / (weights**2 @ slack), 1)

    whitening = np.zeros((len(factor) + 1, rank + 1))
    whitening[:-1, :-1] = factor * problem.deviations[:, np.newaxis]
    whitening[-1, -1] = problem.fit_intercept
    scale = np.append(problem.scale, 1)
    table = np.column_stack([problem.X, np.ones(len(shares), problem.X.dtype)])
    root = triangular_factor(table, np.append(problem.centre, 0), scale, shares**2)
    return root @ whitening @ whitening.T * scale, noise, float(freedom)
