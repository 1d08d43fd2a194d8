"""Differences and means that are right for the largest floats and the largest integers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn._typing import Array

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
        with np.errstate(over="ignore"):
            gaps: Array = self.values - other.values
        if self.remainders is None and other.remainders is None:
            return gaps
        own, others = (0 if n.remainders is None else n.remainders for n in (self, other))
        return gaps + (own - others)


def as_numbers(given: Array, floats: Array) -> Numbers:
    """``floats`` are the checked float64 values of ``given``, with a row for each sample."""
    values = _by_output(floats)
    if given.dtype.kind not in "iu" or max(int(given.max()), -int(given.min())) <= 2**53:
        return Numbers(values)
    low = given & _LOW_BITS  # The other 53 bits convert exactly.
    return Numbers(values, _by_output(((given - low).astype(np.float64) - floats) + low))


def _by_output(values: Array) -> Array:
    """One contiguous row per output, along which NumPy sums pairwise."""
    return np.ascontiguousarray(values.reshape(len(values), -1).T)


def _exponents(values: Array) -> Array:
    return np.asarray(np.frexp(np.maximum(values.max(axis=1), -values.min(axis=1)))[1])


def mean(values: Array, weights: Array | None) -> Array:
    """Per output, and right even where the sum would overflow."""
    if weights is not None:
        weights = np.ldexp(weights, -np.frexp(weights.max())[1])
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.asarray(np.average(values, axis=1, weights=weights))
        if np.isfinite(means).all():
            return means
        spare = values.shape[1].bit_length()
        return np.asarray(np.ldexp(np.average(np.ldexp(values, -spare), 1, weights), spare))


def mean_square(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """Per output, as m and e of m·4**e, since the squares may overflow or vanish."""
    exponents = _exponents(values)
    if np.abs(exponents).max() <= 200:
        return mean(np.square(values), weights), np.zeros_like(exponents)
    return mean(np.square(np.ldexp(values, -exponents[:, None])), weights), exponents


def root_mean_square(values: Array, weights: Array | None) -> Array:
    scaled, exponents = mean_square(values, weights)
    return np.asarray(np.ldexp(np.sqrt(scaled), exponents))
