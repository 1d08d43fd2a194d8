"""Rosenblatt's perceptron."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from brisklearn import _core
from brisklearn._base.fitting import store_parameters
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import apply_class_weight, check_labels, check_weights, labels_judged
from brisklearn._runtime.checks import (
    ParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_real,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._base import LinearClassifier, read_classes
from brisklearn.linear_model._columns import sample_rows


class _Rule(NamedTuple):
    """The core reads these by name."""

    rate: float
    l2: float
    l1: float
    has_intercept: bool
    shuffles: bool
    averages: bool
    most_epochs: int
    tolerance: float  # NaN for none
    patience: int

    @classmethod
    def of(cls, model: Any) -> _Rule:
        if check_flag("early_stopping", model.early_stopping):
            raise ParameterError("early_stopping is not supported; average=True steadies the fit.")
        penalty = check_choice("penalty", model.penalty, (None, "l2", "l1", "elasticnet"))
        alpha = check_real("alpha", model.alpha, 0) if penalty else 0.0
        mixed = check_real("l1_ratio", model.l1_ratio, 0, 1, "[]")
        l1_share = mixed if penalty == "elasticnet" else float(penalty == "l1")
        return cls(
            check_real("eta0", model.eta0, 0, ends="()"),
            alpha * (1 - l1_share),
            alpha * l1_share,
            check_flag("fit_intercept", model.fit_intercept),
            check_flag("shuffle", model.shuffle),
            check_flag("average", model.average),
            check_integer("max_iter", model.max_iter, 1),
            math.nan if model.tol is None else check_real("tol", model.tol, 0),
            check_integer("n_iter_no_change", model.n_iter_no_change, 1),
        )


@stored_as("linear_model.RunningAverage")
@dataclass(frozen=True, eq=False)
class RunningAverage:
    """For each boundary, a row of coefficients that ends in the intercept."""

    latest: Array
    totals: Array  # over all steps
    n_steps: Array

    @classmethod
    def starting_at(cls, weights: Array) -> RunningAverage:
        return cls(weights, np.zeros_like(weights), np.zeros((len(weights), 1), np.int64))

    def mean(self) -> Array:
        return np.asarray(self.totals / self.n_steps)


class Perceptron(LinearClassifier):
    """Adds each misclassified row to the weights; with several classes, one against the rest.

    It settles only if a hyperplane separates the classes. Scale the inputs first.

    Parameters
    ----------
    average : predict with the mean of the weights after every step, which is steadier on noise
        ``partial_fit`` carries the mean on; each ``fit`` begins a new one.
    penalty : None, "l2", "l1" or "elasticnet", of strength ``alpha`` and L1 share ``l1_ratio``
    eta0 : the size of a step
    max_iter, tol, n_iter_no_change
        Training ends once the mean loss has not fallen by ``tol`` for ``n_iter_no_change`` epochs.
        Where small values, weights or steps make the loss small, ``tol`` shrinks with it.
    early_stopping, validation_fraction : not supported
    fit_intercept, shuffle, class_weight, warm_start, random_state, verbose, n_jobs

    Attributes
    ----------
    classes_, coef_, intercept_
    n_iter_ : the most epochs that a class took

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None, max_iter=20).fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    n_features_in_: int
    class_weight: Any
    random_state: Seed
    verbose: bool | int
    warm_start: bool
    n_iter_: int
    _average: RunningAverage | None

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        average: bool = False,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: bool | int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
    ) -> None:
        store_parameters(self, locals())

    def fit(
        self,
        X: Data,
        y: Data,
        coef_init: Data = None,
        intercept_init: Data = None,
        sample_weight: Data = None,
    ) -> Self:
        """Learn from zero weights, from the given ones, or with ``warm_start`` from the last."""
        rule = _Rule.of(self)
        if check_flag("warm_start", self.warm_start) and is_fitted(self):
            rows = predict_matrix(self, X)
            codes = codes_among(self.classes_, check_labels(y, len(rows)), "y")
        else:
            rows = fit_matrix(self, X)
            self.classes_, codes = read_classes(y, len(rows))
            self._start_at_zero()
        start = self._weights()
        if coef_init is not None:
            start[:, :-1] = _shaped(coef_init, "coef_init", start[:, :-1].shape)
        if intercept_init is not None:
            start[:, -1:] = _shaped(intercept_init, "intercept_init", (len(start), 1))
        self._learn(rows, codes, sample_weight, rule, RunningAverage.starting_at(start))
        if self.n_iter_ == rule.most_epochs and not math.isnan(rule.tolerance):
            warn(ConvergenceWarning, f"Perceptron was still improving at max_iter={self.n_iter_}.")
        return self

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """One epoch on these rows. The first call needs ``classes``: all that will ever come."""
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ParameterError(
                "class_weight='balanced' needs all rows at once, which partial_fit does not see. "
                "Give a dict of weights by label."
            )
        listed = announced_classes(self, classes)
        if is_fitted(self):
            rows = predict_matrix(self, X)
        else:
            rows = fit_matrix(self, X)
            with labels_judged():  # A list of classes has one for every entry.
                self.classes_ = read_classes(listed, len(listed))[0]
            self._start_at_zero()
        codes = codes_among(self.classes_, check_labels(y, len(rows)), "y")
        rule, start, weights = (
            _Rule.of(self)._replace(most_epochs=1),
            self._average,
            self._weights(),
        )
        # Weights that the user has assigned since the last call take the place of the mean.
        if start is None or not rule.averages or not np.array_equal(start.mean(), weights):
            start = RunningAverage.starting_at(weights)
        self._learn(rows, codes, sample_weight, rule, start)
        return self

    def _start_at_zero(self) -> None:
        n_boundaries = 1 if len(self.classes_) == 2 else len(self.classes_)
        self.coef_ = np.zeros((n_boundaries, self.n_features_in_))
        self.intercept_, self._average = np.zeros(n_boundaries), None

    def _weights(self) -> Array:
        """A new array, each row of which holds a boundary's coefficients and then its intercept."""
        n_boundaries = 1 if len(self.classes_) == 2 else len(self.classes_)
        weights = np.empty((n_boundaries, self.n_features_in_ + 1))
        weights[:, :-1] = _shaped(self.coef_, "coef_", weights[:, :-1].shape)
        weights[:, -1:] = _shaped(self.intercept_, "intercept_", (n_boundaries, 1))
        return weights

    def _class_factors(self, codes: Array, weights: Array | None) -> Array:
        each = np.arange(len(self.classes_))
        totals = np.ones(len(each))
        if isinstance(self.class_weight, str):
            totals = np.bincount(codes, weights, len(each)).astype(np.float64)
        weighted = apply_class_weight(self.class_weight, self.classes_, each, totals)
        return np.asarray(weighted / np.where(totals > 0, totals, 1))

    def _learn(
        self, rows: Array, codes: Array, sample_weight: Data, rule: _Rule, start: RunningAverage
    ) -> None:
        weights = check_weights(sample_weight, len(rows))
        factors = np.ones(len(start.latest))
        if len(self.classes_) == 2:
            weights = apply_class_weight(self.class_weight, self.classes_, codes, weights)
        elif self.class_weight is not None:
            # As in scikit-learn, a class's weight counts only against the rest.
            factors = self._class_factors(codes, weights)
        if weights is not None and not weights.all():
            rows, codes, weights = rows[weights > 0], codes[weights > 0], weights[weights > 0]
        if not math.isnan(rule.tolerance) and rule.most_epochs > 1 and not start.latest.any():
            # The loss is as small as the change that one step makes to a row's own score.
            with np.errstate(over="ignore"):
                squares = np.square(sample_rows(rows)).sum(axis=1).mean() + rule.has_intercept
                unit = rule.rate * squares * (1 if weights is None else weights.mean())
            rule = rule._replace(tolerance=rule.tolerance * min(unit, 1))
        parameters, totals = start.latest.copy(), start.totals.copy()
        seed, threads = draw_seed(self.random_state), thread_count(self.n_jobs)
        most = len(parameters) * rule.most_epochs
        with progress_bar(self.verbose, most, "perceptron", "epoch") as bar:
            epochs = _core.train_perceptrons(
                rows, codes, weights, factors, rule, seed, parameters, totals, threads, bar.update
            )
        self._average = None
        if rule.averages:
            n_steps = start.n_steps + len(rows) * epochs[:, None]
            self._average = RunningAverage(parameters, totals, n_steps)
            parameters = self._average.mean()
        if not np.isfinite(parameters).all():
            raise ValueError("X holds values so large that the weights overflow. Scale it.")
        self.coef_, self.intercept_ = parameters[:, :-1].copy(), parameters[:, -1].copy()
        self.n_iter_ = int(epochs.max())


def _shaped(values: Data, name: str, shape: tuple[int, ...]) -> Array:
    given = check_matrix(np.atleast_2d(values), name)
    if given.shape != shape and not (given.size == math.prod(shape) and 1 in shape):
        raise ValueError(f"{name} must have shape {shape}, got {given.shape}.")
    return given.reshape(shape)
