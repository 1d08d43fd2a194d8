"""Stochastic gradient descent as a plain loop that touches every weight at every step."""

import numpy as np
from scipy.special import expit


def slope_of(loss, y, score, epsilon):
    margin, error = y * score, score - y
    return {
        "hinge": lambda: -y * (margin <= 1),
        "perceptron": lambda: -y * (margin <= 0),
        "squared_hinge": lambda: -2 * y * max(1 - margin, 0),
        "modified_huber": lambda: -2 * y * min(max(1 - margin, 0), 2),
        "log_loss": lambda: -y * expit(-margin),
        "squared_error": lambda: error,
        "huber": lambda: min(max(error, -epsilon), epsilon),
        "epsilon_insensitive": lambda: np.sign(error) * (abs(error) > epsilon),
        "squared_epsilon_insensitive": lambda: 2 * np.sign(error) * max(abs(error) - epsilon, 0),
    }[loss]()


def rate_of(model, t):
    if model.learning_rate == "optimal":
        return 1 / (model.alpha * (model.alpha**-0.75 + t - 1))
    return model.eta0 / t**model.power_t if model.learning_rate == "invscaling" else model.eta0


def trail_of(model, X, y, weights):
    """The coefficients and the intercept after each step of ``max_iter`` epochs in order."""
    l1_share = {"l1": 1, "elasticnet": model.l1_ratio}.get(model.penalty, 0)
    strength = model.alpha * (model.penalty is not None)
    coef, taken, intercept, owed, trail = np.zeros(X.shape[1]), np.zeros(X.shape[1]), 0.0, 0.0, []
    for t, i in enumerate(np.tile(np.flatnonzero(weights), model.max_iter), 1):
        rate = rate_of(model, t)
        slope = slope_of(model.loss, y[i], X[i] @ coef + intercept, model.epsilon)
        step = -rate * slope * weights[i]
        coef = max(0, 1 - rate * strength * (1 - l1_share)) * coef + step * X[i]
        intercept += step * model.fit_intercept
        owed += rate * strength * l1_share
        shrunk = np.sign(coef) * np.maximum(np.abs(coef) - (owed + np.sign(coef) * taken), 0)
        coef, taken = shrunk, taken + (shrunk - coef)
        trail.append(np.r_[coef, intercept])
    return np.array(trail)
