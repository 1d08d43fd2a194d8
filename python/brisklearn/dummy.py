"""Baselines that ignore ``X``: the scores that a real model has to beat."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from brisklearn._input.features import match_columns, record_any_columns
from brisklearn._input.frames import count_rows
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.targets import check_labels, check_targets, check_weights, learn_classes
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.checks import ParameterError, check_choice, check_real
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.traits import Traits, with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

__all__ = ["DummyClassifier", "DummyRegressor"]


class _Dummy(BaseEstimator):
    def _note_columns(self, X: Data) -> int | None:
        """Record the columns if ``X`` is a table, and return its length. It may be anything."""
        record_any_columns(self, X)
        return None if X is None else count_rows(X)

    def _count(self, X: Data) -> int:
        check_fitted(self)
        return count_rows(match_columns(self, X, expects_names=False))

    def _traits(self) -> Traits:
        return Traits(validates_input=False, allow_nan=True, sparse=True, poor_score=True)


class DummyClassifier(ClassifierMixin, _Dummy):
    """Predict from the frequencies of the classes alone.

    Parameters
    ----------
    strategy : str
        "prior" predicts the commonest class, with the classes' shares as probabilities;
        "most_frequent" predicts it with probability 1. "stratified" draws classes by their
        shares, and "uniform" with equal chances. "constant" predicts ``constant``.
    random_state : None, int, RandomState or Generator
    constant : label or None
        One of the classes.

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
    n_classes_ : int

    Examples
    --------
    >>> model = DummyClassifier().fit([[0], [1], [2], [3]], ["ham", "ham", "ham", "spam"])
    >>> model.predict([[3]]).tolist(), model.predict_proba([[3]]).tolist()
    (['ham'], [[0.75, 0.25]])
    """

    def __init__(
        self, *, strategy: str = "prior", random_state: Seed = None, constant: Any = None
    ) -> None:
        self.strategy = strategy
        self.random_state = random_state
        self.constant = constant

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Count the classes of ``y``, (n_samples,)."""
        strategies = ("prior", "most_frequent", "stratified", "uniform", "constant")
        self._strategy = check_choice("strategy", self.strategy, strategies)
        random_source(self.random_state)
        self.classes_, codes = learn_classes(check_labels(y, self._note_columns(X)))
        if len(codes) == 0:
            raise ValueError("y is empty; it needs at least one label.")
        totals = np.bincount(codes, check_weights(sample_weight, len(codes)))
        self.class_prior_: Array = totals / totals.sum()
        self.n_classes_ = len(totals)
        self.n_outputs_ = 1
        self._choice = self._constant_code() if self._strategy == "constant" else totals.argmax()
        return self

    def _constant_code(self) -> int:
        classes, given = self.classes_.tolist(), np.ravel(self.constant).tolist()
        if len(given) != 1 or given[0] not in classes:
            raise ParameterError(
                f"constant must be one of the classes, {listing(classes)}; got {self.constant!r}."
            )
        return int(classes.index(given[0]))

    def predict(self, X: Data) -> Array:
        """A class for each row, of shape (n_samples,)."""
        codes = self._codes(self._count(X))
        labels: Array = self.classes_[codes]
        return labels

    def predict_proba(self, X: Data) -> Array:
        """The probabilities, of shape (n_samples, n_classes)."""
        n_rows = self._count(X)
        if self._strategy == "prior":
            return np.tile(self.class_prior_, (n_rows, 1))
        if self._strategy == "uniform":
            return np.full((n_rows, self.n_classes_), 1 / self.n_classes_)
        return np.equal.outer(self._codes(n_rows), np.arange(self.n_classes_)).astype(np.float64)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    def _codes(self, n_rows: int) -> Array:
        if self._strategy == "uniform":
            return random_source(self.random_state).randint(self.n_classes_, size=n_rows)
        if self._strategy == "stratified":
            # scikit-learn's draws, in blocks, as each is a whole row of zeros and one 1.
            source, codes = random_source(self.random_state), np.empty(n_rows, np.intp)
            for rows in row_blocks(n_rows, self.n_classes_):
                block = codes[rows]
                block[:] = source.multinomial(1, self.class_prior_, len(block)).argmax(axis=1)
            return codes
        return np.full(n_rows, self._choice)


class DummyRegressor(RegressorMixin, _Dummy):
    """Predict one summary of the training targets for every row.

    Parameters
    ----------
    strategy : "mean", "median", "quantile" or "constant"
    constant : float, array of shape (n_outputs,) or None
    quantile : float in [0, 1] or None
        Interpolated between targets; with weights, the least target that reaches that share.

    Attributes
    ----------
    constant_ : ndarray of shape (1, n_outputs)
    n_outputs_ : int

    Examples
    --------
    >>> DummyRegressor(strategy="median").fit([[0], [1], [2]], [1, 2, 90]).predict([[5]])
    array([2.])
    """

    def __init__(
        self, *, strategy: str = "mean", constant: Any = None, quantile: float | None = None
    ) -> None:
        self.strategy = strategy
        self.constant = constant
        self.quantile = quantile

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Summarise ``y``, (n_samples,) or (n_samples, n_outputs)."""
        check_choice("strategy", self.strategy, ("mean", "median", "quantile", "constant"))
        targets = check_targets(y, self._note_columns(X), two_d=True)
        if len(targets) == 0:
            raise ValueError("y is empty; it needs at least one target.")
        targets = targets.reshape(len(targets), -1)
        self.n_outputs_ = targets.shape[1]
        summary = self._summarise(targets, check_weights(sample_weight, len(targets)))
        self.constant_: Array = np.array(summary, np.float64).reshape(1, -1)
        return self

    def _summarise(self, targets: Array, weights: Array | None) -> Any:
        if self.strategy == "mean":
            # Powers of two scale exactly, and keep the sums within float64's range.
            exponent = np.frexp(np.abs(targets).max(axis=0))[1]
            shares = None if weights is None else np.ldexp(weights, -np.frexp(weights.max())[1])
            return np.ldexp(np.average(np.ldexp(targets, -exponent), 0, shares), exponent)
        if self.strategy == "constant":
            if self.constant is None or np.size(self.constant) != self.n_outputs_:
                raise ParameterError(
                    f"constant must hold {self.n_outputs_} number(s), one for each output; "
                    f"got {self.constant!r:.60}."
                )
            given = as_floats(as_array(self.constant, "constant"), "constant")
            return check_finite(given, "constant")
        is_median = self.strategy == "median"
        share = 0.5 if is_median else check_real("quantile", self.quantile, 0, 1, "[]")
        if weights is None:
            return 2 * np.quantile(targets / 2, share, axis=0)  # No gap then overflows.
        counted = weights > 0
        return np.quantile(
            targets[counted], share, axis=0, weights=weights[counted], method="inverted_cdf"
        )

    def predict(self, X: Data, return_std: bool = False) -> Any:
        """The constant, of shape (n_samples,) or (n_samples, n_outputs); if asked, zeros too."""
        n_rows = self._count(X)
        values = np.tile(self.constant_, (n_rows, 1))
        values = values[:, 0] if self.n_outputs_ == 1 else values
        return (values, np.zeros_like(values)) if return_std else values

    _traits = with_traits(multi_output=True)
