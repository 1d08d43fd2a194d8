"""Models that combine several learners."""

from brisklearn._runtime.stored import publish
from brisklearn.ensemble import _prefixes  # noqa: F401
from brisklearn.ensemble._adaboost import AdaBoostClassifier
from brisklearn.ensemble._auto.models import AutoClassifier, AutoRegressor
from brisklearn.ensemble._bagging import BaggingClassifier, BaggingRegressor
from brisklearn.ensemble._boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from brisklearn.ensemble._cascade import CascadeClassifier
from brisklearn.ensemble._exact_boosting import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from brisklearn.ensemble._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.ensemble._isolation import IsolationForest
from brisklearn.ensemble._mixture import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor
from brisklearn.ensemble._voting import VotingClassifier, VotingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AutoClassifier",
    "AutoRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CascadeClassifier",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "IsolationForest",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "VotingClassifier",
    "VotingRegressor",
]

publish(__name__)
