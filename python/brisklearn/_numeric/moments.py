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
from brisklearn._numeric.rounding import EPSILON, column_rounding
from brisklearn._numeric.summary import summarize
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array

# Beyond this and its inverse, sums of squares leave float64's range.
LARGEST_VALUE = 1e140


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
    return Moments(*summarize(matrix, weights)[:3])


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
