"""Predicting with SGDRegressor."""

from typing import Any

from brisklearn._accelerate.linear.scores import linear_scores
from brisklearn._runtime.types import Array


def predict(self: Any, X: Any) -> Array:
    # Unlike the other regressors', its result is flat even if coef_ is not.
    return linear_scores(self, X).ravel()
