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

from brisklearn._input.column import Column, Kind, column_from_array, column_from_series, describe
from brisklearn._input.doubts import warn_of_lookalikes, warn_of_unseen
from brisklearn._input.features import check_column_count, match_columns, record_columns
from brisklearn._input.frames import read_frame
from brisklearn._input.numbers import as_cells, as_floats, check_matrix, check_shape
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data, Estimator


class Table:
    """The columns of a table, to iterate over."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self.shape = (len(columns[0].gaps), len(columns))

    def __len__(self) -> int:
        return self.shape[1]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def dates(self) -> dict[int, Column]:
        """The columns of dates, by position."""
        return {i: column for i, column in enumerate(self._columns) if column.is_zoned is not None}

    def float32_positions(self) -> list[int]:
        return [i for i, column in enumerate(self._columns) if column.entries.dtype == np.float32]


class NumericTable(Table):
    """A table that is one matrix of numbers, and is taken apart only on demand."""

    def __init__(self, matrix: Array, labels: Sequence[Any]) -> None:
        self.matrix = matrix  # may be the user's own, so it must not be written to
        self.shape = (matrix.shape[0], matrix.shape[1])
        self._labels = labels

    def __iter__(self) -> Iterator[Column]:
        # Walking down one column of a wide matrix is slow, so only those with gaps are read.
        has_gaps = np.isnan(self.matrix.min(axis=0))
        no_gaps = np.zeros(len(self.matrix), bool)
        for label, values, is_gapped in zip(self._labels, self.matrix.T, has_gaps, strict=True):
            if is_gapped:
                yield column_from_array(np.ascontiguousarray(values), _title(label))
            else:
                yield Column(_title(label), "number", no_gaps, values)

    def dates(self) -> dict[int, Column]:
        return {}

    def float32_positions(self) -> list[int]:
        return list(range(len(self))) if self.matrix.dtype == np.float32 else []


def _title(label: Any) -> str:
    return f"Column {label!r} of X"


def read_table(X: Data, n_jobs: int | None = None) -> Table:
    """The columns of a table with at least one row. Infinity and nested cells are refused."""
    if (frame := read_frame(X)) is not None:
        check_shape(frame.shape, "X")
        dtypes = set(frame.schema.values())
        if len(dtypes) == 1 and dtypes.pop().is_float():
            matrix = check_matrix(frame.to_native(), allow_nan=True, n_jobs=n_jobs)
            return NumericTable(matrix, frame.columns)
        return Table([column_from_series(each, _title(each.name)) for each in frame.iter_columns()])
    cells = as_cells(X, "X")
    check_shape(cells.shape, "X")
    if cells.dtype.kind in "iuf":
        matrix = check_matrix(cells, allow_nan=True, keep_integers=True, n_jobs=n_jobs)
        return NumericTable(matrix, range(cells.shape[1]))
    return Table([column_from_array(values, _title(i)) for i, values in enumerate(cells.T)])


def fit_table(estimator: Estimator, X: Data) -> Table:
    """The door of ``fit``: ``read_table``, and a record of the columns."""
    table = read_table(X, n_jobs=getattr(estimator, "n_jobs", None))
    record_columns(estimator, X, len(table))
    forget(estimator, "_zoned_dates")
    if dates := table.dates():
        vars(estimator)["_zoned_dates"] = {index: each.is_zoned for index, each in dates.items()}
    return table


def predict_table(estimator: Estimator, X: Data) -> Table:
    """The door of every method that needs a fitted model: the columns, in the order of ``fit``."""
    check_fitted(estimator)
    table = read_table(match_columns(estimator, X), n_jobs=getattr(estimator, "n_jobs", None))
    check_column_count(estimator, len(table))
    if zoned_in_fit := vars(estimator).get("_zoned_dates"):
        for index, column in table.dates().items():
            if zoned_in_fit.get(index, column.is_zoned) != column.is_zoned:
                raise _zone_error(column)
    return table


def _zone_error(column: Column) -> ValueError:
    now, before, mend = (
        ("with", "without", "Convert them to the clock time of those, and remove the zone")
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
    coded = np.empty(table.shape[::-1])
    for row, column, schema in zip(coded, table, schemas, strict=True):
        row[:] = schema.code(column)
    return np.ascontiguousarray(coded.T)


def _needs_no_coding(matrix: Array, schemas: Sequence[Schema]) -> bool:
    others = [i for i, schema in enumerate(schemas) if schema.kind not in ("number", "boolean")]
    return all(schemas[i].kind == "empty" and np.isnan(matrix[:, i]).all() for i in others)
