"""The converter of ``brisklearn.calibration``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import calibration, clone
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression

from brisklearn._to_sklearn.conversion import convert_part, counterpart, refuse
from brisklearn.calibration import CalibratedClassifierCV


def _calibrator(ours: Any, method: str) -> Any:
    if method == "isotonic":
        # Restoring a state, as unpickling does, builds its interpolation anew.
        twin = IsotonicRegression(out_of_bounds="clip").fit([0.0, 1.0], [0.0, 1.0])
        state = {name: array.copy() for name, array in vars(ours).items()}
        state["X_min_"], state["X_max_"] = ours.X_thresholds_[[0, -1]]
        twin.__setstate__(twin.__getstate__() | state)
        return twin
    kind = (
        calibration._SigmoidCalibration if method == "sigmoid" else calibration._TemperatureScaling
    )
    twin = kind()
    vars(twin).update({name: np.float64(value) for name, value in vars(ours).items()})
    return twin


def _calibrated(model: CalibratedClassifierCV, ours: Any) -> Any:
    n_known, n_classes = len(ours.places), len(ours.classes)
    if n_known < n_classes and (n_known == 2 or ours.method == "temperature"):
        refuse(model, "one of its models was fitted without some classes; use ensemble=False")
    inner = convert_part(ours.estimator, "the calibrated model")
    if not hasattr(inner, ours.response) or (
        ours.response == "predict_proba" and hasattr(inner, "decision_function")
    ):
        refuse(model, f"it would not calibrate the {ours.response} of {type(inner).__name__}")
    calibrators = [_calibrator(each, ours.method) for each in ours.calibrators]
    return calibration._CalibratedClassifier(
        inner, calibrators, classes=ours.classes.copy(), method=ours.method
    )


def _classifier(model: CalibratedClassifierCV) -> Any:
    members = [_calibrated(model, each) for each in model.calibrated_classifiers_]
    first = members[0].estimator
    settings = {"estimator": FrozenEstimator(first) if model._is_given_fitted() else clone(first)}
    if model._is_prefit():
        settings |= {"cv": None, "ensemble": "auto"}
    twin = counterpart(model, calibration.CalibratedClassifierCV, **settings)
    twin.calibrated_classifiers_, twin.classes_ = members, model.classes_.copy()
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {CalibratedClassifierCV: _classifier}
