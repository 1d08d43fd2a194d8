"""One fitted classifier with its calibrators, and reading that classifier's scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from brisklearn._input.numbers import as_array, as_floats
from brisklearn._meta.routing import final_estimator
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import check_choice
from brisklearn.calibration._calibrators import Isotonic, Sigmoid, Temperature

_RESPONSES = ("decision_function", "predict_proba")
# Added before the logarithm, as in scikit-learn, since a probability of 0 has no temperature.
_FLOOR = 1e-12


def response_of(model: Any) -> str:
    """The name of the method whose output is calibrated."""
    for name in _RESPONSES:
        if hasattr(model, name):
            return name
    raise ParameterError(
        f"{type(model).__name__} has no decision_function or predict_proba to calibrate. "
        "estimator must be a classifier with one of them."
    )


def places_among(classes: Array, labels: Array) -> Array:
    """Where each of a few distinct labels is in ``classes``."""
    place = {label: index for index, label in enumerate(classes.tolist())}
    listed = np.asarray(labels).tolist()
    if unknown := [label for label in listed if label not in place]:
        raise ValueError(
            f"The labels {listing(unknown)} are not among the classes, {listing(classes)}. "
            "y must have the labels that the estimator was fitted on."
        )
    return np.array([place[label] for label in listed], np.intp)


def scores_of(model: Any, response: str, X: Data, classes: Array, places: Array) -> Array:
    """A column for each of ``classes``, of which the model knows those at ``places``.

    The others get a probability of 0, or a decision of minus infinity.
    """
    # The name may come from a model file, which must not choose what is called.
    output = getattr(model, check_choice("response", response, _RESPONSES))(X)
    title, is_decision = f"The result of {response}", response == "decision_function"
    scores = as_floats(as_array(output, title), title).astype(np.float64, copy=False)
    if len(places) == 2 and scores.ndim in (1, 2) and (not is_decision or scores[0].size == 1):
        second = scores.reshape(len(scores), -1)[:, -1]
        scores = np.column_stack([-second if is_decision else 1 - second, second])
    if scores.shape[1:] != (len(places),):
        raise ValueError(
            f"{title} must have a column for each of the {len(places)} classes of "
            f"{type(model).__name__}, but has shape {scores.shape}."
        )
    if np.isnan(scores).any():
        raise ValueError(f"{title} contains NaN, which cannot be calibrated.")
    if len(places) == len(classes) and (places[1:] > places[:-1]).all():
        return scores
    widened = np.full((len(scores), len(classes)), -np.inf if is_decision else 0.0)
    widened[:, places] = scores
    return widened


def refuse_pairs_of_classes(model: Any, n_classes: int) -> None:
    # With three classes there are three pairs, so the shape of the scores would not tell.
    if n_classes > 2 and getattr(final_estimator(model), "decision_function_shape", "") == "ovo":
        raise ParameterError(
            "decision_function_shape='ovo' scores pairs of classes, and calibration needs a score "
            "for each class. Set it to 'ovr'."
        )


def _logits(scores: Array, response: str, places: Array) -> Array:
    if response == "decision_function":
        return scores
    # No temperature may revive a class that the model does not know.
    logits = np.full(scores.shape, -np.inf)
    logits[:, places] = np.log(scores[:, places] + _FLOOR)
    return logits


def _calibrated_columns(places: Array, n_classes: int) -> list[int]:
    """Of two classes only the second has a calibrator."""
    return [1] if n_classes == 2 else list(places.tolist())


@stored_as("calibration._CalibratedClassifier")
@dataclass(frozen=True, eq=False)
class Calibrated:
    """An entry of ``calibrated_classifiers_``. The first four fields are scikit-learn's."""

    estimator: Any
    calibrators: list[Any]
    classes: Array
    method: str
    response: str
    # Where the estimator's classes are in ``classes``; its training rows may have lacked some.
    places: Array

    @classmethod
    def fitted(
        cls, model: Any, classes: Array, method: str, scores: Array, codes: Array, weights: Array
    ) -> Self:
        """From the held-out rows' ``scores_of``, positions in ``classes``, and positive weights."""
        response, places = response_of(model), places_among(classes, model.classes_)
        calibrators: list[Any] = []
        # An infinite score stays as it is under any calibrator, so it says nothing about them.
        if method == "temperature":
            logits = _logits(scores, response, places)
            rows = _some(np.isfinite(logits[np.arange(len(codes)), codes]), response)
            calibrators.append(Temperature.fitted(logits[rows], codes[rows], weights[rows]))
        else:
            kind = Sigmoid if method == "sigmoid" else Isotonic
            for column in _calibrated_columns(places, len(classes)):
                own = scores[:, column]
                rows = _some(np.isfinite(own), response)
                calibrators.append(kind.fitted(own[rows], codes[rows] == column, weights[rows]))
        return cls(model, calibrators, classes, method, response, places)

    def predict_proba(self, X: Data) -> Array:
        """The calibrated probabilities, (n_samples, n_classes)."""
        scores = scores_of(self.estimator, self.response, X, self.classes, self.places)
        if self.method == "temperature":
            logits = _logits(scores, self.response, self.places)
            return np.asarray(self.calibrators[0].predict(logits))
        columns = _calibrated_columns(self.places, len(self.classes))
        probabilities = np.zeros(scores.shape)
        for column, calibrator in zip(columns, self.calibrators, strict=True):
            probabilities[:, column] = calibrator.predict(scores[:, column])
        if len(self.classes) == 2:
            probabilities[:, 0] = 1 - probabilities[:, 1]
            return probabilities
        # Where every calibrator says 0, the classes are equally likely.
        probabilities[~probabilities.any(axis=1)] = 1
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities


def _some(is_finite: Array, response: str) -> Array | slice:
    if not is_finite.any():
        raise ValueError(
            f"{response} has no finite score of a class for the held-out samples. Each class "
            "needs samples, with a sample_weight above zero, in two folds or more."
        )
    return slice(None) if is_finite.all() else is_finite
