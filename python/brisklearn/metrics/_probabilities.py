"""Losses of predicted probabilities."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from brisklearn._input.labels import is_text
from brisklearn._input.scores import (
    Scored,
    find_classes,
    has_one_score,
    mark_positives,
    read_scored,
    rows_sum_to_one,
    true_columns,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import checked
from brisklearn.exceptions import DataWarning
from brisklearn.metrics._agreement import weighted_mean


def _read(y_true: Data, y_proba: Data, sample_weight: Data) -> Scored:
    true, probabilities, weights = read_scored(y_true, y_proba, sample_weight, "y_proba")
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError(
            f"y_proba must hold probabilities, but ranges from {probabilities.min()} to "
            f"{probabilities.max()}. Pass the output of predict_proba."
        )
    if probabilities.ndim == 2 and not rows_sum_to_one(probabilities):
        warn(DataWarning, "The rows of y_proba do not sum to 1; they are used as they are.")
    return true, probabilities, weights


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
    true, given, weights = _read(y_true, y_pred if y_proba is None else y_proba, sample_weight)
    margin = float(np.finfo(given.dtype).eps) if given.dtype.kind == "f" else 0.0
    if true.ndim == 2:
        chances = given.astype(np.float64)
    elif given.ndim == 2:
        codes = true_columns(true, given.shape[1], labels, "y_proba")
        chances = given[np.arange(len(given)), codes].astype(np.float64)
    else:
        chances = given.astype(np.float64)
        chances = np.where(true_columns(true, 2, labels, "y_proba"), chances, 1 - chances)
    losses = -np.log(np.clip(chances, margin, 1 - margin))
    if true.ndim == 2:
        losses = (losses * true).sum(axis=1)
    return weighted_mean(losses, weights, normalize)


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
    true, given, weights = _read(y_true, y_proba, sample_weight)
    given = given.astype(np.float64, copy=False)
    if given.ndim == 1 and has_one_score(classes := find_classes(true), given, "y_proba"):
        losses = 2 * np.square(given - _outcomes(true, classes, pos_label, labels))
    else:
        if true.ndim == 1:
            codes = true_columns(true, given.shape[1], labels, "y_proba")
            true = codes[:, None] == np.arange(given.shape[1])
        losses = np.square(given - true).sum(axis=1)
    if scale_by_half == "auto":
        scale_by_half = given.ndim == 1 or given.shape[1] == 2
    return weighted_mean(losses, weights) / (2 if scale_by_half else 1)


def _outcomes(true: Array, classes: Array, pos_label: Any, labels: Data) -> Array:
    if pos_label is None and labels is not None:
        return true_columns(true, 2, labels, "y_proba")
    if pos_label is None and not is_text(classes) and classes.tolist() not in ([0], [-1]):
        pos_label = classes[-1]
    return mark_positives(true, classes, pos_label)
