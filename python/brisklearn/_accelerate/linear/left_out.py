"""``RidgeCV`` and ``RidgeClassifierCV``.

The rows are turned onto the eigenvectors once, so an alpha costs a pass and no product of matrices.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import _ridge

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.linear.designs import parts_of, sparse_design, table_shape
from brisklearn._runtime.types import Array


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    n_rows, n_columns = table_shape(X)
    require(self.cv is None, "cv is set, so each fold's fit is listed on its own")
    require(self.gcv_mode != "svd", "gcv_mode='svd'")
    require(n_rows > 0, "X is not an array or a data frame")
    require(n_rows > n_columns, "no more rows than columns")
    require_gain(np.size(self.alphas) > 1, "a single alpha")
    if type(self) is _ridge.RidgeClassifierCV:
        X, _, sample_weight, y = self._prepare_data(X, y, sample_weight, solver="eigen")
    original(_ridge._BaseRidgeCV.fit, _RidgeGCV=_Turned)(self, X, y, sample_weight, **params)
    return self


class _Turned(_ridge._RidgeGCV):  # type: ignore[misc]
    """scikit-learn's search, on rows that it has centred and multiplied by the weights' roots."""

    def _eigen_decompose_covariance(
        self, X: Any, mean: Array, y: Array, roots: Array
    ) -> tuple[Array, ...]:
        values, vectors = np.linalg.eigh(self._compute_covariance(X, mean, roots))
        if sparse.issparse(X):
            turned = sparse_design(parts_of(X), X.shape[1]).multiply(vectors)
            turned -= np.outer(roots, mean @ vectors)
        else:
            turned = X @ vectors
        # The columns are orthogonal to the roots, so the intercept's leverage simply adds.
        room = 1 - roots**2 / (roots @ roots) if self.fit_intercept else np.ones(len(roots))
        return values, vectors, turned, turned**2, room, y.T @ turned

    def _solve_eigen_covariance(
        self, alpha: float, y: Array, roots: Array, *decomposition: Array
    ) -> tuple[Array, Array]:
        values, vectors, turned, squares, room, pull = decomposition
        factors = 1 / (values + alpha)
        along = (pull * factors).T
        errors = (y - turned @ along).T / (room - squares @ factors)
        return errors.T, vectors @ along
