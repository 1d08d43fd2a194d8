"""Making gaps of a value that marks them, and filling the gaps of a column."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from brisklearn._input.column import Column, as_objects, column_from_array, with_gap
from brisklearn._input.gaps import is_missing
from brisklearn._runtime.types import Array


def unmarked_numbers(values: Array, marker: Any) -> Array:
    """The numbers with NaN in place of the marker; themselves if they do not hold it."""
    if is_missing(marker) or not (marked := values == marker).any():
        return values
    return np.where(marked, np.nan, values)


def unmarked_column(column: Column, marker: Any) -> Column:
    """The column with gaps in place of the marker."""
    if is_missing(marker):
        return column
    values = column.values()
    marked = values == marker
    if not marked.any():
        return column
    gaps = column.gaps.copy()
    gaps[~gaps] = marked
    return replace(column_from_array(values[~marked], column.title), gaps=gaps)


def with_fill(values: Array, gaps: Array, fill: Any) -> Array:
    """Every row of a column, from the values of those that are no gaps."""
    if not gaps.any():
        return values
    # Integers become floats, as pandas has made them already and polars has not.
    whole = with_gap(values)
    if not (isinstance(fill, Real) and whole.dtype.kind == "f"):
        whole = as_objects(whole)
    whole[-1] = as_objects(np.array([fill]))[0]
    places = np.full(len(gaps), -1)
    places[~gaps] = np.arange(len(values))
    return whole.take(places)
