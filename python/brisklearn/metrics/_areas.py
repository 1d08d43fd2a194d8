"""Areas under ROC and precision-recall curves, for two classes or more."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from brisklearn._input.scores import Scored
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Share, check_value, checked
from brisklearn.exceptions import UndefinedMetricWarning
from brisklearn.metrics._curves import sweep, warn_of_one_class

_Average = Literal["macro", "weighted", "micro", "samples"] | None
_ONE_CLASS = "Only one class is present in y_true, and ROC AUC compares two, so it is NaN."
# Takes the arguments of ``sweep``, and gives the area of each ranking.
_Area = Callable[[Array, Array, Array | None], Any]


def _roc_area(positive: Array, scores: Array, weights: Array | None, max_fpr: float = 1) -> Any:
    counted = positive if weights is None else positive[weights > 0]
    if (counted.all(axis=-1) == counted.any(axis=-1)).any():
        warn(UndefinedMetricWarning, _ONE_CLASS)
        return np.full(scores.shape[:-1], math.nan)
    if weights is None and max_fpr == 1 and scores.ndim == 1 and scores.dtype.kind == "f":
        return _share_in_order(positive, scores)
    _, hits, alarms = sweep(positive, scores, weights)
    origin = np.zeros_like(hits[..., :1])
    fpr, tpr = (np.concatenate([origin, each / each[..., -1:]], -1) for each in (alarms, hits))
    if max_fpr == 1:
        return np.trapezoid(tpr, fpr)
    # The curve ends where the line to its first point beyond max_fpr crosses that.
    beyond = (fpr <= max_fpr).sum(axis=-1, keepdims=True)
    x0, x1, y0, y1 = (np.take_along_axis(r, beyond + k, -1) for r in (fpr, tpr) for k in (-1, 0))
    tpr = np.where(fpr > max_fpr, y0 + (y1 - y0) / (x1 - x0) * (max_fpr - x0), tpr)
    n_points = beyond.max() + 1
    area = np.trapezoid(tpr[..., :n_points], np.minimum(fpr[..., :n_points], max_fpr))
    # McClish's scale: 0.5 for the diagonal and 1 for a perfect ranking, as with the whole area.
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


def _share_in_order(positive: Array, scores: Array) -> float:
    """The share of (positive, negative) pairs whose positive scores higher, a tie being half.

    It takes a sort and no argsort. Both classes must occur, and the scores must be floats.
    """
    n_positive = int(np.count_nonzero(positive))
    # The bits of a float sort like its magnitude. Shifting the sign out makes room for the label.
    keys = scores.view(f"u{scores.itemsize}") << 1
    keys |= positive
    below_zero = scores < 0
    if below_zero.any():
        upper, upper_positives, _ = _pairs_by_magnitude(keys.compress(~below_zero))
        lower, lower_positives, lower_negatives = _pairs_by_magnitude(keys.compress(below_zero))
        # Below zero the greater magnitude is the lower score.
        half_pairs = upper + 2 * (upper_positives + lower_positives) * lower_negatives - lower
    else:
        half_pairs = _pairs_by_magnitude(keys)[0]
    return half_pairs / (2 * n_positive * (len(scores) - n_positive))


def _pairs_by_magnitude(keys: Array) -> tuple[int, int, int]:
    """Twice the pairs in order plus the tied ones; then the numbers of positives and negatives."""
    keys.sort()
    ranks = np.flatnonzero((keys.astype(np.uint8) & 1).view(bool))
    in_order_or_tied = int(ranks.sum()) - len(ranks) * (len(ranks) - 1) // 2
    # Among equal scores the negatives come first: find where they give way to the positives.
    seams = np.flatnonzero(keys[1:] ^ keys[:-1] == 1) + 1
    tied_negatives = seams - np.searchsorted(keys, keys[seams - 1])
    tied_positives = np.searchsorted(keys, keys[seams], side="right") - seams
    tied = int((tied_negatives * tied_positives).sum())
    return 2 * in_order_or_tied - tied, len(ranks), len(keys) - len(ranks)


def _precision_area(
    positive: Array, scores: Array, weights: Array | None, interpolate: bool = False
) -> Any:
    _, hits, alarms = sweep(positive, scores, weights)
    flagged, gained = hits + alarms, np.diff(hits, prepend=0)
    heights, n_positive = hits / flagged, hits[..., -1]
    if not n_positive.all():
        warn_of_one_class("positive", "the precision-recall area is set to 0")
        n_positive = np.where(n_positive > 0, n_positive, 1)
    if interpolate:
        # Between thresholds, hits grow in proportion to flagged rows, and precision moves along a
        # hyperbola from its last value towards that proportion. This is its mean on the way.
        *rankings, steps = np.nonzero(gained[..., 1:] > 0)
        start, end = (*rankings, steps), (*rankings, steps + 1)
        added = gained[end] + (alarms[end] - alarms[start])
        proportion, growth = gained[end] / added, added / flagged[start]
        heights[end] = proportion + (heights[start] - proportion) * np.log1p(growth) / growth
    return (gained * heights).sum(axis=-1) / n_positive


def _averaged(area: _Area, scored: Scored, labels: Data, average: _Average) -> Any:
    """An area over the columns of the scores, each class against the rest."""
    marks, scores, weights = scored.indicator(labels), scored.scores, scored.weights
    if average in (None, "macro") and not (scored.multi_label or marks.any(axis=0).all()):
        warn(
            UndefinedMetricWarning,
            f"y_true has no rows of the class of column {listing(np.flatnonzero(~marks.any(0)))} "
            "of y_score. average='weighted' leaves such classes out.",
        )
    if average == "micro":
        repeated = None if weights is None else np.repeat(weights, marks.shape[1])
        return float(area(marks.ravel(), scores.ravel(), repeated))
    if average == "samples":
        if weights is not None:
            marks, scores, weights = (part[weights > 0] for part in (marks, scores, weights))
        return float(np.average(area(marks, scores, None), weights=weights))
    columns, sizes = np.arange(marks.shape[1]), None
    if average == "weighted":
        sizes = (marks.T if weights is None else marks.T * weights).sum(axis=1)
        if not sizes.any():
            warn_of_one_class("positive", "the weighted average is set to 0")
            return 0.0
        columns, sizes = columns[sizes > 0], sizes[sizes > 0]
    areas = np.array([area(marks[:, column], scores[:, column], weights) for column in columns])
    return areas if average is None else float(np.average(areas, weights=sizes))


def _one_against_one(codes: Array, scores: Array, average: _Average) -> float:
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


@checked
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: _Average = "macro",
    sample_weight: Data = None,
    max_fpr: Share | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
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
        How much each row counts. By default all count alike.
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
    scored = Scored(y_true, y_score, sample_weight)
    area = functools.partial(_roc_area, max_fpr=max_fpr or 1)
    if scored.multi_label:
        return _averaged(area, scored, labels, average)
    if scored.has_one_score():
        return float(area(scored.true == scored.classes[-1], scored.scores, scored.weights))

    if multi_class == "raise":
        raise ValueError("With more than two classes, set multi_class to 'ovr' or 'ovo'.")
    if max_fpr not in (None, 1):
        raise ValueError("max_fpr is not supported with more than two classes.")
    if not scored.rows_sum_to_one():
        raise ValueError(
            "With more than two classes, y_score must hold probabilities, and its rows do not "
            "sum to 1. Pass the output of predict_proba."
        )
    if multi_class == "ovr":
        check_value("average", average, Literal["macro", "weighted", "micro"] | None)
        return _averaged(area, scored, labels, average)
    if scored.weights is not None:
        raise ValueError("sample_weight is not supported with multi_class='ovo'; use 'ovr'.")
    check_value("average", average, Literal["macro", "weighted"])
    return _one_against_one(scored.true_columns(labels), scored.scores, average)


def _pr_area(area: _Area, scored: Scored, average: _Average, pos_label: Any, labels: Data) -> Any:
    if scored.has_one_score():
        return float(area(scored.positives(pos_label), scored.scores, scored.weights))
    if pos_label != 1:
        raise ValueError("pos_label applies only to two classes; with more, leave it as 1.")
    return _averaged(area, scored, labels, average)


@checked
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: _Average = "macro",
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
    scored = Scored(y_true, y_score, sample_weight)
    return _pr_area(_precision_area, scored, average, pos_label, labels)


@checked
def interpolated_pr_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: _Average = "macro",
    pos_label: Any = 1,
    sample_weight: Data = None,
    labels: Data = None,
) -> Any:
    """The area under the precision-recall curve, with Davis and Goadrich's interpolation.

    Between two thresholds the counts of true and false positives are interpolated linearly, so
    precision follows a hyperbola, which is integrated exactly.

    Parameters
    ----------
    y_true, y_score, average, pos_label, sample_weight, labels
        As in ``average_precision_score``.

    Examples
    --------
    >>> round(interpolated_pr_auc_score([1, 0, 0, 1], [0.1, 0.1, 0.1, 0.9]), 4)
    0.8207
    """
    area = functools.partial(_precision_area, interpolate=True)
    return _pr_area(area, Scored(y_true, y_score, sample_weight), average, pos_label, labels)
