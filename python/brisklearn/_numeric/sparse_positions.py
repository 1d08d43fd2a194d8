"""The positions of sparse rows along given axes, about a mean that is never subtracted whole."""

from collections.abc import Callable

import numpy as np

from brisklearn import _core
from brisklearn._input.sparse import with_values
from brisklearn._numeric.design import project, row_blocks
from brisklearn._runtime.types import Array, Sparse

Multiplier = Callable[[Array], Array]

# A product copies its dense side, so it takes that in strips of this many vectors.
_STRIP = 20
# A mean of this many deviations costs two digits if it is subtracted only after a product.
_FAR = 100


def multiplier(X: Sparse, threads: int) -> Multiplier:
    """The function from a matrix of factors to X times it, in float64."""
    starts, columns = X.indptr.astype(np.int64, copy=False), X.indices.astype(np.int32, copy=False)
    centre, scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
    values = X.data.astype(np.float64, copy=False)
    return _core.SparseDesign(starts, columns, values, centre, scale, None, threads).multiply


def strips(count: int) -> list[slice]:
    return row_blocks(count, 1, cells=_STRIP)


def far_columns(mean: Array, variances: Array) -> Array:
    """A mask of the means that are large beside the least of these variances that is not 0."""
    least = variances[variances > 0].min() if variances.any() else 0.0
    return np.asarray(np.abs(mean) > _FAR * np.sqrt(least))


def project_sparse(X: Sparse, mean: Array, axes: Array, is_far: Array, threads: int) -> Array:
    """(X - mean) axes', in float64. Only the columns that are far are centred first."""
    is_used = np.zeros(len(mean), bool)
    is_used[X.indices] = True
    used, far = np.flatnonzero(is_used & ~is_far), np.flatnonzero(is_far)
    positions = np.zeros((X.shape[0], len(axes)))
    if len(used):
        multiply = multiplier(X if len(used) == len(mean) else X[:, used], threads)
        for strip in strips(len(axes)):
            positions[:, strip] = multiply(axes[strip].take(used, axis=1).T)
    positions -= np.einsum("ij,j->i", axes, np.where(is_far, 0, mean))
    if len(far):
        values, far_axes = X[:, far], axes.take(far, axis=1)
        for rows in row_blocks(X.shape[0], len(far), fewest=len(axes)):
            positions[rows] += project(values[rows].toarray(), mean[far], far_axes, threads)
    return positions


def squared_distances(X: Sparse, mean: Array, is_far: Array) -> tuple[Array, Array]:
    """Of each row from the mean; and the size of the terms that were summed for that."""
    near_mean, far = np.where(is_far, 0, mean), np.flatnonzero(is_far)
    near = with_values(X, np.where(is_far[X.indices], 0, X.data.astype(np.float64)))
    terms = with_values(X, near.data**2).sum(axis=1) + np.square(near_mean).sum()
    if len(far):
        values = X[:, far]
        for rows in row_blocks(X.shape[0], len(far)):
            terms[rows] += np.square(values[rows].toarray() - mean[far]).sum(axis=1)
    return terms - 2 * (near @ near_mean), terms
