"""From class shares and mean targets to what ``predict`` returns, for trees, forests, bagging."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._trees.growth import Targets
from brisklearn.base import ClassifierMixin, RegressorMixin


class ShareClassifier(ClassifierMixin):
    """A classifier whose ``_leaf_values`` are class shares.

    Its ``_best_classes`` are their ``argmax``, found without holding all the shares.

    Attributes
    ----------
    classes_
    n_classes_ : int
        The number of classes.
    """

    classes_: Array
    n_classes_: int

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        return Targets.of_classes(y, sample_weight, n_rows, getattr(self, "class_weight", None))

    def predict_proba(self: Any, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        shares: Array = self._leaf_values(X)
        return shares

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    def predict(self: Any, X: Data) -> Array:
        """The most probable class; of equals, the first."""
        best = self._best_classes(X)
        labels: Array = self.classes_.take(best)
        return labels


class MeanRegressor(RegressorMixin):
    """A regressor whose ``_leaf_values`` are mean targets."""

    _traits = with_traits(multi_output=True)

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        return Targets.of_numbers(y, sample_weight, n_rows)

    def predict(self: Any, X: Data) -> Array:
        """The predictions, of shape (n_samples,) or (n_samples, n_outputs)."""
        return flat_if_single(self._leaf_values(X))


def flat_if_single(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs
