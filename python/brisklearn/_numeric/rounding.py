"""Telling a column's variation from the rounding of its values."""

from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.columnwise import column_range
from brisklearn._runtime.types import Array

SINGLE_EPSILON = float(np.finfo(np.float32).eps)
EPSILON = float(np.finfo(np.float64).eps)
# The widest range, as a share of the values' size, that arithmetic leaves in what should be one
# number: a few steps in float32, which has no digits to spare, or a sum of many thousand terms in
# float64. Whole numbers are more likely exact.
_WIDEST_IN_SINGLE, _WIDEST_AMONG_WHOLE = 8 * SINGLE_EPSILON, 4 * SINGLE_EPSILON
_WIDEST_IN_DOUBLE, _WIDEST_AMONG_WHOLE_DOUBLES = 128 * EPSILON, 16 * EPSILON


def fit_float32(values: Array) -> Array:
    """For each column, whether float32 holds all its values, whatever their type is now."""
    with np.errstate(over="ignore", under="ignore"):
        fits: Array = (values.astype(np.float32) == values).all(axis=0)
    return fits


def precisions(matrix: Array) -> Array:
    """Each column's relative precision: that of float32 if its values are or once were float32.

    It errs towards float64, so it may be asked about a few rows.
    """
    if matrix.dtype == np.float32:
        return np.full(matrix.shape[1], SINGLE_EPSILON)
    sample = matrix[:: 1 + len(matrix) // 64]
    fits = fit_float32(sample)
    # Whole numbers, halves and the like fit float32 without having been rounded to it.
    steps = sample[:, fits] * 2.0**6
    fits[fits] = (steps != np.rint(steps)).any(axis=0)
    return np.where(fits, SINGLE_EPSILON, EPSILON)


def shown_rounding(matrix: Array) -> Array:
    """The relative rounding that each column's bits show. Whole numbers and halves show none."""
    values = matrix[:: 1 + len(matrix) // 2048]
    is_single, is_whole = fit_float32(values), (np.rint(values) == values).all(axis=0)
    # Values such as 5.5 leave float32's last three bits unused.
    with np.errstate(over="ignore"):
        is_short = is_single & ~(values.astype(np.float32).view(np.uint32) & 7).any(axis=0)
    largest = np.abs(values).max(axis=0)
    rounding = np.where(is_single, SINGLE_EPSILON, EPSILON)
    return np.where(is_short | (is_whole & (largest * rounding < 2)), 0, rounding)


def rounding_between(low: Array, high: Array, is_single: bool | Array) -> Array:
    """For each column that is constant but for its last bits, how far those reach; else 0."""
    ends = np.array([low, high])
    is_whole = (ends == np.rint(ends)).all(axis=0)
    in_single = np.where(is_whole, _WIDEST_AMONG_WHOLE, _WIDEST_IN_SINGLE)
    in_double = np.where(is_whole, _WIDEST_AMONG_WHOLE_DOUBLES, _WIDEST_IN_DOUBLE)
    share = np.where(is_single | (precisions(ends) == SINGLE_EPSILON), in_single, in_double)
    reach = share * np.abs(ends).max(axis=0)
    is_rounding = (low < high) & np.isfinite(reach) & (high / 2 - low / 2 <= reach / 2)
    return np.where(is_rounding, reach, 0.0)


def narrow_range(
    matrix: Array, mean: Array, deviation: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """``column_range``, or infinite ends where the moments show that it is more than rounding."""
    is_narrow = deviation <= _WIDEST_IN_SINGLE * np.abs(mean)
    low, high = mean, mean
    if deviation[is_narrow].any():
        low, high = column_range(matrix if weights is None else matrix[weights > 0])
    return np.where(is_narrow, low, -np.inf), np.where(is_narrow, high, np.inf)


def column_rounding(
    matrix: Array, mean: Array, deviation: Array, weights: Array | None = None
) -> Array:
    """For each column that is constant but for its last bits, how far those reach; else 0."""
    if not deviation[deviation <= _WIDEST_IN_SINGLE * np.abs(mean)].any():
        return np.zeros(len(mean))
    low, high = narrow_range(matrix, mean, deviation, weights)
    return rounding_between(low, high, matrix.dtype == np.float32)


def constant_columns(X: Any, weights: Array | None, centres: Array, deviations: Array) -> Array:
    """A mask of the columns, dense or sparse, that vary in no more than their last bits."""
    is_constant: Array = deviations == 0
    suspects = np.flatnonzero(~is_constant & (deviations <= _WIDEST_IN_SINGLE * np.abs(centres)))
    if len(suspects):
        values = X[:, suspects].toarray() if is_sparse(X) else X[:, suspects]
        values = values if weights is None else values[weights > 0]
        low, high = column_range(values)
        rounding = shown_rounding(np.vstack([low, high, values[:: 1 + len(values) // 32]]))
        # Whole numbers get no finer bound here: a slope across so few bits needs an intercept so
        # large that predictions would lose their digits.
        share = np.where(rounding == SINGLE_EPSILON, _WIDEST_IN_SINGLE, _WIDEST_IN_DOUBLE)
        is_constant[suspects] = high - low <= share * np.abs(centres[suspects])
    return is_constant


def divisor_for(spread: Array, level: Array) -> Array:
    """Each column's spread, or 1 where it is no more than the rounding of values at its level."""
    return np.where(spread <= 4 * EPSILON * np.abs(level), 1.0, spread)


def without_rounding(matrix: Array, levels: Array, rounding: Array) -> Array:
    """``matrix``, or a copy with each column's level for the values within rounding of it."""
    if not rounding.any():
        return matrix
    with np.errstate(over="ignore"):
        return np.where(np.abs(matrix - levels) <= rounding, levels, matrix)
