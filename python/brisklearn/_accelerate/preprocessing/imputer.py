"""SimpleImputer, on dense tables whose gaps are NaN."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.utils._missing import is_pandas_na

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.checks import (
    INFINITE,
    call_with,
    float_matrix,
    validating_to,
)
from brisklearn._accelerate.preprocessing.levels import Coded, coded, is_from
from brisklearn._accelerate.preprocessing.quantiles import EMPTY_COLUMN, median_and_percentiles
from brisklearn._runtime.types import Array

_KEEPING_TYPES = ("most_frequent", "constant")


def _read(imputer: Any, X: Any, wants_objects: bool) -> tuple[Array, list[Coded] | None]:
    """X as scikit-learn would convert it, and if it is text, its columns."""
    gap = imputer.missing_values
    require(isinstance(gap, float) and gap != gap, "missing_values is not NaN")
    require(imputer.copy, "copy=False")
    # A function may write into its column, which would be the caller's.
    require(isinstance(imputer.strategy, str), "a function as the strategy")
    require(not is_pandas_na(imputer.fill_value), "pd.NA as the fill_value")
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
    matrix = float_matrix(X)
    require(not np.isinf(matrix).any(), INFINITE)
    return matrix, None


def _is_text(dtype: Any) -> bool:
    return dtype.name in ("object", "str", "category")


def _is_word_or_gap(cell: object) -> bool:
    return type(cell) is str or cell is None or (type(cell) is float and cell != cell)


def _checking(imputer: Any, matrix: Array) -> Function:
    body = original(SimpleImputer._validate_input, validate_data=validating_to(matrix))
    return lambda X, in_fit: body(imputer, X, in_fit)


def fit(self: Any, X: Any, y: Any = None) -> Any:
    matrix, columns = _read(self, X, wants_objects=False)
    if self.strategy == "median":
        statistics = median_and_percentiles(matrix, np.empty(0))[0]
    elif self.strategy == "most_frequent" and columns is not None:
        statistics = np.array(list(map(_commonest, columns)), dtype=object)
    else:
        return call_with(
            original(SimpleImputer.fit), self, X, _validate_input=_checking(self, matrix)
        )

    def dense_fit(*_: Any) -> Array:
        self._fit_indicator(matrix != matrix if self.add_indicator else None)
        return statistics

    return call_with(
        original(SimpleImputer.fit),
        self,
        X,
        _validate_input=_checking(self, matrix),
        _dense_fit=dense_fit,
    )


def _commonest(column: Coded) -> Any:
    counts = np.where(column.levels != column.levels, 0, column.counts())
    require(counts.any(), EMPTY_COLUMN)
    tied = column.levels[counts == counts.max()].tolist()
    require(len(tied) == 1 or None not in tied, "None ties with a word")
    return min(tied)


def transform(self: Any, X: Any) -> Any:
    require(hasattr(self, "statistics_"), "not fitted")
    matrix, columns = _read(self, X, self._fit_dtype.kind == "O")
    statistics = self.statistics_
    require(statistics.shape == matrix.shape[1:], "another number of columns than in fit")
    require(not (statistics != statistics).any(), EMPTY_COLUMN)
    fillers = statistics.astype(self._fill_dtype)
    _checking(self, matrix)(X, False)
    if columns is None:
        gaps, matrix = np.isnan(matrix), matrix.copy("K")
    else:
        gaps = np.array([(levels != levels)[codes] for levels, codes, _ in columns]).T
    if gaps.any():
        np.copyto(matrix, fillers, "unsafe", gaps)
    return self._concatenate_indicator(matrix, self._transform_indicator(gaps))
