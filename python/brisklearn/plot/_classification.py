"""Plots of a classifier's predictions against the truth."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from brisklearn import metrics
from brisklearn._input.labels import LabelPair, Normalize
from brisklearn._input.scores import read_binary
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import checked
from brisklearn.plot import _canvas, _cells
from brisklearn.plot._canvas import Axes


def draw_reference(ax: Axes, label: str, heights: Any) -> None:
    """One such line serves all curves, and stays last in the legend."""
    for line in list(ax.lines):
        if line.get_label() == label and np.allclose(line.get_ydata(), heights):
            line.remove()
    ax.plot([0, 1], heights, label=label, **_canvas.REFERENCE_LINE)


def curve_label(name: object, score: str) -> str:
    return score if name is None else f"{_canvas.legend_label(name)} ({score})"


def _draw_curve(
    ax: Axes | None, points: Any, name: object, score: str, chance: Any, style: str = "default"
) -> Axes:
    ax = _canvas.axes_or_new(ax, figsize=(5, 5))
    ax.plot(*points, label=curve_label(name, score), drawstyle=style)
    draw_reference(ax, "Chance", chance)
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
    """Draw the confusion matrix, with a number in each cell for up to 20 classes.

    With more, the mistakes are red on a scale of their own, cells without samples stay blank, and
    very long names lose their middle. Up to 120 classes are all named, if the axes have room.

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
    draw = _cells.draw_few if len(classes) <= _cells.MOST_ANNOTATED else _cells.draw_many
    ax = draw(ax, matrix, names, normalize is not None)
    ax.set(xlabel="Predicted label", ylabel="True label")
    if sample_weight is not None:
        ax.set_title("Sums of weights" if normalize is None else "Shares of weight")
    ax.grid(False)
    return ax
