"""How a network or a booster learnt."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes


@dataclass(frozen=True)
class _History:
    training: Any
    validation: Any
    kept: int
    step: str = "epoch"
    first_step: int = 1
    measure: str = "Loss"


def _history(model: Any) -> _History:
    if hasattr(model, "loss_curve_"):
        losses, validation = model.loss_curve_, getattr(model, "validation_loss_curve_", None)
        return _History(losses, validation or [], getattr(model, "best_epoch_", len(losses)))
    if not hasattr(model, "do_early_stopping_"):
        raise TypeError(
            f"{type(model).__name__} has no loss_curve_; pass a network or histogram boosting."
        )
    if len(model.train_score_) == 0:
        raise ValueError(
            "Boosting records its scores only with early stopping. Fit with early_stopping=True, "
            "and raise n_iter_no_change to see more rounds."
        )
    name = model.scoring if isinstance(model.scoring, str) else "score"
    sign = -1 if name == "loss" else 1
    curves = sign * model.train_score_, sign * model.validation_score_
    kept = getattr(model, "best_iteration_", model.n_iter_)
    return _History(*curves, kept, "round", 0, {"loss": "Loss", "score": "Score"}.get(name, name))


def training_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the loss on training and validation rows by epoch or round, and mark the one kept.

    Parameters
    ----------
    model : estimator
        A fitted network, histogram boosting with early stopping, or a pipeline that ends in one.
        Boosting shows the ``scoring`` that it watched.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.
    """
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    check_fitted(model)
    history = _history(model)
    ax = _canvas.axes_or_new(ax)
    for label, curve in ("Training", history.training), ("Validation", history.validation):
        if len(curve):
            steps = history.first_step + np.arange(len(curve))
            ax.plot(steps, curve, label=label, marker="o" * (len(curve) == 1))
    ax.axvline(history.kept, label=f"Kept: {history.step} {history.kept}", **_canvas.REFERENCE_LINE)
    values = np.concatenate([history.training, history.validation])
    if history.measure == "Loss" and np.nanmax(values) > 30 * np.nanmin(values) > 0:
        ax.set_yscale("log")
    _canvas.whole_ticks(ax.xaxis)
    ax.set(xlabel=history.step.capitalize(), ylabel=history.measure)
    ax.legend()
    return ax
