"""Missing values among Python's objects: None, NaN, NaT and ``pandas.NA``."""

import datetime
import sys
from numbers import Number
from types import NoneType

import numpy as np

from brisklearn._runtime.types import Array


def pandas_gap() -> object:
    """``pandas.NA``, or None in a program that cannot have one."""
    return getattr(sys.modules.get("pandas"), "NA", None)


def are_missing(cells: Array) -> Array:
    """A flag for each cell of an object array. Python looks only at each distinct type."""
    types = list(map(type, cells.flat))
    always = {NoneType, type(pandas_gap())}
    # NaN and NaT differ from themselves. Other objects may not answer that with a flag.
    maybe = {kind for kind in set(types) if issubclass(kind, (Number, np.generic, datetime.date))}
    gaps, is_doubtful = (
        np.fromiter(map(kinds.__contains__, types), bool, cells.size).reshape(cells.shape)
        for kinds in (always, maybe)
    )
    np.not_equal(cells, cells, out=gaps, where=is_doubtful)
    return gaps


def is_missing(value: object) -> bool:
    if value is None or value is pandas_gap():
        return True
    differs: object = value != value
    return differs is True or differs is np.True_
