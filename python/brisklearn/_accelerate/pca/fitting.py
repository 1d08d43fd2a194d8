"""PCA's solvers. scikit-learn has checked X and chosen among them."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.decomposition._pca import _infer_dimension
from sklearn.utils import check_random_state
from sklearn.utils._arpack import _init_arpack_v0
from sklearn.utils.extmath import svd_flip

from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.pca import exact, randomized
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.centred import Centred
from brisklearn._numeric.design import is_large_float32
from brisklearn._numeric.lanczos import few_eigenpairs
from brisklearn._numeric.sparse_centred import SparseCentred
from brisklearn._numeric.sparse_positions import far_columns, project_sparse
from brisklearn._numeric.spectrum import leading_eigenpairs
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array

# Where each solver starts to gain.
_FEWEST_CELLS = {"full": 50_000, "covariance_eigh": 500_000, "randomized": 50_000}
_FEWEST_ENTRIES = 50_000
# BLAS forms a covariance as fast as we do, so the gain lies in finding only a few of its many axes.
_FEWEST_COLUMNS, _LARGEST_SHARE_KEPT = 300, {"d": 0.2, "f": 0.1}
# Small variances may take a second decomposition, which only a table this oblong is sure to repay.
_LEAST_ASPECT = 5
# Columns this many deviations from zero lose digits if they are centred only after the product.
_FAR_OFFSET = 100
# Within this and its inverse, variances leave room for their sums and for the smallest shares.
_LARGEST_VARIANCE = {"d": 1e100, "f": 1e24}
_EXTREME = "X is constant, or of extreme size"


def _fit_full(
    self: Any, X: Any, n_components: Any, xp: Any, is_array_api_compliant: bool
) -> tuple[Any, ...]:
    _require_suitable(self, X)
    (n_rows, n_columns), side = X.shape, min(X.shape)
    is_mle, is_full = isinstance(n_components, str), self._fit_svd_solver == "full"
    require(n_rows >= n_columns or (is_full and not is_mle), "more columns than rows")
    require(is_mle or 0 < n_components <= side, "n_components is 0 or too large")
    needed = int(n_components) if isinstance(n_components, Integral) else side
    require_gain(_gains(X, n_components, needed, is_full), "no faster for this shape")
    table = _table(X, not is_full)
    with single_threaded_blas():
        if not is_full:
            covariance = table.covariance()
            few = few_eigenpairs(covariance, needed, table.threads, table.is_single)
            variances, axes = few or leading_eigenpairs(covariance, needed)
        else:
            if n_rows < n_columns:
                found = exact.of_rows(table, needed)
            else:
                found = exact.of_columns(table, needed if is_mle else n_components)
            variances, axes = exact.with_rounding(table, found) if self.whiten else found
    total = table.variances.sum() * n_rows / (n_rows - 1)
    count = n_components
    if is_mle:
        count = _infer_dimension(variances.astype(X.dtype), n_rows)
    elif n_components < 1:
        shares = np.cumsum(variances / total).astype(X.dtype)
        count = np.searchsorted(shares, n_components, "right") + 1
        count = min(count, np.intp(side))
    rest = variances[count:].sum() if len(variances) == side else total - variances.sum()
    axes = svd_flip(None, axes[:count], u_based_decision=False)[1]
    _keep(self, table, count, variances[:count], axes, rest)
    is_far = (table.mean**2).sum() > _FAR_OFFSET**2 * variances[:count].min(initial=np.inf)
    if is_centred := is_full and (is_far or not self.copy):
        X = np.subtract(X, self.mean_, out=None if self.copy else X)
    # With no U, fit_transform multiplies the rows that it gets here by the components.
    return None, None, None, X, is_centred, xp


def _fit_truncated(self: Any, X: Any, n_components: Any, xp: Any) -> tuple[Any, ...]:
    if issparse(X):
        return _fit_sparse(self, X, n_components, xp)
    require(self._fit_svd_solver == "randomized", "svd_solver='arpack' on dense input")
    _require_suitable(self, X)
    n_rows, side = len(X), min(X.shape)
    is_count = isinstance(n_components, Integral)
    require(is_count and 0 < n_components <= side, "n_components is not a valid count")
    n_steps = self.iterated_power
    if n_steps == "auto":
        n_steps = 7 if n_components < 0.1 * side else 4
    table, draws = _table(X, True), check_random_state(self.random_state)
    before = draws.get_state(legacy=False)
    try:
        start = draws.normal(size=(side, n_components + self.n_oversamples))
        with single_threaded_blas():
            U, sizes, axes = randomized.factorise(table, n_components, start, n_steps)
    except Exception:
        draws.set_state(before)
        raise
    U, axes = svd_flip(U, axes, u_based_decision=False)
    variances = sizes**2 / (n_rows - 1)
    rest = table.variances.sum() * n_rows / (n_rows - 1) - variances.sum()
    _keep(self, table, n_components, variances, axes, rest)
    if not self.copy:
        X -= self.mean_
    return U.astype(X.dtype, copy=False), self.singular_values_, None, X, not self.copy, xp


def _fit_sparse(model: Any, X: Any, n_components: Any, xp: Any) -> tuple[Any, ...]:
    """What ARPACK converges to."""
    n_rows, side = X.shape[0], min(X.shape)
    is_count = isinstance(n_components, Integral)
    require(is_count and 0 < n_components < side, "n_components is not a valid count")
    require(model.tol == 0, "tol asks for an approximation")
    require_gain(X.nnz >= _FEWEST_ENTRIES)
    draws, rows = check_random_state(model.random_state), check_matrix(X, sparse=True)
    largest = _LARGEST_VARIANCE[X.dtype.char]
    require(np.abs(rows.data).max(initial=0) < largest**0.5, _EXTREME)
    table = SparseCentred(rows, thread_count(None))
    require(1 / largest < table.variances.max(), _EXTREME)
    with single_threaded_blas():
        variances, axes = table.decompose(int(n_components), False, False)
    require(variances[-1] > exact.TRUSTED_SHARE * variances[0], randomized.BLURRED)
    axes = svd_flip(None, axes, u_based_decision=False)[1]
    U = project_sparse(rows, table.mean, axes, far_columns(table.mean, variances), table.threads)
    U /= np.sqrt(variances * (n_rows - 1))
    rest = table.variances.sum() * n_rows / (n_rows - 1) - variances.sum()
    _keep(model, table, n_components, variances, axes, rest)
    _init_arpack_v0(side, draws)  # The program's later draws must stay as they were.
    return U.astype(X.dtype, copy=False), model.singular_values_, None, X, False, xp


def _require_suitable(model: Any, X: Any) -> None:
    require(not issparse(X), "svd_solver='covariance_eigh' on sparse input")
    require_gain(X.size >= _FEWEST_CELLS[model._fit_svd_solver])


def _gains(X: Array, wanted: Any, needed: int, is_full: bool) -> bool:
    (n_rows, n_columns), side = X.shape, min(X.shape)
    if not is_full:
        keeps_few = needed <= _LARGEST_SHARE_KEPT[X.dtype.char] * n_columns
        return keeps_few and n_columns >= _FEWEST_COLUMNS and X.flags.c_contiguous
    is_share = not isinstance(wanted, (str, Integral)) and n_rows >= 2 * n_columns
    # An SVD in float32 is twice as fast, and our eigenvectors are not.
    is_few = 2 * needed <= side and (X.dtype.char == "d" or max(X.shape) >= 2 * side)
    return bool(is_share or is_few or max(X.shape) >= _LEAST_ASPECT * side)


def _table(X: Array, may_be_single: bool) -> Centred:
    is_single = may_be_single and is_large_float32(X)
    table = Centred.of(np.ascontiguousarray(X), is_single, thread_count(None))
    largest = _LARGEST_VARIANCE[X.dtype.char]
    require(1 / largest < table.variances.max() < largest, _EXTREME)
    return table


def _keep(
    model: Any,
    table: Centred | SparseCentred,
    count: Any,
    variances: Array,
    axes: Array,
    rest: float,
) -> None:
    """``rest`` is the variance along the axes that are left out."""
    dtype, n_rows, n_left = table.X.dtype, table.X.shape[0], min(table.X.shape) - count
    total = table.variances.sum() * n_rows / (n_rows - 1)
    model.mean_ = table.mean.astype(dtype)
    model.noise_variance_ = dtype.type(max(rest, 0) / n_left) if n_left else 0.0
    model.n_samples_, model.n_components_ = n_rows, count
    model.components_ = axes.astype(dtype, order="C")
    model.explained_variance_ = variances.astype(dtype)
    model.explained_variance_ratio_ = (variances / total).astype(dtype)
    model.singular_values_ = np.sqrt(variances * (n_rows - 1)).astype(dtype)
