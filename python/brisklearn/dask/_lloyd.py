"""The passes over the blocks that the core's Lloyd iteration asks for, one for each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._numeric.kmeans import Run, largest_offset
from brisklearn._runtime.types import Array, Progress
from brisklearn.dask._blocks import Block, Columns, Table, added
from brisklearn.dask._seeding import Leaders, Starts, cluster_weights, distances_to_nearest


@dataclass
class _Sums:
    """Each cluster's rows of positive weight, as offsets from the first of them.

    So a common offset costs no digits, and a cluster of duplicates has exactly their value.
    """

    counts: Array
    weights: Array
    anchors: Array
    offsets: Array

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros(shape[0], int), np.zeros(shape[0]), np.zeros(shape), np.zeros(shape))

    @classmethod
    def of(cls, block: Block, centres: Array, moves: dict[int, int]) -> Self:
        """``moves`` puts some rows, by their number in the table, in other clusters."""
        labels = _core.nearest_centres(block.rows, centres, block.threads)
        for number, cluster in moves.items():
            if 0 <= number - block.start < len(labels):
                labels[number - block.start] = cluster
        weights, sums = block.row_weights(), cls.empty(centres.shape)
        k, n_columns = centres.shape
        # NumPy sorts the narrowest integers by radix.
        keys = np.where(weights > 0, labels, k).astype(np.min_scalar_type(k))
        order = np.argsort(keys, kind="stable")
        sums.counts = np.bincount(keys, minlength=k)[:k]
        ends, scale = np.cumsum(sums.counts), np.ones(n_columns)
        for cluster in np.flatnonzero(sums.counts).tolist():
            members = order[ends[cluster] - sums.counts[cluster] : ends[cluster]]
            rows, factors = block.rows.take(members, axis=0), weights[members]
            sums.weights[cluster], sums.anchors[cluster] = factors.sum(), rows[0]
            design = _core.Design(rows, sums.anchors[cluster], scale, None, False, block.threads)
            sums.offsets[cluster] = design.combine_rows(factors[:, np.newaxis])[0]
        return sums

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        whole = cls.empty(parts[0].anchors.shape)
        for part in parts:
            is_new = whole.counts == 0
            whole.anchors[is_new] = part.anchors[is_new]
            whole.offsets += part.offsets + part.weights[:, None] * (part.anchors - whole.anchors)
            whole.weights += part.weights
            whole.counts += part.counts
        return whole


def _farthest(block: Block, centres: Array) -> Leaders:
    distances = distances_to_nearest(block, centres)
    is_eligible = (distances > 0) & (block.row_weights() > 0)
    return Leaders.of(block, np.where(is_eligible, -distances, np.inf), len(centres))


def _tally(block: Block, centres: Array) -> Array:
    """The inertia, followed by each cluster's weight."""
    inertia = _core.inertia(block.rows, block.weights, centres, block.threads)
    return np.append(inertia, cluster_weights(block, centres))


def _largest_offset(block: Block, centres: Array) -> float:
    return largest_offset(block.rows, block.weights, centres, block.threads)


def _largest(parts: Sequence[float]) -> float:
    return max(parts)


class RowsOnDask(Starts):
    """A ``Problem`` for ``KMeans``, and the ``ClusterPasses`` for the core."""

    def __init__(self, table: Table, columns: Columns, is_spherical: bool) -> None:
        super().__init__(table, is_spherical)
        self.rows, self.n_rows, self.weight_unit = columns.extremes, table.n_rows, table.weight_unit
        self._variance = float(columns.moments.variance.mean())

    def run(self, start: Array, max_iter: int, tol: float, progress: Progress) -> Run:
        centres, n_iter = _core.lloyd(
            self, start, max_iter, tol, self._variance, self.is_spherical, progress
        )
        tally = self.table.summarize("inertia", _tally, added, centres)
        return Run(centres, float(tally[0]), n_iter, tally[1:])

    def largest_offset(self, centres: Array) -> float:
        return self.table.summarize("offset", _largest_offset, _largest, centres)

    def means(self, centres: Array, moves: dict[int, int]) -> tuple[Array, Array]:
        sums = self.table.summarize("lloyd", _Sums.of, _Sums.merge, centres, moves)
        weights = np.where(sums.counts > 0, sums.weights, 1)
        return sums.counts, sums.anchors + sums.offsets / weights[:, np.newaxis]

    def farthest(self, centres: Array) -> tuple[Array, Array]:
        far = self.table.summarize("farthest", _farthest, Leaders.merge, centres)
        return far.numbers, _core.nearest_centres(far.rows, centres, 1)
