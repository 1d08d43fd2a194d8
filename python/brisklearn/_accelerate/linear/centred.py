"""The sums of products from which least squares is solved, taken without a centred copy of X."""

from typing import Any

import numpy as np
from scipy import sparse

from brisklearn import _core
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.linear.designs import table_shape
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import design_of
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Beyond these, work on the columns' products takes over, which scikit-learn's LAPACK shares among
# threads and we, to be reproducible, do not.
_MOST_COLUMNS, _FEWEST_ROWS_PER_COLUMN = 1000, 4
# Below this, checking the input takes most of a fit's time.
FEWEST_CELLS = 20_000
# Products of two such values are far from underflow and overflow.
_LEAST_TAME, _MOST_TAME = 1e-100, 1e100
# From this share of entries on, the dense passes are the faster.
_FULL_SHARE = 0.3


def require_tall(model: Any, X: Any) -> None:
    n_rows, n_columns = table_shape(X)
    # It lets scikit-learn centre the caller's array, and programs may count on that.
    require(model.copy_X or sparse.issparse(X), "copy_X=False")
    require(n_rows > 0, "X is not an array or a data frame")
    # pandas gives this attribute to the frames that scikit-learn takes for sparse matrices.
    require(not hasattr(X, "sparse"), "X is a sparse data frame")
    require(n_rows > n_columns, "no more rows than columns")
    require(n_columns <= _MOST_COLUMNS, f"more than {_MOST_COLUMNS:,} columns")
    require_gain(n_rows >= _FEWEST_ROWS_PER_COLUMN * n_columns, "few rows for the columns")


def require_narrow_if_single(X: Any, most_columns: int) -> None:
    """Our products are float64. With many columns, scikit-learn's in float32 are done sooner."""
    if X.shape[1] > most_columns and not sparse.issparse(X):
        kinds = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
        is_single = all(str(kind).lower() == "float32" for kind in set(kinds))
        require_gain(not is_single, "many columns in float32")


def native_rows(X: Any) -> Rows:
    """A checked X of either kind, in the form on which the native passes are fastest."""
    if sparse.issparse(X):
        return dense_if_fuller(check_matrix(X, sparse=True), _FULL_SHARE)
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)


class Centred:
    """Z = X - x_mean and targets = y - y_mean, in float64 and with a column for each target."""

    def __init__(self, X: Any, y: Array, weights: Array | None, has_intercept: bool) -> None:
        require(
            isinstance(y, np.ndarray) and y.dtype.kind in "fiub", "y is not an array of numbers"
        )
        self.rows, threads = native_rows(X), thread_count(None)
        n_rows, n_columns = self.rows.shape
        if weights is not None:
            require(weights.min() >= 0 and weights.max() > 0, "negative weights")
            weights = None if (weights == 1).all() else weights.astype(np.float64)
        self.weights = weights
        self.targets = y.astype(np.float64, order="C").reshape(n_rows, -1)
        largest = _core.largest_magnitude(self.targets.reshape(1, -1), 1)
        require(largest == 0 or _LEAST_TAME < largest < _MOST_TAME, "y is tiny or huge")
        self.x_mean, self.y_mean = np.zeros(n_columns), np.zeros(self.targets.shape[1])
        if has_intercept:
            self.x_mean = _core.column_moments(self.rows, weights, threads)[0]
            self.y_mean = np.average(self.targets, axis=0, weights=weights)
            self.targets -= self.y_mean
        ones = np.ones(n_columns)
        self.design = design_of(self.rows, self.x_mean, ones, weights, threads)

    def gram(self) -> Array:
        gram = self.design.gram()
        largest = np.sqrt(gram.diagonal().max())
        require(_LEAST_TAME < largest < _MOST_TAME, "X is constant, tiny or huge")
        return gram

    def pull(self, coef: Array | None = None) -> Array:
        """Z' diag(weights) (targets - Z coef'), with a row for each target as ``coef`` has."""
        errors = self.targets if coef is None else self.targets - self.design.project(coef)
        return self.design.combine_rows(errors)

    def store(self, model: Any, coef: Array, *, has_flat_y: bool) -> None:
        """Set ``coef_`` and ``intercept_``, in the precision of X."""
        dtype = self.rows.dtype
        model.coef_ = coef.astype(dtype)
        y_mean = self.y_mean.astype(dtype)
        model._set_intercept(self.x_mean.astype(dtype), y_mean[0] if has_flat_y else y_mean)
