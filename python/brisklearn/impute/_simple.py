"""Filling the gaps of each column with one value."""

from dataclasses import KW_ONLY
from itertools import compress
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.column import (
    Column,
    describe,
    join_columns,
)
from brisklearn._input.features import (
    fit_matrix,
    fitted_labels,
    matched,
    predict_matrix,
    record_columns,
)
from brisklearn._input.frames import Frame, is_sparse, read_frame
from brisklearn._input.gap_filling import unmarked_numbers, with_fill
from brisklearn._input.gaps import is_missing
from brisklearn._input.sparse import with_values
from brisklearn._input.sparse_output import in_container_of
from brisklearn._input.table import Table, fit_table, predict_table
from brisklearn._input.uniform_frames import floats_as_stored, words_and_gaps
from brisklearn._numeric.columnwise import threads_for
from brisklearn._numeric.summary import column_middles, present_values, summarize
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows, Sparse
from brisklearn._runtime.valid import Function
from brisklearn.impute._imputer import Cell, Imputer

_FOR_ANY_VALUES = ("most_frequent", "constant")
_NO_WORD = "missing_value"


class SimpleImputer(Imputer):
    """Fill the missing values of each column with its mean, median, mode or a constant.

    Sparse input gives sparse output, in CSC form. Its zeros are values, not missing ones.

    Parameters
    ----------
    strategy
        What to fill in. "most_frequent" takes the smallest value in a tie; it and "constant" also
        work on text. A function is given the column's values that are not missing.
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
    strategy: Literal["mean", "median", "most_frequent", "constant"] | Function = "mean"
    fill_value: Cell = None
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn what fills each column of ``X``, (n_samples, n_features)."""
        rows = self._read_for_fit(X)
        learn = self._learn_columns if isinstance(rows, Table) else self._learn_matrix
        fills, is_gapped, is_empty = learn(rows)
        self._choose_columns(~is_empty | self.keep_empty_features, is_gapped & self.add_indicator)
        self._fills: Any = fills
        is_typed = isinstance(fills, np.ndarray)
        are_numbers = is_typed or all(
            isinstance(fill, Real) for fill in compress(fills, self._kept)
        )
        statistics = np.where(
            self._kept, np.array(fills, np.float64 if is_typed else object), np.nan
        )
        self.statistics_: Array = statistics.astype(np.float64 if are_numbers else object)
        return self

    def _read_for_fit(self, X: Data) -> Any:
        """A matrix with NaN for all that is missing, or a table of values that are no floats."""
        is_word = self.strategy == "constant" and not isinstance(self.fill_value, Real | None)
        if is_sparse(X):
            if is_word:
                raise self._word_error()
            forget(self, "_zoned_dates")
            return self._unmarked_entries(fit_matrix(self, X, allow_nan=True, sparse=True))
        frame = read_frame(X)
        floats = None if is_word else floats_as_stored(frame)
        if floats is not None and not np.isinf(floats).any():
            forget(self, "_zoned_dates")
            record_columns(self, frame, floats.shape[1])
            return unmarked_numbers(floats, self.missing_values)
        table = fit_table(self, frame or X)
        if not is_word and (matrix := self._unmarked_matrix(table)) is not None:
            return matrix
        if self.strategy in _FOR_ANY_VALUES:
            return table
        return self._numbers_by_column(table)

    def _word_error(self) -> ParameterError:
        return ParameterError(f"fill_value is {self.fill_value!r}, but X holds only numbers.")

    def _learn_matrix(self, X: Rows) -> tuple[Array, Array, Array]:
        """The fills, which columns have gaps, and which have nothing else."""
        summary = summarize(X)
        is_empty = summary.weight == 0
        if self.strategy == "constant":
            fills = np.full(X.shape[1], 0 if self.fill_value is None else self.fill_value)
        elif callable(self.strategy):
            columns = present_values(X)
            fills = np.array([float(self.strategy(each)) if len(each) else 0 for each in columns])
        elif self.strategy == "mean":
            fills = summary.mean.copy()
        else:
            middles = np.where(is_empty, 0, column_middles(X, self.strategy))
            fills = middles if self.strategy == "median" else middles.astype(X.dtype)
        return fills, summary.weight < X.shape[0], is_empty

    def _learn_columns(self, table: Table) -> tuple[list[Any], Array, Array]:
        columns = list(map(self._unmarked, table))
        fills, kinds = list(map(self._fill_for, columns)), {column.kind for column in columns}
        if self.strategy == "constant" and kinds == {"number"} and not isinstance(fills[0], Real):
            raise self._word_error()
        is_empty = np.array([column.kind == "empty" for column in columns])
        # read_csv makes floats of an empty column, but among text alone it is surely text too.
        is_all_text = "text" in kinds and kinds <= {"text", "category", "empty"}
        if is_all_text and (self.strategy != "constant" or self.fill_value is None):
            for index in np.flatnonzero(is_empty):
                fills[index] = _NO_WORD
        return fills, np.array([column.gaps.any() for column in columns]), is_empty

    def _unmarked_entries(self, X: Sparse) -> Sparse:
        if not is_missing(self.missing_values) and self.missing_values == 0:
            raise ValueError(
                "missing_values=0 cannot be used with sparse input: filling its zeros would make "
                "it dense. Store NaN for the missing values, or pass X.toarray()."
            )
        return with_values(X, unmarked_numbers(X.data, self.missing_values))

    def _fill_for(self, column: Column) -> Any:
        if self.strategy == "constant" and self.fill_value is not None:
            return self.fill_value
        if self.strategy == "constant" or column.kind == "empty":
            return 0 if describe(column.values()) == "numbers" else _NO_WORD
        categories, counts = column.count_categories()
        return categories[counts.argmax()]

    def _why_numbers(self) -> str:
        return f"strategy={self.strategy!r} needs numbers. Use 'most_frequent' or 'constant'."

    def transform(self, X: Data) -> Output:
        """The filled rows, then any indicators: numbers if all columns are, else objects."""
        if is_sparse(X):
            rows = predict_matrix(self, X, allow_nan=True, sparse=True)
            return in_container_of(X, self._fill_entries(self._unmarked_entries(rows)), "csc")
        X = (hasattr(X, "columns") and read_frame(X)) or X
        if isinstance(X, Frame) and (floats := self._floats_in_order(X)) is not None:
            return self._fill_matrix(unmarked_numbers(floats, self.missing_values))
        table = predict_table(self, X)
        if self.statistics_.dtype.kind != "O":
            if (matrix := self._unmarked_matrix(table)) is not None:
                return self._fill_matrix(matrix)
        elif table.is_short() and (filled := self._fill_words(X)) is not None:
            return filled
        return self._fill_columns(table)

    def _floats_in_order(self, X: Frame) -> Array | None:
        """The floats of a frame like that of ``fit``, which the door would first turn into rows."""
        if X.labels != fitted_labels(self):
            return None
        floats = None if self.statistics_.dtype.kind == "O" else floats_as_stored(X)
        return None if floats is None or np.isinf(floats).any() else floats

    def _fill_matrix(self, matrix: Array) -> Array:
        if matrix.dtype.kind == "f":
            whole = matrix if matrix.flags.forc else np.ascontiguousarray(matrix)
            filled, _ = _core.fill_columns(whole, self.statistics_, threads_for(matrix.size))
        else:
            filled = matrix.astype(matrix.dtype if self.strategy in _FOR_ANY_VALUES else float)
        return self._with_flags(
            filled, np.isnan(matrix) if np.count_nonzero(self._flagged) else None
        )

    def _fill_words(self, X: Data) -> Array | None:
        """For a few rows of text, where reading each column would take most of the time."""
        if not {str}.issuperset(map(type, self.statistics_)):
            return None
        if (found := words_and_gaps(read_frame(matched(self, X, expects_names=False)))) is None:
            return None
        cells, gaps = found
        if not is_missing(self.missing_values):
            gaps |= cells == self.missing_values
        return self._with_flags(np.where(gaps, self.statistics_, cells), gaps.astype(np.uint8))

    def _fill_entries(self, X: Sparse) -> Sparse:
        from scipy.sparse import hstack

        if self.statistics_.dtype == object:
            raise ValueError(
                "X is sparse, but this SimpleImputer fills in values that are not numbers. Pass a "
                "table like that of fit."
            )
        gaps, values = np.isnan(X.data), X.data.copy()
        values[gaps] = self.statistics_[X.indices[gaps]]
        filled = with_values(X, values).tocsc()
        if not self._kept.all():
            filled = filled[:, self._kept]
        if self._flagged.any():
            flags = with_values(X, gaps.astype(X.dtype))[:, self._flagged].tocsc()
            filled = hstack([filled, flags], "csc")
        filled.eliminate_zeros()
        return filled

    def _fill_columns(self, table: Table) -> Array:
        filled, flags = [], []
        for index, column in enumerate(map(self._unmarked, table)):
            if self._kept[index]:
                is_any = self.strategy in _FOR_ANY_VALUES
                values = column.values() if is_any else self._numbers(column)
                filled.append(with_fill(values, column.gaps, self._fills[index]))
            if self._flagged[index]:
                flags.append(column.gaps.astype(np.uint8))
        return join_columns(filled + flags) if filled or flags else np.empty((table.shape[0], 0))

    _traits = with_traits(allow_nan=True, sparse=True, preserves_dtypes=("float64", "float32"))
