"""Multilayer networks, trained by backpropagation."""

from brisklearn._runtime.stored import publish
from brisklearn.neural_network._autoencoder import Autoencoder
from brisklearn.neural_network._classifier import MLPClassifier
from brisklearn.neural_network._regressor import MLPRegressor
from brisklearn.neural_network._transfer import transfer_network

__all__ = ["Autoencoder", "MLPClassifier", "MLPRegressor", "transfer_network"]

publish(__name__)
