"""Differences and means that are right for the largest floats and the largest integers."""

from __future__ import annotations

import math
from itertools import repeat
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.numbers import is_exact_as_float
from brisklearn._runtime.types import Array

_LOW_BITS = 2**11 - 1


class Numbers(NamedTuple):
    """Values of shape (n_outputs, n_rows), and what float64 rounded off integers beyond 2**53."""

    values: Array
    remainders: Array | None = None

    def rows(self, kept: Array | list[int]) -> Numbers:
        remainders = None if self.remainders is None else self.remainders[:, kept]
        return Numbers(self.values[:, kept], remainders)

    def scaled(self, factor: float) -> Numbers:
        remainders = None if self.remainders is None else self.remainders * factor
        return Numbers(self.values * factor, remainders)

    def minus(self, other: Numbers) -> Array:
        gaps: Array = self.values - other.values
        if self.remainders is None and other.remainders is None:
            return gaps
        own, others = (0 if n.remainders is None else n.remainders for n in (self, other))
        return gaps + (own - others)


def largest_magnitude(values: Array) -> float:
    return _core.largest_magnitude(values.reshape(1, -1), 1)


def as_numbers(given: Array, floats: Array) -> Numbers:
    """``floats`` are the checked float64 values of ``given``, with a row for each sample."""
    values = _by_output(floats)
    if given.dtype.kind == "O" and np.abs(floats).max() >= 2**53:
        is_int = np.fromiter(map(isinstance, given.flat, repeat(int)), bool).reshape(given.shape)
        lost = np.zeros(floats.shape)
        lost[is_int] = given[is_int] - np.frompyfunc(int, 1, 1)(floats[is_int])
        return Numbers(values, _by_output(lost))
    if given.dtype.kind not in "iu" or is_exact_as_float(given):
        return Numbers(values)
    low = given & _LOW_BITS  # The other 53 bits convert exactly.
    return Numbers(values, _by_output(((given - low).astype(np.float64) - floats) + low))


def _by_output(values: Array) -> Array:
    """One contiguous row per output, along which NumPy sums pairwise."""
    return np.ascontiguousarray(values.reshape(len(values), -1).T)


def _average(values: Array, weights: Array | None) -> Array:
    if weights is None:
        return np.asarray(np.add.reduce(values, axis=1) / values.shape[1])
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])
    return np.asarray((values * weights).sum(axis=1) / weights.sum())


def mean(values: Array, weights: Array | None) -> Array:
    """Per output, and right even where the sum would overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        means = _average(values, weights)
        if all(map(math.isfinite, means.tolist())):
            return means
        spare = values.shape[1].bit_length()
        return np.asarray(np.ldexp(_average(np.ldexp(values, -spare), weights), spare))


def mean_square(values: Array, weights: Array | None) -> tuple[Array, Array | int]:
    """Per output, as m and e of m·4**e, since the squares may overflow or vanish."""
    with np.errstate(over="ignore", invalid="ignore"):
        plain = _average(np.square(values), weights)
    if all(1e-200 < value < math.inf for value in plain.tolist()):
        return plain, 0
    exponents = np.frexp(np.abs(values).max(axis=1))[1]
    return _average(np.square(np.ldexp(values, -exponents[:, None])), weights), exponents


def root_mean_square(values: Array, weights: Array | None) -> Array:
    scaled, exponents = mean_square(values, weights)
    return np.asarray(np.ldexp(np.sqrt(scaled), exponents))
