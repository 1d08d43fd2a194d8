"""The values at which partial dependence is taken, and tables that hold them in every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.column import Column, column_from_array
from brisklearn._input.frames import as_frame, in_zone, is_sparse, read_frame, title_of
from brisklearn._input.numbers import as_cells, check_shape
from brisklearn._input.reading import read_column
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data, Output

_TIME_UNITS = ("D", "h", "m", "s", "ms", "us")


@dataclass(frozen=True)
class Axis:
    """One feature's grid. Values are taken from ``rows`` of X if they can be, to keep its type."""

    position: int
    values: Array
    is_categorical: bool
    rows: Array | None = None


class Source:
    """The user's table, in its own kind of container, which the model is given."""

    def __init__(self, X: Data) -> None:
        self.frame = read_frame(X)
        self.data: Any
        if self.frame is None:
            self.data = X.tocsr() if is_sparse(X) else as_cells(X, "X")
        elif (wrapped := as_frame(self.frame.to_native())) is None:
            raise TypeError("X holds records, which need pandas or polars here. Install either.")
        else:
            self.data = wrapped
        check_shape(self.data.shape, "X")
        self.n_rows, self.n_columns = self.data.shape

    def column(self, position: int) -> Column:
        if self.frame is not None:
            return read_column(self.frame.stored()[position], title_of(self.frame.labels[position]))
        cells = self.data[:, [position]]
        cells = cells.toarray() if is_sparse(cells) else cells
        return column_from_array(cells[:, 0], title_of(position))

    def varied(self, rows: Array, axes: list[Axis], places: Array) -> Output:
        """These rows, with the values at ``places``, of shape (n_axes, n_rows), in the columns."""
        if self.frame is not None:
            return self._varied_frame(rows, axes, places)
        table = self.data[rows]
        for axis, chosen in zip(axes, places, strict=True):
            values = axis.values if axis.rows is None else self._cells(axis)
            table = table.astype(_common_type(table.dtype, values), copy=False)
            if is_sparse(table):
                table = _with_sparse_column(table, axis.position, values[chosen])
            else:
                table[:, axis.position] = values[chosen]
        return table

    def _cells(self, axis: Axis) -> Array:
        cells = self.data[axis.rows][:, [axis.position]]
        return np.ravel(cells.toarray() if is_sparse(cells) else cells)

    def _varied_frame(self, rows: Array, axes: list[Axis], places: Array) -> Output:
        import narwhals as nw

        # A repeated index would trip up steps that join their columns.
        table = nw.maybe_reset_index(self.data[rows])
        for axis, chosen in zip(axes, places, strict=True):
            like = self.data[:, axis.position]
            values = _series_like(like, axis.values) if axis.rows is None else like[axis.rows]
            table = table.with_columns(nw.maybe_reset_index(values[chosen]))
        return table.to_native()


def _common_type(dtype: np.dtype[Any], values: Array) -> Any:
    """The table's own type, unless that would cut these values short."""
    if dtype.kind in "biuf" and values.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            is_kept = dtype.kind == "f" or np.array_equal(values.astype(dtype), values)
        return dtype if is_kept else np.float64
    return np.result_type(dtype, values) if dtype.kind == values.dtype.kind else object


def _with_sparse_column(table: Any, position: int, values: Array) -> Any:
    table.data[table.indices == position] = 0
    entries = values.astype(table.dtype), np.full(len(values), position), np.arange(len(values) + 1)
    joined = table + type(table)(entries, table.shape)
    # scikit-learn's trees take only the narrow indices that the table came with.
    joined.indices = joined.indices.astype(table.indices.dtype, copy=False)
    joined.indptr = joined.indptr.astype(table.indices.dtype, copy=False)
    return joined


def _series_like(like: Any, values: Array) -> Any:
    """A narwhals series of these values, in the type of ``like`` if that can hold them."""
    import narwhals as nw

    kind, dtype = values.dtype.kind, like.dtype
    is_pandas = like.implementation.is_pandas_like()
    cells: Any = values
    if kind in "Mm" and np.datetime_data(values.dtype)[0] not in ("ms", "us", "ns"):
        cells = values.astype(f"{kind}8[us]")
    elif kind == "O" and not is_pandas:
        cells = [None if value != value else value for value in values.tolist()]
    series = nw.new_series("", cells, backend=like.implementation).alias(like.name)
    if kind == "M" and (zone := getattr(dtype, "time_zone", None)):
        series = in_zone(series, zone)
    keeps_type = (
        (kind in "iuf" and dtype.is_float())
        or (kind in "iu" and dtype.is_integer() and _fits(values, like.drop_nulls()[:1].to_numpy()))
        or (kind in "Mm" and dtype.is_temporal() and dtype != nw.Time)
    )
    if is_pandas and dtype in (nw.Categorical, nw.Enum):
        native = series.to_native()
        keeps_type = native.dropna().isin(like.to_native().cat.categories).all()
    if keeps_type and is_pandas:
        return nw.from_native(series.to_native().astype(like.to_native().dtype), series_only=True)
    return series.cast(dtype) if keeps_type else series


def _fits(values: Array, example: Array) -> bool:
    return bool(_common_type(example.dtype, values) == example.dtype)


def own_axis(
    column: Column, position: int, is_categorical: bool, shares: Any, resolution: int
) -> Axis:
    """All the distinct values of a column, or evenly spaced ones between two of its quantiles."""
    if column.kind == "empty":
        raise ValueError(
            f"{column.title} has only missing values. Give it a grid, with custom_values."
        )
    values, rows = _distinct(column)
    if is_categorical and column.gaps.any():
        values = np.append(values if values.dtype.kind == "f" else values.astype(object), [np.nan])
        rows = np.append(rows, column.gaps.argmax())
    if is_categorical or len(values) < resolution or values.dtype.kind not in "iufMm":
        return Axis(position, values, is_categorical, rows)
    return Axis(position, _spaced(np.sort(column.values()), shares, resolution), False)


def custom_axis(column: Column, position: int, is_categorical: bool, given: Data) -> Axis:
    name = f"custom_values for {column.title[0].lower()}{column.title[1:]}"
    cells = as_cells(given, name)
    if cells.ndim != 1 or len(cells) == 0:
        raise ValueError(f"{name} must be a flat list of values, but has shape {cells.shape}.")
    if column.kind == "date" and all(isinstance(cell, str) for cell in cells):
        cells = cells.astype("M8")
    wanted = column_from_array(cells, name)
    if column.kind == "date" and wanted.kind == "date":
        values = np.full(len(cells), "NaT", wanted.values().dtype)
        values[~wanted.gaps] = wanted.values()
    elif wanted.kind in ("number", "empty") and not is_categorical:
        values = wanted.numbers() if wanted.gaps.any() else wanted.values()
    else:
        values = cells.astype(object) if cells.dtype.kind in "US" else cells
    if not is_categorical or column.kind == "empty":
        return Axis(position, values, is_categorical)
    known, rows = _distinct(column)
    codes = wanted.codes(known)
    is_absent = np.where(wanted.gaps, not column.gaps.any(), codes < 0)
    if not is_absent.any():
        return Axis(
            position, values, True, np.where(wanted.gaps, column.gaps.argmax(), rows[codes.clip(0)])
        )
    if column.kind == "number" and wanted.kind == "text":
        raise ValueError(f"{name} must be numbers, but holds {listing(cells)}.")
    return Axis(position, values, True)


def _distinct(column: Column) -> tuple[Array, Array]:
    """The sorted values that occur, and a row that has each."""
    entries, firsts = np.unique(column.entries, return_index=True)
    values = entries if column.levels is None else column.levels[entries]
    return values, np.flatnonzero(~column.gaps)[firsts]


def _spaced(ordered: Array, shares: Any, count: int) -> Array:
    """Whole numbers stay whole, and dates stay on whole days, or hours, if all of them are."""
    if ordered.dtype.kind in "Mm":
        coarse = (ordered.astype(f"{ordered.dtype.kind}8[{unit}]") for unit in _TIME_UNITS)
        ticks = next((each for each in coarse if (each == ordered).all()), ordered)
        grid = _spaced(ticks.view(np.int64), shares, count)
        return grid.view(ticks.dtype).astype(ordered.dtype)
    is_whole = ordered.dtype.kind != "f"
    # Unsigned differences are exact, also of integers that no float can hold.
    first = ordered[:1].astype(np.uint64) if is_whole else None
    numbers = (ordered if first is None else ordered.astype(np.uint64) - first).astype(np.float64)
    # Cunnane's plotting positions, which scikit-learn's grid has too.
    places = np.multiply(shares, len(numbers) + 0.2) - 0.6
    low, high = np.interp(places, np.arange(len(numbers)), numbers)
    if low == high:
        low, high = numbers[0], numbers[-1]
    grid = np.linspace(low, high, count)
    if first is None:
        return grid
    whole: Array = (np.unique(np.rint(grid)).astype(np.uint64) + first).astype(ordered.dtype)
    return whole
