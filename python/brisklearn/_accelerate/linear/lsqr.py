"""``LinearRegression`` on sparse rows: scikit-learn's LSQR, on a root of the columns' products.

Its steps and its tests depend on the rows only through those products, so they stay the same, and
take no pass over the rows.
"""

from typing import Any

import numpy as np
from scipy.sparse.linalg import lsqr
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.linear.centred import FEWEST_CELLS, Centred, require_tall
from brisklearn._runtime.threads import single_threaded_blas

# The products and their root may cost so many multiplications for each entry: a few dozen steps.
_MOST_WORK_PER_ENTRY = 100
# Eigenvalues below the first share of the largest are rounding. With any up to the second, rounding
# decides where LSQR stops.
_ROUNDING_SHARE, _CLEAR_SHARE = 1e-13, 1e-7
# Where nearly all of y is explained, the rest cannot be told from the products.
_LEAST_UNEXPLAINED = 1e-8


def fit_sparse(self: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    require_tall(self, X)
    require(X.dtype == np.float64, "sparse input that is not float64")
    require_gain(X.nnz >= FEWEST_CELLS)
    work = X.shape[1] ** 3 + X.nnz**2 / X.shape[0]
    require_gain(work <= _MOST_WORK_PER_ENTRY * X.nnz, "X is sparse and has many columns")
    rules = {"accept_sparse": ["csr", "csc", "coo"], "y_numeric": True, "multi_output": True}
    X, y = validate_data(self, X, y, **rules)
    if sample_weight is not None:
        sample_weight = _check_sample_weight(sample_weight, X, dtype=X.dtype)
    problem = Centred(X, y, sample_weight, self.fit_intercept)
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    with single_threaded_blas():
        squares, vectors = np.linalg.eigh(gram := problem.gram())
        is_kept = squares > _ROUNDING_SHARE * squares[-1]
        is_clear = squares[is_kept][0] > _CLEAR_SHARE * squares[-1]
        require(is_clear, "sparse columns that are nearly redundant, or of very unlike scales")
        roots, vectors = np.sqrt(squares[is_kept]), vectors[:, is_kept]
        vectors[gram.diagonal() == 0] = 0
        along, totals = problem.pull() @ vectors / roots, weights @ problem.targets**2
        rests = totals - (along**2).sum(axis=1)
        require((rests > _LEAST_UNEXPLAINED * totals).all(), "sparse input that explains all of y")
        # A last row holds what no column explains.
        matrix = np.pad((vectors * roots).T, ((0, 1), (0, 0)))
        targets = np.column_stack([along, np.sqrt(rests)])
        coef = np.array([lsqr(matrix, each, atol=self.tol, btol=self.tol)[0] for each in targets])
    problem.store(self, coef[0] if y.ndim == 1 else coef, has_flat_y=y.ndim == 1)
    return self
