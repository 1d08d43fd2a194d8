"""What the imputers share: finding gaps, and the columns of their output."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np

from brisklearn._input.column import Column, describe
from brisklearn._input.features import input_names
from brisklearn._input.gap_filling import unmarked_column, unmarked_numbers
from brisklearn._input.gaps import is_missing
from brisklearn._input.numbers import is_exact_as_float
from brisklearn._input.table import NumericTable, Table
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.exceptions import DataWarning

Cell = Annotated[Any, Kind("one number or string", lambda v: np.isscalar(v) or is_missing(v))]


class Imputer(TransformerMixin, BaseEstimator):
    """The base of the imputers.

    Parameters
    ----------
    missing_values
        A placeholder for missing values, such as -999 or "?". None, NaN, NaT, ``pandas.NA`` and
        null always count as missing.
    """

    _: KW_ONLY
    missing_values: Cell = np.nan

    def _unmarked_matrix(self, table: Table) -> Array | None:
        """None unless the table is one matrix, of numbers that floats hold exactly."""
        if not isinstance(table, NumericTable):
            return None
        matrix = table.matrix
        if matrix.dtype.kind != "f" and not is_exact_as_float(matrix):
            return None
        if is_missing(self.missing_values):
            return matrix
        # A marker such as -999.9 is another number once its float32 column has been widened.
        is_widened = matrix.dtype != np.float32 and table.float32_positions()
        return None if is_widened else unmarked_numbers(matrix, self.missing_values)

    def _unmarked(self, column: Column) -> Column:
        return unmarked_column(column, self.missing_values)

    def _numbers_by_column(self, table: Table) -> Array:
        matrix = np.full(table.shape[::-1], np.nan)
        for row, column in zip(matrix, map(self._unmarked, table), strict=True):
            row[~column.gaps] = self._numbers(column)
        return matrix.T

    def _numbers(self, column: Column) -> Array:
        values = column.values()
        if column.kind != "empty" and describe(values) != "numbers":
            raise ValueError(
                f"{column.title} holds {describe(values)}, which is non-numeric data, and "
                f"{self._why_numbers()}"
            )
        return values if values.dtype.kind == "f" else values.astype(np.float64)

    def _why_numbers(self) -> str:
        """The end of the error for a column that holds no numbers: the cause and the mend."""
        raise NotImplementedError

    def _choose_columns(self, kept: Array, flagged: Array) -> None:
        """Record which columns are in the output, and which get an indicator."""
        self._kept, self._flagged = kept, flagged
        if len(dropped := np.flatnonzero(~kept)):
            warn(
                DataWarning,
                f"Dropping the columns without any value: {listing(input_names(self)[dropped])}. "
                "Set keep_empty_features=True to keep them.",
            )

    def _with_flags(self, filled: Array, gaps: Array | None) -> Array:
        if np.count_nonzero(self._kept) < len(self._kept):
            filled = filled.compress(self._kept, axis=1)
        if gaps is None or not np.count_nonzero(self._flagged):
            return filled
        return np.concatenate([filled, gaps.compress(self._flagged, axis=1)], axis=1)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that are kept, then ``missingindicator_name``."""
        names = input_names(self, input_features)
        flags = [f"missingindicator_{name}" for name in names[self._flagged]]
        return np.array([*names[self._kept], *flags], dtype=object)
