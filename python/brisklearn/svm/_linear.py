"""Linear support-vector machines."""

from brisklearn.base import BaseEstimator


class LinearSVC(BaseEstimator):
    pass


class LinearSVR(BaseEstimator):
    pass
