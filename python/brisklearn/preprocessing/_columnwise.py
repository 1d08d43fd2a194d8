"""Arithmetic down the columns of a matrix, in blocks of rows that stay in the cache.

Each per-column operand is tiled to the block's shape. NumPy then runs one flat vector loop per
block however narrow the matrix is, and no temporary grows with the number of rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brisklearn._typing import Array

_BLOCK_CELLS = 16_384
_SAMPLE_ROWS = 31
# A sum of squares about a point this many deviations from the mean loses under two digits.
_FARTHEST_ORIGIN = 8


def _block_rows(matrix: Array) -> int:
    return max(1, min(len(matrix), _BLOCK_CELLS // matrix.shape[1]))


def _tiled(vector: Array, n_rows: int) -> Array:
    return np.repeat(vector[np.newaxis], n_rows, axis=0)


@dataclass(frozen=True)
class Moments:
    """Per column: the weight of its values that are not gaps, their mean and their deviation."""

    weight: Array
    mean: Array
    deviation: Array

    def merged(self, other: Moments) -> Moments:
        """The moments of both sets of rows together."""
        weight = self.weight + other.weight
        ours, theirs = (part.weight / np.where(weight > 0, weight, 1) for part in (self, other))
        step = np.where(ours * theirs > 0, other.mean - self.mean, 0)
        mean = np.where(ours > 0, self.mean + step * theirs, other.mean)
        within = np.hypot(self.deviation * np.sqrt(ours), other.deviation * np.sqrt(theirs))
        return Moments(weight, mean, np.hypot(within, step * np.sqrt(ours * theirs)))


def column_moments(matrix: Array, weights: Array | None = None) -> Moments:
    """Moments in float64, skipping NaN. A column that is all NaN has mean and deviation 0."""
    origin = _typical_values(matrix, weights)
    unit = None
    try:
        with np.errstate(over="raise", under="raise"):
            moments = _moments_about(origin, unit, matrix, weights)
    except FloatingPointError:
        low, high = column_range(matrix)
        exponent = np.frexp(np.nan_to_num(np.fmax(-low, high)))[1]
        unit = np.ldexp(1.0, exponent.clip(-1000, 1000))
        moments = _moments_about(origin, unit, matrix, weights)
    if (np.abs(moments.mean - origin) / _FARTHEST_ORIGIN > moments.deviation).any():
        moments = _moments_about(moments.mean, unit, matrix, weights)
    return moments


def _typical_values(matrix: Array, weights: Array | None) -> Array:
    """A middling value from each column itself, so that a constant one cancels exactly."""
    counted = range(len(matrix)) if weights is None else np.flatnonzero(weights)
    sample = np.sort(matrix[counted[:: 1 + len(counted) // _SAMPLE_ROWS]].astype(np.float64), 0)
    middle = (~np.isnan(sample)).sum(axis=0) // 2
    values: Array = np.nan_to_num(sample[middle, np.arange(matrix.shape[1])])
    return values


def _moments_about(
    origin: Array, unit: Array | None, matrix: Array, weights: Array | None
) -> Moments:
    """One pass. ``unit`` holds powers of two that bring the squares into float64's range."""
    size = _block_rows(matrix)
    origins = _tiled(origin if unit is None else origin / unit, size)
    buffer, counts, sums, squares = np.zeros((4, *origins.shape))
    has_gaps = matrix.dtype.kind == "f" and np.isnan(matrix.min())
    for start in range(0, len(matrix), size):
        block = matrix[start : start + size]
        n = len(block)
        offsets = buffer[:n]
        offsets[...] = block
        if unit is not None:
            offsets /= unit
        offsets -= origins[:n]
        share = None if weights is None else weights[start : start + n, np.newaxis]
        if has_gaps:
            gaps = np.isnan(offsets)
            offsets[gaps] = 0
            counts[:n] += ~gaps if share is None else ~gaps * share
        weighted = offsets if share is None else offsets * share
        sums[:n] += weighted
        offsets *= weighted
        squares[:n] += offsets
    total = len(matrix) if weights is None else weights.sum()
    weight = counts.sum(axis=0) if has_gaps else np.full(len(origin), total, np.float64)
    divisor = np.where(weight > 0, weight, 1)
    shift = sums.sum(axis=0) / divisor
    deviation = np.sqrt(np.maximum(squares.sum(axis=0) / divisor - shift * shift, 0))
    if unit is None:
        return Moments(weight, origin + shift, deviation)
    return Moments(weight, (origins[0] + shift) * unit, deviation * unit)


def column_range(matrix: Array) -> tuple[Array, Array]:
    """The least and the greatest value of each column in float64, skipping NaN."""
    size = _block_rows(matrix)
    low, high = matrix[:size].copy(), matrix[:size].copy()
    for start in range(size, len(matrix), size):
        block = matrix[start : start + size]
        n = len(block)
        np.fmin(low[:n], block, out=low[:n])
        np.fmax(high[:n], block, out=high[:n])
    return np.fmin.reduce(low).astype(np.float64), np.fmax.reduce(high).astype(np.float64)


def apply_steps(matrix: Array, steps: Sequence[tuple[np.ufunc, Array]]) -> Array:
    """A new matrix: each ufunc in turn, with its operand of one value per column."""
    result = np.empty(matrix.shape, np.float32 if matrix.dtype == np.float32 else np.float64)
    size = _block_rows(matrix)
    if result.dtype == np.float32:
        steps = _in_float32(steps)
    tiled = [(operation, _tiled(operand, size)) for operation, operand in steps]
    for start in range(0, len(matrix), size):
        block = result[start : start + size]
        block[...] = matrix[start : start + size]
        for operation, operand in tiled:
            operation(block, operand[: len(block)], out=block)
    return result


def _in_float32(steps: Sequence[tuple[np.ufunc, Array]]) -> Sequence[tuple[np.ufunc, Array]]:
    """The same steps with float32 operands, where that loses nothing but the last bit."""
    narrowed = []
    for operation, operand in steps:
        sizes = np.abs(operand[operand != 0])
        if ((sizes < 1e-30) | (sizes > 1e30)).any():
            return steps
        rounded = operand.astype(np.float32)
        narrowed.append((operation, rounded))
        if operation is np.subtract:
            # What rounding took from a large mean can be much of a narrow column's spread.
            narrowed.append((operation, (operand - rounded).astype(np.float32)))
    return narrowed
