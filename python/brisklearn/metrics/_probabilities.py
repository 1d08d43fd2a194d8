"""Losses of predicted probabilities."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from brisklearn._input.labels import is_text
from brisklearn._input.scores import Scored
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import checked
from brisklearn.exceptions import DataWarning
from brisklearn.metrics._agreement import weighted_mean


def _read(y_true: Data, y_proba: Data, sample_weight: Data) -> Scored:
    scored = Scored(y_true, y_proba, sample_weight, "y_proba")
    low, high = scored.scores.min(), scored.scores.max()
    if low < 0 or high > 1:
        raise ValueError(
            f"y_proba must hold probabilities, but ranges from {low} to {high}. "
            "Pass the output of predict_proba."
        )
    if scored.scores.ndim == 2 and not scored.rows_sum_to_one():
        warn(DataWarning, "The rows of y_proba do not sum to 1; they are used as they are.")
    return scored


@checked
def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = None,
) -> float:
    """The mean of -ln p, where p is the probability given to a row's true class.

    p is kept at least the machine epsilon of its type away from 0 and 1.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        Labels, or an indicator, of which every marked class adds to the loss.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        The probability of each class, in sorted order, or of the greater of two.
    normalize : bool
        False gives the sum instead of the mean.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    labels : array-like of shape (n_classes,), optional
        The classes of the columns, if ``y_true`` lacks some.
    y_pred : array-like, optional
        The name that older scripts use for ``y_proba``.

    Examples
    --------
    >>> round(log_loss(["no", "yes"], [0.5, 0.5]), 4)
    0.6931
    """
    if (y_proba is None) == (y_pred is None):
        raise TypeError("log_loss needs the probabilities once: as y_proba or as y_pred.")
    scored = _read(y_true, y_pred if y_proba is None else y_proba, sample_weight)
    chances = scored.scores
    margin = float(np.finfo(chances.dtype).eps) if chances.dtype.kind == "f" else 0.0
    if chances.ndim == 1:
        chances = np.where(scored.true_columns(labels), chances, 1 - chances.astype(np.float64))
    elif not scored.multi_label:
        chances = chances[np.arange(len(chances)), scored.true_columns(labels)]
    losses = -np.log(np.clip(chances.astype(np.float64, copy=False), margin, 1 - margin))
    if scored.multi_label:
        losses = (losses * scored.true).sum(axis=1)
    return weighted_mean(losses, scored.weights, normalize)


@checked
def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    labels: Data = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared difference between the probabilities and what happened.

    Parameters
    ----------
    y_true, sample_weight, labels
        As in ``log_loss``.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        The probability of each class, in sorted order, or of the positive one.
    pos_label : label, optional
        The class of a single column. By default the greater of two numbers, or of ``labels``.
    scale_by_half : bool or "auto"
        Halve the sum over classes, to range from 0 to 1. "auto" does so for two classes.

    Examples
    --------
    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    scored = _read(y_true, y_proba, sample_weight)
    given = scored.scores.astype(np.float64, copy=False)
    if given.ndim == 1 and scored.has_one_score():
        losses = 2 * np.square(given - _outcomes(scored, pos_label, labels))
    else:
        losses = np.square(given - scored.indicator(labels)).sum(axis=1)
    if scale_by_half == "auto":
        scale_by_half = given.ndim == 1 or given.shape[1] == 2
    return weighted_mean(losses, scored.weights) / (2 if scale_by_half else 1)


def _outcomes(scored: Scored, pos_label: Any, labels: Data) -> Array:
    if pos_label is None and labels is not None:
        return scored.true_columns(labels)
    if (
        pos_label is None
        and not is_text(scored.true)
        and scored.classes.tolist() not in ([0], [-1])
    ):
        pos_label = scored.classes[-1]
    return scored.positives(pos_label)
