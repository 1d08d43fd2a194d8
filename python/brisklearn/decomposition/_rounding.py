"""Keeping rounding from deciding what PCA finds."""

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.columnwise import column_range
from brisklearn._numeric.rounding import precisions
from brisklearn._numeric.spectrum import rounding_variances
from brisklearn._runtime.types import Array, Rows, Sparse

# The largest rounding error among many rows, in standard deviations of such errors.
WORST_ROUNDING = 16
# As many as ``precisions`` looks at.
_SAMPLE_ROWS = 64
# A difference of variances below this share of them has lost half its digits.
_CANCELLED = 1e-8


def input_rounding(X: Rows, mean: Array, variances: Array, is_whitened: bool) -> Array:
    """For each column, more than the variance that rounding its values gives any direction."""
    # The least values take another pass, worth it only where rounding would be scaled up.
    if is_sparse(X):
        precision, starts_at_zero = _sparse_precisions(X), is_whitened and _starts_at_zero(X)
    else:
        precision, starts_at_zero = precisions(X), is_whitened and column_range(X)[0] == 0
    return rounding_variances(mean, variances, precision, starts_at_zero, X.shape[0])


def _sparse_precisions(X: Sparse) -> Array:
    sample = X[:: 1 + X.shape[0] // _SAMPLE_ROWS]
    precision, used = precisions(np.zeros((1, X.shape[1]), X.dtype)), np.unique(sample.indices)
    precision[used] = precisions(sample[:, used].toarray())
    return precision


def _starts_at_zero(X: Sparse) -> Array:
    has_zeros: Array = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    has_zeros[X.indices[X.data < 0]] = False
    return has_zeros


def variance_left(total: float, by_column: Array, variances: Array, axes: Array) -> float:
    """What the ``axes``, which have these ``variances``, leave of the columns' ``total``."""
    rest = float(total - variances.sum())
    if rest > _CANCELLED * total:
        return rest
    # By column, only a huge one cancels, and it has no more left than its part off the axes.
    left = by_column - np.einsum("i,ij,ij->j", variances, axes, axes)
    most = np.abs(left).sum() * (1 - np.einsum("ij,ij->j", axes, axes)).clip(0)
    has_cancelled = left < _CANCELLED * by_column
    return float(np.where(has_cancelled, left.clip(-most, most), left).sum())
