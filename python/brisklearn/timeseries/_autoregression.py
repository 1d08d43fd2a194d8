"""Autoregression by least squares, and its forecasts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.series import check_series
from brisklearn._numeric.columnwise import apply_steps
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.moments import column_moments
from brisklearn._numeric.rounding import EPSILON, precisions
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind, Natural, ProperShare, Range, check_real, checked
from brisklearn.base import BaseEstimator
from brisklearn.timeseries._uncertainty import (
    expected_path,
    nearest_random_walk,
    noise_growth,
    scatter_growth,
    without_bias,
)

_BLOCK_ROWS = 4096
# Errors below this share of a series' deviation are rounding, however exact its values.
_ROUNDING = 1e-13


def _is_listed(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


Level = float | tuple[float, ...]
Levels = ProperShare | Annotated[Iterable[float], Kind("a list of those", _is_listed)]
_Steps = Annotated[int, Range(1, 100_000)]


@dataclass(frozen=True, eq=False)
class Forecast:
    """What ``AutoRegressor.forecast`` returns.

    Attributes
    ----------
    prediction : ndarray of shape (steps,)
        The median of each coming value; without a transformation, that is also its mean.
    lower, upper : ndarray of shape (steps,), or (n_levels, steps) for a list of levels
        The ends of the prediction intervals.
    level : float, or tuple of float
        The probability with which an interval is meant to hold its value.
    """

    prediction: Array
    lower: Array
    upper: Array
    level: Level


def check_levels(level: Levels) -> Level:
    if not isinstance(level, Iterable):
        return level
    levels = tuple(check_real("level", each, 0, 1, "()") for each in level)
    if not levels:
        raise ParameterError("level is empty; give at least one, such as 0.95.")
    return levels


def _take_coefficients_as_known(state: State) -> None:
    if "coef_" in state:
        state["_plausible"] = [(np.append(state["_drift"], state["coef_"]), 1.0)]
        state["_root"] = np.zeros((state["order_"] + 1, 0))
        state["_noise"] = state["noise_std_"] / state["_scale"]
        state["_degrees_of_freedom"] = math.inf


class AutoRegressor(BaseEstimator):
    """Predicts each value of a series as a constant plus a weighted sum of those before it.

    Parameters
    ----------
    order
        The number of past values, or the information criterion that chooses it.
    max_order
        The largest order to choose from. None means 10 log₁₀(n_steps), up to a quarter of n_steps.
    transformation
        Model the logarithm or the square root. Forecasts and intervals are in the original
        units, and never negative.

    Attributes
    ----------
    order_ : int
        The number of past values that are used.
    coef_ : ndarray of shape (order_,)
        The weights of the values 1, 2, ... steps back, after the transformation.
    intercept_ : float
        The constant, after the transformation.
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

    order: Natural | Literal["aic", "bic"] = "aic"
    _: KW_ONLY
    max_order: Natural | None = None
    transformation: Literal["log", "sqrt"] | None = None

    _traits = with_traits(takes_table=False)
    _upgrades = (_take_coefficients_as_known,)

    def fit(self, series: Data) -> Self:
        """Learn from ``series``, (n_steps,): evenly spaced, oldest first, no missing values."""
        self._transformation = self.transformation
        given = check_series(series)[:, np.newaxis]
        precision = float(precisions(given)[0])
        values = _transformed(given.astype(np.float64), self._transformation)
        moments = column_moments(values)
        # A transformation or a wider type hides that the values differ only in their last bits.
        is_changed = self._transformation is not None or given.dtype != values.dtype
        is_constant = not (column_moments(given) if is_changed else moments).deviation[0]
        is_constant |= not moments.deviation[0]
        self._centre = float(moments.mean[0])
        self._scale = 1.0 if is_constant else float(moments.deviation[0])
        standard, rounding = np.zeros(len(given)), _ROUNDING
        if not is_constant:
            steps = [(np.subtract, moments.mean), (np.divide, moments.deviation)]
            standard = apply_steps(values, steps)[:, 0]
            size = math.hypot(self._centre, self._scale)
            carried = {None: size, "sqrt": size / 2, "log": 1.0}[self.transformation]
            # About twice the deviation that rounding gives the transformed values.
            rounding = max(rounding, max(precision * carried, EPSILON * size) / 2 / self._scale)

        with single_threaded_blas():
            order = self._choose_order(standard, rounding)
            misfit = self._estimate(standard, order, rounding)
        self._recent = standard[len(standard) - order :].copy()
        self.order_ = order
        self.intercept_ = float(self._scale * self._drift + self._centre * (1 - self.coef_.sum()))
        self.noise_std_ = float(self._scale * (misfit / math.sqrt(len(values) - order)))
        return self

    def _estimate(self, standard: Array, order: int, rounding: float) -> float:
        """Find the weights and how sure they are. Returns the length of the errors."""
        n_rows = len(standard) - order
        triangle = _triangle(standard, order)
        regressors, target = triangle[:, :-1], triangle[:, -1]
        left, sizes, right = np.linalg.svd(regressors, full_matrices=False)
        # A combination of lags that is only the values' rounding gets no weight.
        kept = sizes > max(rounding * math.sqrt(n_rows), _ROUNDING * sizes[0])
        inverse = right[kept].T / sizes[kept]
        weights = inverse @ (target @ left[:, kept])
        misfit = float(np.linalg.norm(regressors @ weights - target))
        self._drift, self.coef_ = float(weights[0]), weights[1:]

        # Lags that were chosen for fitting well explain about twice their share of the noise.
        spent = 1 + order * (2 if isinstance(self.order, str) else 1)
        self._degrees_of_freedom = float(max(n_rows - spent, min(3, n_rows - 1 - order)))
        self._noise = misfit / math.sqrt(self._degrees_of_freedom)
        self._root = self._noise * inverse
        unbiased = without_bias(weights, regressors, self._noise, n_rows)
        walk, chance = nearest_random_walk(unbiased, self._root)
        self._plausible = [(unbiased, 1 - chance), (walk, chance)]
        return misfit

    @checked
    def forecast(self, steps: _Steps = 1, *, level: Levels = 0.95) -> Forecast:
        """Forecast the next ``steps`` values, with a prediction interval for each ``level``.

        The intervals allow for future noise, assumed to be normal with constant variance, and for
        the errors of the estimated coefficients.
        """
        from scipy.special import stdtrit

        check_fitted(self)
        levels = check_levels(level)
        quantiles = -stdtrit(self._degrees_of_freedom, (1 - np.array(levels)) / 2)
        with np.errstate(over="ignore", invalid="ignore"), single_threaded_blas():
            path = expected_path(self._recent, np.append(self._drift, self.coef_), steps)
            deviations = [scatter_growth(self._recent, path, self.coef_, self._root)]
            for weights, chance in self._plausible:
                if chance > EPSILON:
                    noise = self._noise * noise_growth(weights[1:], steps)
                    shift = expected_path(self._recent, weights, steps) - path
                    deviations.append(math.sqrt(chance) * np.hypot(noise, shift))
            margin = np.multiply.outer(quantiles, np.hypot.reduce(deviations))
            # In halves, since the way from the centre may be longer than any float.
            prediction, lower, upper = (
                _restored(2 * (self._centre / 2 + self._scale / 2 * standard), self._transformation)
                for standard in (path, path - margin, path + margin)
            )
        finite = np.isfinite(np.vstack([lower, upper])).all(axis=0)
        if not finite.all():
            raise ValueError(
                f"The fitted model grows without bound, and overflows at step "
                f"{finite.argmin() + 1}. Forecast fewer steps."
            )
        return Forecast(prediction, lower, upper, levels)

    def _choose_order(self, standard: Array, rounding: float) -> int:
        n_steps = len(standard)
        if not isinstance(self.order, str):
            return _supported("order", self.order, n_steps)
        usual = min(int(10 * math.log10(n_steps)), n_steps // 4)
        most = usual if self.max_order is None else self.max_order
        # All orders are judged on the same rows, so one factorisation gives all their errors.
        n_rows = n_steps - _supported("max_order", most, n_steps)
        unexplained = np.cumsum(_triangle(standard, most)[:0:-1, -1] ** 2)[::-1] / n_rows
        price = 2 if self.order == "aic" else math.log(n_rows)
        scores = n_rows * np.log(unexplained.clip(rounding**2)) + price * np.arange(most + 1)
        return int(scores.argmin())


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
    for block in row_blocks(len(windows), 1, cells=_BLOCK_ROWS):
        lags, value = windows[block, 1:], windows[block, 0]
        rows = np.column_stack([np.ones(len(value)), lags, value])
        triangle = np.linalg.qr(np.vstack([triangle, rows]), mode="r")
    return triangle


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
