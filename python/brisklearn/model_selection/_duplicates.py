"""Finding rows that are copies of each other.

Rows are compared by a 64-bit hash, which keeps the memory small however wide they are. Among ten
million rows, two that differ share one with a chance of three in a million.
"""

import itertools
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, count_rows, is_sparse
from brisklearn._input.gaps import are_missing, is_missing
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.types import Array


def row_identities(X: Any) -> Array:
    """A number for each row, the same for equal rows, counting up in order of first appearance."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and X.size:
        column = np.sort(X[:, 0])
        if (column[1:] > column[:-1]).all():  # It alone tells all rows apart.
            return np.arange(len(X))
    _, first_rows, places = np.unique(_row_hashes(X), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[places]


def _row_hashes(X: Any) -> Array:
    """The sum over each row of a hash of every cell and its column."""
    if is_sparse(X):
        matrix = X.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        totals = np.append(np.uint64(0), _cell_hashes(matrix.data, matrix.indices).cumsum())
        return np.asarray(np.diff(totals[matrix.indptr]))
    if (frame := as_frame(X)) is not None:
        columns: Any = (column.to_numpy() for column in frame.iter_columns())
    elif (table := _as_table(X)).dtype.kind in "biuf" and table.shape[1] > 1:
        places, blocks = np.arange(table.shape[1]), row_blocks(*table.shape)
        return np.concatenate([_cell_hashes(table[rows], places).sum(axis=1) for rows in blocks])
    else:
        columns = table.T
    hashes = np.zeros(count_rows(X), np.uint64)
    for place, column in enumerate(columns):
        hashes += _cell_hashes(column if column.ndim == 1 else _row_hashes(column), [place])
    return hashes


def _as_table(X: Any) -> Array:
    # As objects, numbers beside words stay numbers, and large integers stay exact.
    holds_objects = isinstance(X, (list, tuple)) and not isinstance(X[0], np.ndarray)
    try:
        table = np.asarray(X, object if holds_objects else None)
    except ValueError:  # The rows differ in shape.
        table = np.fromiter(X, object)
    return table.reshape(len(table), -1)


def _cell_hashes(cells: Array, columns: Any) -> Array:
    return _scrambled(_as_integers(cells) ^ _scrambled(np.asarray(columns) + 1))


def _scrambled(integers: Array) -> Array:
    """SplitMix64's last step, by which each bit of the result depends on every bit given."""
    bits = integers.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def _as_integers(cells: Array) -> Array:
    """Equal for equal cells, gaps included."""
    if cells.dtype.kind == "f":
        # One bit pattern for both zeros, and one for all NaNs.
        return np.where(np.isnan(cells), np.nan, cells.astype(np.float64) + 0.0).view(np.uint64)
    if cells.dtype.kind in "biuMm":
        return cells.astype(np.uint64)
    items = cells.tolist()
    if any(kind is tuple or kind.__hash__ is None for kind in set(map(type, items))):
        items = list(map(_hashable, items))
    first_places: dict[Any, int] = {}
    places = np.fromiter(map(first_places.setdefault, items, itertools.count(1)), np.uint64)
    return places * ~are_missing(cells.astype(object, copy=False))


def _hashable(cell: Any) -> Any:
    """A stand-in for a cell that holds a list, an array or the like."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind != "O":
        return cell.shape, cell.tobytes()
    if isinstance(cell, (list, tuple, np.ndarray)):
        return tuple(map(_hashable, cell))
    if type(cell).__hash__ is None:
        return repr(cell)
    return None if is_missing(cell) else cell
