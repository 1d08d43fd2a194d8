"""Linear models."""

from brisklearn._runtime.stored import publish
from brisklearn.linear_model._bayesian import BayesianLinearClassifier
from brisklearn.linear_model._lasso import ElasticNet, Lasso, LassoCV
from brisklearn.linear_model._logistic import LogisticRegression
from brisklearn.linear_model._logistic_folds import LogisticRegressionCV
from brisklearn.linear_model._perceptron import Perceptron
from brisklearn.linear_model._regression import LinearRegression
from brisklearn.linear_model._ridge import Ridge, RidgeCV
from brisklearn.linear_model._sgd import SGDClassifier, SGDRegressor

__all__ = [
    "BayesianLinearClassifier",
    "ElasticNet",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
]

publish(__name__)
