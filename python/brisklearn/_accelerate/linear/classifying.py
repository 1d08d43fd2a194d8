"""Predicting with any linear classifier."""

from typing import Any

import numpy as np
from scipy.special import expit

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.scores import linear_scores
from brisklearn._runtime.types import Array


def decision_function(self: Any, X: Any) -> Array:
    scores = linear_scores(self, X)
    return scores.ravel() if scores.shape[1:] == (1,) else scores


def predict(self: Any, X: Any) -> Array:
    binarizer = getattr(self, "_label_binarizer", None)
    require(binarizer is None or binarizer.y_type_ != "multilabel-indicator", "multilabel targets")
    scores = _own_scores(self, X)
    best = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
    labels: Array = self.classes_.take(best, axis=0)
    return labels


def predict_proba(self: Any, X: Any) -> Array:
    scores = _own_scores(self, X)
    is_binary = len(self.classes_) <= 2
    require(scores.dtype.kind == "f" and is_binary == (scores.ndim == 1), "an unusual coef_")
    if is_binary:
        shares = np.empty((len(scores), 2), scores.dtype)
        np.subtract(1, expit(scores, out=shares[:, 1]), out=shares[:, 0])
        return shares
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def _own_scores(self: Any, X: Any) -> Array:
    require(type(getattr(self, "classes_", None)) is np.ndarray, "classes_ is not an array")
    return decision_function(self, X)
