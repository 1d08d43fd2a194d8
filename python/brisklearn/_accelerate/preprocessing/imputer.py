"""SimpleImputer, on tables and sparse matrices whose gaps are NaN."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.utils._mask import _get_mask
from sklearn.utils._missing import is_pandas_na

from brisklearn import _core
from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.checks import (
    INFINITE,
    call_with,
    float_matrix,
    float_rows,
    validating_to,
)
from brisklearn._accelerate.preprocessing.levels import Coded, coded, is_from
from brisklearn._accelerate.preprocessing.quantiles import EMPTY_COLUMN, median_and_percentiles
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.columnwise import threads_for
from brisklearn._numeric.summary import column_middles, summarize
from brisklearn._runtime.types import Array

_KEEPING_TYPES = ("most_frequent", "constant")


def _require_plain_settings(imputer: Any) -> None:
    gap = imputer.missing_values
    require(isinstance(gap, float) and gap != gap, "missing_values is not NaN")
    require(imputer.copy, "copy=False")
    # A function may write into its column, which would be the caller's.
    require(isinstance(imputer.strategy, str), "a function as the strategy")
    require(not is_pandas_na(imputer.fill_value), "pd.NA as the fill_value")


def _read(imputer: Any, X: Any, wants_objects: bool) -> tuple[Array, list[Coded] | None]:
    """X as scikit-learn would convert it, and if it is text, its columns. It may hold infinity."""
    keeps_type = imputer.strategy in _KEEPING_TYPES
    dtypes = set(X.dtypes.tolist()) if keeps_type and is_from("pandas", "DataFrame", X) else set()
    if dtypes and all(map(_is_text, dtypes)):
        require(len(X), "empty input")
        columns = [coded(column) for _, column in X.items()]
        # As keys, 1 and True are the same, but they must not replace each other.
        cells = (cell for column in columns for cell in column.levels.tolist())
        require(all(map(_is_word_or_gap, cells)), "objects that are not text")
        matrix = np.empty(X.shape, object, order="F")
        for index, (levels, codes, _) in enumerate(columns):
            require(levels.dtype == object, "objects that are not text")
            levels.take(codes, out=matrix[:, index], mode="clip")
        return matrix, columns
    kinds = {X.dtype.kind} if isinstance(X, np.ndarray) else {dtype.kind for dtype in dtypes}
    is_float = "f" in kinds and kinds <= set("iuf")
    require(not wants_objects and (is_float or not keeps_type), "neither all text nor floats")
    return float_matrix(X), None


def _is_text(dtype: Any) -> bool:
    return dtype.name in ("object", "str", "category")


def _is_word_or_gap(cell: object) -> bool:
    return type(cell) is str or cell is None or (type(cell) is float and cell != cell)


def _checking(imputer: Any, matrix: Array) -> Function:
    body = original(SimpleImputer._validate_input, validate_data=validating_to(matrix))
    return lambda X, in_fit: body(imputer, X, in_fit)


def fit(self: Any, X: Any, y: Any = None) -> Any:
    _require_plain_settings(self)
    if is_sparse(X):
        return _fit_sparse(self, X)
    matrix, columns = _read(self, X, wants_objects=False)
    if columns is None:
        counts, statistics = _of_numbers(self.strategy, matrix)
    else:
        counts = np.array([each.counts()[each.levels == each.levels].sum() for each in columns])
        is_constant = self.strategy == "constant"
        statistics = None if is_constant else np.array(list(map(_commonest, columns)), object)

    def dense_fit(_: Array, __: str, ___: float, fill_value: Any) -> Array:
        self._fit_indicator(matrix != matrix if self.add_indicator else None)
        found = np.full(len(counts), fill_value, object) if statistics is None else statistics
        if not self.keep_empty_features:
            found[counts == 0] = np.nan
        return found

    return call_with(
        original(SimpleImputer.fit),
        self,
        X,
        _validate_input=_checking(self, matrix),
        _dense_fit=dense_fit,
    )


def _of_numbers(strategy: str, matrix: Array) -> tuple[Array, Array | None]:
    """Each column's number of values, and its statistic or else 0; None for a constant."""
    zeros = np.zeros(matrix.shape[1])
    counts, sums, squares = _core.column_sums(matrix, zeros, threads_for(matrix.size))
    require(np.isfinite(squares).all(), f"{INFINITE}, or huge ones")
    if strategy == "mean":
        if matrix.dtype == np.float32:
            sums = np.where(np.isnan(matrix), 0, matrix).sum(axis=0)  # with their rounding
        return counts, sums / np.maximum(counts, 1)
    if strategy == "median":
        return counts, median_and_percentiles(matrix, np.empty(0))[0]
    if strategy == "most_frequent":
        return counts, np.where(counts > 0, column_middles(matrix, strategy), 0)
    return counts, None


def _fit_sparse(self: Any, X: Any) -> Any:
    """scikit-learn has a Python loop over the columns."""
    rows = float_rows(X)
    is_exact = X.dtype.kind == "f" or (X.dtype.kind in "iu" and self.strategy not in _KEEPING_TYPES)
    require(is_exact, "sparse input that is not floats")
    # They take a column for empty by its stored entries, whatever its zeros.
    has_values = np.bincount(rows.indices[~np.isnan(rows.data)], minlength=rows.shape[1]) > 0

    def sparse_fit(columns: Any, strategy: str, gap: float, fill_value: Any) -> Array:
        self._fit_indicator(_get_mask(columns, gap) if self.add_indicator else None)
        if strategy == "constant":
            statistics = np.full(len(has_values), fill_value, np.float64)
            return np.where(has_values | self.keep_empty_features, statistics, np.nan)
        if strategy == "mean":
            summary = summarize(rows)
            statistics = np.where(summary.weight > 0, summary.mean, np.nan)
        else:
            statistics = column_middles(rows, strategy).astype(rows.dtype).astype(np.float64)
        return np.where(has_values | (not self.keep_empty_features), statistics, 0)

    return call_with(original(SimpleImputer.fit), self, X, _sparse_fit=sparse_fit)


def _commonest(column: Coded) -> Any:
    counts = np.where(column.levels != column.levels, 0, column.counts())
    require(counts.any(), EMPTY_COLUMN)
    tied = column.levels[counts == counts.max()].tolist()
    require(len(tied) == 1 or None not in tied, "None ties with a word")
    return min(tied)


def transform(self: Any, X: Any) -> Any:
    require(hasattr(self, "statistics_"), "not fitted")
    _require_plain_settings(self)
    require(not is_sparse(X), "sparse input, which it transforms as fast")
    matrix, columns = _read(self, X, self._fit_dtype.kind == "O")
    statistics = self.statistics_
    require(statistics.shape == matrix.shape[1:], "another number of columns than in fit")
    require(not (statistics != statistics).any(), EMPTY_COLUMN)
    fillers = statistics.astype(self._fill_dtype)
    if columns is None:
        as_floats = fillers.astype(np.float64, copy=False)
        filled, any_infinite = _core.fill_columns(matrix, as_floats, threads_for(matrix.size))
        require(not any_infinite, INFINITE)
    _checking(self, matrix)(X, False)
    if columns is None:
        gaps = np.isnan(matrix) if self.add_indicator else None
    else:
        gaps = np.array([(levels != levels)[codes] for levels, codes, _ in columns]).T
        np.copyto(filled := matrix, fillers, "unsafe", gaps)
    return self._concatenate_indicator(filled, self._transform_indicator(gaps))
