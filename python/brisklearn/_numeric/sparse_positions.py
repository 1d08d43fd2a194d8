"""The positions of sparse rows along given axes, about a mean that is never subtracted whole."""

import numpy as np

from brisklearn import _core
from brisklearn._input.sparse import with_values
from brisklearn._numeric.design import project, row_blocks
from brisklearn._runtime.types import Array, Sparse

# A mean of this many deviations costs two digits if it is subtracted only after a product.
_FAR = 100


def far_columns(mean: Array, variances: Array) -> Array:
    """A mask of the means that are large beside the least of these variances that is not 0."""
    least = variances[variances > 0].min() if variances.any() else 0.0
    return np.asarray(np.abs(mean) > _FAR * np.sqrt(least))


def _near_part(X: Sparse, is_far: Array) -> Sparse:
    return with_values(X, np.where(is_far[X.indices], 0, X.data)) if is_far.any() else X


def project_sparse(X: Sparse, mean: Array, axes: Array, is_far: Array, threads: int) -> Array:
    """(X - mean) axes', in float64. Only the columns that are far are centred first."""
    far = np.flatnonzero(is_far)
    positions = _core.linear_scores(_near_part(X, is_far), axes, threads)
    positions -= np.einsum("ij,j->i", axes, np.where(is_far, 0, mean))
    if len(far):
        values, far_axes = X[:, far], axes.take(far, axis=1)
        for rows in row_blocks(X.shape[0], len(far), fewest=len(axes)):
            positions[rows] += project(values[rows].toarray(), mean[far], far_axes, threads)
    return positions


def squared_distances(X: Sparse, mean: Array, is_far: Array) -> tuple[Array, Array]:
    """Of each row from the mean; and the size of the terms that were summed for that."""
    near_mean, far = np.where(is_far, 0, mean), np.flatnonzero(is_far)
    near = _near_part(X, is_far)
    terms = (
        with_values(X, np.square(near.data, dtype=np.float64)).sum(axis=1)
        + np.square(near_mean).sum()
    )
    if len(far):
        values = X[:, far]
        for rows in row_blocks(X.shape[0], len(far)):
            terms[rows] += np.square(values[rows].toarray() - mean[far]).sum(axis=1)
    return terms - 2 * (near @ near_mean), terms
