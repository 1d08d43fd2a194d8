"""Short ways out of a column as its library stores it, for the common types.

Each costs about a microsecond where narwhals takes a hundred, and gives None for a type that it
does not know. ``as_series`` then leads to narwhals, which knows them all.

A stored column is a NumPy vector, a list or tuple, a pandas extension array, a polars Series, an
Arrow chunked array, or a Series of any other library.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.gaps import pandas_gap
from brisklearn._runtime.types import Array

if TYPE_CHECKING:
    import narwhals as nw

Stored = Any


def _find_home(kind: Any) -> str:
    if issubclass(kind, (list, tuple)):
        return "python"
    if hasattr(kind, "_from_sequence"):
        on_arrow = any(base.__name__ == "ArrowExtensionArray" for base in kind.__mro__)
        return "pandas on Arrow" if on_arrow else "pandas"
    return str(kind.__module__).partition(".")[0]


_home: Callable[[type], str] = functools.cache(_find_home)


def _unwrapped(stored: Stored) -> tuple[Stored, str]:
    home = _home(type(stored))
    return (stored.__arrow_array__(), "pyarrow") if home == "pandas on Arrow" else (stored, home)


def as_series(stored: Stored) -> nw.Series[Any]:
    import narwhals as nw

    if _home(type(stored)).startswith("pandas"):
        stored = sys.modules["pandas"].Series(stored, copy=False)
    series: nw.Series[Any] = nw.from_native(stored, series_only=True)
    return series


def as_vector(stored: Stored) -> Array | None:
    """A vector as it is, a list as objects, and a library's numbers unless integers have gaps."""
    if type(stored) is np.ndarray:
        return stored
    stored, home = _unwrapped(stored)
    vector: Array | None = None
    if home == "python":
        vector = np.fromiter(stored, object, len(stored))
    elif home == "pandas" and hasattr(stored.dtype, "numpy_dtype"):
        if stored.dtype.kind == "f":
            vector = stored.to_numpy(stored.dtype.numpy_dtype, na_value=np.nan)
        elif stored.dtype.kind in "biu" and not stored.isna().any():
            vector = stored.to_numpy(stored.dtype.numpy_dtype)
    elif home in ("polars", "pyarrow"):
        is_polars = home == "polars"
        kind = _number_kinds(home).get(type(stored.dtype) if is_polars else stored.type.id)
        if kind == "f" or (kind and not (stored.null_count() if is_polars else stored.null_count)):
            vector = stored.to_numpy()
    return vector


@functools.cache
def _number_kinds(home: str) -> dict[Any, str]:
    whole = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
    kinds = dict.fromkeys(whole, "i") | {"Float32": "f", "Float64": "f"}
    library = sys.modules[home]
    if home == "polars":
        return {getattr(library, name): kind for name, kind in kinds.items()}
    return {getattr(library, name.lower())().id: kind for name, kind in kinds.items()}


def as_list(stored: Stored) -> list[Any] | tuple[Any, ...] | None:
    """Python's values, which is the quickest form for a few rows."""
    cells: list[Any] | None = None
    if type(stored) is np.ndarray:
        return stored.tolist() if stored.dtype.kind in "biufOU" else None
    stored, home = _unwrapped(stored)
    if home == "python":
        cells = stored
    elif home == "pyarrow":
        cells = stored.to_pylist()
    elif home == "polars":
        cells = stored.to_list()
    elif declared := declared_values(stored):
        values, codes = declared
        cells = list(map([*values, None].__getitem__, codes.tolist()))
    elif home == "pandas" and stored.dtype.kind in "biufO":
        cells = stored.tolist()
    return cells


def is_declared(stored: Stored) -> bool:
    """Whether it is pandas' ``Categorical``."""
    return _home(type(stored)) == "pandas" and stored.dtype.name == "category"


def declared_values(stored: Stored) -> tuple[list[Any], Array] | None:
    """Of pandas' ``Categorical``: the values in use, and each row's place among them, or -1."""
    if not is_declared(stored):
        return None
    codes, categories = stored.codes, stored.categories
    if len(codes) == 1:
        return ([], codes) if codes[0] < 0 else ([categories[codes[0]]], codes * 0)
    firsts, places = _core.number_values(codes, len(codes))
    used = codes[firsts]
    is_value = used >= 0
    places = np.where(is_value, np.cumsum(is_value) - 1, -1).take(places)
    return categories.take(used[is_value]).tolist(), places


class Texts(NamedTuple):
    levels: list[str]  # sorted and distinct
    codes: Array  # each row's place among them, or -1
    is_declared: bool = False  # whether the type is one for categories


def ranked_texts(stored: Stored) -> Texts | None:
    """Of a column whose type is one for text. Only the levels become Python's strings."""
    stored, home = _unwrapped(stored)
    if home == "pandas" and isinstance(stored.dtype, sys.modules["pandas"].StringDtype):
        found = _core.rank_texts(np.asarray(stored), pandas_gap())
        return None if found is None else Texts(*found)
    if home not in ("polars", "pyarrow") or not hasattr(stored, "__arrow_c_stream__"):
        return None
    library = sys.modules[home]
    if home == "polars":
        is_coded = isinstance(stored.dtype, (library.Categorical, library.Enum))
        is_text, plain = is_coded or isinstance(stored.dtype, library.String), library.String
    else:
        is_coded = library.types.is_dictionary(stored.type)
        plain = library.large_string()
        is_text = (stored.type.value_type if is_coded else stored.type) in (plain, library.string())
    if not is_text:
        return None
    return Texts(*_core.rank_arrow_texts(stored.cast(plain) if is_coded else stored), is_coded)
