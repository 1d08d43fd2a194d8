"""Metrics of predicted labels. We count the rows; scikit-learn's own code takes it from there."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.metrics import _classification as theirs

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.metrics.reading import (
    LENGTHS,
    averaged,
    borrowed,
    is_text,
    places,
    read_label_list,
    read_labels,
    read_weights,
)
from brisklearn._runtime.types import Array


class _Pair:
    """True and predicted labels, and stand-ins for the helpers that would read them again."""

    def __init__(self, y_true: Any, y_pred: Any, sample_weight: Any, labels: Any = None) -> None:
        self.true, self.predicted = read_labels(y_true), read_labels(y_pred)
        require(len(self.true.codes) == len(self.predicted.codes), LENGTHS)
        is_alike = is_text(self.true.levels) == is_text(self.predicted.levels)
        require(is_alike, "a mix of text and numbers")
        self.weights = read_weights(sample_weight, len(self.true.codes))
        self.labels = None if labels is None else read_label_list(labels, self.true.levels)

    @cached_property
    def classes(self) -> Array:
        return np.array(sorted({*self.true.levels, *self.predicted.levels}))

    def among(self, classes: Array) -> tuple[Array, Array]:
        """Each row's true and predicted place among the classes, or their number."""
        listed, true, predicted = classes.tolist(), self.true, self.predicted
        return (
            places(true.levels, listed)[true.codes],
            places(predicted.levels, listed)[predicted.codes],
        )

    def hits(self) -> Array:
        true, predicted = self.among(self.classes)
        return true == predicted  # type: ignore[no-any-return]

    def confusion(self, classes: Array) -> Array:
        """With a last row and column for the labels that are not among the classes."""
        true, predicted = self.among(classes)
        side = len(classes) + 1
        true *= side
        true += predicted
        table = np.bincount(true, self.weights, side * side).reshape(side, side)
        is_whole = self.weights is None or self.weights.dtype.kind == "i"
        return table.astype(np.int64, copy=False) if is_whole else table

    @cached_property
    def totals(self) -> Array:
        """The weight of the correct, predicted and true rows of each class, and of no class."""
        side = len(self.classes) + 1
        if self.weights is None and side * side <= len(self.true.codes):
            table = self.confusion(self.classes)
            totals = np.array([table.diagonal(), table.sum(axis=0), table.sum(axis=1)])
        else:
            true, predicted = self.among(self.classes)
            rows = np.where(true == predicted, true, side), predicted, true
            totals = np.array([np.bincount(row, self.weights, side + 1)[:side] for row in rows])
        # scikit-learn's counts are floats if no row is correct.
        return totals if totals[0].any() else totals.astype(np.float64)

    def per_class(self, *_: Any, labels: Any = None, samplewise: bool = False, **__: Any) -> Array:
        """For ``multilabel_confusion_matrix``."""
        require(not samplewise, "an average over samples")
        wanted = self.classes if labels is None else np.asarray(labels)
        require(is_text(wanted) == is_text(self.classes), "a mix of text and numbers")
        hits, predicted, true = self.totals[:, places(wanted, self.classes.tolist())]
        false_alarms, misses = predicted - hits, true - hits
        whole = len(self.true.codes) if self.weights is None else self.weights.sum()
        rest = whole - hits - false_alarms - misses
        return np.array([rest, false_alarms, misses, hits]).T.reshape(-1, 2, 2)

    def checked(self, y_true: Any, y_pred: Any, *_: Any) -> tuple[Any, ...]:
        """For ``_check_targets``."""
        kind = "binary" if len(self.classes) <= 2 else "multiclass"
        return kind, self.classes, y_true, y_pred, self.weights

    def run(self, function: Function, options: dict[str, Any], **more: Any) -> Any:
        return self.borrow(function, **more)(self.classes, self.classes, **options)

    def borrow(self, function: Function, **more: Any) -> Function:
        check_labels = borrowed(
            theirs._check_set_wise_labels, attach_unique=_as_they_are, _check_targets=self.checked
        )
        return borrowed(
            function,
            attach_unique=_as_they_are,
            _check_targets=self.checked,
            _check_set_wise_labels=check_labels,
            multilabel_confusion_matrix=self.per_class,
            _prf_divide=_divide,
            _nanaverage=_average_classes,
            **more,
        )


def _as_they_are(*arrays: Any) -> Any:
    return arrays


def _divide(numerator: Array, denominator: Array, *args: Any, **kwargs: Any) -> Any:
    if denominator.all():
        return numerator / denominator
    return theirs._prf_divide(numerator, denominator, *args, **kwargs)


def _average_classes(scores: Array, weights: Array | None) -> Any:
    if np.isnan(scores).any() or (weights is not None and not weights.any()):
        return theirs._nanaverage(scores, weights)
    return averaged(scores, weights)


def _pair(y_true: Any, y_pred: Any, options: dict[str, Any]) -> _Pair:
    require(options.get("average") != "samples", "an average over samples")
    return _Pair(y_true, y_pred, options.get("sample_weight"), options.get("labels"))


def _per_class_adapter(function: Function) -> Function:
    def adapter(y_true: Any, y_pred: Any, **options: Any) -> Any:
        pair = _pair(y_true, y_pred, options)
        scores = pair.borrow(theirs.precision_recall_fscore_support)
        return pair.run(
            function,
            options,
            precision_recall_fscore_support=scores,
            fbeta_score=borrowed(theirs.fbeta_score, precision_recall_fscore_support=scores),
            unique_labels=lambda *_: pair.classes,
        )

    return adapter


precision_recall_fscore_support = _per_class_adapter(theirs.precision_recall_fscore_support)
precision_score = _per_class_adapter(theirs.precision_score)
recall_score = _per_class_adapter(theirs.recall_score)
f1_score = _per_class_adapter(theirs.f1_score)
fbeta_score = _per_class_adapter(theirs.fbeta_score)
jaccard_score = _per_class_adapter(theirs.jaccard_score)
classification_report = _per_class_adapter(theirs.classification_report)


def multilabel_confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    samplewise: bool = False,
) -> Array:
    pair = _Pair(y_true, y_pred, sample_weight, labels)
    return pair.per_class(labels=pair.labels, samplewise=samplewise)


def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    pair = _Pair(y_true, y_pred, sample_weight)
    return averaged(pair.hits(), pair.weights, normalize)


def hamming_loss(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    pair = _Pair(y_true, y_pred, sample_weight)
    return averaged(~pair.hits(), pair.weights)


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> Array:
    pair = _Pair(y_true, y_pred, sample_weight, labels)
    classes = pair.classes if pair.labels is None else pair.labels
    require(len(classes) > 1, "a single label")
    require({*classes.tolist()} & {*pair.true.levels.tolist()}, "none of labels is in y_true")
    table = pair.confusion(classes)[:-1, :-1].copy()
    if normalize is None:
        return table
    sums = table.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return table / np.where(sums > 0, sums, 1)


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    pair = _Pair(y_true, y_pred, sample_weight)
    require(len(pair.classes) > 1, "a single label")
    unchanged = SimpleNamespace(fit=_as_they_are, transform=_as_they_are)
    score: float = pair.run(
        theirs.matthews_corrcoef,
        {},
        LabelEncoder=lambda: unchanged,
        confusion_matrix=lambda *_, **__: pair.confusion(pair.classes)[:-1, :-1].copy(),
    )
    return score
