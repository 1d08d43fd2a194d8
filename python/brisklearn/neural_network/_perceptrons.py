"""The networks that learn from targets: classes, or quantities."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.features import match_columns, predict_matrix
from brisklearn._input.known_classes import announced_classes, codes_among
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    check_targets,
    flatten_column,
    learn_classes,
    warn_of_twin_labels,
)
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.links import log_sigmoid, log_softmax_and_sum
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import forget, is_fitted
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import ClassWeight, Natural, check_integer
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.neural_network._examples import Examples
from brisklearn.neural_network._layers import Activation, Architecture, HiddenSizes, Pretrained
from brisklearn.neural_network._network import Network, stepwise
from brisklearn.neural_network._problem import Forward, Problem

# Cutting so few into blocks would be a good part of their time.
_FEW_SCORES = 10_000
_FAR_TO_WALK = 2


class Perceptron(Network):
    """Hidden layers, and an output for each target.

    Parameters
    ----------
    pretrained
        Hidden layers from which every fit starts.
    freeze
        How many of the pretrained layers, counted from the input, stay as they are.
    """

    loss: str  # It stands here since it is the regressor's first parameter.
    hidden_layer_sizes: HiddenSizes = (100,)
    activation: Activation = "relu"
    _: KW_ONLY
    pretrained: Pretrained | None = None
    freeze: Natural = 0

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
        """Learn from ``y``, of shape (n_samples,) or (n_samples, n_outputs).

        For multilabel classification, ``y`` has a column of 0 and 1 for each label. Early stopping
        uses ``X_val`` and ``y_val`` if they are given. Otherwise it holds out part of ``X``,
        keeping samples with the same value in ``groups`` together.
        """
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), groups)

    def _check_combination(self, is_partial: bool) -> None:
        super()._check_combination(is_partial)
        if self.pretrained is not None:
            check_integer("freeze", self.freeze, 0, len(self.pretrained.architecture.activations))
        elif self.freeze:
            raise ParameterError("freeze needs pretrained layers; see transfer_network.")

    def _read_rows(self, X: Data, continues: bool, dtype: Any) -> Rows:
        labels = getattr(self.pretrained, "column_labels", None)
        if continues or labels is None:
            return super()._read_rows(X, continues, dtype)
        # The columns are those of the pretrained layers, even if X does not name them.
        forget(self, "feature_names_in_", "_column_numbers")
        setattr(self, "feature_names_in_" if labels.dtype == object else "_column_numbers", labels)
        rows = check_matrix(match_columns(self, X), dtype=dtype, sparse=True, n_jobs=self.n_jobs)
        self.n_features_in_ = rows.shape[1]
        return rows

    def _design(self) -> Architecture:
        hidden, activation = self.hidden_layer_sizes, self.activation
        architecture = Architecture.of(self.n_features_in_, hidden, activation, self.n_outputs_)
        if self.pretrained is not None:
            self.pretrained.check_start_of(architecture)
        return architecture

    def _first_weights(self, problem: Problem, seed: int, is_partial: bool) -> Array:
        weights = super()._first_weights(problem, seed, is_partial)
        if self.pretrained is not None:
            weights[: len(self.pretrained.weights)] = self.pretrained.weights
        return weights


class MLPClassifier(ClassifierMixin, Perceptron):
    """A neural network (multilayer perceptron) for classification, including multilabel.

    Scale the inputs first. The network computes in float32 if ``X`` is float32, and otherwise, or
    with L-BFGS, in float64. ``X`` may be sparse.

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

    @stepwise
    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None
    ) -> Self:
        """Train for one epoch on this batch. The first call needs all labels in ``classes``."""
        listed = announced_classes(self, classes)
        knows_targets = is_fitted(self)
        if not knows_targets:
            labels = check_labels(y, two_d=True)
            knows_targets = labels.ndim == 1 or labels.shape[1] == 1
            self.classes_, self._is_multilabel = listed, False
            warn_of_twin_labels(listed)
        return self._fit(X, y, sample_weight, is_partial=True, knows_targets=knows_targets)

    def _read_targets(
        self, X: Rows, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        labels = flatten_column(check_labels(y, X.shape[0], name, two_d=True), name)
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

    def _choose_loss(self) -> tuple[str, str]:
        if self.loss == "squared_error":
            return "sigmoid_squares", "logistic"
        is_softmax = self.n_outputs_ > 1 and not self._is_multilabel
        return ("softmax_entropy", "softmax") if is_softmax else ("sigmoid_entropy", "logistic")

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

    def _validation_score(self, forward: Forward, examples: Examples) -> float:
        scores = forward(examples.X)
        is_right = (self._decide(scores) == examples.y).reshape(len(scores), -1).all(axis=1)
        return float(np.average(is_right, weights=examples.weights))

    def predict(self, X: Data) -> Array:
        """The most probable class; or for several labels, a matrix of 0 and 1."""
        rows = predict_matrix(self, X, sparse=True)
        if rows.shape[0] * self.n_outputs_ <= _FEW_SCORES:
            decided = self._decide(self._forward(rows))
        else:
            blocks = row_blocks(rows.shape[0], self.n_outputs_)
            decided = np.concatenate([self._decide(self._forward(rows[block])) for block in blocks])
        return decided if self._is_multilabel else self.classes_.take(decided)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of ``predict_proba``, which stay finite where those round to zero."""
        scores = self._forward(predict_matrix(self, X, sparse=True))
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


class MLPRegressor(RegressorMixin, Perceptron):
    """A neural network (multilayer perceptron) for regression. Scale the features first.

    The network computes in float32 if ``X`` is float32, and otherwise, or with L-BFGS, in float64.
    ``X`` may be sparse. The validation score is R².

    Parameters
    ----------
    loss
        Half the squared error, or for counts half the Poisson deviance of an exponential output;
        either is summed over the outputs.

    Examples
    --------
    >>> X = [[-1.0], [-0.5], [0.0], [0.5], [1.0]]
    >>> model = MLPRegressor(activation="tanh", solver="lbfgs", tol=1e-3, random_state=0)
    >>> model.fit(X, [1.0, 0.25, 0.0, 0.25, 1.0]).predict([[0.7]]).round(1).tolist()
    [0.5]
    """

    loss: Literal["squared_error", "poisson"] = "squared_error"

    _traits = with_traits(multi_output=True)

    @stepwise
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train for one epoch on this batch. Unless ``fit`` came first, scale ``y`` to about 1."""
        return self._fit(X, y, sample_weight, is_partial=True)

    def _read_targets(
        self, X: Rows, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        targets = check_targets(y, X.shape[0], name, two_d=True).reshape(X.shape[0], -1)
        if is_new:
            self.n_outputs_ = targets.shape[1]
        elif targets.shape[1] != self.n_outputs_:
            raise ValueError(
                f"{name} has {targets.shape[1]} output(s), but the network has {self.n_outputs_}."
            )
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError(f"loss='poisson' is for counts, but {name} has negative values.")
        return Examples.of(X, targets, weights)

    def _choose_loss(self) -> tuple[str, str]:
        return ("poisson", "exp") if self.loss == "poisson" else ("squares", "identity")

    def _first_weights(self, problem: Problem, seed: int, is_partial: bool) -> Array:
        """Outputs start at their targets' mean, where that is too far to walk."""
        weights = super()._first_weights(problem, seed, is_partial)
        if not is_partial:
            means = problem.examples.mean_and_spread()[0]
            biases = np.log(np.where(means > 0, means, 1)) if problem.loss == "poisson" else means
            weights[-self.n_outputs_ :] += np.where(np.abs(biases) > _FAR_TO_WALK, biases, 0)
        return weights

    def predict(self, X: Data) -> Array:
        """The predicted targets, of shape (n_samples,) or (n_samples, n_outputs)."""
        outputs = self._outputs(self._forward(predict_matrix(self, X, sparse=True)))
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs
