"""What scalers and imputers learn of each column, dense or sparse. NaN is left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.columnwise import threads_for
from brisklearn._numeric.rounding import rounding_between
from brisklearn._runtime.types import Array, Rows

# Columns are sorted in groups of about this many cells, so that the copy stays small.
_GROUP_CELLS = 1 << 21
# A range this wide, as a share of the values' size, is far more than rounding in any type.
_SURELY_VARYING = 1e-4


class Summary(NamedTuple):
    """Per column. One without values has weight, mean and deviation 0, and NaN for its ends."""

    weight: Array
    mean: Array
    deviation: Array
    low: Array
    high: Array


def summarize(X: Rows, weights: Array | None = None) -> Summary:
    """At any offset and size, and with the same bits for every type and layout of a dense X."""
    return Summary(*_core.summarize_columns(X, weights, threads_for(X.size)))


def rounding_of(low: Array, high: Array, is_single: bool | Array) -> Array:
    """``rounding_between``, after a quick look for any column that is narrow enough."""
    # Only a range without 0 can be narrow, which rules out nearly all sparse columns.
    suspects = np.flatnonzero(((low > 0) | (high < 0)) & (low < high))
    lows, highs = low[suspects], high[suspects]
    if (highs - lows <= _SURELY_VARYING * np.abs(highs)).any():
        return rounding_between(low, high, is_single)
    return np.zeros(len(low))


def sorted_columns(matrix: Array) -> Iterator[Array]:
    """A few columns at a time, as sorted rows with NaN last."""
    step = max(1, _GROUP_CELLS // len(matrix))
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    for start in range(0, matrix.shape[1], step):
        ordered = np.array(matrix[:, start : start + step].T, dtype, order="C")
        ordered.sort()  # NumPy's sort is vectorised, and faster than a selection in C++.
        yield ordered


def column_middles(X: Rows, middle: str) -> Array:
    """Each column's "median", or its least "most_frequent" value; NaN if it has none."""
    groups = [X.T.tocsr()] if is_sparse(X) else sorted_columns(X)
    return np.concatenate([_core.row_middles(g, middle, threads_for(g.size)) for g in groups])


def present_values(X: Rows) -> Iterator[Array]:
    """Each column without its gaps, as float64 that a function may change."""
    columns = X.tocsc() if is_sparse(X) else X
    for index in range(X.shape[1]):
        values = columns[:, [index]].toarray()[:, 0] if is_sparse(X) else X[:, index]
        yield values[~np.isnan(values)].astype(np.float64, copy=False)
