"""What all naive Bayes classifiers share: batches of labelled rows in, and four answers out."""

from dataclasses import KW_ONLY
from typing import NamedTuple, Self

import numpy as np

from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_labels, check_weights, is_weightless, learn_classes
from brisklearn._numeric.bayes import Answer, Scorer, class_totals
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Jobs
from brisklearn.base import BaseEstimator, ClassifierMixin

# Fewer products take less time than finding out how many threads there are.
_FEWEST_THREADED_PRODUCTS = 20_000


class Batch(NamedTuple):
    rows: Rows
    codes: Array
    weights: Array | None
    totals: Array  # the weight of each class
    threads: int


def one_for_each(values: Data, name: str, count: int, what: str) -> Array:
    """A parameter that lists a number, which is not negative, for each class or feature."""
    numbers = np.array(as_floats(as_array(values, name), name), np.float64)
    if numbers.shape != (count,):
        raise ParameterError(
            f"{name} must have one number for each of the {count} {what}; "
            f"got shape {numbers.shape}."
        )
    if not (is_valid := np.isfinite(numbers) & (numbers >= 0)).all():
        raise ParameterError(
            f"{name} must be finite and not negative; got {numbers[~is_valid][0]}."
        )
    return numbers


def shares_of(totals: Array) -> Array:
    """Equal ones as long as no class has any weight."""
    total = totals.sum()
    return totals / total if total else np.full(len(totals), 1 / len(totals))


def checked_answer(scorer: Scorer, rows: Rows, kind: Answer, threads: int) -> Array:
    answer, first_bad = scorer.answer(rows, kind, threads)
    if first_bad < len(answer) and (kind != "joint" or np.isnan(answer).any()):
        raise ValueError(
            f"Row {first_bad} of X is so far from the training data that its log probabilities "
            "overflow. Correct its extreme values, or drop it."
        )
    return answer


class NaiveBayes(ClassifierMixin, BaseEstimator):
    """A classifier that takes the features to be independent within each class.

    Attributes
    ----------
    class_count_ : ndarray of shape (n_classes,)
        The number of samples in each class, or their total weight.
    classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    n_jobs: Jobs = None

    _traits = with_traits(sparse=True)
    # Arrays of shape (n_classes, n_features) that a fit holds at once.
    _N_TABLES = 4

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from ``X``, (n_samples, n_features), dense or sparse, and labels ``y``."""
        rows = fit_matrix(self, X, sparse=True)
        classes, codes = learn_classes(check_labels(y, rows.shape[0]))
        self._start(classes)
        self._add(rows, codes, check_weights(sample_weight, len(codes)), is_first=True)
        return self

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add a batch, with the result of one ``fit`` on all samples so far.

        The first call needs ``classes``: all that will ever come.
        """
        listed = announced_classes(self, classes)
        if is_first := not is_fitted(self):
            rows = fit_matrix(self, X, sparse=True)
            self._start(listed)
        else:
            rows = predict_matrix(self, X, sparse=True)
        codes = codes_among(self.classes_, check_labels(y, rows.shape[0]), "y")
        is_void = is_weightless(sample_weight, len(codes))
        weights = np.zeros(len(codes)) if is_void else check_weights(sample_weight, len(codes))
        self._add(rows, codes, weights, is_first)
        return self

    def _start(self, classes: Array) -> None:
        require_memory(
            8.0 * self._N_TABLES * len(classes) * self.n_features_in_,
            f"A model of {len(classes):,} classes and {self.n_features_in_:,} features",
            "Use fewer features.",
        )
        self.classes_, self.class_count_ = classes, np.zeros(len(classes))

    def _add(self, rows: Rows, codes: Array, weights: Array | None, is_first: bool) -> None:
        earlier, totals = self.class_count_, class_totals(codes, weights, len(self.classes_))
        self.class_count_ = earlier + totals
        batch = Batch(rows, codes, weights, totals, thread_count(self.n_jobs))
        self._learn(batch, None if is_first else earlier)

    def _learn(self, batch: Batch, earlier: Array | None) -> None:
        """``class_count_`` includes the batch, and was ``earlier`` unless that is the first."""
        raise NotImplementedError

    def _score_rows(self, rows: Rows, kind: Answer, threads: int) -> Array:
        raise NotImplementedError

    def _answer(self, X: Data, kind: Answer) -> Array:
        rows = predict_matrix(self, X, sparse=True)
        is_small = (rows.size + rows.shape[0]) * len(self.classes_) < _FEWEST_THREADED_PRODUCTS
        return self._score_rows(rows, kind, 1 if is_small else thread_count(self.n_jobs))

    def predict(self, X: Data) -> Array:
        """The most probable class of each row."""
        best = self._answer(X, "best")
        labels: Array = self.classes_[best]
        return labels

    def predict_proba(self, X: Data) -> Array:
        """Each class's probability, of shape (n_samples, n_classes)."""
        return self._answer(X, "proba")

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of ``predict_proba``, which stay finite where those round to 0."""
        return self._answer(X, "log_proba")

    def predict_joint_log_proba(self, X: Data) -> Array:
        """log P(class) + log P(row | class), of shape (n_samples, n_classes)."""
        return self._answer(X, "joint")
