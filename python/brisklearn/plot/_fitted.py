"""Plots of what a fit recorded: the variance of components, and the course of training."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.valid import ProperShare, checked
from brisklearn.plot._canvas import (
    REFERENCE_LINE,
    Axes,
    axes_or_new,
    matplotlib_module,
    whole_ticks,
)


@checked
def explained_variance(
    model: Any, *, share: ProperShare | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each component's share of the variance, and their running total.

    Parameters
    ----------
    model : estimator
        A fitted PCA.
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
    ratios = np.asarray(model.explained_variance_ratio_)
    totals, count = ratios.cumsum(), len(ratios)

    ax = axes_or_new(ax)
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
    whole_ticks(ax.xaxis, min_n_ticks=1)
    ax.yaxis.set_major_formatter(matplotlib_module("ticker").PercentFormatter(1))
    ax.legend()
    return ax


def training_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a network's loss by epoch, on training and validation rows, and mark the epoch kept.

    Parameters
    ----------
    model : estimator
        A fitted network, or a pipeline that ends in one.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.
    """
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    check_fitted(model)
    if not hasattr(model, "loss_curve_"):
        raise TypeError(f"{type(model).__name__} has no loss_curve_; pass a network.")
    curves = {"Training": model.loss_curve_}
    if validation := getattr(model, "validation_loss_curve_", None):
        curves["Validation"] = validation
    ax = axes_or_new(ax)
    for label, curve in curves.items():
        ax.plot(np.arange(1, len(curve) + 1), curve, label=label, marker="o" * (len(curve) == 1))
    kept = getattr(model, "best_epoch_", len(model.loss_curve_))
    ax.axvline(kept, label=f"Kept: epoch {kept}", **REFERENCE_LINE)
    losses = np.concatenate(list(curves.values()))
    if np.nanmax(losses) > 30 * np.nanmin(losses) > 0:
        ax.set_yscale("log")
    whole_ticks(ax.xaxis)
    ax.set(xlabel="Epoch", ylabel="Loss")
    ax.legend()
    return ax
