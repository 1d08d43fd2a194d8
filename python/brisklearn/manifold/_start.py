"""Where a map starts."""

import math

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import with_values
from brisklearn._runtime.types import Array, Rows
from brisklearn.decomposition import PCA

# The standard deviation of the start's first axis.
START_SPREAD = 1e-4
# Rows that the components do not tell apart start this share of that apart.
_JITTER = 1e-4
# PCA needs no help with columns that span between 2**-this and 2**this.
_SAFE_EXPONENT = 40


def _in_safe_units(rows: Rows) -> Rows:
    highs, lows = (
        np.ravel(ends.toarray() if is_sparse(ends) else ends).astype(np.float64)
        for ends in (rows.max(axis=0), rows.min(axis=0))
    )
    _, exponent = math.frexp((highs / 2 - lows / 2).max())
    is_huge = max(highs.max(), -lows.min()) > 4.0**_SAFE_EXPONENT
    if abs(exponent) < _SAFE_EXPONENT and not is_huge:
        return rows
    # A constant column may be of any size.
    varies = highs > lows
    if is_sparse(rows):
        return with_values(rows, np.ldexp(rows.data * varies[rows.indices], -exponent))
    return np.ldexp(rows * varies, -exponent)


def principal_start(rows: Rows, n_axes: int, n_jobs: int | None) -> Array:
    """The leading principal components of two or more distinct rows, scaled down."""
    count = min(n_axes, *rows.shape)
    components = PCA(count, n_jobs=n_jobs).set_output(transform="default")
    start = np.zeros((rows.shape[0], n_axes))
    start[:, :count] = components.fit_transform(_in_safe_units(rows))
    start /= start[:, 0].std() or 1
    # The descent magnifies any difference, so the last bits, which the units decide, are dropped.
    start = np.round(start / _JITTER) + np.random.default_rng(0).standard_normal(start.shape)
    return start * (_JITTER * START_SPREAD)
