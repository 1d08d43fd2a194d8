"""Factorisations of small dense matrices."""

import numpy as np

from brisklearn._runtime.types import Array


def cholesky(matrix: Array, ridge: float = 0.0) -> tuple[Array, float]:
    """The upper factor of matrix + ridge I, and an estimate of its condition number.

    That is infinite on failure.
    """
    from scipy.linalg.lapack import dpocon, dpotrf

    if len(matrix) == 0:
        return matrix, np.inf
    own = np.abs(matrix, order="C")
    norm = own.sum(axis=0).max() + ridge
    own[:] = matrix
    own.flat[:: len(own) + 1] += ridge
    # LAPACK is faster on the lower triangle.
    lower, failure = dpotrf(own.T, lower=True, overwrite_a=True)
    inverse_condition = 0 if failure else dpocon(lower, norm, "L")[0]
    root = lower.T
    return root, 1 / inverse_condition if inverse_condition > 0 else np.inf


def orthogonal_columns(factor: Array, is_well_conditioned: bool = False) -> tuple[Array, Array]:
    """A factor with the same F F' whose columns are orthogonal, and their squared lengths."""
    from scipy.linalg import svd

    if is_well_conditioned:
        factor = factor @ np.linalg.eigh(factor.T @ factor)[1]
    elif factor.size:
        longest_first = np.argsort(-np.abs(factor).max(axis=1), kind="stable")
        factor = factor @ svd(factor[longest_first], full_matrices=False, check_finite=False)[2].T
    return factor, np.einsum("ij,ij->j", factor, factor)
