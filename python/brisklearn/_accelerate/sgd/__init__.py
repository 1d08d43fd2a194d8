"""Stochastic gradient descent, and the perceptron."""

from brisklearn._accelerate.coverage import methods

_SGD, _PERCEPTRON = "sklearn.linear_model._stochastic_gradient", "sklearn.linear_model._perceptron"

TARGETS = (
    *methods(_SGD, "SGDClassifier SGDRegressor", "fit partial_fit", by="sgd.fitting"),
    *methods(_PERCEPTRON, "Perceptron", "fit partial_fit", by="sgd.fitting"),
    *methods(_SGD, "SGDClassifier", "decision_function predict", by="linear.classifying"),
    *methods(_SGD, "SGDRegressor", "predict", by="sgd.predicting"),
)
