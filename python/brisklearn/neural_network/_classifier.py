"""The network that tells classes apart."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from brisklearn._base.fitting import fitting, store_parameters
from brisklearn._input.features import predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    flatten_column,
    learn_classes,
    warn_of_twin_labels,
)
from brisklearn._numeric.links import log_sigmoid, log_softmax_and_sum
from brisklearn._runtime.checks import ParameterError, check_choice
from brisklearn._runtime.errors import listing
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import ClassifierMixin
from brisklearn.neural_network._network import Network, has_steps
from brisklearn.neural_network._problem import Examples

_SCORES_AT_ONCE = 2**20


class MLPClassifier(ClassifierMixin, Network):
    """A multilayer perceptron for classes, or for several yes-or-no labels at once.

    Scale the inputs first. The network computes in float32 if ``X`` is float32, and otherwise, or
    with L-BFGS, in float64.

    Parameters
    ----------
    hidden_layer_sizes : the units in each hidden layer
    activation : "relu", "logistic", "tanh" or "identity"
    loss : "log_loss" or "squared_error"
        The second is the classic network: sigmoid outputs against one-hot targets.
    class_weight : None, "balanced" or a dict by label
    solver : "adam", "sgd" or "lbfgs"
    alpha, l1_alpha
        ``alpha / 2 * sum(w**2) + l1_alpha * sum(abs(w))`` joins each batch's summed loss.
    dropout : the chance that a hidden unit is silenced for a training row
    batch_size : "auto" (200) or an integer; 1 updates after every row
    learning_rate : "constant", "invscaling", "adaptive", "cosine" or "bold_driver"
        For SGD and Adam. "cosine" falls to zero over ``max_iter`` epochs. "bold_driver" raises the
        rate by 5% after an epoch that lowered the loss; any other epoch is undone, and the rate
        halved.
    learning_rate_init
    power_t : the exponent of "invscaling"
    max_iter, max_fun : the most epochs or L-BFGS iterations, and L-BFGS evaluations
    tol, n_iter_no_change
        Training ends after more than ``n_iter_no_change`` epochs in a row that improved the loss,
        or the validation score, by less than ``tol``. For L-BFGS ``tol`` bounds the gradient.
        Where a constant prediction has a loss under 0.5, ``tol`` shrinks in proportion.
    momentum, nesterovs_momentum : for SGD, v ← μv − η∇E and w ← w + v, or Nesterov's form
    beta_1, beta_2, epsilon : for Adam
    early_stopping, validation_fraction
        Watch the score on held-out rows, and keep the weights of the best epoch. Until the score
        beats that of a constant prediction, the loss on those rows decides.
    n_init : the number of starts, of which the best by validation score, else by loss, is kept
    callback : a function
        Called with the model after each epoch; returning True ends training, restarts included.
    warm_start : whether ``fit`` carries on from the last one, with the optimiser's state
    pretrained, freeze : set by ``transfer_network``
    shuffle, random_state, verbose, n_jobs

    Attributes
    ----------
    classes_
    coefs_, intercepts_ : each layer's read-only weights, of shape (inputs, units), and biases
    loss_curve_ : the penalised training loss of each epoch
    validation_loss_curve_, validation_scores_ : likewise for the held-out rows, or None
    best_epoch_, loss_ : the epoch whose weights were kept, counted from 1, and its loss
    best_loss_, best_validation_score_ : the second with early stopping, the first without
    n_iter_, t_ : the epochs of the last call, and the rows seen in all
    n_layers_, n_outputs_, out_activation_

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> model = MLPClassifier(8, "tanh", solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict(X).tolist()
    ['same', 'differ', 'differ', 'same']
    """

    loss: str
    class_weight: Any
    classes_: Array
    _is_multilabel: bool

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        loss: str = "log_loss",
        class_weight: Any = None,
        solver: str = "adam",
        alpha: float = 1e-4,
        l1_alpha: float = 0.0,
        dropout: float = 0.0,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Seed = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        n_init: int = 1,
        callback: Callable[[Any], object] | None = None,
        n_jobs: int | None = None,
        pretrained: Any = None,
        freeze: int = 0,
    ) -> None:
        store_parameters(self, locals())

    _traits = with_traits(multi_label=True)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        X_val: Data = None,
        y_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn from one label per row, or from a matrix of 0 and 1 with a column per label.

        Early stopping watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``,
        which takes whole ``groups``.
        """
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), groups)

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
        is_entropy = check_choice("loss", self.loss, ("log_loss", "squared_error")) == "log_loss"
        is_softmax = is_entropy and self.n_outputs_ > 1 and not self._is_multilabel
        self.out_activation_ = "softmax" if is_softmax else "logistic"
        if is_softmax:
            return "softmax_entropy"
        return "sigmoid_entropy" if is_entropy else "sigmoid_squares"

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
        step = max(1, _SCORES_AT_ONCE // self.n_outputs_)
        if len(rows) <= step:
            decided = self._decide(self._forward(rows))
        else:
            blocks = (rows[first : first + step] for first in range(0, len(rows), step))
            decided = np.concatenate([self._decide(self._forward(block)) for block in blocks])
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
