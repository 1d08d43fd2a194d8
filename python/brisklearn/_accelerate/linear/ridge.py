"""``Ridge`` and ``RidgeClassifier``, by the methods that scikit-learn picks for them."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import _ridge
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._accelerate.linear.centred import (
    FEWEST_CELLS,
    Centred,
    require_narrow_if_single,
    require_tall,
)
from brisklearn._accelerate.linear.conjugate import conjugate_gradients
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array

# With fewer values, checking the input takes most of a fit.
_FEWEST_SPARSE_VALUES = 5_000
# With more columns the time goes into their products, which are no faster here.
_MOST_COLUMNS, _MOST_SINGLE_COLUMNS = 400, 50


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    is_sparse = sparse.issparse(X)
    require(not self.positive, "positive=True")
    usual = "sparse_cg" if is_sparse else "cholesky"
    require(self.solver in ("auto", usual), f"solver={self.solver!r}")
    is_classifier = type(self) is _ridge.RidgeClassifier
    if is_sparse:
        require_gain(X.nnz >= _FEWEST_SPARSE_VALUES)
    else:
        require(np.size(self.alpha) == 1, "an alpha for each target")
        require_tall(self, X)
        require_gain(X.shape[0] * X.shape[1] >= FEWEST_CELLS)
        require_gain(X.shape[1] <= _MOST_COLUMNS, f"more than {_MOST_COLUMNS} columns")
        require_narrow_if_single(X, _MOST_SINGLE_COLUMNS)
        # Our gain is scikit-learn's copies of X, of which it makes more for weights and classes.
        is_in_place = isinstance(X, np.ndarray) and X.flags.c_contiguous and X.dtype == np.float64
        is_weighted = is_classifier or sample_weight is not None
        require_gain(is_in_place or is_weighted, "X is not a C-ordered float64 array")
    if is_classifier:
        X, _, sample_weight, y = self._prepare_data(X, y, sample_weight, self.solver)
    else:
        rules = {"accept_sparse": ["csr", "csc", "coo"], "dtype": [np.float64, np.float32]}
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, **rules)
    if is_sparse:
        solve = original(_ridge._ridge_regression, _solve_sparse_cg=conjugate_gradients)
        return original(_ridge._BaseRidge.fit, _ridge_regression=solve)(self, X, y, sample_weight)
    require(X.dtype != np.float16, "float16 input")
    if sample_weight is not None:
        sample_weight = _check_sample_weight(sample_weight, X, dtype=X.dtype)
    problem = Centred(X, y, sample_weight, self.fit_intercept)
    coef = _by_cholesky(problem, np.asarray(self.alpha, float).item())
    self.n_iter_, self.solver_ = None, "cholesky"
    problem.store(self, coef[0] if len(coef) == 1 else coef, has_flat_y=y.ndim == 1)
    return self


def _by_cholesky(problem: Centred, alpha: float) -> Array:
    gram = problem.gram()
    gram[np.diag_indices_from(gram)] += alpha
    with single_threaded_blas():
        try:
            coef: Array = linalg.solve(gram, problem.pull().T, assume_a="pos")
        except linalg.LinAlgError:
            raise Fallback("alpha is too small for columns that repeat others") from None
    return coef.T
