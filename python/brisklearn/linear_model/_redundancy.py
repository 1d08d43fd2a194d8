"""Which columns add nothing to the others but rounding.

Pivoted QR puts the columns in the order of what each adds. Less than float64's rounding of the
column's values is nothing. But values may carry more rounding than they show: they may have been
float32, or a scaler may have taken their offset away. So the last columns also count as redundant
if all of this holds:

- they add no more than the rounding that their values show, summed over the columns involved; or
  less than ``tolerance`` and far less than any column before them, unlike the powers of a
  polynomial, which fade gradually;
- they add that little in typical rows too, and not just beside an outlier or a heavy row;
- they explain no more of the targets than chance would;
- the others give them closely enough to share their coefficients with them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from brisklearn._numeric.design import dense_rows, inverse_or_zero
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON, shown_rounding
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array
from brisklearn.linear_model._weighted_table import WeightedTable

if TYPE_CHECKING:
    from brisklearn.linear_model._least_squares import Problem

# With this many times the tolerance, float32 may have lost an offset of thousands of deviations.
SINGLE_FACTOR = 200
_SAMPLED_ROWS = 2048
# In deviations. Up to this, ``noise`` covers the rounding of all the centres together.
_HARMLESS_OFFSET = 8
_CLIFF = 3000
_CHANCE = 1e-4
# In deviations of the fitted values.
_LARGEST_MISS = 1e-3
# Rounding is a function of the values, so it picks up a little of any curve that the model lacks.
# Below the first figure, or within float32's rounding, a direction must explain the second.
_FAINTEST = 1e-10
_SHARE_FOR_THE_FAINTEST = 0.2


class Redundancy:
    """Splits the columns into ``basic`` ones and ``others``.

    ``recipes`` turns the centred basic columns into the others. ``factor`` is the shortest matrix
    that turns all the centred columns into orthonormal ones. Both are in the units of X.
    """

    def __init__(self, problem: Problem) -> None:
        from scipy.linalg import qr, solve_triangular

        self._problem = problem
        self._precisions = _precisions(problem)
        is_single = self._precisions == SINGLE_EPSILON
        factors = np.where(is_single, SINGLE_FACTOR, self._precisions > 0)
        self._ceilings = problem.tolerance * factors
        noise = problem.noise + is_single * problem.single_noise
        # Measured in its own noise, a column that adds less than 1 to the others adds nothing.
        scale = problem.scale / noise
        # The centres' rounding would add up, over a set of indicators, to a direction of its own.
        rest = np.zeros(len(scale))
        if (np.abs(problem.centre) * problem.scale).max() > _HARMLESS_OFFSET:
            rest = problem.leftover_means * problem.deviations
        if problem.is_wide:
            rows = problem.weighted_rows()[0]
            rows -= np.outer(np.sqrt(problem.shares), rest)
            rows *= scale
        else:
            rows = problem.stacked(WeightedTable.triangle, scale, rest)
        triangle, order = qr(rows, mode="r", pivoting=True, overwrite_a=True, check_finite=False)
        pivots = np.abs(triangle.diagonal())
        sizes = pivots * noise[order[: len(pivots)]]
        rank = int(np.cumprod(sizes > problem.noise[order[: len(pivots)]]).sum())
        rank = min(rank, problem.n_counted - problem.fit_intercept)
        inverse = solve_triangular(triangle[:rank, :rank], np.eye(rank)) if rank else np.eye(0)
        factor = np.zeros((len(scale), rank))
        factor[order[:rank]] = inverse * scale[order[:rank], np.newaxis]
        self._triangle, self._inverse, self._order, self._scale = triangle, inverse, order, scale
        for cut in self._cuts_before_rounding(factor, order[:rank], pivots[:rank], sizes[:rank]):
            if self._split(cut) < _LARGEST_MISS:
                break
        else:
            self._split(rank)
        self._warn_if_drowned()

    def _split(self, rank: int) -> float:
        """Take ``rank`` columns as basic, and return by how much ``factor`` fails to whiten."""
        triangle, scale, inverse = self._triangle, self._scale, self._inverse[:rank, :rank]
        self.basic, self.others = self._order[:rank], self._order[rank:]
        recipes = inverse @ triangle[:rank, rank:]
        # Rounding must not tie a redundant column to one of far smaller units.
        lengths = np.abs(triangle[:rank, :rank]).max(axis=0, initial=0)
        leftovers = np.maximum(np.linalg.norm(triangle[rank:, rank:], axis=0), 1)
        recipes[np.abs(recipes) * lengths[:, np.newaxis] < leftovers] = 0
        units = inverse_or_zero(scale[self.others])
        self.recipes = recipes * scale[self.basic, np.newaxis] * units
        self.factor = np.zeros((len(scale), rank))
        self.factor[self.basic] = inverse * scale[self.basic, np.newaxis]
        if rank == 0 or not units.any():
            return 0.0
        self.factor = _shortest_solution(self._relations(), self.factor[self.basic])
        misses = np.linalg.norm(triangle[:, rank:] - triangle[:, :rank] @ recipes, axis=0) * units
        return float((misses * np.linalg.norm(self.factor[self.others], axis=1)).max())

    def _relations(self) -> Array:
        """A row for each column, which makes it of the basic ones."""
        relations = np.zeros((len(self._scale), len(self.basic)))
        relations[self.basic], relations[self.others] = np.eye(len(self.basic)), self.recipes.T
        return relations

    def shortest(self, coef: Array) -> Array:
        """The shortest rows that fit as those of ``coef`` do."""
        relations = self._relations()
        return _shortest_solution(relations, (coef @ relations).T).T

    def _cuts_before_rounding(
        self, factor: Array, columns: Array, pivots: Array, sizes: Array
    ) -> Iterator[int]:
        """The positions from which the whitened directions in ``factor`` seem to be rounding."""

        def most_from_here(values: Array) -> Array:
            return np.maximum.accumulate(values[::-1])[::-1]

        is_single = self._precisions[columns] == SINGLE_EPSILON
        # The rounding of many columns adds up to more than that of any one.
        steps = self._precisions * np.abs(self._problem.centre)
        is_sum = np.linalg.norm(factor * steps[:, np.newaxis], axis=0) > 2
        is_visible = ~most_from_here(~(is_sum | (is_single & (pivots <= 2))))
        is_small = ~most_from_here(sizes > self._ceilings[columns])
        least_before = np.minimum.accumulate(np.append(1, sizes))[:-1]
        is_cliff = least_before > _CLIFF * most_from_here(sizes)
        for cut in map(int, np.flatnonzero(is_visible | (is_small & is_cliff))):
            is_faint = is_visible[cut] or sizes[cut:].max() < _FAINTEST
            # Smaller entries only fit the rounding by chance.
            is_part = np.abs(factor[:, cut:]) * self._problem.deviations[:, np.newaxis] > 1
            shows = self._shows_in_rows(factor[:, cut:] * is_part, self._ceilings)
            if not (shows or self._explains(factor, cut, is_faint)):
                yield cut

    def _shows_in_rows(self, directions: Array, least: Array | float) -> bool:
        """Whether most pairs of rows differ along one of them by more than their own rounding.

        That is taken to be at least the share ``least`` of their differences.
        """
        rows = self._problem.counted_rows(128).astype(np.float64)
        steps, levels = np.diff(rows, axis=0), np.abs(rows[1:]) + np.abs(rows[:-1])
        rounding = np.abs(steps) * least + levels * np.maximum(self._precisions, EPSILON)
        shows = np.abs(steps @ directions) > 10 * rounding @ np.abs(directions)
        return bool((shows.sum(axis=0) > len(steps) / 2).any())

    def _warn_if_drowned(self) -> None:
        checked = np.flatnonzero(self._problem.scale[self.others])[:32]
        leftovers = np.zeros((len(self._precisions), len(checked)))
        leftovers[self.basic] = -self.recipes[:, checked]
        leftovers[self.others[checked], np.arange(len(checked))] = 1
        if len(checked) and self._shows_in_rows(leftovers, 0.003):
            warn(
                UserWarning,
                "Some rows of X have such large values or weights that the other rows are lost in "
                "their rounding, so the coefficients ignore those. Drop or clip the largest.",
            )

    def _explains(self, factor: Array, cut: int, is_faint: bool) -> bool:
        """Whether the directions from ``cut`` on pass an F test for some target."""
        from scipy.special import betaincc

        problem = self._problem
        spare_rows = problem.n_counted - problem.fit_intercept - factor.shape[1]
        if spare_rows == 0:
            return False
        coef = problem.covariances_with_y @ factor[:, :cut] @ factor[:, :cut].T
        covariances, variances = problem.residual_moments(coef)
        along = covariances @ factor
        left = variances - (along[:, :cut] ** 2).sum(axis=1)
        share = np.minimum((along[:, cut:] ** 2).sum(axis=1) * inverse_or_zero(left), 1)
        # Uneven weights make the rows count for fewer.
        freedom = spare_rows / (problem.n_counted * problem.squared_shares)
        chance = betaincc((factor.shape[1] - cut) / 2, freedom / 2, share) * len(share)
        return bool(((chance < _CHANCE) & (share > is_faint * _SHARE_FOR_THE_FAINTEST)).any())


def _precisions(problem: Problem) -> Array:
    X = problem.X
    sample = dense_rows(X[:: 1 + X.shape[0] // _SAMPLED_ROWS])
    precisions = shown_rounding(sample)
    # A column that seldom leaves one value may seem to be float32 because that value is round.
    is_flat = (sample == sample[0]).all(axis=0) & (problem.variances > 0)
    if len(unseen := np.flatnonzero(is_flat & (precisions == SINGLE_EPSILON))):
        precisions[unseen] = shown_rounding(np.vstack([sample[0, unseen], problem.ends(unseen)]))
    return precisions


def _shortest_solution(relations: Array, values: Array) -> Array:
    """The shortest columns W with relations' W = values."""
    from scipy.linalg import qr, solve_triangular

    # With its largest rows first, Householder's QR is accurate for the small ones too.
    order = np.argsort(-np.abs(relations).max(axis=1), kind="stable")
    basis, triangle, pivots = qr(relations[order], mode="economic", pivoting=True)
    solution: Array = basis[np.argsort(order)] @ solve_triangular(triangle, values[pivots], "T")
    return solution
