"""Gradient-boosted trees with exact splits."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from brisklearn._input.known_classes import codes_among
from brisklearn._input.targets import check_labels, check_targets, learn_classes
from brisklearn._numeric.links import class_log_probabilities, class_probabilities
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ProperShare
from brisklearn._trees.targets import flat_if_single
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.ensemble._exact_boosting_base import ExactBoosting


class GradientBoostingClassifier(ClassifierMixin, ExactBoosting):
    """Gradient boosting for classification, with exact splits.

    It takes a table as it is: numbers, text, categories and missing values.

    Parameters
    ----------
    loss
        The loss to minimise: the cross-entropy of the predicted probabilities, or for two classes
        AdaBoost's exponential loss.

    Attributes
    ----------
    classes_
    n_classes_ : int
        The number of classes.

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], ["low"] * 60 + ["high"] * 40
    >>> GradientBoostingClassifier().fit(X, y).predict([[59], [60]]).tolist()
    ['low', 'high']
    """

    _: KW_ONLY
    loss: Literal["log_loss", "exponential"] = "log_loss"

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, resumes: bool) -> Array:
        labels = check_labels(y, n_rows)
        if resumes:
            return codes_among(self.classes_, labels, "y").astype(np.float64)
        classes, codes = learn_classes(labels)
        if len(present := classes[np.bincount(codes, weights) > 0]) < 2:
            weighted = "" if weights is None else " with positive weight"
            raise ValueError(f"y has only one class{weighted}, {listing(present)}; 2 are needed.")
        if self.loss == "exponential" and len(classes) > 2:
            raise ParameterError(
                f"loss='exponential' needs 2 classes, but y has {len(classes)}. Use 'log_loss'."
            )
        self.classes_: Array = classes
        self.n_classes_ = len(classes)
        self.n_trees_per_iteration_ = 1 if len(classes) == 2 else len(classes)
        return codes.astype(np.float64)

    def _labels(self, scores: Array) -> Array:
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] >= 0).view(np.int8)
        return np.take(self.classes_, best)

    def _log_odds(self, scores: Array) -> Array:
        return 2 * scores if self._loss == "exponential" else scores

    def _probabilities(self, scores: Array) -> Array:
        return class_probabilities(self._log_odds(scores))

    def predict(self, X: Data) -> Array:
        """The most probable class."""
        return self._predict(X, self._labels)

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return self._predict(X, self._probabilities)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``."""
        return self._predict(X, lambda scores: class_log_probabilities(self._log_odds(scores)))

    def decision_function(self, X: Data) -> Array:
        """The raw score of each class.

        With two classes it is the log-odds of the second, or half that with the exponential loss.
        """
        return self._predict(X, flat_if_single)

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return self._staged(X, self._labels)

    def staged_predict_proba(self, X: Data) -> Iterator[Array]:
        """``predict_proba`` after each round."""
        return self._staged(X, self._probabilities)

    def staged_decision_function(self, X: Data) -> Iterator[Array]:
        """The scores after each round, of shape (n_samples, n_trees_per_round)."""
        return self._staged(X, np.asarray)

    def apply(self, X: Data) -> Array:
        """Each row's leaves, of shape (n_samples, n_rounds, n_trees_per_round)."""
        return self._leaves(X)


class GradientBoostingRegressor(RegressorMixin, ExactBoosting):
    """Gradient boosting for regression, with exact splits.

    It takes a table as it is: numbers, text, categories and missing values.

    Parameters
    ----------
    loss
        The loss to minimise. The model predicts the mean ("squared_error"), the median
        ("absolute_error"), a mean that outliers hardly move ("huber"), or a quantile.
    alpha
        The quantile to predict; or with "huber", the share of the errors that are squared.

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], [1.0] * 60 + [5.0] * 40
    >>> GradientBoostingRegressor().fit(X, y).predict([[59], [60]]).round(2).tolist()
    [1.0, 5.0]
    """

    _: KW_ONLY
    loss: Literal["squared_error", "absolute_error", "huber", "quantile"] = "squared_error"
    alpha: ProperShare = 0.9

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, resumes: bool) -> Array:
        self.n_trees_per_iteration_ = 1
        targets = check_targets(y, n_rows)
        # A far target without weight would overflow in the others' unit.
        return targets if weights is None else np.where(weights > 0, targets, 0.0)

    def predict(self, X: Data) -> Array:
        """The predicted target of each sample."""
        return self._predict(X, flat_if_single)

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return self._staged(X, flat_if_single)

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf in each tree, of shape (n_samples, n_trees)."""
        return self._leaves(X)[:, :, 0]
