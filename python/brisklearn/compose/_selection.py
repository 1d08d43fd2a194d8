"""The ways of saying which columns are meant."""

from __future__ import annotations

import re
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._input.frames import Frame, as_frame, is_sparse
from brisklearn._input.layout import Layout, for_others
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Data, Output
from brisklearn._runtime.valid import checked

if TYPE_CHECKING:
    import narwhals as nw
    from narwhals.dtypes import DType

_FRAME_READERS = tuple(
    f"brisklearn.{family}" for family in ("compose", "decomposition", "impute", "preprocessing")
)
_SIGNED = ("int8", "int16", "int32", "int64", "int128")
_UNSIGNED = tuple(f"u{name}" for name in _SIGNED)
_FLOATS = ("float16", "float32", "float64")
# What NumPy, pandas and polars call a type, and the narwhals types that it stands for.
_TYPES: dict[str, tuple[str, ...]] = {
    "number": (*_SIGNED, *_UNSIGNED, *_FLOATS, "decimal"),
    "signedinteger": _SIGNED,
    "unsignedinteger": _UNSIGNED,
    **dict.fromkeys(("int", "integer"), (*_SIGNED, *_UNSIGNED)),
    **dict.fromkeys(("float", "floating"), _FLOATS),
    **dict.fromkeys(("bool", "boolean"), ("boolean",)),
    **dict.fromkeys(("str", "string"), ("string",)),
    **dict.fromkeys(("object", "object_", "o"), ("string", "object")),
    **dict.fromkeys(("category", "categorical", "enum"), ("categorical", "enum")),
    **dict.fromkeys(("date", "datetime", "datetime64"), ("date", "datetime")),
    **dict.fromkeys(("timedelta", "timedelta64", "duration"), ("duration",)),
    **{name: (name,) for name in (*_SIGNED, *_UNSIGNED, *_FLOATS)},
}


@stored_as("compose.ColumnSelector")
@dataclass(frozen=True)
class ColumnSelector:
    pattern: str | None
    included: tuple[str, ...] | None
    excluded: tuple[str, ...]

    def __call__(self, X: Data) -> list[Any]:
        frame = as_frame(X)
        if frame is None:
            raise ValueError(f"make_column_selector needs a DataFrame, got {type(X).__name__}.")
        return [
            # Numbers that pandas has for labels would be taken for positions.
            label if isinstance(label, str) else position
            for position, (label, dtype) in enumerate(_dense_schema(frame).items())
            if self._admits(dtype) and re.search(self.pattern or "", str(label))
        ]

    def _admits(self, dtype: DType) -> bool:
        name = dtype.base_type().__name__.lower()
        return name not in self.excluded and (self.included is None or name in self.included)


def _dense_schema(frame: nw.DataFrame[Any]) -> dict[Any, DType]:
    """The types of the columns; for one of pandas' sparse columns, that of its values."""
    import narwhals as nw

    schema = dict(frame.schema)
    for label in [label for label, dtype in schema.items() if dtype == nw.Unknown]:
        native = frame.get_column(label).head(0).to_native()
        if hasattr(native, "sparse"):
            schema[label] = nw.from_native(native.sparse.to_dense(), series_only=True).dtype
    return schema


@checked
def make_column_selector(
    pattern: str | None = None, *, dtype_include: Any = None, dtype_exclude: Any = None
) -> ColumnSelector:
    """A callable that picks a DataFrame's columns by name and type, for `ColumnTransformer`.

    Parameters
    ----------
    pattern : str or None
        A regular expression, to be found anywhere in the name.
    dtype_include, dtype_exclude : type, name, list of these, or None
        Such as "number", ``object`` (which takes in text), "category", ``bool``, "datetime" or
        ``np.float32``. They mean the same in pandas, polars and Arrow.

    Examples
    --------
    >>> import pandas as pd
    >>> make_column_selector(dtype_include="number")(pd.DataFrame({"age": [3], "name": ["Al"]}))
    ['age']
    """
    included = None if dtype_include is None else _type_names("dtype_include", dtype_include)
    excluded = () if dtype_exclude is None else _type_names("dtype_exclude", dtype_exclude)
    return ColumnSelector(pattern, included, excluded)


def _type_names(parameter: str, given: Any) -> tuple[str, ...]:
    names: set[str] = set()
    for dtype in given if isinstance(given, (list, tuple, set)) else [given]:
        text = dtype.__name__ if isinstance(dtype, type) else str(dtype)
        spelling = re.split(r"[\[(]", text)[0].lower().removesuffix("dtype")
        if spelling not in _TYPES:
            raise ParameterError(
                f"{parameter} holds {dtype!r}, which is not a type to select by; those are "
                f"{listing(_TYPES, len(_TYPES))}."
            )
        names.update(_TYPES[spelling])
    return tuple(sorted(names))


def labels_as_positions(key: Any, X: Any) -> Any:
    """Integers are positions, unless they come as a piece of pandas' ``X.columns``."""
    if not (hasattr(key, "get_indexer") and hasattr(getattr(X, "columns", None), "get_indexer")):
        return key
    positions = X.columns.get_indexer(key)
    return key if key.dtype.kind == "b" or (positions < 0).any() else positions


def find_columns(key: Any, names: list[str] | None, n_columns: int, owner: str) -> int | list[int]:
    """The position of one column, or of each of several, from names, numbers, a slice or a mask."""

    def position(item: Any) -> int:
        if isinstance(item, str):
            if names is None:
                raise ValueError(
                    f"{owner} asks for the column {item!r}, but X has no column names. Pass a "
                    "DataFrame, or call set_output(transform='pandas') on the steps before."
                )
            if item not in place:
                raise ValueError(f"{owner} asks for {item!r}, but X has only {listing(names, 30)}.")
            return place[item]
        if not isinstance(item, Integral) or isinstance(item, bool):
            raise ParameterError(
                f"The columns of {owner} must be names, positions, a slice, a mask or a callable; "
                f"got {key!r:.60}."
            )
        if not -n_columns <= int(item) < n_columns:
            raise ValueError(f"{owner} asks for column {item}, but X has {n_columns} columns.")
        return int(item) % n_columns

    place = {name: index for index, name in enumerate(names or ())}
    if isinstance(key, slice):
        # A slice by names takes in its last one.
        start = position(key.start) if isinstance(key.start, str) else key.start
        stop = position(key.stop) + 1 if isinstance(key.stop, str) else key.stop
        return list(range(n_columns)[start : stop : key.step])
    if isinstance(key, (str, set)) or not np.iterable(key):
        return position(key)
    items = list(key)
    if items and all(isinstance(item, (bool, np.bool_)) for item in items):
        if len(items) != n_columns:
            raise ValueError(f"{owner} has a mask of {len(items)}, but X has {n_columns} columns.")
        return [index for index, is_chosen in enumerate(items) if is_chosen]
    return [position(item) for item in items]


def take_columns(X: Any, positions: int | list[int], layout: Layout | None) -> Output:
    """Columns in a container that any transformer reads; for a bare position, in one dimension."""
    if is_sparse(X):
        # NumPy checks stored positions first, since SciPy crashes on one that is NaN.
        return X.tocsr()[:, np.atleast_1d(np.arange(X.shape[1])[positions])]
    if type(X) is not Frame:
        return X.take(positions, 1)
    if not isinstance(positions, int):
        return for_others(X.take(positions), layout)
    table = for_others(X.take([positions]), layout)
    frame = as_frame(table)
    return table[:, 0] if frame is None else frame.get_column(frame.columns[0]).to_native()


def reads_frames(transformer: Any) -> bool:
    """Whether it only passes ``X`` to our doors, so that making a DataFrame would be wasted."""
    module = type(transformer).__module__
    if module == "brisklearn.pipeline":
        return reads_frames(transformer.steps[0][1])
    return module.startswith(_FRAME_READERS) and not hasattr(transformer, "func")
