"""The converters of ``brisklearn.model_selection``: what was chosen, without the choosing."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.model_selection import FixedThresholdClassifier

from brisklearn._to_sklearn.conversion import convert_part, counterpart, refuse
from brisklearn.model_selection import (
    ConformalClassifier,
    ConformalRegressor,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)


def _best_model(search: Any) -> Any:
    if "best_estimator_" not in vars(search):
        refuse(search, "it ran with refit=False, so it holds no fitted model")
    return convert_part(search.best_estimator_, "the best model")


def _fixed_threshold(model: TunedThresholdClassifierCV) -> Any:
    inner = convert_part(model.estimator_, "the tuned model")
    twin = counterpart(
        model,
        FixedThresholdClassifier,
        estimator=clone(inner),
        threshold=np.float64(model.best_threshold_),  # A Python float would be rounded to float32.
        pos_label=model._labels.tolist()[1],
        response_method=model._method,
    )
    twin.estimator_ = inner
    return twin


def _conformal(model: Any) -> Any:
    refuse(model, "it has no intervals or label sets. For the predictions, convert its estimator_")


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    ConformalClassifier: _conformal,
    ConformalRegressor: _conformal,
    GridSearchCV: _best_model,
    RandomizedSearchCV: _best_model,
    TunedThresholdClassifierCV: _fixed_threshold,
}
