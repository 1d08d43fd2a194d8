"""What k-means asks of its rows, whether they are in memory or on Dask."""

from typing import NamedTuple, Protocol

import numpy as np

from brisklearn import _core
from brisklearn._numeric.distances import unit_rows
from brisklearn._runtime.types import Array, Progress


class Run(NamedTuple):
    """Where Lloyd's iteration ended from one start. Rows that are not in memory have no labels."""

    centres: Array
    inertia: float
    n_iter: int
    cluster_weights: Array
    labels: Array | None = None


class Problem(Protocol):
    """The checked rows of one fit. Their weights have been divided by ``weight_unit``."""

    rows: Array  # all of them if they are in memory, and otherwise a few stand-ins
    n_rows: int
    weight_unit: float

    def random_start(self, k: int, seed: int, number: int) -> Array: ...

    def spread_start(self, k: int, seed: int, number: int) -> Array: ...

    def run(self, start: Array, max_iter: int, tol: float, progress: Progress) -> Run: ...

    def largest_offset(self, centres: Array) -> float: ...


def in_units(weights: Array | None) -> tuple[Array | None, float]:
    """The weights over a unit, and that unit."""
    if weights is None:
        return None, 1.0
    # A power of two that brings the largest near 1 keeps the sums in range, and exact.
    exponent = np.frexp(weights.max())[1] - 1
    return np.ldexp(weights, -exponent), float(np.ldexp(1.0, exponent))


def directions(rows: Array, name: str) -> Array:
    """The rows at length one, for clustering by cosine."""
    has_direction = rows.any(axis=1)
    if not has_direction.all():
        raise ValueError(
            f"Row {has_direction.argmin()} of {name} is all zeros, so with metric='cosine' it "
            "has no direction and no nearest centre. Drop such rows."
        )
    return unit_rows(rows)


def largest_offset(rows: Array, weights: Array | None, centres: Array, threads: int) -> float:
    """The most by which a row that has weight differs from its centre in any column."""
    offsets = np.abs(rows - centres[_core.nearest_centres(rows, centres, threads)]).max(axis=1)
    return float((offsets if weights is None else offsets * (weights > 0)).max())
