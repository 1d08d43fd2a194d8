"""Features as piecewise linear functions of one column each, so that one native call makes all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from brisklearn._numeric.moments import exact_moments
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn._trees.structure import ReadOnlyArrays

_KNOTS = 32
_RAMPS = 8
# A value this many deviations from the mean counts about two thirds as much.
_SOFT_LIMIT = 3.0
_FEWEST_FLAGGED_ROWS = 3


class Curve(NamedTuple):
    """It is flat beyond its first and last knot."""

    source: int
    xs: Sequence[float] | Array
    ys: Sequence[float] | Array
    fill: float  # for a missing value


@stored_as("ensemble.Curves")
@dataclass(frozen=True, eq=False)
class Curves(ReadOnlyArrays):
    """Many curves end to end, as ``_core.Curves`` reads them."""

    sources: Array
    starts: Array
    xs: Array
    ys: Array
    fills: Array

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> Self:
        return cls(
            np.array([curve.source for curve in curves], np.int64),
            np.cumsum([0, *(len(curve.xs) for curve in curves)], dtype=np.int64),
            np.concatenate([[], *(curve.xs for curve in curves)]),
            np.concatenate([[], *(curve.ys for curve in curves)]),
            np.array([curve.fill for curve in curves], np.float64),
        )


class Quantity:
    """The curves of a column of numbers. Each is centred on the column's values."""

    def __init__(self, source: int, values: Array) -> None:
        self._source = source
        self._sorted = np.sort(values[~np.isnan(values)]).astype(np.float64)
        self._missing_share = 1 - len(self._sorted) / len(values)
        self._distinct = np.unique(self._sorted)

    def missing_flag(self) -> Iterator[Curve]:
        if 0 < (share := self._missing_share) < 1:
            yield Curve(self._source, [0], [-share], 1 - share)

    def line(self) -> Iterator[Curve]:
        """The standardised value, within the range that was seen."""
        if len(self._distinct) > 1:
            ends = self._distinct[[0, -1]]
            yield Curve(self._source, ends, self._standardised(ends), 0)

    def bell(self) -> Iterator[Curve]:
        """Between the standardised value, which keeps gaps, and the rank, which tames skew."""
        from scipy.special import ndtri

        if len(self._distinct) < 2:
            return
        values, knots = self._sorted, self._knots(_KNOTS)
        ranks = np.searchsorted(values, knots) + np.searchsorted(values, knots, "right") + 1
        standard = self._standardised(knots)
        heights = ndtri(ranks / (2 * len(values) + 2))
        heights += standard / np.hypot(1, standard / _SOFT_LIMIT)
        counts = np.bincount(np.searchsorted(knots, values))
        heights -= np.average(heights, weights=counts)
        heights /= np.sqrt(np.average(heights**2, weights=counts))
        yield Curve(self._source, knots, heights, 0)

    def ramps(self) -> Iterator[Curve]:
        """Each rises from one quantile to the next, so that their sums can take any shape."""
        if len(self._distinct) < 3:
            return
        knots = self._knots(_RAMPS)
        # Rows on a ramp count as half way up.
        passed = np.searchsorted(self._sorted, knots[:-1], "right")
        passed += np.searchsorted(self._sorted, knots[1:])
        for start, mean in enumerate(1 - passed / (2 * len(self._sorted))):
            yield Curve(self._source, knots[start : start + 2], [-mean, 1 - mean], 0)

    def _knots(self, n_pieces: int) -> Array:
        def quantiles(values: Array) -> Array:
            return values[np.arange(n_pieces + 1) * (len(values) - 1) // n_pieces]

        knots = np.unique(quantiles(self._sorted))
        # Where one value fills most rows, the others still need knots.
        is_coarse = 2 * len(knots) <= n_pieces or len(self._distinct) <= n_pieces
        return np.union1d(knots, quantiles(self._distinct)) if is_coarse else knots

    def _standardised(self, values: Array) -> Array:
        moments = exact_moments(self._sorted[:, np.newaxis])
        deviation = max(moments.deviation[0], np.finfo(np.float64).smallest_normal)
        standard: Array = (values / 2 - moments.mean[0] / 2) / deviation * 2
        return standard


class Category:
    """The curves of a column of codes. Missing and unseen values are one more level, the last."""

    def __init__(self, source: int, codes: Array, n_categories: int) -> None:
        self.source = source
        self.levels = np.nan_to_num(codes, nan=n_categories).astype(np.int32)
        self.counts = np.bincount(self.levels, minlength=n_categories + 1)
        self.n_levels = int(np.count_nonzero(self.counts))

    def lookup(self, values: Array) -> Curve:
        """The curve that gives each level its value."""
        return Curve(self.source, np.arange(len(values)), values, values[-1])

    def flags(self, most: int) -> Iterator[Curve]:
        """One-hot, centred, for the commonest levels."""
        commonest = np.argsort(-self.counts, kind="stable")[: 1 if self.n_levels == 2 else most]
        for level in commonest[self.counts[commonest] >= _FEWEST_FLAGGED_ROWS].tolist():
            share = self.counts[level] / len(self.levels)
            fill = (level == len(self.counts) - 1) - share
            yield Curve(self.source, np.arange(level - 1, level + 2), np.r_[0, 1, 0] - share, fill)
