"""Linear models."""

from brisklearn._estimator import publish
from brisklearn.linear_model._bayesian import BayesianLinearClassifier

__all__ = [
    "BayesianLinearClassifier",
]

publish(__name__)
