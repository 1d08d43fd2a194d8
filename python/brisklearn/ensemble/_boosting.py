"""Gradient-boosted trees on binned columns."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np

from brisklearn._input.known_classes import codes_among
from brisklearn._input.targets import apply_class_weight, check_labels, check_targets, learn_classes
from brisklearn._numeric.links import softmax
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Probability
from brisklearn._trees.model import ScikitLearnObject
from brisklearn._trees.targets import flat_if_single
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.ensemble._boosting_base import Boosting, Weighted
from brisklearn.ensemble._boosting_objective import LOGARITHMIC_LOSSES

# For one row, NumPy takes longer to convert a Python number than to compute with it.
_ZERO, _ONE, _SIGNS = np.array(0.0), np.array(1.0), np.array([1.0, -1.0])
_LARGEST_EXPONENT = np.array(709.0)


def _probabilities(scores: Array) -> Array:
    """``class_probabilities``, in fewer steps."""
    shares: Array
    if scores.shape[1] == 1:
        shares = _ONE / (_ONE + np.exp(np.minimum(scores * _SIGNS, _LARGEST_EXPONENT)))
    elif len(scores) == 1:
        shares = np.exp(scores - scores.item(scores.argmax()))
        shares /= np.add.reduce(shares, None)
    else:
        shares = softmax(scores)
    return shares


class HistGradientBoostingClassifier(ClassifierMixin, Boosting):
    """Gradient boosting for classification, on binned features.

    It takes a table as it is: numbers, text, categories and missing values.

    Parameters
    ----------
    loss
        The loss to minimise: the cross-entropy of the predicted probabilities.
    class_weight
        Multiplies each row's weight by that of its class: a dict by label, or "balanced" to give
        all classes the same total weight.

    Attributes
    ----------
    classes_

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], ["low"] * 60 + ["high"] * 40
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[59], [60]]).tolist()
    ['low', 'high']
    """

    loss: Literal["log_loss"] | ScikitLearnObject = "log_loss"
    _: KW_ONLY
    class_weight: ClassWeight = None

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, name: str) -> Weighted:
        labels = check_labels(y, n_rows, name)
        if not hasattr(self, "classes_"):
            self.classes_, codes = learn_classes(labels)
            if len(self.classes_) < 2:
                raise ValueError(f"y has only one class, {listing(self.classes_)}; 2 are needed.")
            self.n_trees_per_iteration_ = 1 if len(self.classes_) == 2 else len(self.classes_)
        else:
            codes = codes_among(self.classes_, labels, name)
        weights = apply_class_weight(self.class_weight, self.classes_, codes, weights)
        return codes.astype(np.float64), weights

    def _labels(self, scores: Array) -> Array:
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > _ZERO
        return self.classes_.take(best)

    def predict(self, X: Data) -> Array:
        """The most probable class."""
        return self._predict(X, self._labels)

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return self._predict(X, _probabilities)

    def decision_function(self, X: Data) -> Array:
        """The raw score of each class. With two classes, the log-odds of the second."""
        return self._predict(X, flat_if_single)

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return self._staged(X, self._labels)

    def staged_predict_proba(self, X: Data) -> Iterator[Array]:
        """``predict_proba`` after each round."""
        return self._staged(X, _probabilities)

    def staged_decision_function(self, X: Data) -> Iterator[Array]:
        """``decision_function`` after each round."""
        return self._staged(X, flat_if_single)


class HistGradientBoostingRegressor(RegressorMixin, Boosting):
    """Gradient boosting for regression, on binned features.

    It takes a table as it is: numbers, text, categories and missing values.

    Parameters
    ----------
    loss
        The loss to minimise. The model predicts the mean ("squared_error"), the median
        ("absolute_error"), a quantile, or the mean of counts ("poisson") or of positive values
        ("gamma").
    quantile
        The quantile to predict with ``loss="quantile"``, above 0 and below 1.

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], [1.0] * 60 + [5.0] * 40
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[59], [60]]).round(2).tolist()
    [1.0, 5.0]
    """

    loss: (
        Literal["squared_error", "absolute_error", "quantile", "poisson", "gamma"]
        | ScikitLearnObject
    ) = "squared_error"
    _: KW_ONLY
    quantile: Probability | None = None

    def _read_targets(self, y: Data, weights: Array | None, n_rows: int, name: str) -> Weighted:
        targets = check_targets(y, n_rows, name)
        least = targets.min()
        if (self._loss == "poisson" and least < 0) or (self._loss == "gamma" and least <= 0):
            wanted = "positive" if self._loss == "gamma" else "non-negative"
            raise ValueError(f"loss={self._loss!r} needs {wanted} {name}, but it holds {least}.")
        return targets, weights

    def _values(self, scores: Array) -> Array:
        return np.exp(scores[:, 0]) if self._loss in LOGARITHMIC_LOSSES else scores[:, 0]

    def predict(self, X: Data) -> Array:
        """The predicted target of each sample."""
        return self._predict(X, self._values)

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        return self._staged(X, self._values)
