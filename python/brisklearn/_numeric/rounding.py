"""Telling a column's variation from the rounding of its values."""

from __future__ import annotations

import numpy as np

from brisklearn._runtime.types import Array

SINGLE = float(np.finfo(np.float32).eps)
DOUBLE = float(np.finfo(np.float64).eps)
# The widest range, as a share of the values' size, that arithmetic leaves in what should be one
# number: a few steps in float32, which has no digits to spare, or a sum of many thousand terms in
# float64. Whole numbers are more likely exact.
WIDEST_ROUNDING, _WIDEST_AMONG_WHOLE = 8 * SINGLE, 4 * SINGLE
_WIDEST_IN_DOUBLE, _WIDEST_AMONG_WHOLE_DOUBLES = 128 * DOUBLE, 16 * DOUBLE
_SAMPLE_ROWS = 64


def precisions(matrix: Array) -> Array:
    """Each column's relative precision: that of float32 if its values are or once were float32."""
    if matrix.dtype == np.float32:
        return np.full(matrix.shape[1], SINGLE)
    sample = matrix[:: 1 + len(matrix) // _SAMPLE_ROWS]
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        fits = (sample.astype(np.float32) == sample).all(axis=0)
        # Whole numbers, halves and the like fit float32 without having been rounded to it.
        steps = sample[:, fits] * 2.0**6
        fits[fits] = (steps != np.rint(steps)).any(axis=0)
    return np.where(fits, SINGLE, DOUBLE)


def rounding_between(low: Array, high: Array, is_single: bool | Array) -> Array:
    """For each column that is constant but for its last bits, how far those reach; else 0."""
    ends = np.array([low, high])
    is_whole = (ends == np.rint(ends)).all(axis=0)
    in_single = np.where(is_whole, _WIDEST_AMONG_WHOLE, WIDEST_ROUNDING)
    in_double = np.where(is_whole, _WIDEST_AMONG_WHOLE_DOUBLES, _WIDEST_IN_DOUBLE)
    share = np.where(is_single | (precisions(ends) == SINGLE), in_single, in_double)
    reach = share * np.abs(ends).max(axis=0)
    is_rounding = (low < high) & np.isfinite(reach) & (high / 2 - low / 2 <= reach / 2)
    return np.where(is_rounding, reach, 0.0)


def without_rounding(matrix: Array, levels: Array, rounding: Array) -> Array:
    """``matrix``, or a copy with each column's level for the values within rounding of it."""
    if not rounding.any():
        return matrix
    with np.errstate(over="ignore"):
        return np.where(np.abs(matrix - levels) <= rounding, levels, matrix)
