"""Newton's method for logistic regression, which finishes what L-BFGS cannot be trusted with.

No test on slopes or gains proves an optimum here. A row with a huge value can supply nearly all the
curvature while its loss fades, and then both look tiny far from the optimum. But if Newton's step
changes no row's probabilities by more than a small factor, the quadratic model holds along it, and
the optimum is about that step away. This test knows nothing of units, weights or class balance.

A fading probability fails it for ever. So once only negligible ones do, the step is taken again
with those at zero: what is optimal without them is optimal to within their loss.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import inverse_or_zero, row_blocks
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array, Progress
from brisklearn.linear_model._careful_descent import first_zero
from brisklearn.linear_model._columns import middles
from brisklearn.linear_model._logistic_curvature import CentredRows, Matrix, Products
from brisklearn.linear_model._logistic_expansion import Expansion

# Beside the share of the rarest class.
_NEGLIGIBLE = 1e-8
# Changes of log-probabilities up to this are within the quadratic model's reach.
_SMALL_CHANGE = 0.1
# Where a row bends the loss in several parameters as if their columns were this much wider, the
# other rows' share in their curvature is lost in rounding.
_WIDEST = 3e6
_MOST_CHECKED = 200
_SMALL_GAIN = 1e-4
_SUMMING_ERROR = 1e-12
_LONGEST_STEP = 16
_MOST_HALVINGS = 400
# Of the rows' running weight, at which the rows for a centre are drawn.
QUANTILES = np.linspace(0.02, 0.98, 25)


class Objective(NamedTuple):
    """The mean cross-entropy under ``shares``, plus l1 |w|₁ + l2 |w|² / 2."""

    X: Any
    codes: Array
    shares: Array
    l1: float
    # One for each column.
    l2: Array
    # For each column and then the intercept, whether it may have a coefficient.
    is_used: Array
    # Each column's typical spread.
    spreads: Array
    threads: int


class Fit(NamedTuple):
    """How far a search has come. The scores are (X - centre) coef' + intercept."""

    coef: Array
    intercept: Array
    centre: Array
    n_iter: int
    is_optimal: bool

    def about(self, centre: Array) -> Fit:
        shift = self.coef @ (centre - self.centre)
        return self._replace(intercept=self.intercept + shift, centre=centre)


class _Step(NamedTuple):
    # The largest change of a log-probability, and the largest of one that is not negligible.
    change: float
    change_that_counts: float
    has_moved: bool
    # Whether the change is small, and no direction was hidden from the step.
    is_resolved: bool


class Newton:
    """With ``by_matrix`` it forms the Hessian, and otherwise only multiplies by it."""

    _rows_type: Any = CentredRows

    def __init__(self, objective: Objective, start: Fit, by_matrix: bool) -> None:
        self._rows = self._rows_type(objective.X, start.centre, objective.threads)
        self._n_iter = start.n_iter
        self._parameters = np.column_stack([start.coef, start.intercept])
        self._objective, self._curvature = objective, Matrix if by_matrix else Products
        is_slope = np.append(np.ones(len(start.centre)), 0)
        self._l1, self._l2 = objective.l1 * is_slope, np.append(objective.l2, 0)
        totals = np.bincount(objective.codes, objective.shares, max(len(start.coef), 2))
        self._negligible = _NEGLIGIBLE * totals[totals > 0].min()
        # The probability of a class without weight fades for ever.
        self._floors = np.where(totals > 0, 0, self._negligible)[:, np.newaxis]

    def run(self, max_iter: int, tol: float, progress: Progress) -> Fit:
        """``max_iter`` counts the iterations that led to the start too."""
        # The last step squares the error.
        limit, previous = min(np.sqrt(tol), _SMALL_CHANGE), np.inf
        objective, is_optimal = self._objective, False
        self._recentre(objective.shares)
        while self._n_iter < max_iter:
            self._n_iter += 1
            if progress:
                progress(1)
            self._parameters = _least_penalised(self._parameters, objective.l1, objective.l2)
            found = self._step(0)
            has_moved = found.has_moved
            if found.change > limit and found.change_that_counts < _SMALL_CHANGE:
                without = self._step(self._negligible)
                has_moved |= without.has_moved
                found = without if without.change < found.change else found
            # Small changes shrink fast, until rounding sets a floor.
            if found.change <= limit or previous <= found.change < _SMALL_CHANGE or not has_moved:
                is_optimal = found.is_resolved and self._are_classes_told_apart()
                break
            previous = found.change
        coef, intercept = self._parameters[:, :-1].copy(), self._parameters[:, -1]
        return Fit(coef, intercept, self._rows.centre, self._n_iter, is_optimal)

    def _expanded(self, floors: Array) -> tuple[Expansion, Array, Matrix | Products]:
        """The loss at the present parameters, its slopes, and the objective's curvature."""
        objective, scores = self._objective, self._rows.scores(self._parameters)
        here = Expansion(scores, objective.codes, objective.shares, floors)
        self._recentre(here.bends)
        slopes = self._rows.sums(here.residuals(here.probabilities))
        return (
            here,
            slopes,
            self._curvature(self._rows, here.probabilities, objective.shares, self._l2),
        )

    def _step(self, floor: float) -> _Step:
        """One step with the probabilities of wrong classes below ``floor`` at zero."""
        here, slopes, curvature = self._expanded(np.maximum(self._floors, floor))
        slopes = slopes + self._l2 * self._parameters
        step, is_whole = self._direction(curvature, slopes)
        changes, before = self._rows.scores(step), self._parameters
        rise, change, change_that_counts = here.reach(changes, self._negligible)
        if is_whole and rise < _SMALL_CHANGE:
            self._parameters = before + step
        else:
            self._parameters = self._searched(here, changes, step)

        # Where the negligible probabilities are all that holds the penalty back, they do matter.
        penalties = self._penalty(before), self._penalty(before + step)
        if floor and penalties[0] - penalties[1] > _SMALL_GAIN * (here.loss + penalties[0]):
            is_whole = False
        change = change if is_whole else np.inf
        return _Step(
            change,
            change_that_counts,
            not np.array_equal(before, self._parameters),
            change < _SMALL_CHANGE and self._is_resolved(curvature, slopes, here.total_bend),
        )

    def _penalty(self, parameters: Array) -> float:
        return float((self._l1 * np.abs(parameters) + self._l2 * parameters * parameters / 2).sum())

    def _is_resolved(self, curvature: Matrix | Products, slopes: Array, bend: float) -> bool:
        """False if some direction has no curvature, or an outlier hides that of the other rows."""
        objective, scale = self._objective, curvature.scale.reshape(self._parameters.shape)
        if ((scale == 0) & objective.is_used & (np.abs(slopes) > self._l1)).any():
            return False
        usual = objective.spreads * np.sqrt(bend) + np.sqrt(objective.l2)
        is_wide = inverse_or_zero(scale) * objective.is_used > _WIDEST * np.append(usual, np.inf)
        wide = np.flatnonzero(is_wide)
        if not 1 < len(wide) <= _MOST_CHECKED:
            return len(wide) < 2
        units = (scale * (np.arange(scale.size) == at).reshape(scale.shape) for at in wide)
        block = [(scale * curvature.times(unit)).flat[wide] for unit in units]
        # Adding the same to every class has no curvature to hide.
        n_flat = np.count_nonzero(is_wide.sum(axis=0) > 1)
        return bool((np.linalg.eigvalsh(block) < _WIDEST**-2).sum() <= n_flat)

    def _are_classes_told_apart(self) -> bool:
        return are_classes_told_apart(self._rows, self._parameters)

    def _recentre(self, weights: Any) -> None:
        """On the median of the rows that bend the loss. A mean would follow an outlier."""
        rows = self._rows
        if self._objective.is_used[-1] and (sample := self._drawn(weights)) is not None:
            centre = middles(sample.toarray() if is_sparse(sample) else sample)
            self._parameters[:, -1] += self._parameters[:, :-1] @ (centre - rows.centre)
            self._rows = self._rows_type(rows.X, centre, rows.threads)

    def _drawn(self, weights: Any) -> Any:
        """Rows in proportion to their weights, or None if they have none."""
        sums = weights.cumsum()
        return self._rows.X[np.searchsorted(sums, sums[-1] * QUANTILES)] if sums[-1] > 0 else None

    def _direction(self, curvature: Matrix | Products, slopes: Array) -> tuple[Array, bool]:
        """Newton's step as far as signs last, and whether they all did."""
        start, l1 = self._parameters, self._l1
        is_free = np.broadcast_to(self._objective.is_used, start.shape)
        if not l1.any():
            step = -curvature.solve(slopes, is_free)
            # Adding the same to every class changes nothing but the penalty.
            return step - (len(step) > 1) * step.mean(axis=0), True
        signs = np.where(start != 0, np.sign(start), -np.sign(slopes)) * (l1 > 0)
        is_free = is_free & ((start != 0) | (np.abs(slopes) >= l1 * (1 + 1e-9)))
        slopes, point, is_whole = slopes + l1 * signs, start, True
        for _ in range(curvature.most_solves):
            step = -curvature.solve(slopes, is_free)
            crosses = signs * (point + step) < 0
            if not crosses.any():
                return point + step - start, is_whole
            if (turns_back := crosses & (point == 0)).any():
                is_free = is_free & ~turns_back
                continue
            first, reach = first_zero((point * (l1 > 0)).ravel(), step.ravel())
            short = reach * step
            short.flat[first] = -point.flat[first]
            clipped = np.where(crosses, -point, step)
            moves = [(each, curvature.times(each)) for each in (short, clipped)]
            move, change = min(moves, key=lambda each: np.vdot(each[0], slopes + each[1] / 2))
            point, slopes, is_whole = point + move, slopes + change, False
            is_free = is_free & ((point != 0) | (l1 == 0))
        if is_whole:
            point = np.where(signs * (point + step) < 0, 0, point + step)
        return point - start, False

    def _searched(self, here: Expansion, changes: Any, step: Array) -> Array:
        """A point along the step where the objective is lower and has nearly stopped falling."""
        start = self._parameters
        signs = np.where(start != 0, np.sign(start), np.sign(step))

        def value_and_slope(length: float) -> tuple[float, float]:
            loss, slope = here.along(changes, length)
            point = start + length * step
            value = loss + self._penalty(point)
            slope += float(np.vdot(self._l1 * signs + self._l2 * point, step))
            return value, slope

        first_value, first_slope = value_and_slope(0)
        if not first_slope < 0:
            return start
        longest = min(_LONGEST_STEP, first_zero((start * (self._l1 > 0)).ravel(), step.ravel())[1])
        low, high, length = 0.0, np.inf, 1.0
        for _ in range(_MOST_HALVINGS):
            value, slope = value_and_slope(length)
            is_lower = value <= first_value * (1 + _SUMMING_ERROR)
            if is_lower and abs(slope) <= -first_slope / 5:
                low = length
                break
            low, high = (length, high) if is_lower and slope < 0 else (low, length)
            length = (low + high) / 2 if high < np.inf else 2 * low
            if not low < length < high or length > longest:
                break
        point: Array = start + low * step
        return point


def are_classes_told_apart(rows: CentredRows, parameters: Array) -> bool:
    """Whether, in rows so huge that it matters, the best score leads by more than rounding."""
    X, sizes = rows.X, 2 * EPSILON * np.abs(parameters[:, :-1]).max(axis=0)
    blocks = [slice(None)] if is_sparse(X) else row_blocks(*X.shape)
    rounding = np.concatenate([abs(X[block]) @ sizes for block in blocks])
    if len(far := np.flatnonzero(rounding > _SMALL_CHANGE)) == 0:
        return True
    ranked = np.sort(rows.scores(parameters)[:, far], axis=0)
    return bool((ranked[-1] - ranked[-2] > rounding[far]).all())


def _least_penalised(parameters: Array, l1: float, l2: Array) -> Array:
    """With the best value added to every class, which changes nothing but the penalty."""
    n_classes, coef = len(parameters), parameters[:, :-1]
    if n_classes == 1:
        return parameters
    best = coef.mean(axis=0)
    if l1:
        # It is the median of the kinks, and of where the penalty is flat between each two.
        balances = np.arange(-n_classes, n_classes + 1, 2)[:, np.newaxis]
        reach = 1 / np.maximum(l2 * n_classes / l1, 1e-290)
        best = np.median(np.vstack([coef, best * (l2 > 0) + reach * balances]), axis=0)
    shifted: Array = parameters - np.append(best, parameters[:, -1].mean())
    return shifted
