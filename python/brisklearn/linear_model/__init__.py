"""Linear models."""

from brisklearn._estimator import publish
from brisklearn.linear_model._bayesian import BayesianLinearClassifier
from brisklearn.linear_model._logistic import LogisticRegression
from brisklearn.linear_model._perceptron import Perceptron

__all__ = [
    "BayesianLinearClassifier",
    "LogisticRegression",
    "Perceptron",
]

publish(__name__)
