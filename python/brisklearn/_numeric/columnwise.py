"""Arithmetic down the columns of a matrix, in blocks of rows that stay in the cache.

Each per-column operand is tiled to the block's shape. NumPy then runs one flat vector loop per
block however narrow the matrix is, and no temporary grows with the number of rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brisklearn._numeric.rounding import WIDEST_ROUNDING, rounding_between
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array

# An operation that takes values, an operand and ``out``, and its operand for each column.
Step = tuple[Callable[..., object], Array]

_BLOCK_CELLS = 16_384
_SAMPLE_ROWS = 31
# A sum of squares about a point this many deviations from the mean loses under two digits.
_FARTHEST_ORIGIN = 8


def _block_rows(matrix: Array) -> int:
    return max(1, min(len(matrix), _BLOCK_CELLS // matrix.shape[1]))


def _tiled(vector: Array, n_rows: int) -> Array:
    return vector[np.newaxis] if n_rows == 1 else vector[np.newaxis].repeat(n_rows, axis=0)


@stored_as("preprocessing.Moments")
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
        # In halves, since the difference of two means may overflow.
        half = np.where(ours * theirs > 0, other.mean / 2 - self.mean / 2, 0)
        mean = np.where(ours > 0, 2 * (self.mean / 2 + half * theirs), other.mean)
        within = np.hypot(self.deviation * np.sqrt(ours), other.deviation * np.sqrt(theirs))
        return Moments(weight, mean, np.hypot(within, half * (2 * np.sqrt(ours * theirs))))


def column_moments(matrix: Array, weights: Array | None = None) -> Moments:
    """``exact_moments``, with deviation 0 for a column that is constant but for its last bits."""
    moments = exact_moments(matrix, weights)
    rounding = column_rounding(matrix, moments.mean, moments.deviation, weights)
    return replace(moments, deviation=np.where(rounding > 0, 0, moments.deviation))


def exact_moments(matrix: Array, weights: Array | None = None) -> Moments:
    """Moments in float64, skipping NaN. A column that is all NaN has mean and deviation 0."""
    origin = _typical_values(matrix, weights)
    unit = None
    try:
        with np.errstate(over="raise", under="raise"):
            moments = _moments_about(origin, unit, matrix, weights)
    except FloatingPointError:
        if weights is not None:
            matrix, weights = matrix[weights > 0], weights[weights > 0]
        low, high = column_range(matrix)
        exponent = np.frexp(np.nan_to_num(np.fmax(-low, high)))[1]
        unit = np.ldexp(1.0, exponent.clip(-1000, 1023))
        moments = _moments_about(origin, unit, matrix, weights)
    if (np.abs(moments.mean / 2 - origin / 2) / _FARTHEST_ORIGIN > moments.deviation / 2).any():
        moments = _moments_about(moments.mean, unit, matrix, weights)
    return moments


def narrow_range(
    matrix: Array, mean: Array, deviation: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """``column_range``, or infinite ends where the moments show that it is more than rounding."""
    is_narrow = deviation <= WIDEST_ROUNDING * np.abs(mean)
    low, high = mean, mean
    if deviation[is_narrow].any():
        low, high = column_range(matrix if weights is None else matrix[weights > 0])
    return np.where(is_narrow, low, -np.inf), np.where(is_narrow, high, np.inf)


def column_rounding(
    matrix: Array, mean: Array, deviation: Array, weights: Array | None = None
) -> Array:
    """For each column that is constant but for its last bits, how far those reach; else 0."""
    if not deviation[deviation <= WIDEST_ROUNDING * np.abs(mean)].any():
        return np.zeros(len(mean))
    low, high = narrow_range(matrix, mean, deviation, weights)
    return rounding_between(low, high, matrix.dtype == np.float32)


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


def zero_within(values: Array, reach: Array, out: Array) -> None:
    """A step that makes values 0 if they are within ``reach`` of it."""
    out[...] = np.where(np.abs(values) <= reach, 0, values)


def apply_steps(matrix: Array, steps: Sequence[Step]) -> Array:
    """A new matrix: each step in turn. Only a result beyond its type's range is refused."""
    result = np.empty(matrix.shape, np.float32 if matrix.dtype == np.float32 else np.float64)
    size = _block_rows(matrix)
    fast = _in_float32(steps) if result.dtype == np.float32 else steps
    tiled = [(operation, _tiled(operand, size)) for operation, operand in fast]
    overflows: list[str] = []
    with np.errstate(over="call", call=lambda kind, _: overflows.append(kind)):
        for start in range(0, len(matrix), size):
            block = result[start : start + size]
            block[...] = matrix[start : start + size]
            for operation, operand in tiled:
                operation(block, operand[: len(block)], out=block)
            if overflows:
                _redo_overflows(matrix[start : start + size], steps, block)
                overflows.clear()
    return result


def _redo_overflows(rows: Array, steps: Sequence[Step], out: Array) -> None:
    """The steps are linear, so they can be taken in a unit in which no difference overflows."""
    quarters = rows.astype(np.float64) / 4
    for operation, operand in steps:
        is_factor = operation in (np.multiply, np.divide)
        operation(quarters, operand if is_factor else operand / 4, out=quarters)
    np.copyto(out, 4 * quarters, where=np.isinf(out))
    if (overflows := np.isinf(out).any(axis=0)).any():
        raise ValueError(
            f"Scaling column {overflows.argmax()} of X gives values beyond the range of "
            f"{out.dtype}. Drop the rows that lie that far out."
        )


def _in_float32(steps: Sequence[Step]) -> Sequence[Step]:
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
