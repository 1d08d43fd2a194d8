"""How much of the variance principal components explain."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from brisklearn._runtime.checks import check_real
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Estimator
from brisklearn.plot._canvas import REFERENCE_LINE, axes_or_new, matplotlib_module

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def explained_variance(
    model: Estimator, *, share: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each component's share of the variance, and their running total.

    Parameters
    ----------
    model : a fitted PCA
    share : float between 0 and 1, optional
        Mark the fewest components that explain more than this.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> from brisklearn.datasets import load_digits
    >>> from brisklearn.decomposition import PCA
    >>> ax = explained_variance(PCA().fit(load_digits().data), share=0.9)
    """
    if hasattr(model, "fit"):
        check_fitted(model)
    if not hasattr(model, "explained_variance_ratio_"):
        raise TypeError(
            f"model must be a fitted PCA, got {type(model).__name__}. Pass a pipeline's step."
        )
    if share is not None:
        share = check_real("share", share, 0, 1, "()")
    ratios = np.asarray(model.explained_variance_ratio_)
    totals, count = ratios.cumsum(), len(ratios)

    ax, ticker = axes_or_new(ax), matplotlib_module("ticker")
    marker = "o" if count <= 70 else None
    (line,) = ax.plot(np.arange(1, count + 1), totals, marker=marker, ms=3, label="Running total")
    edges = np.arange(count + 1) + 0.5
    ax.stairs(ratios, edges, fill=True, color=line.get_color(), alpha=0.4, label="Each component")
    if share is not None:
        needed = int(np.searchsorted(totals, share, "right")) + 1
        label = f"{100 * share:g}% takes " + (f"{needed}" if needed <= count else f"over {count}")
        ax.axhline(share, label=label, **REFERENCE_LINE)
        if needed <= count:
            ax.axvline(needed, **REFERENCE_LINE)
    ax.set(xlabel="Component", ylabel="Share of the variance", ylim=(0, 1.03))
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.legend()
    return ax
