"""The reliability diagram."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._numeric.reliability import Bins, Strategy, in_bins, read_forecasts
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, checked
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes
from brisklearn.plot._classification import curve_label, draw_reference

_NORMAL_975 = 1.959963984540054


@checked
def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Any = None,
    n_bins: Count = 10,
    strategy: Strategy = "quantile",
    sample_weight: Data = None,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the reliability diagram: the observed rate against the predicted probability.

    A calibrated model follows the diagonal. Each bin has a 95% interval for its rate, and the
    legend gives the Brier score. For a rare event the axes end where the curves do.

    Parameters
    ----------
    y_true, y_prob, pos_label, n_bins, strategy, sample_weight
        As in ``calibration.calibration_curve``, but by default ten bins with equally many samples.
    name : str, optional
        The curve's name, to tell several on the same axes apart.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> ax = calibration_curve([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9], n_bins=2, name="forest")
    """
    forecasts = read_forecasts(y_true, y_prob, pos_label, sample_weight)
    bins = in_bins(forecasts, n_bins, strategy)
    errors = forecasts.probabilities - forecasts.is_positive
    label = curve_label(name, f"Brier {np.average(errors**2, weights=forecasts.weights):#.3g}")
    ax = _canvas.axes_or_new(ax, figsize=(5, 5))
    earlier = ax.get_ylim()[1] / 1.02 if ax.lines else 0
    (line,) = ax.plot(bins.predicted, bins.observed, marker="o", markersize=4, label=label)
    low, high = _wilson_interval(bins)
    ax.vlines(bins.predicted, low, high, colors=line.get_color(), alpha=0.5, linewidths=1.2)
    draw_reference(ax, "Perfectly calibrated", [0, 1])
    reach = 1.1 * max(bins.predicted.max(), high.max())
    top = max(earlier, reach if reach < 0.5 else 1)
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top), aspect="equal")
    ax.set(xlabel="Mean predicted probability", ylabel="Observed share of positives")
    ax.legend(loc="best", fontsize="small")
    return ax


def _wilson_interval(bins: Bins) -> tuple[Array, Array]:
    rate, extra = bins.observed, _NORMAL_975**2 / bins.sizes
    half = np.sqrt(extra * rate * (1 - rate) + extra**2 / 4)
    return (rate + extra / 2 - half) / (1 + extra), (rate + extra / 2 + half) / (1 + extra)
