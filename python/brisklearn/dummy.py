"""Baselines that ignore ``X``: the scores that a real model has to beat."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.features import match_columns, record_any_columns
from brisklearn._input.frames import count_rows
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.targets import check_labels, check_targets, check_weights, learn_classes
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.stored import publish
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Probability, Seed
from brisklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

__all__ = ["DummyClassifier", "DummyRegressor"]


class _Dummy(BaseEstimator):
    """A model that takes anything as ``X``.

    Attributes
    ----------
    n_outputs_ : int
        The number of columns of ``y``.
    n_features_in_, feature_names_in_
    """

    _traits = with_traits(validates_input=False, allow_nan=True, sparse=True, poor_score=True)

    def _note_columns(self, X: Data) -> int | None:
        """Record the columns if ``X`` is a table, and return its length. It may be anything."""
        record_any_columns(self, X)
        return None if X is None else count_rows(X)

    def _count(self, X: Data) -> int:
        check_fitted(self)
        return count_rows(match_columns(self, X, expects_names=False))


class DummyClassifier(ClassifierMixin, _Dummy):
    """Predict from the frequencies of the classes alone.

    Parameters
    ----------
    strategy
        "prior" predicts the commonest class, with the classes' shares as probabilities;
        "most_frequent" predicts it with probability 1. "stratified" draws classes by their
        shares, and "uniform" with equal chances. "constant" predicts ``constant``.
    constant : a label or None
        The class that the strategy "constant" predicts.

    Attributes
    ----------
    classes_
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the training rows, or of their weight.
    n_classes_ : int
        The number of classes.

    Examples
    --------
    >>> model = DummyClassifier().fit([[0], [1], [2], [3]], ["ham", "ham", "ham", "spam"])
    >>> model.predict([[3]]).tolist(), model.predict_proba([[3]]).tolist()
    (['ham'], [[0.75, 0.25]])
    """

    _: KW_ONLY
    strategy: Literal["prior", "most_frequent", "stratified", "uniform", "constant"] = "prior"
    random_state: Seed = None
    constant: Any = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Count the classes of ``y``, (n_samples,)."""
        self._strategy = self.strategy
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
        return self.classes_.take(codes)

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
            return np.asarray(np.log(self.predict_proba(X)))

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
    strategy
        The summary to predict: the mean, the median, the given ``quantile``, or ``constant``.
    constant : a number, an array of shape (n_outputs,) or None
        What the strategy "constant" predicts.
    quantile
        For the strategy "quantile". It is interpolated between targets; with weights, it is the
        least target that reaches that share.

    Attributes
    ----------
    constant_ : ndarray of shape (1, n_outputs)
        What is predicted for every row.

    Examples
    --------
    >>> DummyRegressor(strategy="median").fit([[0], [1], [2]], [1, 2, 90]).predict([[5]])
    array([2.])
    """

    _: KW_ONLY
    strategy: Literal["mean", "median", "quantile", "constant"] = "mean"
    constant: Any = None
    quantile: Probability | None = None

    _traits = with_traits(multi_output=True)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Summarise ``y``, (n_samples,) or (n_samples, n_outputs)."""
        if self.strategy == "quantile" and self.quantile is None:
            raise ParameterError("quantile must be a number in [0, 1] with strategy='quantile'.")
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
            if weights is None:
                with np.errstate(over="ignore", invalid="ignore"):
                    if np.isfinite(mean := targets.mean(axis=0)).all():
                        return mean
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
        share = self.quantile if self.strategy == "quantile" and self.quantile is not None else 0.5
        if weights is None:
            return 2 * np.quantile(targets / 2, share, axis=0)  # No gap then overflows.
        counted = weights > 0
        return np.quantile(
            targets[counted], share, axis=0, weights=weights[counted], method="inverted_cdf"
        )

    def predict(self, X: Data, return_std: bool = False) -> Output:
        """The constant, of shape (n_samples,) or (n_samples, n_outputs); if asked, zeros too."""
        n_rows = self._count(X)
        values = np.tile(self.constant_, (n_rows, 1))
        values = values[:, 0] if self.n_outputs_ == 1 else values
        return (values, np.zeros_like(values)) if return_std else values


publish(__name__)
