"""Factorisations of small dense matrices."""

import numpy as np

from brisklearn._runtime.types import Array


def cholesky(matrix: Array) -> tuple[Array, float]:
    """The upper factor and an estimate of the condition number, which is infinite on failure."""
    from scipy.linalg.lapack import dpocon, dpotrf

    if len(matrix) == 0:
        return matrix, np.inf
    root, failure = dpotrf(matrix.T)
    inverse_condition = 0 if failure else dpocon(root, np.abs(matrix).sum(axis=0).max())[0]
    return root, 1 / inverse_condition if inverse_condition > 0 else np.inf


def orthogonal_columns(factor: Array) -> tuple[Array, Array]:
    """A factor with the same F F' whose columns are orthogonal, and their squared lengths."""
    from scipy.linalg import svd

    if factor.size:
        longest_first = np.argsort(-np.abs(factor).max(axis=1), kind="stable")
        factor = factor @ svd(factor[longest_first], full_matrices=False, check_finite=False)[2].T
    return factor, np.einsum("ij,ij->j", factor, factor)
