"""Newton's steps on the likelihood, with the average information in place of its curvature.

That is the mean of the observed and the expected information, in which their dear terms cancel. It
is positive semi-definite, and costs less than the gradient. With a length scale for each of many
columns, these steps do in tens what takes L-BFGS-B hundreds.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array

_MOST_STEPS = 150
# How far a logarithm moves where the information does not hold it back. Steps end if they still
# fail at the shortest.
_LONGEST_REACH, _SHORTEST_REACH = 2.0, 1e-2
# A hyperparameter whose slope is far below this stays where it is.
_FLAT = 1e-8
# The peak is reached when all that is left to gain is below this share of the log-likelihood.
_LEAST_GAIN = 1e-6


class Survey(NamedTuple):
    value: float
    gradient: Array
    root: Array  # root' root is the average information


def near_peak(
    survey: Callable[[Array, float], Survey], theta: Array, bounds: Array
) -> tuple[float, Array, bool]:
    """The best likelihood found, its theta, and whether that is the peak within the bounds.

    ``survey`` takes a theta and the value to beat.
    """
    (low, high), reach, share = bounds.T, 1.0, 1.0
    here = survey(theta, -math.inf)
    for _ in range(_MOST_STEPS if math.isfinite(here.value) else 0):
        is_free = np.where(here.gradient > 0, theta < high, theta > low)
        step = np.zeros(len(theta))
        step[is_free] = _step(here.gradient[is_free], here.root[:, is_free], reach)
        # A short reach shortens the step by no more than its own factor.
        left = (step * here.gradient).sum() / min(reach, 1)
        if not left > 0 or reach < _SHORTEST_REACH:
            break
        if left < _LEAST_GAIN * max(abs(here.value), 1):
            return here.value, theta, True
        trial = (theta + share * step.clip(-reach, reach)).clip(low, high)
        there = survey(trial, here.value)
        if there.value > here.value:
            theta, here = trial, there
            reach, share = min(1.5 * reach, _LONGEST_REACH), min(1.5 * share, 1)
        else:
            reach, share = reach / 2, share / 2
    return here.value, theta, False


def _step(gradient: Array, root: Array, reach: float) -> Array:
    """Each hyperparameter is damped by its own slope, so the damping vanishes at the peak."""
    from scipy.linalg.blas import dsyrk
    from scipy.linalg.lapack import dposv

    if len(gradient) == 0:
        return gradient
    unit = np.sqrt(reach / (np.abs(gradient) + _FLAT))
    root, slopes, is_tall = root * unit, gradient * unit, len(root) >= len(gradient)
    system = dsyrk(1.0, root, trans=is_tall) + np.eye(min(root.shape))
    _, solved, has_failed = dposv(system, slopes if is_tall else np.einsum("ij,j", root, slopes))
    if has_failed:
        return np.zeros(len(gradient))
    return np.asarray(unit * (solved if is_tall else slopes - np.einsum("ij,i", root, solved)))
