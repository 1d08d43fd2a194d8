"""From ``y`` to targets, and from their means to predictions, for trees, forests and bagging."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    check_targets,
    check_weights,
    learn_classes,
)
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import declarations
from brisklearn.base import ClassifierMixin, RegressorMixin


@dataclass(frozen=True)
class Targets:
    values: Array  # class codes, or numbers of shape (n_samples, n_outputs)
    weights: Array | None
    width: int  # the number of classes, or of outputs
    classes: Array | None = None
    sample_weight: Array | None = None  # as given, without class_weight
    balances_draws: bool = False  # whether the classes of each tree's rows get equal weight

    @classmethod
    def read(cls, model: Estimator, y: Data, sample_weight: Data, n_rows: int) -> Self:
        """A classifier's labels, weighted by any ``class_weight``, or a regressor's numbers."""
        if not isinstance(model, ClassifierMixin):
            values = check_targets(y, n_rows, two_d=True).reshape(n_rows, -1)
            weights = check_weights(sample_weight, n_rows)
            return cls(values, weights, values.shape[1], None, weights)
        classes, codes = learn_classes(check_labels(y, n_rows))
        weights = check_weights(sample_weight, n_rows)
        # A class_weight that a user's subclass adds is for its own fit to apply.
        is_declared = "class_weight" in declarations(type(model))
        class_weight = getattr(model, "class_weight", None) if is_declared else None
        balances = class_weight == "balanced_subsample"
        combined = apply_class_weight(None if balances else class_weight, classes, codes, weights)
        return cls(codes, combined, len(classes), classes, weights, balances)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def are_huge(self) -> bool:
        """Whether a sum of many may overflow."""
        return bool(np.abs(self.values).max() > 1e290)

    @property
    def n_outputs(self) -> int:
        return self.width if self.classes is None else 1

    def attributes(self) -> dict[str, Any]:
        """The fitted attributes that describe these targets."""
        named = {} if self.classes is None else {"classes_": self.classes, "n_classes_": self.width}
        return {"n_outputs_": self.n_outputs, **named}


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
        """The most probable class; a tie goes to the first."""
        best = self._best_classes(X)
        labels: Array = self.classes_.take(best)
        return labels


class MeanRegressor(RegressorMixin):
    """A regressor whose ``_leaf_values`` are its predictions."""

    _traits = with_traits(multi_output=True)

    def predict(self: Any, X: Data) -> Array:
        """The predictions, of shape (n_samples,) or (n_samples, n_outputs)."""
        return flat_if_single(self._leaf_values(X))


def flat_if_single(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs
