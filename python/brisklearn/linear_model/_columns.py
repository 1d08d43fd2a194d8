"""Where most values of a column lie, and how far apart, whatever its outliers."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import dense_rows, row_blocks
from brisklearn._runtime.types import Array, Rows

# A column whose deviation is more than this many typical spreads has outliers.
FAR = 8
_SAMPLE_ROWS = 32
_GOLDEN_STEPS = np.arange(1, 129) * 0.6180339887498949 % 1


def sample_of(n_rows: int, count: int = _SAMPLE_ROWS) -> Array:
    """Positions from all over a table. The golden ratio keeps them out of step with cycles."""
    if n_rows <= count:
        return np.arange(n_rows)
    return (_GOLDEN_STEPS[:count] * n_rows).astype(np.intp)


def sample_rows(X: Rows) -> Array:
    return dense_rows(X[sample_of(X.shape[0])]).astype(np.float64)


def with_columns(X: Rows, columns: Array) -> Rows:
    """X of either kind, with dense columns after its own."""
    if not is_sparse(X):
        return np.hstack([X, columns])
    from scipy import sparse

    return sparse.hstack([X, sparse.csr_array(columns)], format="csr")


def middles(X: Array) -> Array:
    """A value from the middle of each column, which outliers do not move."""
    sample = np.sort(X if len(X) <= _SAMPLE_ROWS else sample_rows(X), axis=0)
    values: Array = sample[len(sample) // 2].astype(np.float64)
    return values


def typical_spreads(X: Any, varies: Array, threads: int = 1) -> Array:
    """How far a column's values lie from its middle, where they differ from it.

    It is a geometric mean, on which outliers have little hold.
    """
    if is_sparse(X):
        sums, counts = _core.column_log_sizes(X, threads)
        sums *= np.log(2)
        # The middle of the other columns is zero.
        if len(full := np.flatnonzero(counts > X.shape[0] / 2)):
            sample = X[sample_of(X.shape[0])][:, full].toarray()
            is_seen = np.ptp(sample, axis=0) > 0
            found = log_distances(sample[:, is_seen], middles(sample)[is_seen])
            sums[full[is_seen]], counts[full[is_seen]] = found
    else:
        sample = sample_rows(X)
        middle = middles(sample)
        sums, counts = log_distances(sample, middle)
        for rows in row_blocks(len(X), X.shape[1], fewest=1024):
            if len(unseen := np.flatnonzero(varies & (counts < 4))) == 0:
                break
            more_sums, more_counts = log_distances(X[rows].take(unseen, axis=1), middle[unseen])
            sums[unseen] += more_sums
            counts[unseen] += more_counts
    spreads: Array = np.exp(sums / np.maximum(counts, 1))
    return spreads


def evened_weights(X: Array, middle: Array, spreads: Array) -> Array:
    """Weights under which no row of a dense X lies far beyond the typical spreads."""
    reaches = [(np.abs(X[rows] - middle) / spreads).max(axis=1) for rows in row_blocks(*X.shape)]
    weights: Array = (np.concatenate(reaches) / 100).clip(1, 1e150) ** -2.0
    return weights


def log_distances(values: Array, middle: Array) -> tuple[Array, Array]:
    """By column, the sum of the logarithms of the distances that are not 0, and their count."""
    distances = np.abs(values - middle)
    differs = distances > 0
    return np.log(distances, out=distances, where=differs).sum(axis=0), differs.sum(axis=0)
