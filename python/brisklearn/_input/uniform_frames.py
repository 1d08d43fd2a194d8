"""Frames of one kind of value as one array, for the imputer, whose own work is less than a copy."""

from itertools import chain
from types import NoneType

import numpy as np

from brisklearn._input.frames import Frame
from brisklearn._input.joining import plain_numbers
from brisklearn._input.stored_columns import as_list
from brisklearn._runtime.types import Array

_WORDS_AND_GAPS = {str, float, NoneType}


def floats_as_stored(frame: Frame | None) -> Array | None:
    """A frame of float32 or of float64, in its own memory order. It may hold infinity."""
    if frame is None or (found := plain_numbers(frame)) is None:
        return None
    matrix, dtypes = found
    is_float = len(dtypes) == 1 and matrix.dtype in (np.float32, np.float64)
    return matrix if is_float and matrix.flags.forc and matrix.flags.aligned else None


def words_and_gaps(frame: Frame | None) -> tuple[Array, Array] | None:
    """A short frame of text as a matrix of objects, and which of those are None or NaN."""
    if frame is None:
        return None
    columns = [as_list(stored) or [()] for stored in frame.stored()]
    if not _WORDS_AND_GAPS.issuperset(map(type, chain.from_iterable(columns))):
        return None
    cells = np.array(columns, object).T
    gaps = (cells != cells) | np.equal(cells, np.array(None))
    return (cells, gaps) if {str}.issuperset(map(type, cells[~gaps])) else None
