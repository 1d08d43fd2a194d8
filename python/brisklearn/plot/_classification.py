"""Plots of a classifier's predictions against the truth."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from brisklearn import metrics
from brisklearn._input.labels import LabelPair, Normalize
from brisklearn._input.scores import read_binary
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import checked
from brisklearn.plot import _canvas
from brisklearn.plot._canvas import Axes

# Beyond this many classes, numbers no longer fit in the cells.
_MOST_ANNOTATED = 20


def _draw_curve(
    ax: Axes | None, points: Any, name: object, score: str, chance: Any, style: str = "default"
) -> Axes:
    ax = _canvas.axes_or_new(ax, figsize=(5, 5))
    label = score if name is None else f"{_canvas.legend_label(name)} ({score})"
    ax.plot(*points, label=label, drawstyle=style)
    # One line of chance serves all curves, and stays last in the legend.
    for line in list(ax.lines):
        if line.get_label() == "Chance" and np.allclose(line.get_ydata(), chance):
            line.remove()
    ax.plot([0, 1], chance, label="Chance", **_canvas.REFERENCE_LINE)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ROC curve, with its area in the legend.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in ``metrics.roc_curve``.
    name : str, optional
        The curve's name, to tell several on the same axes apart.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> ax = roc_curve([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9], name="forest")
    """
    positive, scores, weights = read_binary(y_true, y_score, pos_label, sample_weight)
    fpr, tpr, _ = metrics.roc_curve(positive, scores, sample_weight=weights)
    if np.isnan([fpr[0], tpr[0]]).any():
        raise ValueError("Only one class is present in y_true; a ROC curve needs rows of both.")
    ax = _draw_curve(ax, (fpr, tpr), name, f"AUC {metrics.auc(fpr, tpr):.3f}", [0, 1])
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
    ax.legend(loc="lower right")
    return ax


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall, in steps whose area is the average precision (AP).

    Chance is the share of positive rows, or of their weight.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight, name, ax
        As in ``roc_curve``.

    Examples
    --------
    >>> ax = precision_recall_curve(["ill", "well", "ill"], [0.3, 0.6, 0.9], pos_label="ill")
    """
    positive, scores, weights = read_binary(y_true, y_score, pos_label, sample_weight)
    chance = np.average(positive, weights=weights)
    if chance == 0:
        raise ValueError("Only one class is present in y_true; recall needs positive rows.")
    precision, recall, _ = metrics.precision_recall_curve(
        positive, scores, sample_weight=weights, drop_intermediate=True
    )
    area = metrics.average_precision_score(positive, scores, sample_weight=weights)
    ax = _draw_curve(ax, (recall, precision), name, f"AP {area:.3f}", [chance] * 2, "steps-post")
    ax.set(xlabel="Recall", ylabel="Precision")
    ax.legend(loc="best" if len(recall) < 10_000 else "lower left")
    return ax


@checked
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    display_labels: Iterable[Any] | None = None,
    sample_weight: Data = None,
    normalize: Normalize = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, with numbers in the cells for up to 20 classes.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, normalize
        As in ``metrics.confusion_matrix``.
    display_labels : sequence of str, optional
        A name to show for each class.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure. It is returned.

    Examples
    --------
    >>> ax = confusion_matrix(["cat", "dog", "dog"], ["cat", "dog", "cat"], normalize="true")
    """
    pair = LabelPair(y_true, y_pred, sample_weight, "confusion_matrix")
    classes, matrix = pair.confusion(labels, normalize)
    names = list(classes if display_labels is None else display_labels)
    if len(names) != len(classes):
        raise ValueError(f"display_labels has {len(names)} names for {len(classes)} classes.")
    side = min(9.0, max(4.5, 2 + 0.4 * len(classes))) + max(0, _canvas.room_for(names) - 1)
    ax = _canvas.axes_or_new(ax, figsize=(side + 0.5, side))
    image = ax.imshow(matrix, cmap="Blues", vmin=0, vmax=matrix.max() or 1, interpolation="nearest")
    if len(classes) > _MOST_ANNOTATED:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
    else:
        _write_cells(ax, matrix, normalize is not None)
    _canvas.label_ticks(ax.xaxis, names)
    _canvas.label_ticks(ax.yaxis, names)
    ax.set(xlabel="Predicted label", ylabel="True label")
    if sample_weight is not None:
        ax.set_title("Sums of weights" if normalize is None else "Shares of weight")
    ax.grid(False)
    return ax


def _write_cells(ax: Axes, matrix: Array, shares: bool) -> None:
    size = "medium" if len(matrix) <= 6 else "small"
    for (row, column), value in np.ndenumerate(matrix):
        if not shares:
            text = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        else:  # A rare mistake must not read as none.
            text = "0" if value == 0 else "<.01" if value < 0.005 else f"{value:.2f}"
        colour = "white" if value > 0.6 * matrix.max() else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
