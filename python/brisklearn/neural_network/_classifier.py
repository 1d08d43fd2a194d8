"""The network that tells classes apart."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Literal, Self

import numpy as np

from brisklearn._base.fitting import fitting
from brisklearn._input.features import predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    flatten_column,
    learn_classes,
    warn_of_twin_labels,
)
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.links import log_sigmoid, log_softmax_and_sum
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.traits import available_if, with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight
from brisklearn.base import ClassifierMixin
from brisklearn.neural_network._network import has_steps
from brisklearn.neural_network._perceptron import Perceptron
from brisklearn.neural_network._problem import Examples

# Cutting so few into blocks would be a good part of their time.
_FEW_SCORES = 10_000


class MLPClassifier(ClassifierMixin, Perceptron):
    """A multilayer perceptron for classes, or for several yes-or-no labels at once.

    Scale the inputs first. The network computes in float32 if ``X`` is float32, and otherwise, or
    with L-BFGS, in float64.

    Parameters
    ----------
    loss
        "squared_error" is the classic network: sigmoid outputs against one-hot targets.
    class_weight
        Multiplies the weight of each class's rows. "balanced" gives all classes the same total.

    Attributes
    ----------
    classes_

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> model = MLPClassifier(8, "tanh", solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict(X).tolist()
    ['same', 'differ', 'differ', 'same']
    """

    _: KW_ONLY
    loss: Literal["log_loss", "squared_error"] = "log_loss"
    class_weight: ClassWeight = None

    _traits = with_traits(multi_label=True)

    @available_if(has_steps, "Use solver='sgd' or 'adam'.")
    @fitting
    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None
    ) -> Self:
        """One epoch on these rows. The first call needs ``classes``: all that will ever come."""
        listed = announced_classes(self, classes)
        knows_targets = is_fitted(self)
        if not knows_targets:
            labels = check_labels(y, two_d=True)
            knows_targets = labels.ndim == 1 or labels.shape[1] == 1
            self.classes_, self._is_multilabel = listed, False
            warn_of_twin_labels(listed)
        return self._fit(X, y, sample_weight, is_partial=True, knows_targets=knows_targets)

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        labels = flatten_column(check_labels(y, len(X), name, two_d=True), name)
        if is_new:
            self._is_multilabel = labels.ndim == 2
        if labels.ndim == 2 or self._is_multilabel:
            return Examples.of(X, self._indicators(labels, name, is_new), weights)
        if is_new:
            self.classes_, codes = learn_classes(labels)
        else:
            codes = codes_among(self.classes_, labels, name)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {listing(self.classes_)}; at least 2 needed.")
        self.n_outputs_ = 1 if len(self.classes_) == 2 else len(self.classes_)
        weights = apply_class_weight(self.class_weight, self.classes_, codes, weights)
        return Examples.of(X, codes, weights)

    def _indicators(self, labels: Array, name: str, is_new: bool) -> Array:
        if is_new:
            self.n_outputs_ = labels.shape[1]
            self.classes_ = np.arange(self.n_outputs_)
        if not self._is_multilabel or labels.shape[1:] != (self.n_outputs_,):
            raise ValueError(f"{name} has shape {labels.shape}, unlike the y of the first fit.")
        if labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
            raise ValueError(f"With several columns, {name} must hold only 0 and 1.")
        if self.class_weight is not None:
            raise ParameterError("class_weight needs one label per row; use sample_weight.")
        return labels.astype(np.float32, order="C")

    def _choose_loss(self) -> str:
        if self.loss == "squared_error":
            return "sigmoid_squares"
        is_softmax = self.n_outputs_ > 1 and not self._is_multilabel
        return "softmax_entropy" if is_softmax else "sigmoid_entropy"

    def _decide(self, scores: Array) -> Array:
        if self._is_multilabel:
            return (scores > 0).astype(np.int64)
        codes: Array = scores.argmax(1) if self.n_outputs_ > 1 else (scores[:, 0] > 0).view(np.int8)
        return codes

    def _constant_score(self, examples: Examples) -> float:
        y, weights = examples.y, examples.weights
        if self._is_multilabel:
            is_right = (y == (np.average(y, 0, weights) > 0.5)).all(axis=1)
        else:
            is_right = y == np.bincount(y, weights).argmax()
        return float(np.average(is_right, weights=weights))

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        is_right = (self._decide(scores) == examples.y).reshape(len(scores), -1).all(axis=1)
        return float(np.average(is_right, weights=examples.weights))

    def predict(self, X: Data) -> Array:
        """The most probable class; or for several labels, a matrix of 0 and 1."""
        rows = predict_matrix(self, X)
        if len(rows) * self.n_outputs_ <= _FEW_SCORES:
            decided = self._decide(self._forward(rows))
        else:
            blocks = row_blocks(len(rows), self.n_outputs_)
            decided = np.concatenate([self._decide(self._forward(rows[block])) for block in blocks])
        return decided if self._is_multilabel else self.classes_.take(decided)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of ``predict_proba``, which stay finite where those round to zero."""
        scores = self._forward(predict_matrix(self, X))
        if self.n_outputs_ == 1:
            scores = np.concatenate([-scores, scores], axis=1)
        if self.out_activation_ == "logistic":
            scores = log_sigmoid(scores)
        if self.n_outputs_ > 1 and not self._is_multilabel:
            scores = log_softmax_and_sum(scores)[0]
        return scores

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, or of each label, of shape (n_samples, n_classes).

        The sigmoid outputs of ``loss="squared_error"`` are divided by their sum.
        """
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities
