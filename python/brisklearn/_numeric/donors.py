"""Filling each gap from the nearest rows that have the value. NaN marks what is missing."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array

# A search holds about this many donors at once, however many gaps there are.
_DONORS_AT_ONCE = 1 << 18
# It takes enough rows for many threads, unless they have more donors than this.
_FEWEST_ROWS, _MOST_DONORS = 64, 1 << 23

# For each gap of some rows, in their order, the distances and indices of its donors, nearest
# first. Where there are too few, the rest are NaN and -1.
Search = Callable[[Array], tuple[Array, Array]]


def receivers(gaps: Array, k: int) -> Iterator[Array]:
    """The indices of the rows that have gaps, in batches for one search each."""
    counts = gaps.sum(axis=1)
    rows = counts.nonzero()[0]
    each = k * int(counts.max(initial=1))
    step = max(_DONORS_AT_ONCE // each, min(_FEWEST_ROWS, _MOST_DONORS // each), 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def donated(
    rows: Array, columns: Array, distances: Array, donors: Array, weighting: Any, means: Array
) -> Array:
    """The value for each gap, which lies in one of ``columns``. Without donors, its mean."""
    if donors[:, -1].min() >= 0:
        return _average(rows[donors, columns[:, None]], distances, weighting)
    counts, values = (donors >= 0).sum(axis=1), means[columns]
    for count in np.unique(counts[counts > 0]):
        gaps = counts == count
        offered = rows[donors[gaps, :count], columns[gaps, None]]
        values[gaps] = _average(offered, distances[gaps, :count], weighting)
    return values


def _average(values: Array, distances: Array, weighting: Any) -> Array:
    if callable(weighting):
        weights = np.asarray(weighting(distances), np.float64)
        is_valid = weights.shape == distances.shape and ((weights >= 0) & (weights < np.inf)).all()
        if not (is_valid and weights.any(axis=1).all()):
            raise ValueError(
                "The weights function must give each distance a finite weight, none negative, "
                "and at least one above zero for each missing value."
            )
        weights = weights / weights.max(axis=1, keepdims=True)
    elif weighting == "distance":
        # In units of the nearest, which takes care of donors at distance 0.
        weights = np.ones_like(distances)
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    else:
        return np.asarray(values.sum(axis=1, dtype=np.float64) / values.shape[1])
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))
