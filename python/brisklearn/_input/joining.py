"""Columns of numbers as one matrix, at a small cost for each column."""

import math
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import Frame
from brisklearn._input.stored_columns import as_vector
from brisklearn._runtime.types import Array

EXACT_INTEGERS = 2**53
# From this many cells, a library joins its columns more quickly than we fetch them.
_CELLS_FOR_THE_LIBRARY = 2000
_PLAIN_NUMBERS = {int, float, NoneType}


def largest_magnitude(floats: Array) -> float:
    return _core.largest_magnitude(floats.ravel("K")[None], 1)


def plain_numbers(frame: Frame) -> tuple[Array, set[Any]] | None:
    """Columns of numbers as one matrix that holds them exactly, and the types that they had.

    None if any holds something else, flags included. Only floats of one type may be infinite.
    """
    if frame.numbers is None and all(frame.shape):
        frame.numbers = _exactly_joined(frame)
    return frame.numbers


def _exactly_joined(frame: Frame) -> tuple[Array, set[Any]] | None:
    found = _joined_by_library(frame) or _joined_cells(frame) or _joined_vectors(frame)
    if found is None:
        return None
    matrix, dtypes = found
    if len(dtypes) == 1 and matrix.dtype.kind == "f":
        return found
    if matrix.dtype.kind != "f":
        return found if max(-int(matrix.min()), int(matrix.max())) <= EXACT_INTEGERS else None
    largest = largest_magnitude(matrix)
    if not math.isfinite(largest):
        largest = max(np.fmax.reduce(matrix, None), -np.fmin.reduce(matrix, None))
    return None if largest >= EXACT_INTEGERS else found


def _common_type(dtypes: set[Any]) -> Any:
    if not all(dtype.kind in "iuf" for dtype in dtypes):
        return None
    is_mixed = len(dtypes) > 1 and any(dtype.kind == "f" for dtype in dtypes)
    return np.float64 if is_mixed else np.result_type(*dtypes)


def _joined_by_library(frame: Frame) -> tuple[Array, set[Any]] | None:
    native: Any = frame.source if frame.is_whole else None
    if math.prod(frame.shape) < _CELLS_FOR_THE_LIBRARY or not hasattr(native, "dtypes"):
        return None
    if hasattr(native, "iloc"):
        # By identity first, since a categorical type hashes all its categories.
        listed = native.dtypes.tolist()
        distinct = dict(zip(map(id, listed), listed, strict=True)).values()
        if not all(isinstance(dtype, np.dtype) for dtype in distinct):
            return None
        dtype = _common_type(dtypes := set(distinct))
        return None if dtype is None else (native.to_numpy(dtype), dtypes)
    if set(map(str, set(native.dtypes))) in ({"Float32"}, {"Float64"}):
        return (matrix := native.to_numpy()), {matrix.dtype}
    return None


def _joined_cells(frame: Frame) -> tuple[Array, set[Any]] | None:
    stored = frame.stored()
    if frame.source is not None or not set(map(type, stored)) <= {list, tuple}:
        return None
    # This stops at the first cell that is no number.
    if not _PLAIN_NUMBERS.issuperset(map(type, chain.from_iterable(stored))):
        return None
    matrix, left = _core.code_cells(stored, [None] * len(stored), frame.shape[0], None)
    if left:
        return None
    if {int}.issuperset(map(type, chain.from_iterable(stored))):
        return matrix.astype(np.int64), {np.dtype(np.int64)}
    return matrix, {np.dtype(np.int64), matrix.dtype}


def _joined_vectors(frame: Frame) -> tuple[Array, set[Any]] | None:
    vectors = []
    for stored in frame.stored():
        vector = None if type(stored) in (list, tuple) else as_vector(stored)
        if vector is None or vector.dtype.kind not in "iuf":
            return None
        vectors.append(vector)
    dtypes = {vector.dtype for vector in vectors}
    return np.array(vectors, _common_type(dtypes)).T, dtypes


def joined_rows(blocks: list[Any]) -> tuple[tuple[Array, Array, Array], tuple[int, int]] | None:
    """The parts and the shape of a CSR matrix of dense and sparse blocks, side by side.

    None unless all are float64, and small enough for 32-bit indices.
    """
    parts: list[Any] = []
    width = most_entries = 0
    for block in blocks:
        if block.dtype != np.float64:
            return None
        if type(block) is np.ndarray:
            parts.append((block, None, None, block.shape[1]))
        elif getattr(block, "format", None) == "csr" and block.indptr.dtype == np.int32:
            parts.append((block.data, block.indices, block.indptr, block.shape[1]))
        else:
            return None
        width += block.shape[1]
        most_entries += parts[-1][0].size
    if not blocks or max(width, most_entries) >= 2**31:
        return None
    n_rows = blocks[0].shape[0]
    return _core.join_rows(parts, n_rows), (n_rows, width)
