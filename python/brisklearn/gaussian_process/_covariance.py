"""A stationary covariance matrix: one number for the diagonal, and one for each pair of rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array


class Covariance(NamedTuple):
    """The covariance matrix of a set of rows."""

    pairs: Any  # in the order of scipy's pdist, or one number for all
    diagonal: float
    # From a function's derivatives by `pairs` and by `diagonal`, those by each log hyperparameter.
    pull_back: Callable[[Array, float], list[float]]
    # The matrix's derivative by each log hyperparameter, with its pairs and its diagonal weighted
    # by the first two arguments, times the vector. Each result is a row.
    push: Callable[[Any, float, Array], list[Array]]

    def matrix(self, n_rows: int) -> Array:
        from scipy.spatial.distance import squareform

        pairs = self.pairs
        full: Array = squareform(pairs) if np.ndim(pairs) else np.full((n_rows, n_rows), pairs)
        np.fill_diagonal(full, self.diagonal)
        return full

    def triangle(self, n_rows: int) -> Array:
        """The lower half of the matrix, in Fortran's order, which LAPACK factors in place."""
        pairs = self.pairs if np.ndim(self.pairs) else np.full(math.comb(n_rows, 2), self.pairs)
        half = _core.unfold_pairs(pairs, n_rows)
        np.fill_diagonal(half, self.diagonal)
        return half.T


def pairs_times(pairs: Any, vector: Array) -> Array:
    """The vector times the matrix that has these pairs, and zeros on its diagonal."""
    from scipy.linalg.blas import dsymv

    if np.ndim(pairs) == 0:
        return np.asarray(pairs * (vector.sum() - vector))
    return np.asarray(dsymv(1.0, _core.unfold_pairs(pairs, len(vector)).T, vector, lower=True))
