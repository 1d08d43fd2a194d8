"""Recognising DataFrames, named records and sparse matrices without loading their libraries."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeGuard, cast

import numpy as np

from brisklearn import _core
from brisklearn._input.arrow import plain_columns, plain_table
from brisklearn._input.gaps import are_missing
from brisklearn._input.lazy import ON_DASK, gathered, is_dask, refuse_too_large
from brisklearn._input.records import as_records, named_rows
from brisklearn._input.stored_columns import Stored
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Output

if TYPE_CHECKING:
    import narwhals as nw

_BYTES_WORTH_THREADS = 1 << 20


def is_sparse(data: object) -> TypeGuard[Any]:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def as_frame(data: Data, name: str = "X") -> nw.DataFrame[Any] | None:
    """A pandas, polars or Arrow table as a narwhals frame; None for anything else."""
    if not hasattr(type(data), "columns"):
        return None
    if is_dask(data):
        refuse_too_large(data, name)
        if cast(Any, data).ndim == 1:
            return None
        raise TypeError(f"{name} is a lazy frame; call its compute() first. {ON_DASK}")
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


def in_zone(times: nw.Series[Any], zone: str) -> nw.Series[Any]:
    """These times, which are in UTC but do not say so, as the same instants in a time zone."""
    import narwhals as nw

    if times.implementation.is_pyarrow():
        # Only a cast needs no database of zones, which Arrow may lack on Windows.
        return times.cast(nw.Datetime(times.dtype.time_unit, zone))  # type: ignore[attr-defined]
    return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def title_of(label: Any, name: str = "X") -> str:
    return f"Column {label!r} of {name}"


def installed_library(preferred: str | None = None) -> str | None:
    """The name of a DataFrame library that can be imported."""
    known = ("pandas", "polars", "pyarrow")
    for name in sorted(known, key=lambda name: name != preferred):
        if sys.modules[name] if name in sys.modules else importlib.util.find_spec(name):
            return name
    return None


class Frame:
    """Labelled columns, each as its library stores it. Taking some of them copies nothing.

    Our doors take one in place of ``X``. Code that is not ours must never see one.
    """

    __slots__ = ("_positions", "_stored", "is_records", "labels", "numbers", "shape", "source")

    def __init__(
        self,
        labels: list[Any],
        n_rows: int,
        stored: list[Stored] | None = None,
        source: Any = None,
        is_records: bool = False,
    ) -> None:
        self.labels = labels
        self.shape = (n_rows, len(labels))
        self.source = source  # the DataFrame, if it came from one
        self.is_records = is_records  # whether it came from dicts, in which dates may be text
        self.numbers: tuple[Array, set[Any]] | None = None  # what plain_numbers has found
        self._stored = stored
        self._positions: list[int] | None = None  # in the source, unless it is all of that

    def stored(self) -> list[Stored]:
        if self._stored is None:
            self._stored = _stored_columns(self.source)
        return self._stored

    def take(self, positions: list[int]) -> Frame:
        labels = list(map(self.labels.__getitem__, positions))
        stored = list(map(self.stored().__getitem__, positions))
        part = Frame(labels, self.shape[0], stored, self.source, self.is_records)
        outer = self._positions
        part._positions = positions if outer is None else [outer[index] for index in positions]
        return part

    @property
    def is_whole(self) -> bool:
        """Whether it has all the columns that it was read with, in their order."""
        return self._positions is None

    @property
    def index(self) -> Any:
        """The index that pandas has or would give, or None."""
        if self.source is None and (pandas := sys.modules.get("pandas")):
            return pandas.RangeIndex(self.shape[0])
        return getattr(self.source, "index", None)

    def to_native(self) -> Output:
        """A DataFrame or, where no library is installed, a list of dicts."""
        if self.source is not None and self.is_whole:
            return self.source
        import narwhals as nw

        if self.source is not None and self._positions is not None:
            return nw.from_native(self.source, eager_only=True)[:, self._positions].to_native()
        if (library := installed_library()) is None:
            return self.to_records()
        stored = (list(each) if type(each) is tuple else each for each in self.stored())
        columns = dict(zip(self.labels, stored, strict=True))
        return nw.from_dict(columns, backend=importlib.import_module(library)).to_native()

    def to_records(self) -> list[dict[Any, Any]]:
        return [
            dict(zip(self.labels, row, strict=True)) for row in zip(*self.stored(), strict=True)
        ]


def _stored_columns(native: Any) -> list[Stored]:
    # pandas' public ways make a Series of each column, at fifteen times the cost.
    if hasattr(type(native), "_iter_column_arrays"):
        return list(native._iter_column_arrays())
    if _is_a(native, "polars", "DataFrame"):
        return list(native.get_columns())
    if _is_a(native, "pyarrow", "Table"):
        return list(native.columns)
    import narwhals as nw

    return [each.to_native() for each in nw.from_native(native, eager_only=True).iter_columns()]


def _is_a(data: Data, library: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def read_frame(data: Data, name: str = "X") -> Frame | None:
    """Any table that labels its columns, named records included; None for anything else."""
    kind = type(data)
    if kind is Frame:
        return data  # type: ignore[return-value]
    if isinstance(data, np.ndarray):
        fields = list(data.dtype.names or ()) if data.ndim == 1 else []
        return Frame(fields, len(data), [np.asarray(data[f]) for f in fields]) if fields else None
    if hasattr(kind, "columns"):
        return _from_library(data, name)
    # One of SciPy's sparse formats is a dict.
    if isinstance(data, Mapping) and not is_sparse(data):
        if (records := as_records(data)) is None:
            return _from_columns(data, name)
        data = records
    if not (isinstance(data, (list, tuple)) and data and type(data[0]) is not list):
        return None
    if (found := named_rows(data, name)) is None:
        return None
    return Frame(found[0], len(data), found[1], is_records=isinstance(data[0], Mapping))


def pandas_labels(native: Any) -> list[Any]:
    index = native.columns
    # Arrow lists its strings several times more quickly than pandas does for it.
    if getattr(index.dtype, "storage", None) == "pyarrow":
        strings = index.array.__arrow_array__()
        if not strings.null_count:
            return list(strings.to_pylist())
    return list(index.tolist())


def _from_library(native: Any, name: str) -> Frame | None:
    if _is_a(native, "pandas", "DataFrame"):
        labels = pandas_labels(native)
        if len(set(labels)) == len(labels):
            return Frame(labels, len(native.index), source=native)
    elif _is_a(native, "polars", "DataFrame"):
        return Frame(native.columns, native.height, source=native)
    # narwhals refuses repeated names.
    frame = as_frame(native, name)
    return None if frame is None else Frame(frame.columns, len(frame), source=frame.to_native())


def _from_columns(columns: Mapping[Any, Any], name: str) -> Frame | None:
    stored = list(columns.values())
    if not set(map(type, stored)) <= {list, tuple, np.ndarray} and (library := installed_library()):
        import narwhals as nw

        # Series are aligned by their index.
        frame = nw.from_dict(dict(columns), backend=importlib.import_module(library))
        return _from_library(frame.to_native(), name)
    if len(lengths := set(map(len, stored))) > 1:
        raise ValueError(
            f"The columns of {name} differ in length, from {min(lengths)} to {max(lengths)}. "
            "Give them all a value for each row, with None for a missing one."
        )
    stored = [each if type(each) is np.ndarray else list(each) for each in stored]
    return Frame(list(columns), lengths.pop(), stored)


def _rows_of_array(data: Array, rows: Array) -> Array:
    is_plain = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "biuf"
    if is_plain and data.flags.c_contiguous and data.nbytes > _BYTES_WORTH_THREADS:
        rows = np.asarray(rows)
        are_positions = rows.dtype.kind == "i" and rows.ndim == 1 and len(rows) > 1
        if are_positions and rows.min() >= 0 and rows.max() < len(data):
            return _core.rows_at(data, rows, thread_count(None))
    return data[rows]


def take_rows(data: Data, rows: Array) -> Output:
    """Rows by position, from any container, in the same kind of container."""
    if isinstance(data, np.ndarray):
        return _rows_of_array(data, rows)
    if is_sparse(data):
        return data.tocsr()[rows]
    if isinstance(data, Frame):
        return take_rows(data.to_records() if data.is_records else data.to_native(), rows)
    if isinstance(data, (list, tuple, range)):
        return list(map(data.__getitem__, rows.tolist()))
    data = plain_columns(data)
    # pandas allows repeated names, which matter to no split.
    if _is_a(data, "pandas", "DataFrame") or _is_a(data, "pandas", "Series"):
        return cast(Any, data).take(rows)
    if (frame := as_frame(data)) is not None:
        return frame[rows].to_native()
    import narwhals as nw

    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return wrapped[rows].to_native() if isinstance(wrapped, nw.Series) else gathered(data)[rows]


def count_rows(data: Data, name: str = "X") -> int:
    if data is None or (isinstance(data, (str, bytes, dict)) and not is_sparse(data)):
        raise TypeError(f"{name} must be an array, a list or a DataFrame, got {data!r:.60}.")
    shape = getattr(data, "shape", None)
    if shape and not isinstance(shape[0], Integral):
        refuse_too_large(data, name)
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
    source = source.source if isinstance(source, Frame) else source
    if container == "pandas" and isinstance(source, (backend.DataFrame, backend.Series)):
        native.index = source.index
    return native
