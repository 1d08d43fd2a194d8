"""Which of a model's numbers are explained, and in what units."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.types import Array, Data

TARGET, LOG_TARGET, PROBABILITY = "target", "log of the target", "probability"
LOG_ODDS, SOFTMAX, DECISION = "log-odds", "softmax score", "decision score"

# From rows, of shape (n_samples, n_outputs).
Predict = Callable[[Data], Array]


class Outputs(NamedTuple):
    units: str
    names: list[Any] | None  # the classes; of two, only the second


def classes_of(model: Any) -> Array | None:
    classes = getattr(model, "classes_", None)
    if isinstance(classes, list) and np.ndim(classes[0]):
        raise ValueError(
            "shap_values cannot explain a classifier of several targets. Fit one for each target."
        )
    return None if classes is None else np.asarray(classes)


def outputs_for(units: str, classes: Array | None, count: int) -> Outputs:
    if classes is None or len(classes) != count + (count == 1 and len(classes) == 2):
        return Outputs(units, None)
    return Outputs(units, classes[-count:].tolist())


def logit_units(count: int) -> str:
    return LOG_ODDS if count == 1 else SOFTMAX


def predictor_of(model: Any) -> tuple[Predict, str]:
    """For any model: its probabilities, or else its scores, or else its predictions."""
    choices = {"predict_proba": PROBABILITY, "decision_function": DECISION, "predict": TARGET}
    name = next((name for name in choices if hasattr(model, name)), None)
    if name is None:
        raise TypeError(
            f"{type(model).__name__} has no predict, predict_proba or decision_function, so there "
            "is nothing to explain. Pass a fitted model."
        )
    if name == "predict" and (hasattr(model, "classes_") or traits_of(model).kind == "clusterer"):
        raise TypeError(
            f"{type(model).__name__} predicts only labels, and SHAP values divide up a number. "
            "Pass a model with predict_proba or decision_function."
        )

    def predict(X: Data) -> Array:
        found = np.asarray(getattr(model, name)(X), np.float64)
        found = found.reshape(len(found), -1)
        return found[:, 1:] if name == "predict_proba" and found.shape[1] == 2 else found

    return predict, choices[name]
