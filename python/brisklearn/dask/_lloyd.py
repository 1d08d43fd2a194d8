"""Lloyd's iteration, one pass for each step, by the same rules as on one machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array
from brisklearn.dask._blocks import Block, Table
from brisklearn.dask._seeding import Leaders, distances_to_nearest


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


def _refills(table: Table, centres: Array, counts: Array) -> dict[int, int]:
    """For each empty cluster, a row that is far from its centre and not its cluster's last."""
    empty, left = np.flatnonzero(counts == 0).tolist(), counts.tolist()
    far = table.summarize("farthest", _farthest, Leaders.merge, centres)
    if len(far.rows) == 0:
        return {}
    moves = {}
    for number, home in zip(far.numbers, _core.nearest_centres(far.rows, centres, 1), strict=True):
        if empty and left[home] > 1:
            left[home] -= 1
            moves[int(number)] = empty.pop(0)
    return moves


def _moved(centres: Array, sums: _Sums, is_spherical: bool) -> Array:
    filled = np.flatnonzero(sums.counts)
    means = sums.anchors[filled] + sums.offsets[filled] / sums.weights[filled, None]
    if is_spherical:
        lengths = np.linalg.norm(means, axis=1)
        # The mean of duplicates must stay exactly on them, or they would seem worth splitting.
        lengths[np.abs(lengths - 1) <= 1e-15] = 1
        filled, means = filled[lengths > 0], means[lengths > 0] / lengths[lengths > 0, None]
    moved = centres.copy()
    moved[filled] = means
    return moved


def run_lloyd(
    table: Table,
    centres: Array,
    max_iter: int,
    tol: float,
    mean_variance: float,
    is_spherical: bool,
    progress: Callable[[int], object],
) -> tuple[Array, int]:
    """The final centres, and the number of iterations."""
    for n_iter in range(1, max_iter + 1):
        sums = table.summarize("lloyd", _Sums.of, _Sums.merge, centres, {})
        moves = {} if sums.counts.all() else _refills(table, centres, sums.counts)
        if moves:
            sums = table.summarize("lloyd", _Sums.of, _Sums.merge, centres, moves)
        before, centres = centres, _moved(centres, sums, is_spherical)
        progress(1)
        if not moves and _core.centres_have_settled(before, centres, tol, mean_variance):
            return centres, n_iter
    return centres, max_iter
