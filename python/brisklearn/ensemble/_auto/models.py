"""The automatic classifier and regressor."""

import math

import numpy as np

from brisklearn._input.targets import check_labels, check_targets, learn_classes
from brisklearn._numeric.links import class_probabilities
from brisklearn._numeric.moments import exact_moments
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.ensemble._auto.base import Automatic
from brisklearn.ensemble._auto.blend import HeldOut, Parts, estimate


class AutoClassifier(ClassifierMixin, Automatic):
    """An accurate classifier for a raw table, with nothing to tune.

    It cross-validates gradient boosting, neural networks, extra trees and logistic regression, and
    blends them with weights learnt from their out-of-fold predictions, which also calibrates the
    probabilities. The models with a non-zero weight are then refitted on all samples.

    Attributes
    ----------
    classes_

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], ["low"] * 60 + ["high"] * 40
    >>> AutoClassifier(random_state=0).fit(X, y).predict([[30], [80]]).tolist()
    ['low', 'high']
    """

    def _read_targets(self, y: Data, n_rows: int, weights: Array | None) -> tuple[Array, int]:
        self.classes_, codes = learn_classes(check_labels(y, n_rows))
        self._learned = np.flatnonzero(np.bincount(codes, weights))
        if len(self._learned) < 2:
            which = listing(self.classes_[self._learned])
            raise ValueError(f"y has only one class to learn from, {which}; 2 are needed.")
        return np.searchsorted(self._learned, codes), len(self._learned)

    def _report(self, held_out: HeldOut, raw: Array, parts: Parts) -> None:
        self.cv_loss_ = estimate(held_out, held_out.losses(raw)[0], parts, (0, math.inf))
        is_right = class_probabilities(raw).argmax(axis=1) == held_out.y
        # With no error in n rows, a rate of 3 / n still cannot be ruled out.
        self.cv_score_ = estimate(held_out, is_right, parts, (0, 1), 3 / len(raw))

    def _probabilities(self, raw: Array) -> Array:
        learned = class_probabilities(raw)
        if len(self._learned) == len(self.classes_):
            return learned
        every = np.zeros((len(raw), len(self.classes_)))
        every[:, self._learned] = learned
        return every

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        return self._predict(X, self._probabilities)

    def predict(self, X: Data) -> Array:
        """The most probable class."""
        best = self._predict(X, lambda raw: self._probabilities(raw).argmax(axis=1))
        return np.take(self.classes_, best)


class AutoRegressor(RegressorMixin, Automatic):
    """An accurate regressor for a raw table, with nothing to tune.

    It cross-validates gradient boosting, neural networks, extra trees and ridge regression, and
    blends them with weights learnt from their out-of-fold predictions. The models with a non-zero
    weight are then refitted on all samples. It predicts the mean.

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], [2.0 * x for x in range(100)]
    >>> AutoRegressor(random_state=0).fit(X, y).predict([[30], [80]]).round().tolist()
    [60.0, 160.0]
    """

    def _read_targets(self, y: Data, n_rows: int, weights: Array | None) -> tuple[Array, int]:
        targets = check_targets(y, n_rows).astype(np.float64, copy=False)
        moments = exact_moments(targets[:, np.newaxis], weights)
        self._mean, self._unit = float(moments.mean[0]), float(moments.deviation[0])
        # In halves, since the way from the mean may be longer than any float.
        with np.errstate(over="ignore"):
            return (targets / 2 - self._mean / 2) / (self._unit or 1) * 2, 0

    def _users_scale(self) -> tuple[float, float]:
        return self._mean, self._unit

    def _users_loss(self, loss: float) -> float:
        return math.sqrt(loss) * self._unit

    def _report(self, held_out: HeldOut, raw: Array, parts: Parts) -> None:
        squares = held_out.losses(raw)[0]
        # The tangent of the root at the mean has the root as its mean, and gives it a margin.
        root = math.sqrt(held_out.mean(squares))
        errors = (root + squares / (root or 1)) / 2 * self._unit
        self.cv_loss_ = estimate(held_out, errors, parts, (0, math.inf))
        spreads = (held_out.y - held_out.mean(held_out.y)) ** 2
        variance = held_out.mean(spreads) or 1
        # Likewise the tangent of the ratio: a fold whose targets vary more has larger errors too.
        ratio = held_out.mean(squares) / variance
        scores = 1 - ratio - (squares - ratio * spreads) / variance * spreads.any()
        self.cv_score_ = estimate(held_out, scores, parts, (-math.inf, 1))

    def predict(self, X: Data) -> Array:
        """The predicted target of each sample."""
        return self._predict(X, lambda raw: (self._mean / 2 + raw[:, 0] / 2 * self._unit) * 2)
