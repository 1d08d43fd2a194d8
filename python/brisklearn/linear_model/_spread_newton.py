"""Newton's method for logistic regression on rows in blocks, with the steps of ``Newton``.

An objective's ``codes`` and ``shares`` have one entry for each class here. Nothing that has a value
for each row leaves its block, so every pass computes the scores again.
"""

import itertools
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from brisklearn._numeric.design import inverse_or_zero, project
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import evened_weights, log_distances, middles, sample_rows
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._logistic_columns import SoundColumns
from brisklearn.linear_model._logistic_curvature import CentredRows, Matrix, Products
from brisklearn.linear_model._logistic_expansion import Expansion
from brisklearn.linear_model._logistic_newton import QUANTILES, Newton, are_classes_told_apart
from brisklearn.linear_model._spread_problem import SpreadProblem
from brisklearn.linear_model._spread_rows import Part, SpreadRows, added, united


def _distances(part: Part, columns: Array, middle: Array) -> tuple[Array, Array]:
    return log_distances(part.X.take(columns, axis=1), middle)


def typical_spreads_of(X: Any, varies: Array) -> Array:
    """``typical_spreads``. A column in which the sample hardly varies is judged on all rows."""
    sample = sample_rows(X)
    middle = middles(sample)
    sums, counts = log_distances(sample, middle)
    if len(unseen := np.flatnonzero(varies & (counts < 4))):
        more = X.reduced(_distances, added, unseen, middle[unseen], n_values=2 * len(unseen))
        sums[unseen] += more[0]
        counts[unseen] += more[1]
    spreads: Array = np.exp(sums / np.maximum(counts, 1))
    return spreads


class _Point(NamedTuple):
    """Parameters about a centre, and what a block needs to expand its loss there."""

    centre: Array
    parameters: Array
    floors: Array
    total: float

    def on(self, part: Part) -> tuple[CentredRows, Array, Expansion]:
        rows, shares = (
            CentredRows(part.X, self.centre, part.threads),
            part.weights_times(1 / self.total),
        )
        return rows, shares, Expansion(rows.scores(self.parameters), part.y, shares, self.floors)


def _running_weights(part: Part, point: _Point | None) -> Array:
    return (part.weights_times(1) if point is None else point.on(part)[2].bends).cumsum()


def _total_weight(part: Part, point: _Point | None) -> dict[int, float]:
    return {part.start: _running_weights(part, point)[-1]}


def _rows_at_weights(
    part: Part, point: _Point | None, marks: Array, spans: dict[int, tuple[float, float]]
) -> Array:
    low, high = spans[part.start]
    if len(own := marks[(low < marks) & (marks <= high)]) == 0:
        return part.X[:0]
    return part.X[np.searchsorted(low + _running_weights(part, point), own)]


def _derivatives(part: Part, point: _Point, by_matrix: bool) -> tuple[Any, ...]:
    """The loss, the total bend, the slopes, and the Hessian or its diagonal."""
    rows, shares, here = point.on(part)
    given = rows, here.probabilities, shares, np.zeros(len(point.centre) + 1)
    curvature = Matrix(*given).matrix if by_matrix else Products(*given).diagonal
    return here.loss, here.total_bend, rows.sums(here.residuals(here.probabilities)), curvature


def _hessian_times(part: Part, point: _Point, step: Array) -> Array:
    rows, shares, here = point.on(part)
    return rows.curved(step, here.probabilities, shares)


def _of_step(part: Part, point: _Point, method: Any, step: Array, *arguments: Any) -> Any:
    rows, _, here = point.on(part)
    return method(here, rows.scores(step), *arguments)


def _are_told_apart(part: Part, centre: Array, parameters: Array) -> bool:
    return are_classes_told_apart(CentredRows(part.X, centre, part.threads), parameters)


class _Centred(NamedTuple):
    """In the place of ``CentredRows``. A step stands for the changes of the scores."""

    X: SpreadRows
    centre: Array
    threads: int

    def scores(self, step: Array) -> Array:
        return step


class _SpreadExpansion(Expansion):
    def __init__(self, X: SpreadRows, point: _Point, loss: float, total_bend: float) -> None:
        self._X, self._point, self.loss, self.total_bend = X, point, loss, total_bend

    def reach(self, changes: Any, negligible: float) -> Any:
        task = self._point, Expansion.reach, changes, negligible
        return self._X.reduced(_of_step, partial(np.max, axis=0), *task, n_values=3)

    def along(self, changes: Any, length: float) -> Any:
        task = self._point, Expansion.along, changes, length
        return self._X.reduced(_of_step, added, *task, n_values=2)


class _SpreadMatrix(Matrix):
    def __init__(self, matrix: Array, l2: Array) -> None:
        self._penalise(matrix, l2)


class _SpreadProducts(Products):
    def __init__(self, X: SpreadRows, point: _Point, diagonal: Array, l2: Array) -> None:
        self._X, self._point, self._l2 = X, point, l2
        self.scale = inverse_or_zero(np.sqrt(diagonal + l2))

    def times(self, step: Array) -> Array:
        product: Array = self._X.reduced(
            _hessian_times, added, self._point, step, n_values=step.size
        )
        product += self._l2 * step
        return product


class SpreadNewton(Newton):
    _rows_type = _Centred

    def _point(self, floors: Array) -> _Point:
        return _Point(self._rows.centre, self._parameters.copy(), floors, self._rows.X.total)

    def _expanded(self, floors: Array) -> tuple[Expansion, Array, Matrix | Products]:
        self._recentre(self._point(floors))
        X, point, by_matrix = self._rows.X, self._point(floors), self._curvature is Matrix
        n_values = self._parameters.size ** (1 + by_matrix)
        loss, bend, slopes, second = X.reduced(
            _derivatives, added, point, by_matrix, n_values=n_values
        )
        here = _SpreadExpansion(X, point, loss, bend)
        if by_matrix:
            return here, slopes, _SpreadMatrix(second, self._l2)
        return here, slopes, _SpreadProducts(X, point, second, self._l2)

    def _drawn(self, weights: Any) -> Any:
        """By their bends at a point, or else by their own weights."""
        X, point = self._rows.X, weights if isinstance(weights, _Point) else None
        totals = X.reduced(_total_weight, united, point, n_values=1)
        ends = list(itertools.accumulate(totals.values(), initial=0.0))
        if not (marks := ends[-1] * QUANTILES)[0] > 0:
            return None
        spans = dict(zip(totals, itertools.pairwise(ends), strict=True))
        return X.reduced(_rows_at_weights, np.concatenate, point, marks, spans, n_values=X.shape[1])

    def _are_classes_told_apart(self) -> bool:
        task = self._rows.centre, self._parameters
        return bool(self._rows.X.reduced(_are_told_apart, all, *task, n_values=1))


def _class_sizes(part: Part, n_classes: int) -> Array:
    return np.bincount(part.y, minlength=n_classes)


def _as_evidence(classes: Array, middle: Array, spreads: Array, part: Part) -> Part:
    members = 1.0 * (part.y[:, np.newaxis] == classes)
    return part._replace(y=members, weights=evened_weights(part.X, middle, spreads))


def _along_axes(centre: Array, axes: Array, part: Part) -> Part:
    return part._replace(X=project(part.X, centre, axes, part.threads))


def _covariances_along(table: Any, coef: Array, axes: Array) -> Array:
    products: Array = table.along(coef).T * table.shares @ table.along(axes)
    return products


def _without_rounding(
    offset: Array, basic: Array, others: Array, recipes: Array, part: Part
) -> Part:
    clean = part.X - offset
    clean[:, others] = clean[:, basic] @ recipes
    return part._replace(X=clean)


class SpreadColumns(SoundColumns):
    def _evened(self, n_classes: int) -> tuple[Problem, float]:
        objective = self._objective
        X, n_all = objective.X, len(objective.codes)
        sizes = np.trim_zeros(X.reduced(_class_sizes, added, n_all, n_values=n_all), "b")
        largest = np.argsort(-sizes, kind="stable")[:n_classes]
        rows = X.changed(partial(_as_evidence, largest, middles(sample_rows(X)), objective.spreads))
        return SpreadProblem(rows, False, bool(objective.is_used[-1])), rows.least_weight

    def _projected(self, problem: Problem, axes: Array, coef: Array) -> tuple[Any, Array, Array]:
        X = self._objective.X.changed(partial(_along_axes, problem.centre, axes))
        spreads = typical_spreads_of(X, np.ones(len(axes), bool))
        return X, spreads, problem.summed(_covariances_along, coef, axes)

    def _cleaned(self, problem: Problem) -> tuple[Any, Array] | None:
        if not problem.has_redundant_columns():
            return None
        X, found = self._objective.X, problem.redundancy
        offset = middles(sample_rows(X)) * problem.fit_intercept
        rows = X.changed(
            partial(_without_rounding, offset, found.basic, found.others, found.recipes)
        )
        return rows, problem.offset_of_cleaned(offset)
