"""How far a forecast may be off, given that its coefficients were estimated.

Least squares errs in two ways. Its coefficients scatter, which the delta method carries into the
forecast. And they are biased towards a quick return to the mean, which matters most for persistent
series and distant steps; Shaman and Stine's formula gives that bias to first order.
A short series may not even rule out a random walk, so that model is averaged in by its likelihood.

``weights`` are the constant followed by the coefficients of lags 1, 2, ...
"""

import math

import numpy as np

from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array

# Even on a random walk the bias is under two standard errors; on a trend the formula gives more.
_LARGEST_BIAS = 2.0
_BISECTIONS = 8


def continued(past: Array, coef: Array, inputs: Array) -> Array:
    """The values that follow ``past``, each its input plus the weighted sum of those before it."""
    path = np.concatenate([past, inputs])
    order, oldest_first = len(coef), coef[::-1].copy()
    for now in range(len(past), len(path)):
        path[now] += oldest_first.dot(path[now - order : now])
    return path[len(past) :]


def expected_path(recent: Array, weights: Array, steps: int) -> Array:
    return continued(recent, weights[1:], np.full(steps, weights[0]))


def noise_growth(coef: Array, steps: int) -> Array:
    """The deviation that errors of deviation 1 add up to in 1, 2, ... steps."""
    return np.hypot.accumulate(continued(np.zeros(len(coef)), coef, np.eye(1, steps)[0]))


def scatter_growth(recent: Array, path: Array, coef: Array, root: Array) -> Array:
    """The deviation of a forecast ``path`` whose weights have the covariance root root'."""
    require_memory(32.0 * len(path) * len(root), "This forecast", "Forecast fewer steps.")
    windows = np.lib.stride_tricks.sliding_window_view(np.append(recent, path), len(coef) + 1)
    regressors = np.column_stack([np.ones(len(path)), windows[:, -2::-1]])
    slopes = continued(np.zeros((len(coef), len(root))), coef, regressors)
    return np.asarray(np.hypot.reduce(slopes @ root, axis=1, initial=0))


def least_squares_bias(coef: Array, n_rows: int) -> Array:
    """The mean error of the estimated coefficients, in a model with a constant."""
    order = len(coef)
    row, lag = np.indices((order + 1, order + 1))
    signs = 1.0 * (row <= lag) - (row <= order - lag)
    matrix = np.diag(np.arange(order + 1.0)) + signs * (2 - (row - lag) % 2)
    return np.asarray((matrix @ np.append(1, -coef))[1:] / n_rows)


def without_bias(weights: Array, triangle: Array, noise: float, n_rows: int) -> Array:
    """As much of the correction as the data allows, and as lets the series grow no faster.

    ``triangle`` is R of the regressors' QR factorisation, and ``noise`` the errors' deviation.
    """
    step = -least_squares_bias(weights[1:], n_rows)
    # The constant makes up for the change in the mean prediction.
    step = np.append(-triangle[0, 1:] @ step / triangle[0, 0], step)
    if (size := np.linalg.norm(triangle @ step)) > _LARGEST_BIAS * noise:
        step *= _LARGEST_BIAS * noise / size
    return _moved_while_stable(weights, step)


def nearest_random_walk(weights: Array, root: Array) -> tuple[Array, float]:
    """The likeliest weights whose coefficients sum to 1, and how likely beside those given."""
    by_sum = root[1:].sum(axis=0)
    variance, shortfall = float(by_sum @ by_sum), float(1 - weights[1:].sum())
    if variance == 0 or shortfall <= 0:
        return weights, 0.0
    # Just short of 1, so that rounding does not decide whether it is stable.
    step = root @ by_sum * ((1 - 1e-6) * shortfall / variance)
    return _moved_while_stable(weights, step), math.exp(-(shortfall**2) / variance / 2)


def _moved_while_stable(weights: Array, step: Array) -> Array:
    if _is_stable(weights + step):
        return np.asarray(weights + step)
    if _is_stable(weights):
        for _ in range(_BISECTIONS):
            step = step / 2
            weights = weights + step if _is_stable(weights + step) else weights
    return weights


def _is_stable(weights: Array) -> bool:
    """Whether every partial autocorrelation is below 1, by Levinson's recursion run backwards."""
    coef = weights[1:]
    if np.abs(coef).sum() < 1:
        return True
    while len(coef) and abs(last := float(coef[-1])) < 1:
        coef = (coef[:-1] + last * coef[-2::-1]) / (1 - last * last)
    return len(coef) == 0
