"""What every estimator shares: parameters, cloning, stored state and the mixins of each kind."""

from brisklearn._base.estimator import BaseEstimator, clone
from brisklearn._base.mixins import (
    ClassifierMixin,
    ClusterMixin,
    OutlierMixin,
    RegressorMixin,
    TransformerMixin,
    is_classifier,
    is_regressor,
)
from brisklearn._runtime.stored import publish

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "ClusterMixin",
    "OutlierMixin",
    "RegressorMixin",
    "TransformerMixin",
    "clone",
    "is_classifier",
    "is_regressor",
]

publish(__name__)
