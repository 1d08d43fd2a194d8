"""What each threshold on a score achieves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.scores import read_binary
from brisklearn._input.targets import check_targets
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Probability, checked
from brisklearn.exceptions import UndefinedMetricWarning

# Lets a weighted rate that is right on its limit pass in spite of rounding.
_SLACK = 1e-13
# The distinct scores from the highest down, and the weight of the positive rows (hits) and of the
# negative ones (alarms) at or above each.
_Sweep = tuple[Array, Array, Array]


def sweep(positive: Array, scores: Array, weights: Array | None) -> _Sweep:
    """Of one ranking of shape (n,), or of each row of unweighted ones of shape (n_rankings, n).

    NumPy sorts values with vector instructions, several times faster than it finds their order, so
    one unweighted ranking needs no argsort. Counts are float64, never of the scores' type.
    """
    if scores.ndim == 2:
        return _sweep_each(positive, scores)
    if weights is None:
        ordered = np.sort(scores)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        thresholds = ordered[starts]
        of_positives = np.sort(scores.compress(positive))
        hits = len(of_positives) - np.searchsorted(of_positives, thresholds)
        alarms = len(scores) - starts - hits
        return thresholds[::-1], hits[::-1].astype(float), alarms[::-1].astype(float)
    if not weights.all():
        positive, scores, weights = (part[weights > 0] for part in (positive, scores, weights))
    order = np.argsort(scores)[::-1]
    ordered, positive, weights = scores[order], positive[order], weights[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    hits, alarms = (np.cumsum(weights * marked)[ends] for marked in (positive, ~positive))
    return ordered[ends], hits, alarms


def _sweep_each(positive: Array, scores: Array) -> _Sweep:
    """Tied scores repeat their counts, so that all rankings keep the same length."""
    order = np.argsort(scores)[:, ::-1]
    ordered, positive = (np.take_along_axis(part, order, 1) for part in (scores, positive))
    last = scores.shape[1] - 1
    ends = np.where(ordered != np.roll(ordered, -1, 1), np.arange(last + 1), last)
    ends = np.minimum.accumulate(ends[:, ::-1], 1)[:, ::-1]
    hits = np.take_along_axis(positive.cumsum(1, float), ends, 1)
    return ordered, hits, ends + 1 - hits


def warn_of_one_class(lacking: str, consequence: str) -> None:
    warn(
        UndefinedMetricWarning,
        f"Only one class is present in y_true: it has no {lacking} rows, so {consequence}.",
    )


def _rates(counts: Array, rows: str, name: str) -> Array:
    """Running counts as shares of the last, after a leading 0."""
    if counts[-1] == 0:
        warn_of_one_class(rows, f"the {name} rate is NaN")
        return np.full(len(counts) + 1, math.nan)
    return np.append(0, counts / counts[-1])


@checked
def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false-positive and true-positive rates of ``y_score >= threshold``, for each threshold.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        Labels, and scores that are higher for the positive class.
    pos_label : label, optional
        Needed unless the labels are 0 and 1, or -1 and 1. All other classes are negative.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    drop_intermediate : bool
        Leave out points that lie midway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray of shape (n_points,)
        FP / (FP + TN) and TP / (TP + FN). The thresholds fall, starting from infinity.

    Examples
    --------
    >>> fpr, tpr, thresholds = roc_curve([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9])
    >>> tpr
    array([0. , 0.5, 0.5, 1. , 1. ])
    """
    thresholds, hits, alarms = sweep(*read_binary(y_true, y_score, pos_label, sample_weight))
    if drop_intermediate and len(hits) > 2:
        kept = np.concatenate([[True], np.logical_or(np.diff(hits, 2), np.diff(alarms, 2)), [True]])
        thresholds, hits, alarms = thresholds[kept], hits[kept], alarms[kept]
    fpr = _rates(alarms, "negative", "false-positive")
    return fpr, _rates(hits, "positive", "true-positive"), np.append([math.inf], thresholds)


@checked
def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The precision and recall of ``y_score >= threshold``, for each threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in ``roc_curve``.
    drop_intermediate : bool
        Leave out points with the same recall as both their neighbours.

    Returns
    -------
    precision, recall : ndarray of shape (n_thresholds + 1,)
        They end in 1 and 0, a point that has no threshold.
    thresholds : ndarray of shape (n_thresholds,)
        Rising.

    Examples
    --------
    >>> precision, recall, thresholds = precision_recall_curve([1, 0, 1], [0.3, 0.6, 0.9])
    >>> recall
    array([1. , 0.5, 0.5, 0. ])
    """
    counts = sweep(*read_binary(y_true, y_score, pos_label, sample_weight))
    thresholds, hits, alarms = (column[::-1] for column in counts)
    if drop_intermediate and len(hits) > 2:
        kept = np.concatenate([[True], hits[2:] != hits[:-2], [True]])
        thresholds, hits, alarms = thresholds[kept], hits[kept], alarms[kept]
    if hits[0] == 0:
        warn_of_one_class("positive", "recall is set to 1")
    recall = hits / hits[0] if hits[0] else np.ones(len(hits))
    return np.append(hits / (hits + alarms), 1), np.append(recall, 0), thresholds


def auc(x: Data, y: Data) -> float:
    """The area under the straight lines through some points, whose ``x`` only rises or only falls.

    This overstates the area under a precision-recall curve; use ``interpolated_pr_auc_score``.

    Parameters
    ----------
    x, y : array-like of shape (n_points,)
        The coordinates of the points, such as the two rates that ``roc_curve`` returns.

    Examples
    --------
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    x, y = aligned(x=x, y=y)
    across = check_targets(x, name="x")
    heights = check_targets(y, len(across), "y")
    if len(across) < 2:
        raise ValueError(f"An area needs at least 2 points, got {len(across)}.")
    steps = np.diff(across)
    if (falls := steps.min() < 0) and steps.max() > 0:
        raise ValueError("x is neither increasing nor decreasing; sort the points by x.")
    halves = heights * (-0.5 if falls else 0.5)
    steps *= halves[1:] + halves[:-1]
    return float(steps.sum())


@checked
def threshold_for(
    y_true: Data,
    y_score: Data,
    *,
    false_alarm_rate: Probability | None = None,
    precision: Probability | None = None,
    pos_label: Any = None,
    sample_weight: Data = None,
) -> float:
    """The threshold at which ``y_score >= threshold`` has the best recall within a limit.

    If several thresholds have that recall, the highest is returned. Choose it on a validation
    set, and check it on a separate test set.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in ``roc_curve``.
    false_alarm_rate : float, optional
        The highest acceptable FP / (FP + TN).
    precision : float, optional
        The lowest acceptable TP / (TP + FP). Give either limit, or both.

    Raises
    ------
    ValueError
        If no threshold within the limits finds any positive row.

    Examples
    --------
    >>> threshold_for([0, 1, 0, 1, 1], [0.1, 0.4, 0.5, 0.7, 0.9], false_alarm_rate=0)
    0.7
    """
    if false_alarm_rate is None and precision is None:
        raise ValueError("State a limit: false_alarm_rate, precision or both.")
    thresholds, hits, alarms = sweep(*read_binary(y_true, y_score, pos_label, sample_weight))
    if hits[-1] == 0 or alarms[-1] == 0:
        raise ValueError("Only one class is present in y_true; a threshold needs rows of both.")
    rates, precisions = alarms / alarms[-1], hits / (hits + alarms)
    allowed = hits > 0
    if false_alarm_rate is not None:
        lowest = rates[allowed].min()
        allowed &= rates <= false_alarm_rate * (1 + _SLACK)
        if not allowed.any():
            raise ValueError(
                f"No threshold finds a positive row at false_alarm_rate={false_alarm_rate}; "
                f"the lowest rate at which one does is {lowest:.4g}."
            )
    if precision is not None:
        highest = precisions[allowed].max()
        allowed &= precisions >= precision - _SLACK
        if not allowed.any():
            raise ValueError(
                f"No threshold reaches precision={precision}; the best is {highest:.4g}."
            )
    # An integer score beyond 2**53 stays an integer, which a float would round.
    threshold: float = thresholds[np.argmax(hits * allowed)].item()
    return threshold
