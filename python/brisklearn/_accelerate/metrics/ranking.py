"""Curves and their areas. We count the rows above each threshold; scikit-learn draws the curves."""

from typing import Any

import numpy as np
from sklearn.metrics import _ranking as theirs
from sklearn.metrics._base import _average_multiclass_ovo_score

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.metrics.reading import (
    averaged,
    borrowed,
    is_text,
    read_classes,
    read_labels,
    read_numbers,
    read_weights,
)
from brisklearn._runtime.types import Array

_ONE_CLASS = "a class without rows or weight"
# scikit-learn's weighted average is 0 below a tenth of this.
_NO_WEIGHT = 1e-7


def _counts(is_positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """The negative and the positive weight at or above each distinct score, highest first."""
    if weights is not None:
        return _weighted_counts(is_positive, scores, weights)
    # Sorting values is several times faster than sorting rows by them.
    ordered = np.sort(scores)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    thresholds = ordered[starts]
    is_rarer = 2 * np.count_nonzero(is_positive) <= len(scores)
    rare = np.sort(scores.compress(is_positive if is_rarer else ~is_positive))
    at_each = np.bincount(thresholds.searchsorted(rare), minlength=len(thresholds))
    few = at_each[::-1].cumsum().astype(np.float64)
    many = (len(scores) - starts[::-1]) - few
    negatives, positives = (many, few) if is_rarer else (few, many)
    return negatives, positives, thresholds[::-1].copy()


def _weighted_counts(
    is_positive: Array, scores: Array, weights: Array
) -> tuple[Array, Array, Array]:
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(scores[rows])[::-1]]
    ordered = scores[rows]
    is_last = np.concatenate([ordered[1:] != ordered[:-1], [True]])
    if not is_last.all():
        # Ties are added in the order of their rows: rounding decides which points roc_curve drops.
        offsets = (is_last.cumsum() - is_last) * len(scores)
        rows = np.sort(offsets + rows) - offsets
    weights, is_positive = weights[rows].astype(np.float64), is_positive[rows]
    negatives, positives = (weights * ~is_positive).cumsum(), (weights * is_positive).cumsum()
    return negatives[is_last], positives[is_last], ordered[is_last]


def _read(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> tuple[Any, ...]:
    levels, codes, _ = read_labels(y_true)
    if pos_label is None:
        found, pos_label = set(levels.tolist()), 1
        require(found <= {0, 1} or found <= {-1, 1}, "labels that need pos_label")
    require(np.ndim(pos_label) == 0 and isinstance(pos_label, str) == is_text(levels), "pos_label")
    scores = read_numbers(y_score, len(codes))
    return (levels == pos_label)[codes], scores, read_weights(sample_weight, len(codes))


def confusion_matrix_at_thresholds(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[Array, ...]:
    false, true, thresholds = _counts(*_read(y_true, y_score, pos_label, sample_weight))
    return false[-1] - false, false, true[-1] - true, true, thresholds


def _curve(function: Function, counts: tuple[Array, Array, Array], **options: Any) -> Any:
    false, true, thresholds = counts
    table = None, false, None, true, thresholds
    body = borrowed(function, confusion_matrix_at_thresholds=lambda *_, **__: table)
    return body(None, None, **options)


def _curve_adapter(function: Function) -> Function:
    def adapter(
        y_true: Any,
        y_score: Any,
        *,
        pos_label: Any = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> Any:
        return _curve(
            function, _counts(*_read(y_true, y_score, pos_label, sample_weight)), **options
        )

    return adapter


roc_curve = _curve_adapter(theirs.roc_curve)
precision_recall_curve = _curve_adapter(theirs.precision_recall_curve)


def _area(
    is_positive: Array, scores: Array, weights: Array | None = None, max_fpr: Any = None
) -> Any:
    counts = _counts(is_positive, scores, weights)
    require(counts[0][-1] > 0 and counts[1][-1] > 0, _ONE_CLASS)
    curve = _curve(theirs.roc_curve, counts)
    body = borrowed(theirs._binary_roc_auc_score, roc_curve=lambda *_, **__: curve, auc=_trapezoids)
    return body(np.array([False, True]), None, max_fpr=max_fpr)


def _trapezoids(x: Array, y: Array) -> float:
    return float(np.trapezoid(y, x))


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: Any = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    scores = read_numbers(y_score, ndim=None)
    classes, codes = read_classes(y_true, labels if scores.ndim == 2 else None)
    weights = read_weights(sample_weight, len(codes))
    require(len(scores) == len(codes), "inputs of different lengths")
    if scores.ndim == 1:
        require(len(classes) == 2, "one score per row, without exactly two classes")
        return _area(codes == 1, scores, weights, max_fpr)
    is_whole = scores.shape[1] == len(classes) > 2 and np.bincount(codes, None, len(classes)).all()
    require(is_whole, "columns of scores that do not match the classes")
    require(max_fpr is None and np.allclose(1, scores.sum(axis=1)), "max_fpr, or no probabilities")
    if multi_class == "ovo":
        require(weights is None and average in ("macro", "weighted"), "this average")
        return _average_multiclass_ovo_score(_area, codes, scores, average)
    require(multi_class == "ovr" and average != "samples", "this average")
    return _one_against_rest(_area, codes, scores, weights, average)


def _one_against_rest(
    score: Function, codes: Array, scores: Array, weights: Array | None, average: str | None
) -> Any:
    classes = np.arange(scores.shape[1])
    if average == "micro":
        repeated = None if weights is None else weights.repeat(len(classes))
        return score((codes[:, np.newaxis] == classes).ravel(), scores.ravel(), repeated)
    if average != "weighted":
        each = np.array([score(codes == code, scores[:, code], weights) for code in classes])
        return each if average is None else averaged(each, None)
    # scikit-learn adds up float32 weights as float32.
    require(weights is None or weights.dtype != np.float32, "float32 weights")
    require(weights is None or weights.sum() > _NO_WEIGHT, "weights that add up to nearly 0")
    each = _one_against_rest(score, codes, scores, weights, None)
    return averaged(each, np.bincount(codes, weights))


def _precision(is_positive: Array, scores: Array, weights: Array | None) -> float:
    counts = _counts(is_positive, scores, weights)
    require(counts[1][-1] > 0, _ONE_CLASS)
    precision, recall, _ = _curve(theirs.precision_recall_curve, counts)
    return float(((recall[:-1] - recall[1:]) * precision[:-1]).sum())


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    classes, codes = read_classes(y_true)
    scores = read_numbers(y_score, len(codes), ndim=None)
    weights = read_weights(sample_weight, len(codes))
    if scores.ndim == 1:
        require(len(classes) <= 2 and pos_label in classes, "pos_label is not one of two classes")
        return _precision(codes == classes.index(pos_label), scores, weights)
    is_whole = isinstance(y_score, np.ndarray) and scores.shape[1] == len(classes) > 2
    require(is_whole, "columns of scores that do not match the classes")
    require(pos_label == 1 and average != "samples", "this average")
    return _one_against_rest(_precision, codes, scores, weights, average)
