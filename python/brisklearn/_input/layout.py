"""Records as the DataFrame that ``fit`` saw, for code that is not ours.

A user's function or a scikit-learn step expects the library and the types that it was fitted on.
An estimator that hands ``X`` on to such code keeps a ``Layout``.
"""

import datetime as dt
import importlib
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from types import NoneType
from typing import Any

import numpy as np

from brisklearn._input.column import Column, column_from_array, join_columns, with_plain_ends
from brisklearn._input.frames import Frame, as_frame, installed_library, title_of
from brisklearn._input.gaps import are_missing
from brisklearn._input.iso_dates import read_dates
from brisklearn._input.numbers import as_floats
from brisklearn._input.stored_columns import Stored, is_declared
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data, Output

# pandas' types whose gap is pandas.NA, which scikit-learn's encoders tell from None and NaN.
_NULLABLE = {
    *("boolean", "Float32", "Float64"),
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}


@stored_as("_input.Layout")
@dataclass(frozen=True)
class Layout:
    library: str
    labels: list[Any]  # numbers if all are, else text
    # By label: "float", "text", "category", "time", "day", "object", "nullable", "interval",
    # "time category" or "object category". Other columns have none.
    kinds: dict[str, str]
    # For times, the name of any zone; for text and nullable numbers, pandas' name of the type; for
    # categories, those that were declared (of intervals, their ends and side), and whether they
    # are ordered.
    details: dict[str, Any]


def learn_layout(frame: Frame) -> Layout | None:
    """None for a table that came from no library."""
    import narwhals as nw

    if (wrapped := as_frame(frame.source)) is None:
        return None
    library = wrapped.implementation.value
    kinds: dict[str, str] = {}
    details: dict[str, Any] = {}
    labels = map(str, frame.labels)
    for label, stored, dtype in zip(labels, frame.stored(), wrapped.schema.values(), strict=True):
        if library == "pandas" and str(getattr(stored, "dtype", "")) in _NULLABLE:
            kinds[label], details[label] = "nullable", str(stored.dtype)
        elif dtype.is_float():
            kinds[label] = "float"
        elif type(stored) is np.ndarray and stored.dtype == object:
            kinds[label], details[label] = _kind_of_objects(stored)
        elif is_declared(stored):
            kinds[label], details[label] = _kind_of_declared(stored)
        elif dtype == nw.Enum:
            kinds[label], details[label] = "category", (list(dtype.categories), True)  # type: ignore[attr-defined]
        elif dtype == nw.Categorical:
            kinds[label] = "category"
        elif dtype == nw.String:
            kinds[label], details[label] = "text", str(getattr(stored, "dtype", ""))
        elif dtype == nw.Datetime:
            kinds[label], details[label] = "time", dtype.time_zone  # type: ignore[attr-defined]
        elif dtype == nw.Date:
            kinds[label] = "day"
    plain: Any = int if all(isinstance(each, Integral) for each in frame.labels) else str
    return Layout(library, list(map(plain, frame.labels)), kinds, details)


def _kind_of_objects(cells: Array) -> tuple[str, Any]:
    for block in (cells[:1], cells):
        for first in block[~are_missing(block)][:1]:
            if isinstance(first, dt.datetime):
                return "time", first.tzinfo and str(first.tzinfo)
            return "day" if isinstance(first, dt.date) else "object", None
    return "object", None


def _kind_of_declared(stored: Any) -> tuple[str, Any]:
    """Only plain values can be stored in a model file."""
    values = stored.categories.tolist()
    types = set(map(type, values))
    if types <= {str, int, float, bool}:
        return "category", (values, bool(stored.ordered))
    if all(issubclass(each, dt.date) for each in types):
        kind, zone = _kind_of_objects(np.array(values[:1], object))
        return "time category" if kind == "time" else kind, zone
    if type(stored.categories).__name__ == "IntervalIndex" and _is_number_type(
        type(values[0].left)
    ):
        ends = stored.categories.left.tolist(), stored.categories.right.tolist()
        return "interval", ((*ends, stored.categories.closed), bool(stored.ordered))
    if any(issubclass(each, str) for each in types):
        return "category", None
    return "object category", type(values[0]).__name__


def like_fitted(frame: Frame, layout: Layout | None) -> Output | None:
    """Records as a DataFrame of the library and types of ``fit``; None if there is no library."""
    library = installed_library(None if layout is None else layout.library)
    if library is None:
        return None
    build = _pandas_column if library == "pandas" else _other_column
    module = importlib.import_module(library)
    columns = {}
    for label, cells in zip(frame.labels, frame.stored(), strict=True):
        kind, detail = _kind_and_detail(label, layout, is_for_pandas=library == "pandas")
        columns[label] = build(module, _typed(cells, label, kind, detail), kind, detail)
    if library == "pandas":
        return module.DataFrame(columns, copy=False)
    named = {str(label): column for label, column in columns.items()}
    return module.DataFrame(named) if library == "polars" else module.table(named)


def as_vectors(frame: Frame, layout: Layout | None) -> list[Array]:
    """Records as the NumPy vectors that a DataFrame of them would give."""
    vectors = []
    for label, cells in zip(frame.labels, frame.stored(), strict=True):
        vector = _typed(cells, label, *_kind_and_detail(label, layout, is_for_pandas=False))
        if vector.dtype == object and (layout is None or layout.library == "pandas"):
            vector[are_missing(vector)] = np.nan
        vectors.append(vector)
    return vectors


def for_others(frame: Frame, layout: Layout | None) -> Output:
    """A DataFrame or, where no library is installed, an array."""
    native: Data = like_fitted(frame, layout) if frame.source is None else frame.to_native()
    return join_columns(as_vectors(frame, layout)) if native is None else native


def _kind_and_detail(label: Any, layout: Layout | None, is_for_pandas: bool) -> tuple[Any, Any]:
    if layout is None:
        return None, None
    kind, detail = layout.kinds.get(str(label)), layout.details.get(str(label))
    if kind in ("interval", "object category") and not is_for_pandas:
        return "category", None
    if kind == "nullable" and not is_for_pandas:
        return "float" if str(detail).startswith("Float") else None, None
    return kind, detail


def _typed(cells: Stored, label: Any, kind: str | None, detail: Any) -> Array:
    """Dates in UTC, or numbers, with NaT or NaN for gaps; or else objects, with None."""
    if type(cells) is np.ndarray and cells.dtype != object:
        return cells
    if kind in ("time", "day", "time category"):
        column = read_dates(cells, title_of(label), bool(detail))
        if column.kind not in ("date", "empty"):
            raise column.changed_error("dates")
        return _dates(column)
    objects = np.fromiter(cells, object, len(cells))
    gaps = are_missing(objects)
    objects[gaps] = None
    types = set(map(type, objects[~gaps]))
    if kind == "object category" and str in types:
        raise ValueError(
            f"{title_of(label)} holds text, but fit was given categories of {detail} objects. Pass "
            "such objects, or fit on that column as text."
        )
    is_kept = kind in ("text", "category", "object", "nullable", "interval", "object category")
    if is_kept or not all(map(_is_number_type, types)):
        return objects
    are_flags = bool(types) and types <= {bool, np.bool_}
    are_whole = all(issubclass(each, (int, np.integer, np.bool_)) for each in types)
    if kind == "float" or not are_whole or (gaps.any() and not are_flags):
        return as_floats(objects, title_of(label))
    return objects if gaps.any() else column_from_array(objects, title_of(label)).values()


def _is_number_type(kind: type) -> bool:
    return issubclass(kind, (int, float, np.integer, np.floating, np.bool_))


def _dates(column: Column) -> Array:
    present = column.entries if column.kind == "date" else np.empty(0, "M8[us]")
    dates = np.full(len(column.gaps), "NaT", present.dtype)
    dates[~column.gaps] = present
    return dates


def _with_unseen(declared: list[Any], values: Array) -> list[Any]:
    return [value for value in dict.fromkeys([*declared, *values]) if value is not None]


def _pandas_column(pandas: Any, values: Array, kind: str | None, detail: Any) -> Any:
    if kind == "day":
        return pandas.Series(values.astype("M8[D]").tolist(), dtype=object)
    if kind in ("time", "time category"):
        times = _in_zone(pandas.Series(values).dt.tz_localize("UTC"), detail) if detail else values
        return times if kind == "time" else pandas.Categorical(times)
    if kind == "nullable" and all(map(_is_number_type, set(map(type, values)) - {NoneType})):
        # Values that the type cannot hold, such as 2.5 among integers, go on as they are.
        with suppress(TypeError, ValueError, OverflowError):
            return pandas.array(values.tolist(), detail)
    if kind == "object category":
        return pandas.Categorical(values)
    if kind == "interval":
        intervals = list(pandas.IntervalIndex.from_arrays(*detail[0]))
        by_text = dict(zip(with_plain_ends(intervals), intervals, strict=True))
        found = map(by_text.get, with_plain_ends(values), values)
        values, kind = np.fromiter(found, object, len(values)), "category"
        detail = intervals, detail[1]
    if kind == "category":
        declared, is_ordered = detail or (None, False)
        return pandas.Categorical(values, declared and _with_unseen(declared, values), is_ordered)
    if kind == "text" and detail in ("str", "string") and _are_texts(values):
        return pandas.array(values, detail)
    if kind in ("object", "text"):
        # scikit-learn tells None from NaN, and read_csv gives NaN.
        values[are_missing(values)] = np.nan
        return pandas.Series(values, dtype=object)
    return values.tolist() if values.dtype == object else values


def _in_zone(times: Any, zone: str) -> Any:
    try:
        return times.dt.tz_convert(zone)
    except (LookupError, ValueError):
        raise ValueError(
            f"fit was given times in the zone {zone}, which pandas cannot find by that name. Pass "
            "a DataFrame, or fit on times whose zone has a name such as 'Europe/Paris'."
        ) from None


def _are_texts(values: Array) -> bool:
    return set(map(type, values)) <= {str, type(None)}


def _other_column(library: Any, values: Array, kind: str | None, detail: Any) -> Any:
    """For polars or Arrow, in which a gap is null and not NaN."""
    is_polars = library.__name__ == "polars"
    if values.dtype.kind == "M":
        values = values.astype("M8[D]") if kind == "day" else values
        if not is_polars:
            column = library.array(values)
            return column.cast(library.timestamp(column.type.unit, detail)) if detail else column
        column = library.Series(values)
        return column.dt.replace_time_zone("UTC").dt.convert_time_zone(detail) if detail else column
    if values.dtype != object:
        if is_polars:
            return library.Series(values, nan_to_null=True)
        return library.array(values, from_pandas=True)
    cells, is_text = values.tolist(), kind in ("text", "category") and _are_texts(values)
    if not is_polars:
        column = library.array(cells, library.string() if is_text else None)
        return column.dictionary_encode() if kind == "category" else column
    if is_text and kind == "category":
        dtype = library.Enum(_with_unseen(detail[0], values)) if detail else library.Categorical
        return library.Series(cells, dtype=dtype)
    return library.Series(cells, dtype=library.String if is_text else None, strict=False)
