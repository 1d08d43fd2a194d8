"""Probabilities that mean what they say."""

from brisklearn._runtime.stored import publish
from brisklearn.calibration._classifier import CalibratedClassifierCV
from brisklearn.calibration._curve import calibration_curve

__all__ = ["CalibratedClassifierCV", "calibration_curve"]

publish(__name__)
