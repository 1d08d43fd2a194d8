"""Models that combine several learners."""

from brisklearn._estimator import publish
from brisklearn.ensemble._cascade import CascadeClassifier
from brisklearn.ensemble._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.ensemble._mixture import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor

__all__ = [
    "CascadeClassifier",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

publish(__name__)
