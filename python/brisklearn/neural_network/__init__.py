"""Multilayer networks, trained by backpropagation."""

from brisklearn._runtime.stored import publish
from brisklearn.neural_network._autoencoder import Autoencoder
from brisklearn.neural_network._perceptrons import MLPClassifier, MLPRegressor
from brisklearn.neural_network._transfer import transfer_network

__all__ = ["Autoencoder", "MLPClassifier", "MLPRegressor", "transfer_network"]

publish(__name__)
