"""Autoregression by least squares, and its forecasts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from brisklearn._estimator import atomic, check_fitted
from brisklearn._memory import require_memory
from brisklearn._parameters import ParameterError, check_choice, check_integer, check_real
from brisklearn._threads import single_threaded_blas
from brisklearn._traits import Traits
from brisklearn._typing import Array, Data
from brisklearn.base import BaseEstimator
from brisklearn.preprocessing._columnwise import column_moments
from brisklearn.timeseries._series import check_series

_BLOCK_ROWS = 4096
_MOST_STEPS = 100_000
# Errors below this share of a series' deviation are rounding.
_ROUNDING = 1e-13

Level = float | tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Forecast:
    """What ``AutoRegressor.forecast`` returns.

    Attributes
    ----------
    prediction : ndarray of shape (steps,)
        The median of each coming value; without a transformation, that is also its mean.
    lower, upper : ndarray of shape (steps,), or (n_levels, steps) for a list of levels
    level : float, or tuple of float
    """

    prediction: Array
    lower: Array
    upper: Array
    level: Level


def check_levels(level: Any) -> Level:
    if isinstance(level, str) or not isinstance(level, Iterable):
        return check_real("level", level, 0, 1, "()")
    levels = tuple(check_real("level", each, 0, 1, "()") for each in level)
    if not levels:
        raise ParameterError("level is empty; give at least one, such as 0.95.")
    return levels


class AutoRegressor(BaseEstimator):
    """Predicts each value of a series as a constant plus a weighted sum of those before it.

    Parameters
    ----------
    order : int, "aic" or "bic"
        The number of past values, or the information criterion that chooses it.
    max_order : int, optional
        The largest order to choose from. By default 10 log₁₀(n_steps), up to a quarter of n_steps.
    transformation : None, "log" or "sqrt"
        Model the logarithm or the square root. Forecasts and their ranges are in the original
        units, and never negative.

    Attributes
    ----------
    order_ : int
    coef_ : ndarray of shape (order_,)
        The weights of the values 1, 2, ... steps back, after the transformation.
    intercept_ : float
    noise_std_ : float
        The root mean square of the one-step errors, after the transformation.

    Examples
    --------
    >>> from brisklearn.datasets import load_sunspots
    >>> model = AutoRegressor(transformation="sqrt").fit(load_sunspots().target)
    >>> ahead = model.forecast(20, level=[0.5, 0.9])
    >>> model.order_, ahead.prediction.shape, ahead.lower.shape
    (9, (20,), (2, 20))
    """

    def __init__(
        self,
        order: int | str = "aic",
        *,
        max_order: int | None = None,
        transformation: str | None = None,
    ) -> None:
        self.order = order
        self.max_order = max_order
        self.transformation = transformation

    @atomic
    def fit(self, series: Data) -> Self:
        """Learn from ``series``, (n_steps,): evenly spaced, oldest first, without gaps."""
        self._transformation = check_choice(
            "transformation", self.transformation, (None, "log", "sqrt")
        )
        values = _transformed(check_series(series), self._transformation)
        moments = column_moments(values[:, np.newaxis])
        self._centre, self._scale = float(moments.mean[0]), float(moments.deviation[0]) or 1.0
        standard = (values - self._centre) / self._scale

        with single_threaded_blas():
            order = self._choose_order(standard)
            triangle = _triangle(standard, order)
            weights = np.linalg.lstsq(triangle[:, :-1], triangle[:, -1], rcond=_ROUNDING)[0]
            misfit = np.linalg.norm(triangle[:, :-1] @ weights - triangle[:, -1])
        self._drift = float(weights[0])
        self._recent = standard[len(standard) - order :].copy()
        self.order_ = order
        self.coef_ = weights[1:]
        self.intercept_ = float(self._scale * weights[0] + self._centre * (1 - self.coef_.sum()))
        self.noise_std_ = float(self._scale * misfit / math.sqrt(len(values) - order))
        return self

    def forecast(self, steps: int = 1, *, level: float | Iterable[float] = 0.95) -> Forecast:
        """The ``steps`` values after the fitted series, with a range at each certainty ``level``.

        The ranges assume normal errors of constant size, and take the coefficients as known.
        """
        from scipy.special import ndtri

        check_fitted(self)
        steps = check_integer("steps", steps, 1, _MOST_STEPS)
        levels = check_levels(level)
        with np.errstate(over="ignore", invalid="ignore"):
            path = _continued(self._recent, self.coef_, self._drift, steps)
            # How much of one error remains 0, 1, ... steps later.
            shock = np.append(np.zeros(self.order_), 1.0)
            echoes = np.append(1.0, _continued(shock, self.coef_, 0.0, steps - 1))
            deviation = self.noise_std_ * np.hypot.accumulate(echoes)
            margin = np.multiply.outer(-ndtri((1 - np.array(levels)) / 2), deviation)
            middle = self._centre + self._scale * path
            prediction, lower, upper = (
                _restored(values, self._transformation)
                for values in (middle, middle - margin, middle + margin)
            )
        finite = np.isfinite(np.vstack([lower, upper])).all(axis=0)
        if not finite.all():
            raise ValueError(
                f"The fitted model grows without bound, and overflows at step "
                f"{finite.argmin() + 1}. Forecast fewer steps."
            )
        return Forecast(prediction, lower, upper, levels)

    def _choose_order(self, standard: Array) -> int:
        n_steps = len(standard)
        if self.max_order is None:
            most = min(int(10 * math.log10(n_steps)), n_steps // 4)
        else:
            most = check_integer("max_order", self.max_order, 0)
        if not isinstance(self.order, str):
            return _supported("order", check_integer("order", self.order, 0), n_steps)
        criterion = check_choice("order", self.order, ("aic", "bic"))
        # All orders are judged on the same rows, so one factorisation gives all their errors.
        n_rows = n_steps - _supported("max_order", most, n_steps)
        unexplained = np.cumsum(_triangle(standard, most)[:0:-1, -1] ** 2)[::-1] / n_rows
        price = 2 if criterion == "aic" else math.log(n_rows)
        scores = n_rows * np.log(unexplained.clip(_ROUNDING**2)) + price * np.arange(most + 1)
        return int(scores.argmin())

    def _traits(self) -> Traits:
        return replace(super()._traits(), takes_table=False)


def _supported(name: str, order: int, n_steps: int) -> int:
    # There must be more equations than coefficients, or no error is left to measure.
    if n_steps < 2 * order + 2:
        raise ValueError(
            f"{name}={order} needs at least {2 * order + 2} values, but series has {n_steps}."
        )
    require_memory(32 * order * (order + _BLOCK_ROWS), f"{name}={order}", "Lower it.")
    return order


def _triangle(values: Array, order: int) -> Any:
    """R of the QR factorisation of the table [1, lag 1, ..., lag ``order``, value]."""
    windows = np.lib.stride_tricks.sliding_window_view(values, order + 1)[:, ::-1]
    triangle: Any = np.empty((0, order + 2))
    for start in range(0, len(windows), _BLOCK_ROWS):
        block = windows[start : start + _BLOCK_ROWS]
        rows = np.column_stack([np.ones(len(block)), block[:, 1:], block[:, 0]])
        triangle = np.linalg.qr(np.vstack([triangle, rows]), mode="r")
    return triangle


def _continued(past: Array, coef: Array, drift: float, steps: int) -> Array:
    path = np.append(past, np.empty(steps))
    for now in range(len(past), len(path)):
        path[now] = drift + (path[now - len(coef) : now] * coef[::-1]).sum()
    return path[len(past) :]


def _transformed(values: Array, transformation: str | None) -> Any:
    if transformation is None:
        return values
    lowest = values.min()
    if lowest < 0 or (lowest == 0 and transformation == "log"):
        raise ValueError(
            f"transformation={transformation!r} cannot take the value {lowest:g} at position "
            f"{values.argmin()} of series. Use {'None' if lowest < 0 else repr('sqrt')} instead."
        )
    return np.log(values) if transformation == "log" else np.sqrt(values)


def _restored(values: Array, transformation: str | None) -> Any:
    if transformation is None:
        return values
    return np.exp(values) if transformation == "log" else np.square(values.clip(0))
