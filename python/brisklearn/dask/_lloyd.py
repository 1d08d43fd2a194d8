"""The passes over the blocks that the core's Lloyd iteration asks for, one for each step.

The first pass sums each cluster. Later ones sum only the rows that change their cluster, which a
block finds quickly if it has kept its bounds, and from both sets of centres if it has not.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.kmeans import Run, largest_offset
from brisklearn._numeric.moments import Moments
from brisklearn._numeric.spread import Block
from brisklearn._runtime.types import Array, Progress
from brisklearn.dask._blocks import added
from brisklearn.dask._kept import KeptTable
from brisklearn.dask._seeding import Leaders, Starts, clustered

_COUNT, _WEIGHT, _SQUARES, _WEIGHT_PASSED, _SQUARES_PASSED = range(5)
# Rows that leave a sum leave their rounding behind. So all are summed afresh once this many times
# a cluster's weight has passed through it, or this many times its squared deviations.
_MOST_TURNOVER, _MOST_SQUARED_TURNOVER = 64, 1024


def _dots(left: Array, right: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", left, right)
    return products


@dataclass
class _Sums:
    """Each cluster's rows as offsets from an anchor, as ``_core.ClusteredBlock`` gives them.

    The anchor is one of the rows, so a common offset costs no digits, and a cluster of duplicates
    has exactly their value.
    """

    anchors: Array
    offsets: Array
    tallies: Array

    @classmethod
    def of(cls, block: Block, centres: Array, moves: dict[int, int]) -> Self:
        """``moves`` puts some rows, by their number in the table, in other clusters."""
        labels = clustered(block).labels(centres, True)
        for number, cluster in moves.items():
            if 0 <= number - block.start < len(labels):
                labels[number - block.start] = cluster
        return cls(*clustered(block).sums(labels, len(centres)))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        anchors, offsets, tallies = (values.copy() for values in vars(parts[0]).values())
        for part in parts[1:]:
            is_new = tallies[:, _WEIGHT_PASSED] == 0
            anchors[is_new] = part.anchors[is_new]
            gaps, more = part.anchors - anchors, part.tallies
            offsets += part.offsets + more[:, _WEIGHT, np.newaxis] * gaps
            with np.errstate(over="ignore", invalid="ignore"):
                squares = _dots(gaps, gaps)
                tallies += more
                tallies[:, _SQUARES] += 2 * _dots(gaps, part.offsets) + more[:, _WEIGHT] * squares
                tallies[:, _SQUARES_PASSED] += more[:, _WEIGHT_PASSED] * squares
        return cls(anchors, offsets, tallies)

    def shifts(self) -> Array:
        """From each anchor to its cluster's mean."""
        weights = np.where(self.tallies[:, _COUNT] > 0, self.tallies[:, _WEIGHT], 1)
        return self.offsets / weights[:, np.newaxis]

    def are_precise(self) -> Array:
        counts, weights, squares, weights_passed, squares_passed = self.tallies.T
        with np.errstate(all="ignore"):
            deviations = squares - _dots(self.offsets, self.shifts())
            is_precise: Array = squares_passed / _MOST_SQUARED_TURNOVER <= deviations
        is_precise &= (weights_passed <= _MOST_TURNOVER * weights) & np.isfinite(squares_passed)
        is_precise |= counts == 0
        return is_precise


def _changes(block: Block, before: Array, after: Array) -> tuple[Array, Array]:
    return clustered(block).changes(before, after)[1:]


def _merge_changes(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    offsets, tallies = zip(*parts, strict=True)
    with np.errstate(over="ignore", invalid="ignore"):
        return added(offsets), added(tallies)


def _survey(block: Block, needs_moments: bool) -> tuple[float, Moments]:
    """The largest magnitude, and the moments or zeros."""
    moments = block.moments() if needs_moments else Moments(*np.zeros((3, block.rows.shape[1])))
    return _core.largest_magnitude(block.rows, block.threads), moments


def _merge_surveys(parts: Sequence[tuple[float, Moments]]) -> tuple[float, Moments]:
    sizes, moments = zip(*parts, strict=True)
    with np.errstate(over="ignore", invalid="ignore"):
        return max(sizes), functools.reduce(Moments.merged, moments)


def _farthest(block: Block, centres: Array) -> Leaders:
    squares = clustered(block).squared_distances(centres, clustered(block).labels(centres, True))
    is_eligible = (squares > 0) & (block.row_weights() > 0)
    return Leaders.of(block, np.where(is_eligible, -squares, np.inf), len(centres))


def _tally(block: Block, centres: Array) -> Array:
    """The inertia, followed by each cluster's weight."""
    labels = clustered(block).labels(centres, True)
    squares = clustered(block).squared_distances(centres, labels)
    with np.errstate(over="ignore"):
        inertia = (squares if block.weights is None else squares * block.weights).sum()
    return np.append(inertia, np.bincount(labels, block.weights, len(centres)))


def _largest_offset(block: Block, centres: Array) -> float:
    return largest_offset(block.rows, block.weights, centres, block.threads)


def _largest(parts: Sequence[float]) -> float:
    return max(parts)


def _labels(block: Block, centres: Array) -> Array:
    return _core.nearest_centres(block.rows, centres, block.threads)


class RowsOnDask(Starts):
    """A ``Problem`` for ``KMeans``, and the ``ClusterPasses`` for the core."""

    def __init__(self, kept: KeptTable, is_spherical: bool, needs_variance: bool) -> None:
        super().__init__(kept, is_spherical)
        largest, moments = kept.summarize("survey", _survey, _merge_surveys, needs_variance)
        self.rows = check_matrix(np.full((1, len(moments.mean)), largest), for_distances=True)
        self.n_rows, self.weight_unit = kept.table.n_rows, kept.table.weight_unit
        self._variance = float(moments.variance.mean())
        # The last centres and the sums of the rows nearest to them.
        self._last: tuple[Array, _Sums] | None = None

    def run(self, start: Array, max_iter: int, tol: float, progress: Progress) -> Run:
        self._last = None
        centres, n_iter = _core.lloyd(
            self, start, max_iter, tol, self._variance, self.is_spherical, progress
        )
        tally = self.kept.summarize("inertia", _tally, added, centres, n_values=len(centres))
        labels = self.kept.table.by_row("labels", _labels, np.empty(0, np.int32), centres.copy())
        return Run(centres, float(tally[0]), n_iter, tally[1:], labels)

    def largest_offset(self, centres: Array) -> float:
        return self.kept.summarize("offset", _largest_offset, _largest, centres, n_values=1)

    def means(self, centres: Array, moves: dict[int, int]) -> tuple[Array, Array]:
        sums = None if moves or self._last is None else self._updated(*self._last, centres)
        if sums is None:
            sums = self.kept.summarize(
                "sums", _Sums.of, _Sums.merge, centres, moves, n_values=2 * centres.size
            )
        self._last = None if moves else (centres, sums)
        return sums.tallies[:, _COUNT].astype(np.int64), sums.anchors + sums.shifts()

    def _updated(self, before: Array, sums: _Sums, after: Array) -> _Sums | None:
        offsets, tallies = self.kept.summarize(
            "changes", _changes, _merge_changes, before, after, n_values=after.size
        )
        sums = _Sums.merge([sums, _Sums(after, offsets, tallies)])
        return sums if sums.are_precise()[tallies[:, _WEIGHT_PASSED] > 0].all() else None

    def farthest(self, centres: Array) -> tuple[Array, Array]:
        far = self.kept.summarize(
            "farthest", _farthest, Leaders.merge, centres, n_values=centres.size
        )
        return far.numbers, _core.nearest_centres(far.rows, centres, 1)
