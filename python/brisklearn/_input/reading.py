"""From a column as its library stores it to a ``Column``."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._input.arrow import plain_columns
from brisklearn._input.column import (
    Column,
    column_from_array,
    column_from_objects,
    column_from_texts,
    nested_error,
)
from brisklearn._input.frames import cells_of
from brisklearn._input.stored_columns import (
    Stored,
    as_series,
    as_vector,
    declared_values,
    ranked_texts,
)
from brisklearn._runtime.types import Array

if TYPE_CHECKING:
    import narwhals as nw


def read_column(stored: Stored, title: str) -> Column:
    """A column of a ``Frame``."""
    if (vector := as_vector(stored)) is not None:
        return column_from_array(vector, title)
    if texts := ranked_texts(stored):
        return column_from_texts(title, "category" if texts.is_declared else "text", *texts[:2])
    if declared := declared_values(stored):
        values, codes = declared
        gaps = codes < 0
        return _from_declared(column_from_objects(values, title), gaps, codes[~gaps])
    return _from_series(as_series(stored), title)


def _from_declared(values: Column, gaps: Array, places: Array) -> Column:
    """A categorical column, from its distinct values and the rows' places among them."""
    if len(places) == 0:
        return Column(values.title, "empty", gaps, np.empty(0, object))
    levels = values.count_categories()[0]
    entries = values.codes(levels).take(places)
    return Column(values.title, "category", gaps, entries, levels, values.is_zoned)


def _from_series(series: nw.Series[Any], title: str) -> Column:
    """Any type of any library."""
    import narwhals as nw

    if (plain := plain_columns(native := series.to_native())) is not native:
        series = nw.from_native(plain, series_only=True)
    dtype = series.dtype
    if series.implementation.is_polars():
        series = series.alias("")  # polars takes a name such as "^a$" for a pattern.
    if dtype.is_nested():
        raise nested_error(title, dtype.base_type().__name__)
    # narwhals calls a column of Python objects String after looking at its first few rows.
    holds_objects = getattr(native, "dtype", None) is np.dtype(object)
    if holds_objects or dtype.is_float() or dtype in (nw.Object, nw.Unknown, nw.Int128, nw.UInt128):
        return column_from_array(cells_of(series), title)
    # Without its gaps, a column converts to its own NumPy type, and large integers stay exact.
    gaps = series.is_null().to_numpy()
    if gaps.all():
        is_for_words = dtype in (nw.String, nw.Categorical, nw.Enum)
        return Column(title, "empty", gaps, np.empty(0, object if is_for_words else float))
    present = series.drop_nulls() if gaps.any() else series
    if dtype in (nw.Categorical, nw.Enum):
        distinct = present.unique().to_list()
        return _from_declared(
            column_from_objects(distinct, title), gaps, _look_up(present, distinct)
        )
    column = replace(column_from_array(present.to_numpy(), title), gaps=gaps)
    return replace(column, is_zoned=True) if getattr(dtype, "time_zone", None) else column


def _look_up(series: nw.Series[Any], distinct: list[Any]) -> Array:
    import narwhals as nw

    # pandas maps its unused categories too, so they need a default.
    places = range(len(distinct))
    found = series.replace_strict(distinct, list(places), default=0, return_dtype=nw.Int64)
    return found.to_numpy().astype(np.intp)
