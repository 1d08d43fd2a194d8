"""The means and variances of columns, at any offset.

``exact_moments`` takes whatever a table may hold: missing values, integers, and sizes whose squares
leave float64's range. ``centres_and_variances`` is for models that go on to sum squares themselves,
so it refuses such sizes, and in return takes one threaded native pass, or sparse rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._numeric.columnwise import block_rows, column_range, tiled
from brisklearn._numeric.rounding import EPSILON, column_rounding
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array

# Beyond this and its inverse, sums of squares leave float64's range.
LARGEST_VALUE = 1e140
_SAMPLE_ROWS = 31
# A sum of squares about a point this many deviations from the mean loses under two digits.
_FARTHEST_ORIGIN = 8


@stored_as("preprocessing.Moments")
@dataclass(frozen=True)
class Moments:
    """Per column: the weight of its values that are not gaps, their mean and their deviation."""

    weight: Array
    mean: Array
    deviation: Array

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore"):
            return self.deviation * self.deviation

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
    size = block_rows(matrix)
    origins = tiled(origin if unit is None else origin / unit, size)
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


def complete_moments(rows: Array, weights: Array | None, threads: int) -> Moments:
    """The native pass, for float rows without NaN. A variance that overflows is not finite."""
    total = len(rows) if weights is None else weights.sum()
    means, variances = _core.column_moments(rows, weights, threads)
    return Moments(np.full(len(means), float(total)), means, np.sqrt(variances))


def centres_and_variances(
    X: Any, weights: Array | None, threads: int, is_centred: bool = True, name: str = "X"
) -> tuple[Array, Array]:
    """Each column's weighted mean, or 0 if not ``is_centred``, and its mean square about that."""
    with np.errstate(over="ignore", invalid="ignore"):
        means, variances = _core.column_moments(X, weights, threads)
        squares = variances + means**2
    fits = squares < LARGEST_VALUE**2
    if not fits.all():
        raise ValueError(
            f"Column {fits.argmin()} of {name} holds values beyond ±{LARGEST_VALUE:g}, whose "
            "squares cannot be summed. Rescale it."
        )
    return (means, variances) if is_centred else (np.zeros_like(means), squares)


def refuse_tiny_columns(X: Any, centres: Array, variances: Array, name: str = "X") -> None:
    """For fits in which even the smallest column counts: its variance must not underflow."""
    limit = 1 / LARGEST_VALUE
    suspects = np.flatnonzero((variances < limit**2) & (np.abs(centres) < limit / EPSILON))
    if len(suspects) and X.dtype == np.float64:
        sizes = abs(X[:, suspects]).sum(axis=0)
        is_tiny = (sizes > 0) & (sizes < X.shape[0] * limit / EPSILON)
        if is_tiny.any():
            raise ValueError(
                f"Column {suspects[is_tiny.argmax()]} of {name} varies by less than {limit:g}, too "
                "little for its squares to be told from zero. Rescale it."
            )
