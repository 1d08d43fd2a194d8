"""The one reader of mixed tables: DataFrames, arrays of any type, and lists of rows.

``fit_table`` and ``predict_table`` are the doors, and give columns. A model that wants numbers
keeps a ``Schema`` of each column, and gets one float matrix from ``coded_matrix``::

    table = fit_table(self, X)
    self._schemas = [learn_schema(column) for column in table]
    matrix = coded_matrix(table, self._schemas)
    ...
    matrix = coded_matrix(predict_table(self, X), self._schemas)
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._errors import listing, warn
from brisklearn._estimator import check_fitted
from brisklearn._input.column import (
    Column,
    Kind,
    as_cells,
    column_from_array,
    column_from_series,
    describe,
)
from brisklearn._input.features import check_column_count, match_columns, record_columns
from brisklearn._input.frames import as_frame
from brisklearn._input.numbers import check_matrix, check_shape
from brisklearn._typing import Array, Data, Estimator
from brisklearn.exceptions import DataWarning

_LOOKALIKES = {
    "dates": r"\s*\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?",
    "numbers": r"\s*[-+]?[$€£]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*[%€]?",
}
# With fewer distinct values, treating numbers or dates as categories loses little.
_FEWEST_LOOKALIKES = 10
_SAMPLED_LEVELS = 200


class Table:
    """The columns of a table, to iterate over."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self.shape = (len(columns[0].gaps), len(columns))

    def __len__(self) -> int:
        return self.shape[1]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)


class NumericTable(Table):
    """A table that is one matrix of numbers, and is taken apart only on demand."""

    def __init__(self, matrix: Array, labels: Sequence[Any], name: str) -> None:
        self.matrix = matrix  # may be the user's own, so it must not be written to
        self.shape = (matrix.shape[0], matrix.shape[1])
        self._labels = labels
        self._name = name

    def __iter__(self) -> Iterator[Column]:
        # Walking down one column of a wide matrix is slow, so only those with gaps are read.
        has_gaps = np.isnan(self.matrix.min(axis=0))
        no_gaps = np.zeros(len(self.matrix), bool)
        for label, values, is_gapped in zip(self._labels, self.matrix.T, has_gaps, strict=True):
            title = _title(label, self._name)
            if is_gapped:
                yield column_from_array(np.ascontiguousarray(values), title)
            else:
                yield Column(title, "number", no_gaps, values)


def _title(label: Any, name: str) -> str:
    return f"Column {label!r} of {name}"


def read_table(X: Data, name: str = "X", n_jobs: int | None = None) -> Table:
    """The columns of a table with at least one row. Infinity and nested cells are refused."""
    frame = as_frame(X, name)
    if frame is not None:
        check_shape(frame.shape, name)
        dtypes = set(frame.schema.values())
        if len(dtypes) == 1 and dtypes.pop().is_float():
            matrix = check_matrix(X, name, allow_nan=True, n_jobs=n_jobs)
            return NumericTable(matrix, frame.columns, name)
        return Table([column_from_series(s, _title(s.name, name)) for s in frame.iter_columns()])
    cells = as_cells(X, name)
    check_shape(cells.shape, name)
    if cells.dtype.kind == "f":
        cells = check_matrix(cells, name, allow_nan=True, n_jobs=n_jobs)
    if cells.dtype.kind in "iuf":
        return NumericTable(cells, range(cells.shape[1]), name)
    return Table([column_from_array(values, _title(i, name)) for i, values in enumerate(cells.T)])


def fit_table(estimator: Estimator, X: Data) -> Table:
    """The door of ``fit``: ``read_table``, and a record of the columns."""
    table = read_table(X, n_jobs=getattr(estimator, "n_jobs", None))
    record_columns(estimator, X, len(table))
    return table


def predict_table(estimator: Estimator, X: Data) -> Table:
    """The door of every method that needs a fitted model: the columns, in the order of ``fit``."""
    check_fitted(estimator)
    table = read_table(match_columns(estimator, X), n_jobs=getattr(estimator, "n_jobs", None))
    check_column_count(estimator, len(table))
    return table


@dataclass(frozen=True)
class Schema:
    """What ``fit`` learned of one column, as plain state."""

    kind: Kind
    categories: Array | None = None  # for the kinds "text" and "category"

    def code(self, column: Column) -> Array:
        """The column as float64: numbers, seconds, or positions in ``categories``.

        Gaps and unseen categories are NaN, as is all of a column that was empty in ``fit``.
        """
        if self.categories is not None:
            codes = column.codes(self.categories)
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
        _warn_of_lookalikes(column.title, column.levels)
    return Schema(column.kind, column.levels)


def coded_matrix(table: Table, schemas: Sequence[Schema]) -> Array:
    """Each column coded by its schema, as one C-ordered matrix that must not be written to.

    A float32 or float64 matrix that needs no coding is returned itself; all else is float64.
    """
    if isinstance(table, NumericTable) and _needs_no_coding(table.matrix, schemas):
        matrix = table.matrix
        return matrix if matrix.dtype.kind == "f" else matrix.astype(np.float64, order="C")
    coded = np.empty(table.shape[::-1])
    for row, column, schema in zip(coded, table, schemas, strict=True):
        row[:] = schema.code(column)
    return np.ascontiguousarray(coded.T)


def _needs_no_coding(matrix: Array, schemas: Sequence[Schema]) -> bool:
    others = [i for i, schema in enumerate(schemas) if schema.kind not in ("number", "boolean")]
    return all(schemas[i].kind == "empty" and np.isnan(matrix[:, i]).all() for i in others)


def _warn_of_lookalikes(title: str, levels: Array) -> None:
    """One "?" or a decimal comma makes ``read_csv`` give text, and the order is then lost."""
    if len(levels) < _FEWEST_LOOKALIKES:
        return
    # Digits sort between signs and letters, so stray words lie at the two ends.
    half = _SAMPLED_LEVELS // 2
    sample = [str(level) for level in (*levels[:half], *levels[half:][-half:])]
    for what, pattern in _LOOKALIKES.items():
        others = [text for text in sample if not re.fullmatch(pattern, text[:100])]
        if len(others) <= len(sample) / 5:
            example = next(text for text in sample if text not in others)
            strays = f", apart from {listing(others, 3):.80}" if others else ""
            warn(
                DataWarning,
                f"{title} is text, and is treated as categories, but its values look like {what} "
                f"({example!r:.40}{strays}). Parse it as {what}, telling read_csv what marks a "
                "gap; or give it a categorical type if categories are meant.",
            )
            return
