"""A network in plain NumPy, with the textbook's formulas."""

import numpy as np
from scipy.special import expit, log_softmax, softmax, xlogy

UNITS = {
    "identity": (lambda z: z, lambda z: np.ones_like(z)),
    "logistic": (expit, lambda z: expit(z) * expit(-z)),
    "tanh": (np.tanh, lambda z: 1 / np.cosh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
}
LOSSES = {
    "softmax_entropy": lambda z, t: -t * log_softmax(z, axis=1),
    "sigmoid_entropy": lambda z, t: t * np.logaddexp(0, -z) + (1 - t) * np.logaddexp(0, z),
    "sigmoid_squares": lambda z, t: (expit(z) - t) ** 2 / 2,
    "squares": lambda z, t: (z - t) ** 2 / 2,
    "poisson": lambda z, t: np.exp(z) - t + xlogy(t, t) - t * z,
}


def forward(coefs, intercepts, activation, X):
    """The inputs and the sums of each layer."""
    inputs, sums = [X], []
    for coef, bias in zip(coefs, intercepts, strict=True):
        sums.append(inputs[-1] @ coef + bias)
        inputs.append(UNITS[activation][0](sums[-1]))
    return inputs[:-1], sums


def mean_loss(coefs, intercepts, activation, loss, X, targets, weights=None):
    scores = forward(coefs, intercepts, activation, X)[1][-1]
    return np.average(LOSSES[loss](scores, targets).sum(axis=1), weights=weights)


def softmax_gradients(coefs, intercepts, activation, X, targets, l2, l1):
    """Of a batch's mean penalised cross-entropy: for all weights, and then all biases."""
    inputs, sums = forward(coefs, intercepts, activation, X)
    delta = softmax(sums[-1], axis=1) - targets
    of_coefs, of_biases = [], []
    for layer in reversed(range(len(coefs))):
        penalty = l2 * coefs[layer] + l1 * np.sign(coefs[layer])
        of_coefs.insert(0, (inputs[layer].T @ delta + penalty) / len(X))
        of_biases.insert(0, delta.mean(axis=0))
        if layer:
            delta = delta @ coefs[layer].T * UNITS[activation][1](sums[layer - 1])
    return of_coefs + of_biases
