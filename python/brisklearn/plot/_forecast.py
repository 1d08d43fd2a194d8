"""The fan chart."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import Annotated

import numpy as np

from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.series import check_series, index_of
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind, checked
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes
from brisklearn.timeseries import Forecast

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T][\d:.]+)?)?")
_MOST_TEXT_TICKS = 10
_Result = Annotated[
    Forecast, Kind("what AutoRegressor.forecast returns", lambda it: isinstance(it, Forecast))
]


def _read_times(times: Data, n_past: int, n_steps: int) -> Array:
    """Numbers, dates, or text that spells no dates."""
    given = as_array(times, "times")
    given = given[:, 0] if given.shape[1:] == (1,) else given
    if given.shape not in ((n_past,), (n_past + n_steps,)):
        raise ValueError(
            f"times must have one entry for each of the {n_past} values of series, or "
            f"{n_past + n_steps} with the forecast's; got shape {given.shape}."
        )
    if hasattr(given[0], "to_timestamp"):
        return np.asarray(sys.modules["pandas"].PeriodIndex(given).to_timestamp())
    with suppress(TypeError, ValueError):
        if all(map(_ISO_DATE.fullmatch, given)):
            return np.array(given.tolist(), "datetime64[us]")
    return given


def _are_dates(times: Array) -> bool:
    return times.dtype.kind == "M" or hasattr(times[0], "year")


def _positions(times: Array, count: int) -> Array:
    """Where ``count`` values lie on the axis, if the times go on evenly."""
    if isinstance(times[0], str):
        return np.arange(count)
    numbers = _canvas.matplotlib_module("dates").date2num(times) if _are_dates(times) else times
    x = as_floats(numbers, "times", "Pass numbers, dates or text.").astype(np.float64)
    check_finite(x, "times")
    step = (x[-1] - x[0]) / (len(x) - 1) if len(x) > 1 else 1
    return np.append(x, x[-1] + step * np.arange(1, count - len(x) + 1))


@checked
def forecast(series: Data, result: _Result, *, times: Data = None, ax: Axes | None = None) -> Axes:
    """Draw a series and its forecast, with a band for each prediction interval.

    Parameters
    ----------
    series : array-like of shape (n_past,)
        The fitted series, or as much of its end as you want to see.
    result : Forecast
        From ``AutoRegressor.forecast``.
    times : array-like of shape (n_past,) or (n_past + steps,), optional
        Numbers, dates, or text. Text like "2020-01-31" is read as dates; any other labels the axis.
        If only the past's are given, they are continued evenly. By default, the index of a pandas
        series if that holds dates or rising numbers, else 0, 1, ...
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> from brisklearn.datasets import load_sunspots
    >>> from brisklearn.timeseries import AutoRegressor
    >>> years, sunspots = load_sunspots(return_X_y=True)
    >>> ahead = AutoRegressor().fit(sunspots).forecast(20, level=[0.5, 0.9])
    >>> ax = forecast(sunspots[-60:], ahead, times=years[-60:])
    """
    past = check_series(series)
    if times is None:
        index = index_of(series)
        timed = index is not None and (index.dtype.kind in "iufM" or hasattr(index, "to_timestamp"))
        times = index if timed and index.is_monotonic_increasing else np.arange(len(past))
    given = _read_times(times, len(past), len(result.prediction))
    x = _positions(given, len(past) + len(result.prediction))

    ax = _canvas.axes_or_new(ax, figsize=(8, 4))
    ax.plot(x[: len(past)], past, color="0.2", linewidth=1.2, label="Observed")
    # The fan opens from the last observation.
    ahead, colour = x[len(past) - 1 :], _canvas.class_colours(1)[0]
    ax.plot(ahead, np.append(past[-1], result.prediction), color=colour, label="Forecast")
    levels = np.atleast_1d(result.level)
    lower, upper = np.atleast_2d(result.lower, result.upper)
    for rank, band in enumerate(np.argsort(levels)):
        ends = np.append(past[-1], lower[band]), np.append(past[-1], upper[band])
        shade = _canvas.paled(colour, 0.5 - 0.45 * (rank + 0.5) / len(levels))
        label, layer = f"{100 * levels[band]:g}% interval", 1 - levels[band]
        ax.fill_between(ahead, *ends, color=shade, linewidth=0, zorder=layer, label=label)
    if _are_dates(given):
        zone = getattr(given[0], "tzinfo", None)
        ax.xaxis_date(zone)
        formatter = _canvas.matplotlib_module("dates").ConciseDateFormatter
        ax.xaxis.set_major_formatter(formatter(ax.xaxis.get_major_locator(), zone))
    elif isinstance(given[0], str):
        _canvas.label_ticks(ax.xaxis, given, _MOST_TEXT_TICKS)
    for source, set_label in ((times, ax.set_xlabel), (series, ax.set_ylabel)):
        if name := getattr(source, "name", None):
            set_label(_canvas.literal(name))
    ax.legend()
    return ax
