"""A column as its few distinct values, on which any check is cheap, and a code for each row."""

import sys
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array
from sklearn.utils._encode import _unique

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._input.stored_columns import ranked_texts
from brisklearn._runtime.types import Array

# Hashing numbers costs more than it saves once they are many, and over this share of the rows.
_FEW_LEVELS, _ROWS_PER_LEVEL = 256, 8


class Coded(NamedTuple):
    """``levels[codes]`` is the array that scikit-learn would make of the column.

    The levels are unsorted. Numbers among them may repeat, unless ``is_distinct``.
    """

    levels: Array
    codes: Array
    is_distinct: bool = True

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.levels))


def is_from(library: str, kind: str, data: object) -> bool:
    return type(data) is getattr(sys.modules.get(library), kind, None)


def coded(column: Any) -> Coded:
    """Of a NumPy vector, or a Series of pandas or polars."""
    if is_from("pandas", "Series", column):
        return _from_pandas(column)
    if is_from("polars", "Series", column) and (texts := ranked_texts(column)):
        levels, codes, _ = _from_texts(texts.levels, texts.codes, None)
        # Whether NumPy gets objects or text of a fixed width is for polars to say.
        return Coded(np.asarray(type(column)(levels.tolist(), dtype=column.dtype)), codes)
    return _from_array(np.asarray(column))


def coded_labels(y: Any) -> Coded:
    is_plain = type(y) in (np.ndarray, np.memmap, list, tuple)
    is_series = is_from("pandas", "Series", y) or is_from("polars", "Series", y)
    if is_from("pandas", "Categorical", y):
        y, is_series = sys.modules["pandas"].Series(y, copy=False), True
    require(is_plain or is_series, "labels that are not an array, a list or a Series")
    require(len(y), "empty input")
    return coded(y)


def is_polars_text(column: Any) -> bool:
    polars = sys.modules["polars"]
    return column.dtype in (polars.String, polars.Categorical, polars.Enum)


def _from_array(values: Array) -> Coded:
    require(values.ndim == 1, "labels that are not one-dimensional")
    kind = values.dtype.kind
    is_plain = kind in "OU" or (kind in "biuf" and values.itemsize <= 8)
    require(is_plain, "values that are neither numbers nor text")
    if kind == "O" and (texts := _core.rank_texts(values, None)):
        words, codes = texts
        # scikit-learn tells None from NaN.
        rows = np.flatnonzero(codes < 0)
        firsts, kinds = _core.number_values(gaps := values[rows], len(rows))
        codes[rows] = len(words) + kinds
        return Coded(np.array([*words, *gaps[firsts]], object), codes)
    most = len(values) if kind == "U" else max(_FEW_LEVELS, len(values) // _ROWS_PER_LEVEL)
    firsts, codes = _core.number_values(values, most)
    levels = values[firsts]
    # Whether 0.0 or -0.0 names a category depends on the way that NumPy sorts all rows.
    if not len(levels) or (kind == "f" and np.count_nonzero(levels == 0) > 1):
        return Coded(values, np.arange(len(values)), is_distinct=False)
    return Coded(levels, codes)


def _from_pandas(column: Any) -> Coded:
    dtype, pandas = column.dtype, sys.modules["pandas"]
    if isinstance(dtype, np.dtype):
        return _from_array(column.values)
    cells = column.array
    if isinstance(dtype, pandas.StringDtype):
        if texts := ranked_texts(cells):
            return _from_texts(texts.levels, texts.codes, dtype.na_value)
        return _from_array(np.asarray(cells))
    if isinstance(dtype, pandas.CategoricalDtype) and not pandas.api.types.is_bool_dtype(dtype):
        firsts, codes = _core.number_values(cells.codes, len(cells))
        levels = np.asarray(cells.take(firsts))
        require(levels.dtype.kind in "Oiuf", "categories that are neither numbers nor text")
        return Coded(levels, codes)
    return _from_array(check_array(column, dtype=None, ensure_2d=False, ensure_all_finite=False))


def _from_texts(words: list[Any], codes: Array, gap: Any) -> Coded:
    if codes.min(initial=0) < 0:
        codes[codes < 0] = len(words)
        words = [*words, gap]
    return Coded(np.array(words, object), codes)


def sorted_levels(levels: Array) -> Any:
    """scikit-learn's ``_unique``, without its slow search for gaps among words."""
    if levels.dtype != object:
        return _unique(levels)
    cells = levels.tolist()
    words = {cell for cell in cells if type(cell) is str}
    others = [cell for cell in cells if type(cell) is not str]
    if not all(cell is None or (type(cell) is float and cell != cell) for cell in others):
        return _unique(levels)
    gaps = [None] * (None in others) + [np.nan] * (others.count(None) < len(others))
    return np.array([*sorted(words), *gaps], dtype=object)


def places_among(levels: Array, known: Array) -> Array:
    """Where each level stands among an encoder's ``known`` values, or -1. NaN matches NaN."""
    require(type(known) is np.ndarray and len(known), "categories that are not an array")
    kinds = levels.dtype.kind + known.dtype.kind
    if set(kinds) <= set("iuf") or kinds == "bb":
        places = np.minimum(known.searchsorted(levels), len(known) - 1)
        found = known[places]
        return np.where((found == levels) | ((found != found) & (levels != levels)), places, -1)
    require(kinds[0] == "O" or kinds in ("UO", "UU"), "a column of another type than in fit")
    require(kinds[1] in "OUbiuf", "categories that are neither numbers nor text")
    both = np.concatenate([known, levels], dtype=object)
    codes = _core.number_values(both, len(both))[1]
    require(codes[len(known) - 1] == len(known) - 1, "repeated categories")
    places = codes[len(known) :]
    return np.where(places < len(known), places, -1)
