"""How far predicted labels agree with the true ones, over all classes at once."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.labels import read_pair
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import checked
from brisklearn._scoring.confusion import Normalize, labelled_confusion
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning


@checked
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted correctly, or with ``normalize=False`` their number.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_labels)
        Labels, or multi-label indicators, of which a whole row must match.
    normalize : bool
        False gives the number of correct rows, or their weight, instead of the share.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> accuracy_score(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.75
    """
    pair = read_pair(y_true, y_pred, sample_weight)
    return weighted_mean(pair.correct(), pair.weights, normalize)


def weighted_mean(values: Array, weights: Array | None, normalize: bool = True) -> float:
    """The mean over rows; without ``normalize``, the sum."""
    if weights is None:
        return float(values.sum() / (len(values) if normalize else 1))
    return float((values * weights).sum() / (weights.sum() if normalize else 1))


@checked
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in ``y_true``, so that a rare class counts fully.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    adjusted : bool
        Rescale so that guessing scores 0.

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    pair = read_pair(y_true, y_pred, sample_weight, "balanced_accuracy_score")
    correct, predicted, actual = pair.totals()
    present = actual > 0
    if predicted[~present].any():
        strangers = listing(pair.classes[~present & (predicted > 0)])
        warn(DataWarning, f"y_pred contains classes not in y_true: {strangers}.")
    score = float(np.mean(correct[present] / actual[present]))
    if not adjusted:
        return score
    chance = 1 / int(present.sum())
    if chance == 1:
        warn(UndefinedMetricWarning, "y_true has only one class, so the adjusted score is NaN.")
        return math.nan
    return (score - chance) / (1 - chance)


@checked
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: Normalize = None,
) -> Array:
    """Count the rows of each true class (down) by predicted class (across).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    labels : array-like of shape (n_classes,), optional
        The classes to count, in order. By default all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    normalize : {"true", "pred", "all"}, optional
        Make each row, each column or the whole matrix sum to 1.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)

    Examples
    --------
    >>> confusion_matrix(["no", "no", "yes"], ["no", "yes", "yes"])
    array([[1, 1],
           [0, 1]])
    """
    pair = read_pair(y_true, y_pred, sample_weight, "confusion_matrix")
    matrix = labelled_confusion(pair, labels, normalize)[1]
    counts_rows = sample_weight is not None and np.asarray(sample_weight).dtype.kind in "biu"
    if not counts_rows or normalize is not None:
        return matrix
    if 2**53 <= matrix.max() < 1.5 * 2**63:  # Rounded, so add again as integers.
        given = aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)[2]
        whole = replace(pair, weights=np.asarray(given).astype(np.uint64))
        matrix = labelled_confusion(whole, labels, None)[1]
    return matrix.astype(np.int64 if matrix.max() < 2**63 else np.float64)


def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted labels, from -1 to 1; 0 if either is constant.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> matthews_corrcoef([0, 0, 1, 1], [1, 1, 0, 0])
    -1.0
    """
    totals = read_pair(y_true, y_pred, sample_weight, "matthews_corrcoef").totals()
    if np.count_nonzero(totals[1:], axis=1).min() < 2:
        return 0.0
    # A power of two keeps the squares in range and the counts exact.
    correct, predicted, actual = np.ldexp(totals, -math.frexp(totals.max())[1])
    whole = actual.sum()
    covariance = correct.sum() * whole - (actual * predicted).sum()
    spreads = [(side * (side.sum() - side)).sum() for side in (actual, predicted)]
    return float(covariance / math.sqrt(spreads[0] * spreads[1]))
