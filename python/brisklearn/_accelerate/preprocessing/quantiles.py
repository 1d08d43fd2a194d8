"""Medians and percentiles of all columns from one sort, with NumPy's arithmetic."""

import numpy as np

from brisklearn._accelerate.fallback import require
from brisklearn._numeric.summary import sorted_columns
from brisklearn._runtime.types import Array

EMPTY_COLUMN = "a column without values"


def median_and_percentiles(matrix: Array, percents: Array) -> tuple[Array, Array]:
    """Shapes (n_columns,) and (n_percents, n_columns). NaN is left out."""
    parts = [_of_group(ordered, percents) for ordered in sorted_columns(matrix)]
    return np.concatenate([part[0] for part in parts]), np.hstack([part[1] for part in parts])


def _of_group(ordered: Array, percents: Array) -> tuple[Array, Array]:
    columns, last = np.arange(len(ordered)), np.full(len(ordered), ordered.shape[1] - 1)
    if np.isnan(ordered[:, -1]).any():
        last -= np.isnan(ordered).sum(axis=1)
    require(last.min() >= 0, EMPTY_COLUMN)
    largest = np.abs([ordered[:, 0], ordered[columns, last]]).max()
    require(largest < np.finfo(ordered.dtype).max / 2, "infinite or huge values")
    median = (ordered[columns, last // 2] + ordered[columns, (last + 1) // 2]) / 2
    places = np.outer(percents / 100, last)
    below = places.astype(np.intp)
    low, high = ordered[columns, below], ordered[columns, np.minimum(below + 1, last)]
    share, rise = places - below, high - low
    return median, np.where(share < 0.5, low + rise * share, high - rise * (1 - share))
