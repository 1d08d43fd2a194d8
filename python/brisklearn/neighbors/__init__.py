"""Exact nearest neighbours, and the models that vote among them."""

from brisklearn._runtime.stored import publish
from brisklearn.neighbors import _prefixes  # noqa: F401
from brisklearn.neighbors._leave_one_out import KNeighborsClassifierCV
from brisklearn.neighbors._local_outliers import LocalOutlierFactor
from brisklearn.neighbors._search import NearestNeighbors
from brisklearn.neighbors._voting import KNeighborsClassifier, KNeighborsRegressor

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "KNeighborsRegressor",
    "LocalOutlierFactor",
    "NearestNeighbors",
]

publish(__name__)
