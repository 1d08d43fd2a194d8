"""Telling which rows of a warm start an earlier fit has seen, and where they stood."""

import functools
import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Rows

_OF_X, _OF_Y = np.uint64(0xFFFFFFFF00000000), np.uint64(0xFFFFFFFF)


@functools.lru_cache(maxsize=8)
def _factors(count: int) -> Array:
    # Unlike a Generator's, this stream is the same in every version of NumPy.
    return np.random.RandomState(0).randint(2**64, size=count, dtype=np.uint64)


def _hashes(matrix: Rows, threads: int) -> Array:
    """32 bits for each row, in the upper half. They do not depend on the matrix's type."""
    factors = _factors(matrix.shape[1])
    if is_sparse(matrix):
        with np.errstate(over="ignore"):
            terms = matrix.data.astype(np.float32).view(np.uint32) * factors[matrix.indices]
        hashes: Array = np.diff(np.append(np.uint64(0), terms.cumsum())[matrix.indptr])
    else:
        dtype = np.float64 if matrix.dtype == np.float64 else np.float32
        hashes = _core.row_hashes(np.ascontiguousarray(matrix, dtype), factors, threads)
    return hashes & _OF_X


def row_keys(rows: Rows, y: Array, threads: int = 1) -> Array:
    """A hash of each row's features beside one of its targets."""
    keys: Array = _hashes(rows, threads) | _hashes(y.reshape(len(y), -1), threads) >> np.uint64(32)
    return keys


def _digest(keys: Array) -> str:
    return hashlib.sha256(keys.astype("<u8").tobytes()).hexdigest()


@stored_as("ensemble.SeenRows")
@dataclass(frozen=True, eq=False)
class SeenRows:
    """The rows of one fit: as a whole, and one by one if a warm start was expected."""

    digest: str
    keys: Array | None

    @classmethod
    def of(cls, keys: Array, one_by_one: bool, last: Self | None) -> Self:
        """A loop of warm starts on one table keeps the ``last`` record, to store its keys once."""
        digest = _digest(keys)
        if last and last.keys is not None and last.digest == digest:
            return last
        return cls(digest, keys if one_by_one else None)

    def matches(self, keys: Array) -> bool:
        """Whether these are the rows of that fit, in their order."""
        return _digest(keys) == self.digest

    def places(self, keys: Array) -> Array | None:
        """Where each row stood in that fit, and -1 for a new row; None if that cannot be told."""
        if self.matches(keys):
            return np.arange(len(keys))
        if self.keys is None:
            return None
        places, is_free = np.full(len(keys), -1), np.ones(len(self.keys), bool)
        # A row may come back with its target or its features revised. To pair two strangers by
        # mistake only costs a row some votes.
        for part in (_OF_X | _OF_Y, _OF_X, _OF_Y):
            new, old = np.flatnonzero(places < 0), np.flatnonzero(is_free)
            found, partners = _pairs(keys[new] & part, self.keys[old] & part)
            places[new[found]] = old[partners]
            is_free[old[partners]] = False
        return places


def _pairs(new: Array, old: Array) -> tuple[Array, Array]:
    """Positions of equal keys: the first copy of each with the first, and so on."""
    new_order, old_order = np.argsort(new, kind="stable"), np.argsort(old, kind="stable")
    new, old = new[new_order], old[old_order]
    partners = np.searchsorted(old, new) + np.arange(len(new)) - np.searchsorted(new, new)
    is_paired = partners < np.searchsorted(old, new, side="right")
    return new_order[is_paired], old_order[partners[is_paired]]
