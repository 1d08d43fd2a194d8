"""Arrays of numbers, text and dates as bytes: their types, shapes and .npy headers."""

import math
import re
import sys
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._storage.errors import Unstorable, require

# Only types that mean the same on every machine, and that hold no pointers.
_DTYPE = re.compile(
    r"\|(b1|[iu]1|S[1-9]\d{0,6})|<([iu][248]|f[248]|c8|c16|U[1-9]\d{0,6})"
    r"|<[mM]8(\[([1-9]\d{0,3})?([YMWDhms]|[munpfa]s)\])?"
)
# An array without elements takes no bytes of the file, however long it claims to be.
_LONGEST_EMPTY = 2**31


def name_of_dtype(dtype: np.dtype[Any]) -> str:
    name = dtype.newbyteorder("<").str
    if not _DTYPE.fullmatch(name):
        raise Unstorable(f"its dtype, {dtype}, has no portable form. Convert it with astype.")
    return name


def dtype_named(name: str) -> np.dtype[Any]:
    require(_DTYPE.fullmatch(name), f"{name!r:.40} is not a dtype that files hold")
    return np.dtype(name)


def checked_shape(lengths: Any) -> tuple[int, ...]:
    shape = tuple(lengths)
    is_sound = len(shape) <= 32 and all(type(n) is int and n >= 0 for n in shape)
    require(is_sound, "a shape is not a short list of lengths")
    require(all(shape) or math.prod(filter(None, shape)) <= _LONGEST_EMPTY, "a shape is absurd")
    return shape


def check_elements(array: Array) -> None:
    """NumPy and our core trust that a bool is 0 or 1, and that a character is one."""
    if array.dtype.kind in "bU" and array.size:
        unit, most = ("u1", 1) if array.dtype.kind == "b" else ("<u4", sys.maxunicode)
        require(array.ravel("K").view(unit).max() <= most, f"invalid values of {array.dtype}")


def npy_header(dtype: str, shape: tuple[int, ...], fortran_order: bool) -> bytes:
    """Readers compare this with the file's, so they never parse one."""
    text = repr({"descr": dtype, "fortran_order": fortran_order, "shape": shape})
    text += " " * (-(len(text) + 11) % 64) + "\n"
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode("ascii")
