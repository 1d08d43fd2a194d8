"""Filling gaps."""

from dataclasses import KW_ONLY, replace
from numbers import Real
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.column import (
    Column,
    as_objects,
    column_from_array,
    describe,
    join_columns,
    with_gap,
)
from brisklearn._input.features import input_names
from brisklearn._input.gaps import is_missing
from brisklearn._input.table import NumericTable, Table, fit_table, predict_table
from brisklearn._numeric.moments import column_moments
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.stored import publish
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Function, Kind
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import DataWarning

__all__ = ["SimpleImputer"]

_FOR_ANY_VALUES = ("most_frequent", "constant")
_NO_WORD = "missing_value"
_Cell = Annotated[Any, Kind("one number or string", lambda v: np.isscalar(v) or is_missing(v))]


class SimpleImputer(TransformerMixin, BaseEstimator):
    """Fill the gaps of each column with one value.

    Parameters
    ----------
    missing_values
        A value that marks a missing one, such as -999 or "?". None, NaN, NaT, ``pandas.NA`` and
        null always do.
    strategy
        What fills a column. "most_frequent" takes the least among equals; it and "constant" also
        work on text. A function is given the column's present values.
    fill_value
        For "constant". None means "missing_value" in a column of text, and 0 in one of numbers.
    copy
        Accepted for compatibility, with no effect. ``X`` is never changed.
    add_indicator
        Append a column of zeros and ones for each column in which ``fit`` saw missing values.
    keep_empty_features
        Keep a column in which ``fit`` saw only missing values, filled as under "constant".
        Otherwise it is dropped, with a warning.

    Attributes
    ----------
    statistics_ : ndarray of shape (n_features,)
        What fills each column; NaN for one that is dropped.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> SimpleImputer(strategy="median").fit_transform([[1], [None], [2], [90]]).tolist()
    [[1.0], [2.0], [2.0], [90.0]]
    """

    _: KW_ONLY
    missing_values: _Cell = np.nan
    strategy: Literal["mean", "median", "most_frequent", "constant"] | Function = "mean"
    fill_value: _Cell = None
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn what fills each column of ``X``, (n_samples, n_features)."""
        fills, is_gapped, is_empty, kinds = [], [], [], set()
        for column in map(self._unmarked, fit_table(self, X)):
            is_empty.append(column.kind == "empty")
            is_gapped.append(column.gaps.any())
            fills.append(self._fill_for(column))
            kinds.add(column.kind)
        is_kept = [self.keep_empty_features or not empty for empty in is_empty]
        # read_csv makes floats of an empty column, but among text alone it is surely text too.
        is_all_text = "text" in kinds and kinds <= {"text", "category", "empty"}
        for index in np.flatnonzero(is_empty):
            if not is_kept[index]:
                fills[index] = np.nan
            elif is_all_text and (self.strategy != "constant" or self.fill_value is None):
                fills[index] = _NO_WORD
        are_numbers = all(isinstance(fill, Real) for fill in fills)
        if self.strategy == "constant" and kinds == {"number"} and not are_numbers:
            raise ParameterError(f"fill_value is {self.fill_value!r}, but X holds only numbers.")
        self._fills = fills
        self.statistics_ = np.array(fills, np.float64 if are_numbers else object)
        self._kept = np.array(is_kept, bool)
        self._flagged = np.array(is_gapped) & self.add_indicator
        if not all(is_kept):
            dropped = listing(input_names(self)[~self._kept])
            warn(
                DataWarning,
                f"Dropping the columns that hold only gaps: {dropped}. "
                "Set keep_empty_features=True to keep them.",
            )
        return self

    def _unmarked(self, column: Column) -> Column:
        """The column with gaps in place of ``missing_values``."""
        if is_missing(self.missing_values):
            return column
        values = column.values()
        marked = values == self.missing_values
        if not marked.any():
            return column
        gaps = column.gaps.copy()
        gaps[~gaps] = marked
        return replace(column_from_array(values[~marked], column.title), gaps=gaps)

    def _fill_for(self, column: Column) -> Any:
        if self.strategy == "constant" and self.fill_value is not None:
            return self.fill_value
        if self.strategy == "constant" or column.kind == "empty":
            is_text = self.strategy in _FOR_ANY_VALUES and describe(column.values()) != "numbers"
            return _NO_WORD if is_text else 0
        if self.strategy == "most_frequent":
            categories, counts = column.count_categories()
            return categories[counts.argmax()]
        numbers = self._numbers(column).astype(np.float64)
        if callable(self.strategy):
            return float(self.strategy(numbers))
        if self.strategy == "median":
            # Halving is exact, and keeps the sum of the middle two from overflowing.
            return 2 * float(np.median(numbers / 2, overwrite_input=True))
        return column_moments(numbers[:, np.newaxis]).mean.item()

    def _numbers(self, column: Column) -> Array:
        values = column.values()
        if column.kind != "empty" and describe(values) != "numbers":
            raise ValueError(
                f"{column.title} holds {describe(values)}, which is non-numeric data, and "
                f"strategy={self.strategy!r} needs numbers. Use 'most_frequent' or 'constant'."
            )
        return values if values.dtype.kind == "f" else values.astype(np.float64)

    def transform(self, X: Data) -> Output:
        """The filled rows, then any indicators: numbers if all columns are, else objects."""
        table = predict_table(self, X)
        is_plain = is_missing(self.missing_values) and self.statistics_.dtype != object
        if is_plain and isinstance(table, NumericTable) and table.matrix.dtype.kind == "f":
            return self._fill_matrix(table.matrix)
        return self._fill_columns(table)

    def _fill_matrix(self, matrix: Array) -> Array:
        gaps = np.isnan(matrix)
        filled = np.where(gaps, self.statistics_.astype(matrix.dtype), matrix)
        if self._kept.all() and not self._flagged.any():
            return filled
        return np.hstack([filled[:, self._kept], gaps[:, self._flagged]])

    def _fill_columns(self, table: Table) -> Array:
        filled, flags = [], []
        for index, column in enumerate(map(self._unmarked, table)):
            if self._kept[index]:
                filled.append(self._filled(column, self._fills[index]))
            if self._flagged[index]:
                flags.append(column.gaps.astype(np.uint8))
        return join_columns(filled + flags) if filled or flags else np.empty((table.shape[0], 0))

    def _filled(self, column: Column, fill: Any) -> Array:
        values = column.values() if self.strategy in _FOR_ANY_VALUES else self._numbers(column)
        if not column.gaps.any():
            return values
        # Integers become floats, as pandas has made them already and polars has not.
        whole = with_gap(values)
        if not (isinstance(fill, Real) and whole.dtype.kind == "f"):
            whole = as_objects(whole)
        whole[-1] = as_objects(np.array([fill]))[0]
        return whole[np.where(column.gaps, -1, np.cumsum(~column.gaps) - 1)]

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that are kept, then ``missingindicator_name``."""
        names = input_names(self, input_features)
        flags = [f"missingindicator_{name}" for name in names[self._flagged]]
        return np.array([*names[self._kept], *flags], dtype=object)

    _traits = with_traits(allow_nan=True, preserves_dtypes=("float64", "float32"))


publish(__name__)
