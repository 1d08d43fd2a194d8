"""The rows of a k-means fit on one machine."""

from collections.abc import Callable

import numpy as np

from brisklearn import _core
from brisklearn._numeric.kmeans import Run, largest_offset
from brisklearn._runtime.types import Array


class RowsInMemory:
    """A ``Problem`` that the core prepares once for all starts."""

    def __init__(self, rows: Array, weights: Array | None, is_spherical: bool, threads: int):
        self.rows, self.n_rows, self.weight_unit = rows, len(rows), 1.0
        if weights is not None:
            # A power of two that brings the largest near 1 keeps the sums in range, and exact.
            exponent = np.frexp(weights.max())[1] - 1
            weights, self.weight_unit = np.ldexp(weights, -exponent), float(np.ldexp(1.0, exponent))
        self._weights, self._is_spherical, self._threads = weights, is_spherical, threads
        self._native = _core.KMeans(rows, weights, threads)

    def random_start(self, k: int, seed: int, number: int) -> Array:
        shares = None if self._weights is None else self._weights / self._weights.sum()
        has_too_few = shares is not None and bool(np.count_nonzero(shares) < k)
        picks = np.random.default_rng([seed, number]).choice(self.n_rows, k, has_too_few, shares)
        return self.rows[picks].astype(np.float64)

    def spread_start(self, k: int, seed: int, number: int) -> Array:
        return self.rows[self._native.seed(k, seed, number)].astype(np.float64)

    def run(
        self, start: Array, max_iter: int, tol: float, progress: Callable[[int], object]
    ) -> Run:
        centres, labels, inertia, n_iter = self._native.lloyd(
            start, max_iter, tol, self._is_spherical, "auto", progress
        )
        return Run(centres, inertia, n_iter, np.bincount(labels, self._weights), labels)

    def largest_offset(self, centres: Array) -> float:
        return largest_offset(self.rows, self._weights, centres, self._threads)
