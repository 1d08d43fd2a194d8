"""``LinearRegression``, from the eigenvectors of the columns' products."""

from functools import cache
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.linear.centred import (
    FEWEST_CELLS,
    Centred,
    require_narrow_if_single,
    require_tall,
)
from brisklearn._accelerate.linear.lsqr import fit_sparse
from brisklearn._numeric.design import row_products
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array

# An eigenvalue above this share of the largest has half its digits.
_CLEAR_SHARE = 1e-8
# A singular value below this share of the largest has too few, even when measured again.
_LEAST_KEPT_SHARE = 1e-7
_MOST_SINGLE_COLUMNS = 400


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    require(not self.positive, "positive=True")
    if sparse.issparse(X):
        return fit_sparse(self, X, y, sample_weight)
    require(_LEAST_KEPT_SHARE <= self.tol < 1, f"tol is not from {_LEAST_KEPT_SHARE} to below 1")
    require_tall(self, X)
    require_gain(X.shape[0] * X.shape[1] >= FEWEST_CELLS)
    require_narrow_if_single(X, _MOST_SINGLE_COLUMNS)
    X, y = validate_data(self, X, y, y_numeric=True, multi_output=True)
    require(X.dtype != np.float16, "float16 input")
    if sample_weight is not None:
        sample_weight = _check_sample_weight(sample_weight, X, dtype=X.dtype)
    problem = Centred(X, y, sample_weight, self.fit_intercept)
    with single_threaded_blas():
        singular, directions = _spectrum(problem)
        rank = int(np.count_nonzero(singular > self.tol * singular[0]))
        root = directions[:rank] / singular[:rank, np.newaxis]
        coef = problem.pull() @ root.T @ root
        # The residuals restore the digits that the products lost.
        coef += problem.pull(coef) @ root.T @ root
    self.rank_, self.singular_ = _rank_type()(rank), singular.astype(problem.rows.dtype)
    problem.store(self, coef[0] if y.ndim == 1 else coef, has_flat_y=y.ndim == 1)
    return self


@cache
def _rank_type() -> Any:
    """scikit-learn keeps what SciPy gives it: an ``int`` before SciPy 1.18, and NumPy's since."""
    return type(linalg.lstsq(np.eye(1), np.ones(1))[2])


def _spectrum(problem: Centred) -> tuple[Array, Array]:
    """The singular values, largest first, and a row for the direction of each."""
    squares, vectors = np.linalg.eigh(problem.gram())
    directions = vectors.T.copy()
    if n_small := np.count_nonzero(squares < _CLEAR_SHARE * squares[-1]):
        # The rounding of the large ones blurs these, so they are measured among themselves.
        along = problem.design.project(directions[:n_small])
        if problem.weights is not None:
            along *= np.sqrt(problem.weights[:, np.newaxis])
        squares[:n_small], turn = np.linalg.eigh(row_products(along.T, thread_count(None)))
        directions[:n_small] = turn.T @ directions[:n_small]
    order = np.argsort(-np.abs(squares))
    return np.sqrt(np.abs(squares[order])), directions[order]
