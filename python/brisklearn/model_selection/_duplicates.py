"""Finding rows that are copies of each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, is_sparse
from brisklearn._input.gaps import is_missing
from brisklearn._runtime.types import Array, Data


def row_identities(X: Data) -> Array:
    """A number for each row, the same for equal rows, counting up in order of first appearance."""
    from hashlib import blake2b

    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and X.size:
        first = np.sort(X[:, 0])
        if (first[1:] > first[:-1]).all():  # One column tells all rows apart.
            return np.arange(len(X))
    # Digests keep the memory small however wide the rows are.
    return _numbered(blake2b(row, digest_size=16).digest() for row in _rows_as_bytes(X))


def _numbered(keys: Iterable[Any]) -> Array:
    numbers: dict[Any, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.intp)


def _rows_as_bytes(X: Data) -> Iterator[bytes]:
    if is_sparse(X):
        matrix = X.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for start, stop in zip(matrix.indptr, matrix.indptr[1:], strict=False):
            yield matrix.indices[start:stop].tobytes() + matrix.data[start:stop].tobytes()
        return
    frame = as_frame(X)
    if frame is not None:
        columns = [_column_codes(column.to_numpy()) for column in frame.iter_columns()]
        table = np.column_stack(columns)
    elif isinstance(X, (list, tuple)):
        table = _numbered(map(_key, X))
    else:
        table = np.asarray(X)
    if table.dtype.kind in "OT":
        table = _numbered(map(_key, table))
    for start in range(0, len(table), 1024):
        block = table[start : start + 1024]
        if block.dtype.kind == "f":
            # One bit pattern for both zeros, and one for all NaNs.
            block = np.where(np.isnan(block), np.nan, block.astype(np.float64) + 0.0)
        yield from (row.tobytes() for row in block.reshape(len(block), -1))


def _column_codes(values: Array) -> Array:
    if values.dtype.kind == "O" or values.ndim > 1:
        return _numbered(map(_key, values))
    return np.unique(values, return_inverse=True)[1]


def _key(value: Any) -> Any:
    """Something hashable that is equal for equal values, gaps included."""
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return value.shape, value.tobytes()
    if isinstance(value, (list, tuple, np.ndarray)):
        return tuple(map(_key, value))
    if type(value).__hash__ is None:
        return repr(value)
    return None if is_missing(value) else value
