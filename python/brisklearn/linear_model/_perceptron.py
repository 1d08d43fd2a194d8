"""Rosenblatt's perceptron."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from types import SimpleNamespace
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import apply_class_weight, check_labels, check_weights, labels_judged
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Count, NonNegative, Positive, Probability, Seed
from brisklearn.exceptions import ConvergenceWarning, UnsupportedParameterError
from brisklearn.linear_model._base import LinearClassifier, read_classes
from brisklearn.linear_model._columns import sample_of

# From this share of cells that are not zero, dense rows are faster. The bits are equal.
_FULLEST_SPARSE = 0.2


@stored_as("linear_model.RunningAverage")
@dataclass(frozen=True, eq=False)
class RunningAverage:
    """For each boundary, a row of coefficients that ends in the intercept."""

    latest: Array
    totals: Array  # over all steps
    n_steps: Array

    @classmethod
    def starting_at(cls, weights: Array) -> RunningAverage:
        return cls(weights, np.zeros(weights.shape), np.zeros((len(weights), 1), np.int64))

    def mean(self) -> Array:
        return np.asarray(self.totals / self.n_steps)


def _refuse_early_stopping(name: str, is_wanted: bool) -> None:
    if is_wanted:
        raise UnsupportedParameterError(f"{name} is not supported; average=True steadies the fit.")


class Perceptron(LinearClassifier):
    """Adds each misclassified row to the weights; with several classes, one against the rest.

    It settles only if a hyperplane separates the classes. Scale the inputs first. Sparse input
    gives exactly the dense result.

    Parameters
    ----------
    penalty
        How the weights are shrunk at each step, if at all.
    alpha
        The strength of that penalty.
    l1_ratio
        The share of "elasticnet" that is L1.
    average
        Predict with the mean of the weights after every step, which is steadier on noise.
        ``partial_fit`` carries the mean on; each ``fit`` begins a new one.
    eta0
        The size of a step.
    shuffle
        Take the rows in a new order in each epoch.
    max_iter
        The most epochs.
    tol, n_iter_no_change
        Training ends once the mean loss has not fallen by ``tol`` for ``n_iter_no_change`` epochs.
        Where small values, weights or steps make the loss small, ``tol`` shrinks with it.
    early_stopping, validation_fraction
        Early stopping is not supported; ``average=True`` steadies the fit.

    Attributes
    ----------
    n_iter_ : int
        The most epochs that a class took.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None, max_iter=20).fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    _: KW_ONLY
    penalty: Literal["l2", "l1", "elasticnet"] | None = None
    alpha: NonNegative = 1e-4
    l1_ratio: Probability = 0.15
    average: bool = False
    eta0: Positive = 1.0
    shuffle: bool = True
    max_iter: Count = 1000
    tol: NonNegative | None = 1e-3
    n_iter_no_change: Count = 5
    early_stopping: Annotated[bool, _refuse_early_stopping] = False
    validation_fraction: Probability = 0.1
    random_state: Seed = 0
    _average: RunningAverage | None = field(init=False)

    _traits = with_traits(sparse=True)

    def fit(
        self,
        X: Data,
        y: Data,
        coef_init: Data = None,
        intercept_init: Data = None,
        sample_weight: Data = None,
    ) -> Self:
        """Learn from zero weights, from the given ones, or with ``warm_start`` from the last."""
        if self.warm_start and is_fitted(self):
            rows = predict_matrix(self, X, sparse=True)
            codes = codes_among(self.classes_, check_labels(y, rows.shape[0]), "y")
        else:
            rows = fit_matrix(self, X, sparse=True)
            classes, codes = read_classes(y, rows.shape[0])
            self._start_at_zero(classes)
        start = self._weights()
        if coef_init is not None:
            start[:, :-1] = _shaped(coef_init, "coef_init", start[:, :-1].shape)
        if intercept_init is not None:
            start[:, -1:] = _shaped(intercept_init, "intercept_init", (len(start), 1))
        self._learn(rows, codes, sample_weight, RunningAverage.starting_at(start), self.max_iter)
        if self.n_iter_ == self.max_iter and self.tol is not None:
            warn(ConvergenceWarning, f"Perceptron was still improving at max_iter={self.n_iter_}.")
        return self

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """One epoch on these rows. The first call needs ``classes``: all that will ever come."""
        listed = announced_classes(self, classes)
        if is_fitted(self):
            rows = predict_matrix(self, X, sparse=True)
        else:
            rows = fit_matrix(self, X, sparse=True)
            with labels_judged():  # A list of classes has one for every entry.
                self._start_at_zero(read_classes(listed, len(listed))[0])
        codes = codes_among(self.classes_, check_labels(y, rows.shape[0]), "y")
        start, weights = self._average, self._weights()
        # Weights that the user has assigned since the last call take the place of the mean.
        if start is None or not self.average or not np.array_equal(start.mean(), weights):
            start = RunningAverage.starting_at(weights)
        self._learn(rows, codes, sample_weight, start, 1)
        return self

    def _start_at_zero(self, classes: Array) -> None:
        n_boundaries = 1 if len(classes) == 2 else len(classes)
        require_memory(
            8.0 * (6 if self.average else 3) * n_boundaries * self.n_features_in_,
            f"Training {n_boundaries:,} boundaries on {self.n_features_in_:,} features",
            "Use fewer features or classes.",
        )
        self.classes_, self.coef_ = classes, np.zeros((n_boundaries, self.n_features_in_))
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

    def _rule(self, most_epochs: int, loss_unit: float) -> SimpleNamespace:
        """The settings that the core reads by name."""
        alpha = self.alpha if self.penalty else 0.0
        l1_share = self.l1_ratio if self.penalty == "elasticnet" else float(self.penalty == "l1")
        return SimpleNamespace(
            rate=self.eta0,
            l2=alpha * (1 - l1_share),
            l1=alpha * l1_share,
            has_intercept=self.fit_intercept,
            shuffles=self.shuffle,
            averages=self.average,
            most_epochs=most_epochs,
            tolerance=math.nan if self.tol is None else self.tol * min(loss_unit, 1),
            patience=self.n_iter_no_change,
        )

    def _learn(
        self, rows: Rows, codes: Array, sample_weight: Data, start: RunningAverage, max_iter: int
    ) -> None:
        weights = check_weights(sample_weight, rows.shape[0])
        factors = np.ones(len(start.latest))
        if len(self.classes_) == 2:
            weights = apply_class_weight(self.class_weight, self.classes_, codes, weights)
        elif self.class_weight is not None:
            # As in scikit-learn, a class's weight counts only against the rest.
            factors = self._class_factors(codes, weights)
        if weights is not None and not weights.all():
            rows, codes, weights = rows[weights > 0], codes[weights > 0], weights[weights > 0]
        rows, unit = dense_if_fuller(rows, _FULLEST_SPARSE), 1.0
        if max_iter > 1 and not start.latest.any():
            # The loss is as small as the change that one step makes to a row's own score.
            sample = rows[sample_of(rows.shape[0])].astype(np.float64)
            entries = sample.data if is_sparse(sample) else sample[sample != 0]
            with np.errstate(over="ignore"):
                squares = np.square(entries).sum() / sample.shape[0] + self.fit_intercept
                unit = self.eta0 * squares * (1 if weights is None else weights.mean())
        rule = self._rule(max_iter, unit)
        parameters = start.latest.copy()
        totals = start.totals.copy() if self.average else start.totals
        seed, threads = draw_seed(self.random_state), thread_count(self.n_jobs)
        with progress_bar(self.verbose, len(parameters) * max_iter, "perceptron", "epoch") as bar:
            epochs = _core.train_perceptrons(
                rows, codes, weights, factors, rule, seed, parameters, totals, threads, bar.update
            )
        self._average = None
        if self.average:
            n_steps = start.n_steps + rows.shape[0] * epochs[:, None]
            self._average = RunningAverage(parameters, totals, n_steps)
            parameters = self._average.mean()
        if not np.isfinite(parameters).all():
            raise ValueError("X holds values so large that the weights overflow. Scale it.")
        self.coef_, self.intercept_ = parameters[:, :-1].copy(), parameters[:, -1].copy()
        self.n_iter_ = int(epochs.max())


def _shaped(values: Data, name: str, shape: tuple[int, ...]) -> Array:
    given = check_matrix(np.atleast_2d(np.asarray(values)), name)
    if given.shape != shape and not (given.size == math.prod(shape) and 1 in shape):
        raise ValueError(f"{name} must have shape {shape}, got {given.shape}.")
    return given.reshape(shape)
