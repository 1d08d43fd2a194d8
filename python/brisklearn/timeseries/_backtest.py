"""Judging a forecaster by the forecasts that it would have made."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from brisklearn._input.series import check_series
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Kind, Verbose, checked
from brisklearn.base import clone
from brisklearn.timeseries._autoregression import AutoRegressor, Level, Levels, check_levels

_Forecaster = Annotated[
    Any, Kind("one with a forecast method, like AutoRegressor", lambda it: hasattr(it, "forecast"))
]


@dataclass(frozen=True, eq=False)
class Backtest:
    """What ``backtest`` returns.

    Attributes
    ----------
    level : float, or tuple of float
        The probability with which an interval is meant to hold its value.
    coverage, mean_width : float, or ndarray of shape (n_levels,) for a list of levels
        The share of the actual values inside their intervals, and the intervals' mean width.
    mean_absolute_error : float
        The mean size of the errors of ``prediction``.
    naive_error : float
        The mean absolute error of just repeating the last known value.
    actual, prediction : ndarray of shape (test_size,)
        The last values of the series, and their forecasts.
    lower, upper : ndarray of shape (test_size,), or (n_levels, test_size)
        The ends of their prediction intervals.
    """

    level: Level
    coverage: float | Array
    mean_width: float | Array
    mean_absolute_error: float
    naive_error: float
    actual: Array = field(repr=False)
    prediction: Array = field(repr=False)
    lower: Array = field(repr=False)
    upper: Array = field(repr=False)


@checked
def backtest(
    model: _Forecaster,
    series: Data,
    *,
    test_size: Count,
    steps: Count = 1,
    level: Levels = 0.95,
    window: Count | None = None,
    verbose: Verbose = False,
) -> Backtest:
    """Forecast each of the last values of a series from a fresh fit to those before it.

    Parameters
    ----------
    model : AutoRegressor, or an estimator with its ``fit`` and ``forecast``
        It is cloned for every forecast, so even its order is chosen from the past alone.
    series : array-like of shape (n_steps,)
        Evenly spaced, oldest first, with no missing values.
    test_size : int
        How many of the last values to forecast.
    steps : int
        How far ahead each forecast looks.
    level : float or list of float
        The probability with which an interval is meant to hold its value, or several.
    window : int, optional
        Fit to at most this many of the latest values; by default to all.
    verbose : bool
        Show a progress bar.

    Examples
    --------
    >>> from brisklearn.datasets import load_sunspots
    >>> result = backtest(AutoRegressor(9), load_sunspots().target, test_size=50)
    >>> result.mean_absolute_error < result.naive_error
    True
    """
    values, levels = check_series(series), check_levels(level)
    first_end = len(values) - test_size - steps + 1
    if first_end < 1:
        raise ValueError(
            f"test_size={test_size} and steps={steps} leave none of the {len(values)} values of "
            "series to fit to. Lower test_size."
        )

    prediction = np.empty(test_size)
    lower, upper = np.empty((2, *np.shape(levels), test_size))
    # Held once here, the guard costs each of the many small fits nothing.
    with (
        progress_bar(verbose, test_size, "Backtest", "fit") as bar,
        single_threaded_blas() if isinstance(model, AutoRegressor) else nullcontext(),
    ):
        for place, end in enumerate(range(first_end, first_end + test_size)):
            start = max(0, end - window) if window else 0
            try:
                ahead = clone(model).fit(values[start:end].copy()).forecast(steps, level=levels)
            except ValueError as error:
                error.add_note(f"The backtest was fitting to series[{start}:{end}].")
                raise
            prediction[place] = ahead.prediction[-1]
            lower[..., place], upper[..., place] = ahead.lower[..., -1], ahead.upper[..., -1]
            bar.update()

    actual = values[-test_size:].astype(np.float64)
    coverage = ((lower <= actual) & (actual <= upper)).mean(axis=-1)
    width = (upper - lower).mean(axis=-1)
    return Backtest(
        level=levels,
        coverage=coverage if coverage.ndim else float(coverage),
        mean_width=width if width.ndim else float(width),
        mean_absolute_error=float(np.abs(actual - prediction).mean()),
        naive_error=float(np.abs(actual - values[first_end - 1 : -steps]).mean()),
        actual=actual,
        prediction=prediction,
        lower=lower,
        upper=upper,
    )
