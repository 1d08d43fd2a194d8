"""The one reader of mixed tables: DataFrames, arrays of any type, and lists of rows.

``fit_table`` and ``predict_table`` are the doors, and give columns. A model that wants numbers
keeps a ``Schema`` of each column, and gets one float matrix from ``coded_matrix``::

    table = fit_table(self, X)
    self._schemas = [learn_schema(column) for column in table]
    matrix = coded_matrix(table, self._schemas)
    ...
    matrix = coded_matrix(predict_table(self, X), self._schemas)
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.column import Column, Kind, column_from_array, describe
from brisklearn._input.doubts import warn_of_lookalikes, warn_of_unseen
from brisklearn._input.features import check_column_count, matched, record_columns
from brisklearn._input.frames import Frame, read_frame, title_of
from brisklearn._input.gaps import pandas_gap
from brisklearn._input.iso_dates import read_dates
from brisklearn._input.joining import plain_numbers
from brisklearn._input.lookup import lookup_of
from brisklearn._input.numbers import (
    as_cells,
    as_floats,
    check_matrix,
    check_shape,
    refuse_documents,
)
from brisklearn._input.reading import read_column
from brisklearn._input.stored_columns import as_list
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data, Estimator

# Up to this many rows, making Python's values costs less than NumPy's calls for each column.
_FEW_ROWS = 128
# For ``Table.code_plainly``: None for a column of numbers, or else the number of each value.
Lookups = list[dict[Any, Any] | None]


class Table:
    """The columns of a table, to iterate over. Each is read and checked when it is first used."""

    def __init__(self, frame: Frame, zoned_dates: dict[int, bool] | None = None) -> None:
        self.shape = frame.shape
        self._frame = frame
        self._text_dates = zoned_dates if zoned_dates and frame.is_records else {}
        self._columns: dict[int, Column] = {}

    def __len__(self) -> int:
        return self.shape[1]

    def __iter__(self) -> Iterator[Column]:
        return map(self.column, range(len(self)))

    def column(self, index: int) -> Column:
        if (column := self._columns.get(index)) is None:
            stored, title = self._frame.stored()[index], title_of(self._frame.labels[index])
            if index in self._text_dates:
                column = read_dates(stored, title, self._text_dates[index])
            else:
                column = read_column(stored, title)
            self._columns[index] = column
        return column

    def dates(self) -> dict[int, Column]:
        """The columns of dates, by position."""
        return {i: column for i, column in enumerate(self) if column.is_zoned is not None}

    def float32_positions(self) -> list[int]:
        return [i for i, column in enumerate(self) if column.entries.dtype == np.float32]

    def is_short(self) -> bool:
        """Whether ``code_plainly`` is quicker than reading the columns."""
        return self.shape[0] <= _FEW_ROWS or self._frame.is_records

    def code_plainly(self, lookups: Lookups) -> tuple[Array, list[int]]:
        """All columns in one call, as float64, and the positions of those that are left to do.

        A column is left if any value is unseen, of an unusual type, or in need of a message.
        """
        cells = self._frame.stored()
        if not self._frame.is_records:
            pairs = zip(cells, lookups, strict=True)
            cells = [None if lookup == {} else as_list(stored) for stored, lookup in pairs]
        return _core.code_cells(cells, lookups, self.shape[0], pandas_gap())


class NumericTable(Table):
    """A table that is one matrix of numbers, and is taken apart only on demand."""

    def __init__(self, matrix: Array, labels: Sequence[Any]) -> None:
        self.matrix = matrix  # may be the user's own, so it must not be written to
        self.shape = (matrix.shape[0], matrix.shape[1])
        self._labels = labels

    def __iter__(self) -> Iterator[Column]:
        # Walking down one column of a wide matrix is slow, so only those with gaps are read.
        has_gaps = np.zeros(len(self), bool)
        if np.isnan(self.matrix.min()):
            has_gaps = np.isnan(self.matrix.min(axis=0))
        no_gaps = np.zeros(len(self.matrix), bool)
        for index, (label, values) in enumerate(zip(self._labels, self.matrix.T, strict=True)):
            if has_gaps[index]:
                yield self.column(index)
            else:
                yield Column(title_of(label), "number", no_gaps, values)

    def column(self, index: int) -> Column:
        values = np.ascontiguousarray(self.matrix[:, index])
        return column_from_array(values, title_of(self._labels[index]))

    def dates(self) -> dict[int, Column]:
        return {}

    def float32_positions(self) -> list[int]:
        return list(range(len(self))) if self.matrix.dtype == np.float32 else []

    def is_short(self) -> bool:
        return self.shape[0] <= _FEW_ROWS

    def code_plainly(self, lookups: Lookups) -> tuple[Array, list[int]]:
        return _core.code_cells(self.matrix.T.tolist(), lookups, self.shape[0], None)


class _MixedNumbers(NumericTable):
    """Of a frame with integers or several types of floats. Its columns keep their own types."""

    def __init__(self, matrix: Array, frame: Frame, has_float32: bool) -> None:
        super().__init__(np.ascontiguousarray(matrix), frame.labels)
        self.by_column = Table(frame)
        self._has_float32 = has_float32

    def __iter__(self) -> Iterator[Column]:
        return iter(self.by_column)

    def column(self, index: int) -> Column:
        return self.by_column.column(index)

    def float32_positions(self) -> list[int]:
        return self.by_column.float32_positions() if self._has_float32 else []

    def has_empty_column(self) -> bool:
        doubtful = self.matrix[:, np.isnan(self.matrix[0])]
        return bool(np.isnan(doubtful).all(axis=0).any())


def _open_table(X: Data, n_jobs: int | None, zoned_dates: dict[int, bool] | None = None) -> Table:
    if (frame := read_frame(X)) is None:
        cells = as_cells(X, "X")
        refuse_documents(cells, "X")
        check_shape(cells.shape, "X")
        if cells.dtype.kind in "iuf":
            matrix = check_matrix(cells, allow_nan=True, keep_integers=True, n_jobs=n_jobs)
            return NumericTable(matrix, range(cells.shape[1]))
        return Table(Frame(list(range(cells.shape[1])), len(cells), list(cells.T)))
    check_shape(frame.shape, "X")
    if (found := plain_numbers(frame)) is None:
        return Table(frame, zoned_dates)
    matrix, dtypes = found
    if len(dtypes) > 1 or matrix.dtype.kind != "f":
        return _MixedNumbers(matrix, frame, np.dtype(np.float32) in dtypes)
    return NumericTable(check_matrix(frame, allow_nan=True, n_jobs=n_jobs), frame.labels)


def read_table(X: Data, n_jobs: int | None = None) -> Table:
    """The columns of a table with at least one row. Infinity and nested cells are refused."""
    table = _open_table(X, n_jobs)
    if not isinstance(table, NumericTable):
        list(table)
    return table


def fit_table(estimator: Estimator, X: Data) -> Table:
    """The door of ``fit``: ``read_table``, and a record of the columns."""
    X = read_frame(X) or X
    table = read_table(X, n_jobs=getattr(estimator, "n_jobs", None))
    # read_csv makes floats of an empty column, in which later tables may well hold text.
    if isinstance(table, _MixedNumbers) and table.has_empty_column() and traits_of(estimator).text:
        table = table.by_column
    record_columns(estimator, X, len(table))
    forget(estimator, "_zoned_dates")
    if dates := table.dates():
        vars(estimator)["_zoned_dates"] = {index: each.is_zoned for index, each in dates.items()}
    return table


def predict_table(estimator: Estimator, X: Data) -> Table:
    """The door of every method that needs a fitted model: the columns, in the order of ``fit``."""
    check_fitted(estimator)
    zoned_in_fit = vars(estimator).get("_zoned_dates")
    table = _open_table(matched(estimator, X), getattr(estimator, "n_jobs", None), zoned_in_fit)
    check_column_count(estimator, table.shape[1])
    for index, is_zoned in zoned_in_fit.items() if zoned_in_fit else ():
        if (column := table.column(index)).is_zoned not in (None, is_zoned):
            raise _zone_error(column)
    return table


def _zone_error(column: Column) -> ValueError:
    now, before, mend = (
        ("with", "without", "Convert them to the same local time as those, and remove the zone")
        if column.is_zoned
        else ("without", "with", "Say which zone they are in")
    )
    return ValueError(
        f"{column.title} holds times {now} a time zone, but fit was given times {before} one. "
        f"{mend}, with pandas' dt.tz_localize or polars' dt.replace_time_zone."
    )


@stored_as("_input.Schema")
@dataclass(frozen=True)
class Schema:
    """What ``fit`` learned of one column, as plain state."""

    kind: Kind
    categories: Array | None = None  # for the kinds "text" and "category"

    def code(self, column: Column, *, expects_unseen: bool = False) -> Array:
        """The column as float64: numbers, seconds, or positions in ``categories``.

        Gaps and unseen categories are NaN, as is all of a column that was empty in ``fit``.
        """
        if self.categories is not None:
            codes = column.codes(self.categories)
            if not expects_unseen:
                warn_of_unseen(column, codes, self.categories)
            return np.where(codes < 0, np.nan, codes)
        if "empty" in (self.kind, column.kind):
            return np.full(len(column.gaps), np.nan)
        expected = "numbers" if self.kind == "boolean" else f"{self.kind}s"
        if describe(column.entries if column.levels is None else column.levels) != expected:
            raise column.changed_error(expected)
        return column.numbers()


def learn_schema(column: Column) -> Schema:
    """Text and declared categories are categorical; every other column is a quantity."""
    if column.kind == "text" and column.levels is not None:
        warn_of_lookalikes(column.title, column.levels)
    return Schema(column.kind, column.levels)


def coded_matrix(table: Table, schemas: Sequence[Schema]) -> Array:
    """Each column coded by its schema, as one C-ordered matrix that must not be written to.

    A float32 or float64 matrix that needs no coding is returned itself; all else is float64.
    """
    if isinstance(table, NumericTable) and _needs_no_coding(table.matrix, schemas):
        return np.ascontiguousarray(as_floats(table.matrix, "X"))
    if table.is_short():
        matrix, left = table.code_plainly(lookups_of(schemas))
        for index in left:
            matrix[:, index] = schemas[index].code(table.column(index))
        return matrix
    coded = np.empty(table.shape[::-1])
    for row, column, schema in zip(coded, table, schemas, strict=True):
        row[:] = schema.code(column)
    return np.ascontiguousarray(coded.T)


def lookups_of(schemas: Sequence[Schema]) -> Lookups:
    return [
        lookup_of(schema.categories).for_cells
        if schema.categories is not None
        else (None if schema.kind in ("number", "boolean") else {})
        for schema in schemas
    ]


def _needs_no_coding(matrix: Array, schemas: Sequence[Schema]) -> bool:
    others = [i for i, schema in enumerate(schemas) if schema.kind not in ("number", "boolean")]
    return all(schemas[i].kind == "empty" and np.isnan(matrix[:, i]).all() for i in others)
