"""Recognising DataFrames and sparse matrices without loading their libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from brisklearn._input.arrow import plain_columns, plain_table
from brisklearn._input.gaps import are_missing
from brisklearn._input.records import frame_of_records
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
    return frame_of_records(data, name) if frame is None else frame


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


def _in_order_of(frame: nw.DataFrame[Any], names: list[str]) -> nw.DataFrame[Any]:
    """Columns that already bear these names in another order move, and do not swap names."""
    position = {str(label): index for index, label in enumerate(frame.columns)}
    if list(position) == names or sorted(position) != sorted(names):
        return frame
    return frame[:, [position[name] for name in names]]


def to_frame(values: Data, names: Iterable[str], container: str, source: Data) -> Output:
    """A transformer's output as a DataFrame, on the index of its pandas input if it had one."""
    if is_sparse(values):
        raise ValueError(
            f"{container.capitalize()} output does not support sparse data. "
            "Set sparse_output=False."
        )
    import narwhals as nw

    backend: Any = __import__(container)
    frame = as_frame(values)
    if frame is not None:
        frame = _in_order_of(frame, names := list(names))
        # A new frame around the same data, since this one may be the user's own.
        is_pandas = container == "pandas"
        converted = frame.to_pandas().copy(deep=False) if is_pandas else frame.to_polars().clone()
        converted.columns = list(names)
        return converted
    cells = np.asarray(values)
    if cells.dtype == object:
        # From lists, each column gets a type of its own; polars takes no NaN among words.
        plain = cells.copy()
        plain[are_missing(cells)] = None
        columns = dict(zip(names, plain.T.tolist(), strict=True))
        native = nw.from_dict(columns, backend=backend).to_native()
    else:
        native = nw.from_numpy(cells, schema=list(names), backend=backend).to_native()
    if container == "pandas" and isinstance(source, (backend.DataFrame, backend.Series)):
        native.index = source.index
    return native
