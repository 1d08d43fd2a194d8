"""Recognising DataFrames, named records and sparse matrices without loading their libraries."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterable, Mapping
from itertools import repeat
from numbers import Integral
from operator import itemgetter, methodcaller, ne
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from brisklearn._input.arrow import plain_columns, plain_table
from brisklearn._input.gaps import are_missing
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data, Output

if TYPE_CHECKING:
    import narwhals as nw


def is_sparse(data: object) -> TypeGuard[Any]:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def as_frame(data: Data, name: str = "X") -> nw.DataFrame[Any] | None:
    """A pandas, polars or Arrow table as a narwhals frame; None for anything else."""
    if not hasattr(type(data), "columns"):
        return None
    import narwhals as nw

    frame = nw.from_native(plain_table(data), pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; call its collect() or compute() first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def cells_of(series: nw.Series[Any]) -> Array:
    """``to_numpy``, as objects where NumPy has no type: for zoned times and 128-bit integers."""
    import narwhals as nw

    dtype = series.dtype
    if getattr(dtype, "time_zone", None) or isinstance(dtype, (nw.Int128, nw.UInt128)):
        return np.fromiter(series.to_list(), object, len(series))
    return series.to_numpy()


def read_frame(data: Data, name: str = "X") -> nw.DataFrame[Any] | None:
    """``as_frame`` where ``data`` must be a table, so that named records can only be its rows."""
    if type(data) is np.ndarray and data.dtype.names is None:
        return None
    # One of SciPy's sparse formats is a dict.
    if (type(data) is list and data and type(data[0]) is list) or is_sparse(data):
        return None
    frame = as_frame(data, name)
    if frame is None and (columns := _named_columns(data, name)):
        import narwhals as nw

        for library in filter(importlib.util.find_spec, ("pandas", "polars", "pyarrow")):
            return nw.from_dict(columns, backend=importlib.import_module(library))
    return frame


def _named_columns(data: Data, name: str) -> dict[Any, Any] | None:
    """The columns of a dict, a structured array, or a list of dicts, Series or named tuples."""
    if isinstance(data, np.ndarray):
        names = data.dtype.names if data.ndim == 1 else None
        return {field: data[field] for field in names or ()}
    if isinstance(data, Mapping):
        if data and all(np.ndim(value) == 1 for value in data.values()):
            return dict(data)
        data = [data]
    if not (isinstance(data, (list, tuple)) and data and (first := _as_record(data[0]))):
        return None
    records = data if set(map(type, data)) == {dict} else list(map(_as_record, data))
    differs = list(map(ne, map(methodcaller("keys"), records), repeat(first.keys())))
    if any(differs):
        # Series that are numbered differently are stretches of one series, and have no names.
        if not any(isinstance(label, str) for label in first):
            return None
        row = differs.index(True)
        labels = records[row].keys() ^ first.keys()
        raise ValueError(
            f"Row {row} of {name} and row 0 differ in {listing(labels)}. "
            "Give every row the same names, with None for a missing value."
        )
    return {label: list(map(itemgetter(label), records)) for label in first}


def _as_record(row: Any) -> Mapping[Any, Any]:
    """A row's values by their labels; empty if it has none."""
    if isinstance(row, Mapping):
        return row
    if (pandas := sys.modules.get("pandas")) and isinstance(row, pandas.Series):
        is_labelled = row.index.is_unique and row.index.dtype.kind in "Oiu"
        return dict(zip(row.index.tolist(), row.tolist(), strict=True)) if is_labelled else {}
    fields = getattr(row, "_fields", ())
    # A named tuple puts "_1" in place of a name that is no identifier.
    is_named = fields and not any(field.startswith("_") for field in fields)
    return dict(zip(fields, row, strict=True)) if is_named else {}


def take_rows(data: Data, rows: Array) -> Output:
    """Rows by position, from any container, in the same kind of container."""
    if isinstance(data, np.ndarray):
        return data[rows]
    if is_sparse(data):
        return data.tocsr()[rows]
    if isinstance(data, (list, tuple, range)):
        return list(map(data.__getitem__, rows.tolist()))
    data = plain_columns(data)
    # pandas allows repeated names, which matter to no split.
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return data.take(rows)
    if (frame := as_frame(data)) is not None:
        return frame[rows].to_native()
    import narwhals as nw

    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return wrapped[rows].to_native() if isinstance(wrapped, nw.Series) else np.asarray(data)[rows]


def count_rows(data: Data, name: str = "X") -> int:
    if data is None or (isinstance(data, (str, bytes, dict)) and not is_sparse(data)):
        raise TypeError(f"{name} must be an array, a list or a DataFrame, got {data!r:.60}.")
    shape = getattr(data, "shape", None)
    if shape and not isinstance(shape[0], Integral):
        raise TypeError(f"{name} is lazy, and its length is unknown; call its compute() first.")
    if shape is None:
        frame = as_frame(data, name)
        sized: Any = data if frame is None else frame
        shape = (len(sized),) if hasattr(sized, "__len__") else np.asarray(data).shape
    if len(shape) == 0:
        raise TypeError(f"{name} must have rows, got the single value {data!r:.60}.")
    return int(shape[0])


def to_frame(values: Data, names: Iterable[str], container: str, source: Data) -> Output:
    """A transformer's output as a DataFrame, on the index of its pandas input if it had one."""
    if is_sparse(values):
        raise ValueError(
            f"{container.capitalize()} output does not support sparse data. "
            "Set sparse_output=False."
        )
    import narwhals as nw

    backend: Any = __import__(container)
    names = list(names)
    if (frame := as_frame(values)) is not None:
        # Columns that already bear these names in another order move, and do not swap names.
        position = {str(label): index for index, label in enumerate(frame.columns)}
        if list(position) != names and sorted(position) == sorted(names):
            frame = frame[:, [position[name] for name in names]]
        # A new frame around the same data, since this one may be the user's own.
        is_pandas = container == "pandas"
        converted = frame.to_pandas().copy(deep=False) if is_pandas else frame.to_polars().clone()
        converted.columns = names
        return converted
    cells = np.asarray(values)
    if cells.dtype == object:
        # From lists, each column gets a type of its own; polars takes no NaN among words.
        plain = cells.copy()
        plain[are_missing(cells)] = None
        columns = dict(zip(names, plain.T.tolist(), strict=True))
        native = nw.from_dict(columns, backend=backend).to_native()
    else:
        native = nw.from_numpy(cells, schema=names, backend=backend).to_native()
    if container == "pandas" and isinstance(source, (backend.DataFrame, backend.Series)):
        native.index = source.index
    return native
