"""Areas under ROC and precision-recall curves, for two classes or more."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from brisklearn._input.scores import (
    check_one_score,
    column_classes,
    find_classes,
    mark_positives,
    read_scored,
    rows_sum_to_one,
)
from brisklearn._runtime.checks import check_choice, check_real
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import UndefinedMetricWarning
from brisklearn.metrics._curves import warn_of_one_class
from brisklearn.metrics._ranking import share_in_order, sweep

_AVERAGES = (None, "macro", "weighted", "micro", "samples")
_ONE_CLASS = "Only one class is present in y_true, and ROC AUC compares two, so it is NaN."
# Takes which rows are positive, their scores and their weights.
_Area = Callable[[Array, Array, Array | None], float]


def _roc_area(positive: Array, scores: Array, weights: Array | None, max_fpr: float = 1) -> float:
    counted = positive if weights is None else positive[weights > 0]
    if counted.all() or not counted.any():
        warn(UndefinedMetricWarning, _ONE_CLASS)
        return math.nan
    if weights is None and max_fpr == 1 and scores.dtype.kind == "f":
        return share_in_order(positive, scores)
    _, hits, alarms = sweep(positive, scores, weights)
    fpr, tpr = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
    if max_fpr == 1:
        return float(np.trapezoid(tpr, fpr))
    inside = int(np.searchsorted(fpr, max_fpr, side="right"))
    crossing = slice(inside - 1, inside + 1)
    height = np.interp(max_fpr, fpr[crossing], tpr[crossing])
    area = np.trapezoid(np.append(tpr[:inside], height), np.append(fpr[:inside], max_fpr))
    # McClish's scale: 0.5 for the diagonal and 1 for a perfect ranking, as with the whole area.
    chance = max_fpr**2 / 2
    return float(1 + (area - chance) / (max_fpr - chance)) / 2


def _precision_area(
    positive: Array, scores: Array, weights: Array | None, interpolate: bool
) -> float:
    _, hits, alarms = sweep(positive, scores, weights)
    if hits[-1] == 0:
        warn_of_one_class("positive", "the precision-recall area is set to 0")
        return 0.0
    flagged = hits + alarms
    gained = np.diff(hits, prepend=0)
    heights = hits / flagged
    if interpolate:
        # Between thresholds, hits grow in proportion to flagged rows, and precision moves along a
        # hyperbola from its last value towards that proportion. This is its mean on the way.
        steps = np.flatnonzero(gained[1:] > 0)
        added = gained[steps + 1] + np.diff(alarms)[steps]
        proportion, growth = gained[steps + 1] / added, added / flagged[steps]
        heights[steps + 1] = proportion + (heights[steps] - proportion) * np.log1p(growth) / growth
    return float((gained * heights).sum() / hits[-1])


def _averaged(
    area: _Area, marks: Array, scores: Array, weights: Array | None, average: str | None
) -> Any:
    """An area over the columns of an indicator and of its scores."""
    if average == "micro":
        repeated = None if weights is None else np.repeat(weights, marks.shape[1])
        return area(marks.ravel(), scores.ravel(), repeated)
    shares = None
    if average == "samples":
        shares, weights = weights, None
    else:
        marks, scores = marks.T, scores.T
        if average == "weighted":
            shares = (marks if weights is None else marks * weights).sum(axis=1)
            if not shares.any():
                warn_of_one_class("positive", "the weighted average is set to 0")
                return 0.0
    kept = np.arange(len(marks)) if shares is None else np.flatnonzero(shares)
    areas = np.array([area(marks[entry], scores[entry], weights) for entry in kept])
    if average is None:
        return areas
    return float(np.average(areas, weights=None if shares is None else shares[kept]))


def _one_against_rest(
    area: _Area, codes: Array, scores: Array, weights: Array | None, average: str | None
) -> Any:
    marks = codes[:, None] == np.arange(scores.shape[1])
    if average in (None, "macro") and not marks.any(axis=0).all():
        warn(
            UndefinedMetricWarning,
            f"y_true has no rows of the class of column {listing(np.flatnonzero(~marks.any(0)))} "
            "of y_score. average='weighted' leaves such classes out.",
        )
    return _averaged(area, marks, scores, weights, average)


def _one_against_one(codes: Array, scores: Array, average: str | None) -> float:
    """Hand and Till's measure, over the pairs of classes that occur."""
    members = {code: np.flatnonzero(codes == code) for code in np.unique(codes).tolist()}
    if len(members) < 2:
        warn(UndefinedMetricWarning, _ONE_CLASS)
        return math.nan
    areas, sizes = [], []
    for pair in itertools.combinations(members, 2):
        rows = np.concatenate([members[code] for code in pair])
        areas.append(sum(_roc_area(codes[rows] == c, scores[rows, c], None) for c in pair) / 2)
        sizes.append(len(rows))
    return float(np.average(areas, weights=sizes if average == "weighted" else None))


def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    It is NaN, with a warning, if ``y_true`` has only one class.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        Labels, or a multi-label indicator.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        With two classes, any score of the greater label. With more, the probability of each
        class, in sorted order.
    average : {"macro", "weighted", "micro", "samples"} or None
        How the areas of several classes are combined, as in ``precision_score``.
    sample_weight : array-like of shape (n_samples,), optional
    max_fpr : float, optional
        Use the curve only up to this false-positive rate, scaled so that chance is still 0.5.
    multi_class : {"raise", "ovr", "ovo"}
        With more than two classes, set each against the rest, or against each other one.
    labels : array-like of shape (n_classes,), optional
        The classes of the columns, if ``y_true`` lacks some.

    Examples
    --------
    >>> roc_auc_score(["no", "yes", "no", "yes"], [0.2, 0.3, 0.6, 0.9])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else check_real("max_fpr", max_fpr, 0, 1, "(]")
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    area = functools.partial(_roc_area, max_fpr=limit)
    if true.ndim == 2:
        return _averaged(area, true, scores, weights, average)
    classes = find_classes(true)
    if len(classes) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
        return area(true == classes[-1], check_one_score(scores), weights)

    _check_column_per_class(scores, classes)
    if multi_class == "raise":
        raise ValueError("With more than two classes, set multi_class to 'ovr' or 'ovo'.")
    if limit != 1:
        raise ValueError("max_fpr is not supported with more than two classes.")
    if not rows_sum_to_one(scores):
        raise ValueError(
            "With more than two classes, y_score must hold probabilities, and its rows do not "
            "sum to 1. Pass the output of predict_proba."
        )
    codes = column_classes(true, scores.shape[1], labels, "y_score")[1]
    if multi_class == "ovr":
        check_choice("average", average, (None, "macro", "weighted", "micro"))
        return _one_against_rest(area, codes, scores, weights, average)
    if weights is not None:
        raise ValueError("sample_weight is not supported with multi_class='ovo'; use 'ovr'.")
    return _one_against_one(codes, scores, check_choice("average", average, ("macro", "weighted")))


def _check_column_per_class(scores: Array, classes: Array) -> None:
    if scores.ndim == 1:
        raise ValueError(
            f"y_true has {len(classes)} classes ({listing(classes)}), so y_score needs a column "
            "for each, as predict_proba gives."
        )


def _precision_recall_area(
    y_true: Data,
    y_score: Data,
    average: str | None,
    pos_label: Any,
    sample_weight: Data,
    labels: Data,
    interpolate: bool,
) -> Any:
    check_choice("average", average, _AVERAGES)
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    area = functools.partial(_precision_area, interpolate=interpolate)
    if true.ndim == 1:
        classes = find_classes(true)
        if len(classes) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
            return area(mark_positives(true, classes, pos_label), check_one_score(scores), weights)
        _check_column_per_class(scores, classes)
    if pos_label != 1:
        raise ValueError("pos_label applies only to two classes; with more, leave it as 1.")
    if true.ndim == 2:
        return _averaged(area, true, scores, weights, average)
    codes = column_classes(true, scores.shape[1], labels, "y_score")[1]
    return _one_against_rest(area, codes, scores, weights, average)


def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Data = None,
    labels: Data = None,
) -> Any:
    """The mean, over the positive rows, of the precision at each one's score.

    Parameters
    ----------
    y_true, average, sample_weight, labels
        As in ``roc_auc_score``. With more than two classes, each is set against the rest.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Any score of the positive class, or of each class in sorted order.
    pos_label : label
        The positive one of two classes.

    Examples
    --------
    >>> average_precision_score([1, 0, 0, 1], [0.1, 0.2, 0.3, 0.9])
    0.75
    """
    return _precision_recall_area(
        y_true, y_score, average, pos_label, sample_weight, labels, interpolate=False
    )


def interpolated_pr_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Data = None,
    labels: Data = None,
) -> Any:
    """The area under the precision-recall curve, with Davis and Goadrich's interpolation.

    Between two thresholds the counts of true and false positives are interpolated linearly, so
    precision follows a hyperbola, which is integrated exactly. The arguments are those of
    ``average_precision_score``.

    Examples
    --------
    >>> round(interpolated_pr_auc_score([1, 0, 0, 1], [0.1, 0.1, 0.1, 0.9]), 4)
    0.8207
    """
    return _precision_recall_area(
        y_true, y_score, average, pos_label, sample_weight, labels, interpolate=True
    )
