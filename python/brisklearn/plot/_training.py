"""The course of a network's training."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Estimator
from brisklearn.plot._canvas import REFERENCE_LINE, axes_or_new, matplotlib_module

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def training_curve(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """Draw a network's loss by epoch, on training and validation rows, and mark the epoch kept.

    Parameters
    ----------
    model : a fitted network, or a pipeline that ends in one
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
    ax.xaxis.set_major_locator(matplotlib_module("ticker").MaxNLocator(integer=True))
    ax.set(xlabel="Epoch", ylabel="Loss")
    ax.legend()
    return ax
