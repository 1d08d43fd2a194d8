"""StandardScaler, MinMaxScaler, MaxAbsScaler and RobustScaler."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.extmath import _incremental_mean_and_var

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.preprocessing.checks import (
    INFINITE,
    check_names,
    float_matrix,
    validating_to,
)
from brisklearn._accelerate.preprocessing.quantiles import median_and_percentiles
from brisklearn._input.frames import is_sparse
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Output

_NOT_FINITE = f"{INFINITE}, or a column without values"
# On more entries than this, and than there are columns, scikit-learn's checks no longer count.
_MOST_ENTRIES_TO_GAIN = 50_000


def partial_fit(self: Any, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
    if is_sparse(X) and type(self) is MaxAbsScaler:
        return _fit_sparse_max_abs(self, X, y, *args, **kwargs)
    matrix = float_matrix(X)
    if type(self) is StandardScaler:
        return _fit_standard(self, X, matrix, y, *args, **kwargs)
    bounds = _core.column_bounds(matrix, thread_count(None)).astype(matrix.dtype)
    require(np.isfinite(bounds).all(), _NOT_FINITE)
    # The two bounds have the extremes of all rows, so scikit-learn's code needs only them.
    body = original(type(self).partial_fit, validate_data=validating_to(bounds))
    body(self, X, y, *args, **kwargs)
    self.n_samples_seen_ += len(matrix) - len(bounds)
    return self


def _require_csr(X: Any) -> None:
    require(X.format == "csr" and X.ndim == 2 and X.nnz, "sparse input that is empty or not CSR")


def _fit_sparse_max_abs(self: Any, X: Any, y: Any) -> Any:
    """scikit-learn turns the matrix into columns, once for each end."""
    _require_csr(X)
    require(X.has_canonical_format, "sparse input with unsorted or duplicate entries")
    require(X.dtype.kind in "biuf" and np.isfinite(X.data).all(), "NaN or infinity")

    def ends(checked: Any, **_: Any) -> tuple[Array, Array]:
        largest = np.zeros(checked.shape[1], checked.dtype)
        np.maximum.at(largest, checked.indices, np.abs(checked.data))
        return largest, largest

    return original(MaxAbsScaler.partial_fit, min_max_axis=ends)(self, X, y)


def _fit_standard(self: Any, X: Any, matrix: Array, y: Any, sample_weight: Any = None) -> Any:
    require(sample_weight is None, "sample_weight")
    threads = thread_count(None)
    counts, sums, squares = _core.column_sums(matrix, np.zeros(matrix.shape[1]), threads)
    require(np.isfinite(squares).all() and counts.all(), _NOT_FINITE)

    def moments(_: Array, __: Any, last_variance: Any, ___: Any, sample_weight: None) -> Any:
        means = sums / counts
        if last_variance is None:
            return means, None, counts.copy()
        _, drift, spread = _core.column_sums(matrix, means, threads)
        return means, (spread - drift**2 / counts) / counts, counts.copy()

    is_first = not hasattr(self, "n_samples_seen_") and not hasattr(self, "scale_")
    body = original(
        StandardScaler.partial_fit,
        validate_data=validating_to(matrix),
        supported_float_dtypes=lambda *_: None,
        _incremental_mean_and_var=moments if is_first else _incremental_mean_and_var,
    )
    return body(self, X, y)


def fit(self: Any, X: Any, y: Any = None) -> Any:
    """RobustScaler's."""
    matrix, percents = float_matrix(X), np.array(self.quantile_range, float)
    require(percents.shape == (2,) and 0 <= percents[0] <= percents[1] <= 100, "quantile_range")
    require(self.with_centering or self.with_scaling, "neither centring nor scaling")
    medians, percentiles = median_and_percentiles(matrix, percents)
    # scikit-learn asks for the percentiles of one column after another.
    answers = iter(percentiles.T)
    numpy = SimpleNamespace(
        nanmedian=lambda *_, **__: medians,
        nanpercentile=lambda *_: next(answers),
        transpose=np.transpose,
    )
    return original(RobustScaler.fit, validate_data=validating_to(matrix), np=numpy)(self, X, y)


def transform(self: Any, X: Any, copy: bool | None = None) -> Output:
    kind = type(self)
    require(hasattr(self, "scale_") and (copy is None or kind is StandardScaler), "not fitted")
    require(self.copy if copy is None else copy, "copy=False")
    if is_sparse(X):
        return _transform_sparse(self, X)
    matrix = float_matrix(X)
    n_columns = matrix.shape[1]
    operands = _shift_and_scale(self, n_columns)
    is_sound = all(type(each) is np.ndarray and each.shape == (n_columns,) for each in operands)
    require(is_sound, "another number of columns than in fit")
    if kind is StandardScaler:
        operands = [operand.astype(matrix.dtype, copy=False) for operand in operands]
    # NumPy would compute in the wider type and round after each step.
    is_narrow = all(np.can_cast(operand.dtype, matrix.dtype) for operand in operands)
    require(is_narrow, "float32 input with float64 statistics")
    shifts, scales = (operand.astype(np.float64, copy=False) for operand in operands)
    # Any other statistics could hide an infinite input.
    require(np.isfinite([shifts, scales]).all() and scales.all(), _NOT_FINITE)
    result, any_infinite = _core.rescale_columns(
        matrix, shifts, scales, kind is MinMaxScaler, thread_count(None)
    )
    require(not any_infinite, INFINITE)
    check_names(self, X, reset=False)
    if getattr(self, "clip", False):
        low, high = np.array(getattr(self, "feature_range", (-1, 1)), result.dtype)[:2]
        result.clip(low, high, out=result)
    return result


def _transform_sparse(scaler: Any, X: Any) -> Output:
    keeps_zeros = type(scaler) is MaxAbsScaler or not getattr(scaler, "with_mean", True)
    require(keeps_zeros and scaler.scale_ is not None, "sparse input")
    _require_csr(X)
    require(X.dtype in (np.float32, np.float64), "sparse input that is not floats")
    require(np.shape(scaler.scale_) == X.shape[1:], "another number of columns than in fit")
    require_gain(X.nnz < max(_MOST_ENTRIES_TO_GAIN, X.shape[1] // 2), "large sparse input")
    require(not np.isinf(X.data).any(), INFINITE)
    check_names(scaler, X, reset=False)
    result = X.copy()
    result.data *= 1.0 / scaler.scale_.take(result.indices)
    if getattr(scaler, "clip", False):
        result.data.clip(-1.0, 1.0, out=result.data)
    return result


def _shift_and_scale(scaler: Any, n_columns: int) -> list[Any]:
    zeros, ones = np.zeros(n_columns, np.float32), np.ones(n_columns, np.float32)
    if type(scaler) is StandardScaler:
        shift = getattr(scaler, "mean_", None) if scaler.with_mean else zeros
        return [shift, scaler.scale_ if scaler.with_std else ones]
    if type(scaler) is RobustScaler:
        shift = scaler.center_ if scaler.with_centering else zeros
        return [shift, scaler.scale_ if scaler.with_scaling else ones]
    return [scaler.min_ if type(scaler) is MinMaxScaler else zeros, scaler.scale_]
