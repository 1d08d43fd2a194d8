"""Logistic regression with its penalty chosen by cross-validation."""

from brisklearn.base import BaseEstimator


class LogisticRegressionCV(BaseEstimator):
    pass
