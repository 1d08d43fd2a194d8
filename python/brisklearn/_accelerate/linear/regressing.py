"""Predicting with any linear regressor."""

from typing import Any

from brisklearn._accelerate.linear.scores import linear_scores
from brisklearn._runtime.types import Array


def predict(self: Any, X: Any) -> Array:
    return linear_scores(self, X)
