"""Precision, recall, F-scores and specificity: ratios taken for each class, then averaged."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.labels import LabelPair, check_label_list, check_pos_label, positions
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Kind, Range, checked
from brisklearn.exceptions import UndefinedMetricWarning


def _is_fallback(value: object) -> bool:
    return isinstance(value, Real) and (value in (0, 1) or math.isnan(value))


ZeroDivision = Literal["warn"] | Annotated[float, Kind("0, 1 or NaN", _is_fallback)]
Average = Literal["binary", "micro", "macro", "weighted", "samples"] | None
_Beta = Annotated[float, Range(0, math.inf, "[]")]
_CAUSES = {
    "precision": "no predicted",
    "recall": "no true",
    "f-score": "neither true nor predicted",
    "specificity": "no negative",
}


class Tally:
    """The counts behind the ratios: one entry per class, or per row for ``average="samples"``."""

    def __init__(self, pair: LabelPair, labels: Data, pos_label: Any, average: Average) -> None:
        self.average, self.classes = average, _chosen_classes(pair, labels, pos_label, average)
        place = positions(self.classes, pair.classes)
        if average == "samples":
            true, guessed = pair.true[:, place], pair.predicted[:, place]
            counts = np.array([each.sum(axis=1) for each in (true & guessed, guessed, true, ~true)])
        else:
            # The added column of zeros stands for the labels that the data lacks.
            totals = np.concatenate([pair.totals(), np.zeros((3, 1), dtype=np.int64)], axis=1)
            counts = np.array([*totals, _negatives(pair, totals[2])])[:, place]
        if average == "micro":
            counts = counts.sum(axis=1, keepdims=True)
        self.correct, self.predicted, self.actual, self.negatives = counts
        self.weights = {"samples": pair.weights, "weighted": self.actual}.get(str(average))

    def score(self, name: str, zero_division: Any, beta: float = 1, quiet: bool = False) -> Any:
        numerator, denominator = self._fraction(name, beta)
        defined = denominator > 0
        ratios = np.full(len(defined), 0.0 if zero_division == "warn" else float(zero_division))
        np.divide(numerator, denominator, out=ratios, where=defined)
        if zero_division == "warn" and not (quiet or defined.all()):
            if self.average == "samples":
                where = f"{np.count_nonzero(~defined)} row(s) with {_CAUSES[name]} labels"
            else:
                classes = self.classes if self.average == "micro" else self.classes[~defined]
                where = f"label(s) {listing(classes)}, with {_CAUSES[name]} samples"
            warn(
                UndefinedMetricWarning,
                f"{name.capitalize()} is ill-defined for {where}, and is set to 0. "
                "Choose the value with zero_division.",
            )
        if self.average is None:
            return ratios
        known = ~np.isnan(ratios)
        if self.weights is not None and self.weights[known].any():
            return float(np.average(ratios[known], weights=self.weights[known]))
        return float(ratios[known].mean()) if known.any() else math.nan

    def _fraction(self, name: str, beta: float) -> tuple[Array, Array]:
        if name == "specificity":
            false_alarms = self.predicted - self.correct
            return np.maximum(self.negatives - false_alarms, 0), self.negatives
        if name == "precision":
            return self.correct, self.predicted
        if name == "recall" or beta > 1e100:
            return self.correct, self.actual
        return (1 + beta**2) * self.correct, beta**2 * self.actual + self.predicted


def _chosen_classes(pair: LabelPair, labels: Data, pos_label: Any, average: Average) -> Array:
    if average == "binary":
        if pair.multi_label or len(pair.classes) > 2:
            found = "multi-label" if pair.multi_label else f"multiclass ({listing(pair.classes)})"
            raise ValueError(
                f"The labels are {found}, but average='binary'. "
                "Set average to 'macro', 'weighted', 'micro' or None."
            )
        check_pos_label(pos_label, pair.classes)
        return np.array([pos_label])
    if pos_label not in (None, 1) and np.asarray(labels, object).tolist() != [pos_label]:
        warn(
            UserWarning,
            f"pos_label={pos_label!r} has no effect with average={average!r}. To score that class "
            "alone, pass labels=[pos_label].",
        )
    if average == "samples" and not pair.multi_label:
        raise ValueError("average='samples' needs multi-label input; use 'micro' or 'macro'.")
    if labels is None:
        return pair.classes
    chosen = check_label_list(labels, pair.classes)
    if pair.multi_label and not np.isin(chosen, pair.classes).all():
        raise ValueError(
            f"With multi-label input, labels are column numbers below {len(pair.classes)}; "
            f"got {listing(chosen)}."
        )
    return chosen


def _negatives(pair: LabelPair, actual: Array) -> Array:
    """The weight outside each class: exactly 0 where there is none, whatever the rounding."""
    if not pair.multi_label:
        return np.asarray(actual.sum() - actual)
    if pair.weights is None:
        return len(pair.true) - actual
    return np.append((~pair.true * pair.weights[:, None]).sum(axis=0), 0)


@checked
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: _Beta = 1.0,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and the number of true rows, by default for each class.

    With an ``average`` the scores are floats and the support is None.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, beta
        As in ``fbeta_score``.
    warn_for : collection of str
        The scores that warn when they are 0/0.

    Examples
    --------
    >>> precision_recall_fscore_support([0, 0, 1], [0, 1, 1])[1]
    array([0.5, 1. ])
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    precision, recall, f_score = (
        counts.score(name, zero_division, beta, quiet=name not in warn_for)
        for name in ("precision", "recall", "f-score")
    )
    return precision, recall, f_score, counts.actual if average is None else None


@checked
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TP / (TP + FP): the share of the rows predicted positive that are positive.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_labels)
        Labels, or multi-label indicators.
    labels : array-like, optional
        The classes to score, in order, unless ``average="binary"``. By default all, sorted.
    pos_label : label
        The class to score when ``average="binary"``.
    average : {"binary", "macro", "weighted", "micro", "samples"} or None
        "macro" is the plain mean over classes and "weighted" weighs them by size. "micro" pools
        their counts. "samples" scores each row of an indicator. None gives each class's score.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    zero_division : "warn", 0, 1 or NaN
        The value of 0/0. "warn" is 0 with a warning; NaN is left out of averages.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if ``average`` is None

    Examples
    --------
    >>> precision_score(["ham", "spam", "ham"], ["spam", "spam", "ham"], pos_label="spam")
    0.5
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    return counts.score("precision", zero_division)


@checked
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TP / (TP + FN): the share of the positive rows that are found.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in ``precision_score``.

    Examples
    --------
    >>> recall_score([1, 1, 0], [1, 0, 0])
    0.5
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    return counts.score("recall", zero_division)


@checked
def specificity_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TN / (TN + FP): the share of the negative rows that raise no alarm.

    This is 1 minus the false-positive rate.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in ``precision_score``.

    Examples
    --------
    >>> specificity_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
    0.75
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    return counts.score("specificity", zero_division)


@checked
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in ``precision_score``.

    Examples
    --------
    >>> f1_score([1, 1, 1, 0], [1, 0, 0, 0])
    0.5
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    return counts.score("f-score", zero_division)


@checked
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: _Beta,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The F-score in which recall matters ``beta`` times as much as precision.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in ``precision_score``.
    beta : float
        1 gives F1, 0 the precision, and infinity the recall.

    Examples
    --------
    >>> fbeta_score([1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1], beta=2)
    0.5
    """
    counts = Tally(LabelPair(y_true, y_pred, sample_weight), labels, pos_label, average)
    return counts.score("f-score", zero_division, beta)
