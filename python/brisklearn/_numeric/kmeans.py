"""What k-means asks of its rows, whether they are in memory or on Dask."""

from typing import NamedTuple, Protocol

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric, as_sparse, have_entries, unit_rows
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Progress, Rows

# From this share of cells that are not zero, a fit is faster on dense rows.
DENSE_SHARE = 0.08


class Run(NamedTuple):
    """Where Lloyd's iteration ended from one start. Rows that are not in memory have no labels."""

    centres: Array
    inertia: float
    n_iter: int
    occupancy: Array  # by cluster: zero only if none of its rows has weight
    labels: Array | None = None


class Problem(Protocol):
    """The checked rows of one fit. Their weights have been divided by ``weight_unit``."""

    rows: Rows  # all of them if they are in memory, and otherwise a few stand-ins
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


def directions(rows: Rows, name: str) -> Rows:
    """The rows at length one, for clustering by cosine."""
    has_direction = have_entries(rows)
    if not has_direction.all():
        raise ValueError(
            f"Row {has_direction.argmin()} of {name} is all zeros, so with metric='cosine' it "
            "has no direction and no nearest centre. Drop such rows."
        )
    return unit_rows(rows)


def occupancy(labels: Array, weights: Array | None, k: int) -> Array:
    """By cluster, a number that is zero only if none of its rows has weight."""
    # Usually a sample has rows of every cluster.
    step = len(labels) // (100 * k)
    if step > 1:
        sampled = np.bincount(labels[::step], None if weights is None else weights[::step], k)
        if sampled.all():
            return sampled
    return np.bincount(labels, weights, k)


def as_centres(rows: Rows) -> Array:
    return np.asarray(rows.toarray() if is_sparse(rows) else rows, np.float64)


def centre_distances(rows: Rows, centres: Array, metric: Metric, threads: int) -> Array:
    """From each row to each centre. For cosine, all have length one."""
    if not is_sparse(rows):
        return metric.between(rows, centres, threads)
    require_memory(8.0 * rows.shape[0] * len(centres), "These distances", "Transform fewer rows.")
    return metric.finish(_core.centre_distances(rows, centres, threads))


def largest_offset(rows: Rows, weights: Array | None, centres: Array, threads: int) -> float:
    """The most by which a row that has weight differs from its centre in any column."""
    labels = _core.nearest_centres(rows, centres, threads)
    if is_sparse(rows):
        points, offsets = as_sparse(centres), np.empty(len(labels))
        for block in row_blocks(len(labels), np.diff(points.indptr).max()):
            offsets[block] = abs(rows[block] - points[labels[block]]).max(axis=1).toarray().ravel()
    else:
        offsets = np.abs(rows - centres[labels]).max(axis=1)
    return float((offsets if weights is None else offsets * (weights > 0)).max())
