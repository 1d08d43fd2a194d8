"""Logistic regression on rows in blocks: the steps of ``LogisticProblem``, by sums over blocks."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._base.linear import read_classes
from brisklearn._input.targets import apply_class_weight, check_labels, encode_labels
from brisklearn._numeric.plans import LogisticPlan
from brisklearn._numeric.spread import Block, SpreadTable
from brisklearn._runtime.types import Array
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._logistic_rows import LogisticRows, require_room_for_search
from brisklearn.linear_model._logistic_solver import LogisticProblem
from brisklearn.linear_model._spread_newton import SpreadColumns, SpreadNewton, typical_spreads_of
from brisklearn.linear_model._spread_rows import Part, SpreadRows, added

# The median weight, which only sets how strict the test of convergence is, comes from a sample.
_SAMPLED_WEIGHTS = 1024


def _class_totals(block: Block) -> tuple[Array, Array]:
    classes, codes = encode_labels(block.targets)
    return classes, np.bincount(codes, block.row_weights())


def _merge_classes(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    labels, totals = zip(*parts, strict=True)
    # NumPy would turn numbers beside words into words.
    is_mixed = len({each.dtype.kind in "OUS" for each in labels}) > 1
    classes, codes = encode_labels(
        check_labels(np.concatenate(labels, dtype="O" if is_mixed else None))
    )
    return classes, np.bincount(codes, np.concatenate(totals))


def classes_of(table: SpreadTable) -> tuple[Array, Array]:
    """The sorted classes of all blocks, and each one's total weight."""
    classes, totals = table.summarize("classes", _class_totals, _merge_classes, n_values=math.inf)
    # These many labels draw the same warnings and errors as all do.
    n_labels = min(table.n_rows, 2 * len(classes))
    read_classes(np.resize(classes, n_labels), n_labels)
    return classes, totals


def _coded(classes: Array, factors: Array | None, constant: float, part: Part) -> Part:
    """With positions for labels, the classes' factors in the weights, and liblinear's column."""
    own, codes = encode_labels(part.y)
    codes = np.searchsorted(classes, own).astype(np.int32)[codes]
    weights = None if factors is None else part.weights_times(1) * factors[codes]
    X = part.X
    if constant:
        X = with_columns(X, np.full((len(X), 1), constant, X.dtype))
    return part._replace(X=X, y=codes, weights=weights)


def _gram(part: Part, centre: Array, scale: Array, is_single: bool) -> Array:
    return _core.Design(part.X, centre, scale, part.weights, is_single, part.threads).gram()


def _loss(
    part: Part, centre: Array, scale: Array, is_single: bool, parameters: Array
) -> tuple[float, Array]:
    design = _core.Design(part.X, centre, scale, part.weights, is_single, part.threads)
    return design.logistic_loss(part.y, parameters)


class _SpreadDesign:
    """In the place of ``_core.Design``. The labels are those in the blocks."""

    def __init__(self, X: SpreadRows, centre: Array, scale: Array, is_single: bool) -> None:
        self._X, self._frame = X, (centre, scale, is_single)

    def gram(self) -> Any:
        return self._X.reduced(_gram, added, *self._frame, n_values=self._X.shape[1] ** 2)

    def logistic_loss(self, labels: Array, parameters: Array) -> Any:
        return self._X.reduced(_loss, added, *self._frame, parameters, n_values=parameters.size)

    def fit_logistic(self, labels: Array, start: Array, plan: LogisticPlan) -> tuple[Any, ...]:
        """By SciPy, whose steps the core's L-BFGS takes too."""
        from scipy.optimize import minimize

        stretch = 1 if plan.stretch is None else plan.stretch

        def objective(point: Array) -> tuple[float, Array]:
            variables = point.reshape(start.shape)
            parameters = stretch * (variables if plan.mixing is None else plan.mixing @ variables)
            loss, sums = self.logistic_loss(labels, np.ascontiguousarray(parameters.T))
            pull, slopes = plan.l2[:, np.newaxis] * parameters[:-1], sums.T / plan.total_weight
            slopes[:-1] += pull
            slopes[-1] *= plan.has_intercept
            slopes *= stretch
            value = loss / plan.total_weight + np.vdot(pull, parameters[:-1]) / 2
            return value, (slopes if plan.mixing is None else plan.mixing.T @ slopes).ravel()

        options = {
            "maxiter": plan.most_iterations,
            "maxfun": plan.most_evaluations,
            "maxls": plan.most_probes,
            "maxcor": plan.most_pairs,
            "gtol": plan.gradient_tolerance,
            "ftol": plan.value_tolerance,
        }
        progress = plan.progress
        callback = progress and (lambda _: progress(1))
        found = minimize(
            objective,
            start.ravel(),
            method="L-BFGS-B",
            jac=True,
            callback=callback,
            options=options,
        )
        slope = float(np.abs(found.jac).max())
        return found.x.reshape(start.shape), found.fun, slope, found.nit, found.status


class SpreadLogistic(LogisticProblem):
    """Its codes and weights have one entry for each class."""

    _newton_type, _columns_type = SpreadNewton, SpreadColumns

    def _witnesses(self) -> tuple[Any, Array | None]:
        return self._X.witnesses(), None

    def _design_of(self, scale: Array, is_single: bool) -> Any:
        return _SpreadDesign(self._X, self._centre, scale, is_single)

    def _typical_spreads(self, varies: Array) -> Array:
        return typical_spreads_of(self._X, varies)

    def _minimize_on_working_sets(
        self, start: Array, most: int, goal: float
    ) -> tuple[Array, int, float, float]:
        """Sweeps over single columns would each be a pass, so L-BFGS-B seeks the same optimum."""
        return self._minimize_within_bounds(start, most, goal)

    @cached_property
    def _weight_levels(self) -> tuple[float, float, float]:
        X = self._X
        if not X.is_weighted:
            return 1, 1, 1
        median = np.median(X.weights_at(np.arange(0, len(X), 1 + len(X) // _SAMPLED_WEIGHTS)))
        return X.least_weight, float(median), X.total / len(X)


class SpreadLogisticRows(LogisticRows):
    _problem_type = SpreadLogistic

    def __init__(
        self, model: Any, table: SpreadTable, classes: Array, totals: Array, has_l1: bool
    ) -> None:
        require_room_for_search(len(classes), table.n_columns, table.n_columns, has_l1)
        codes = np.arange(len(classes))
        weights: Any = apply_class_weight(model.class_weight, classes, codes, totals)
        self._total = float(weights.sum()) * table.weight_unit
        if self._total == math.inf:
            raise ValueError(
                "The sum of sample_weight overflows; divide the weights by a constant."
            )
        weights = weights / weights.sum() * table.n_rows  # Within float32's range.
        is_weighted = table.is_weighted or model.class_weight is not None
        factors = weights / np.where(totals > 0, totals, 1) if is_weighted else None
        is_liblinear = model.solver == "liblinear" and model.fit_intercept
        self._constant = model.intercept_scaling if is_liblinear else 0.0
        self._has_intercept = model.fit_intercept and not is_liblinear
        rows = SpreadRows(table, partial(_coded, classes, factors, self._constant))
        self._model, self._data = model, (rows, codes, weights, len(classes))
        self._fewer, self._given = None, None
        self._done = {"moments": rows.columns.centres_and_variances(self._has_intercept)}
