"""The table of a classifier's scores by class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from brisklearn._input.labels import LabelPair
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Natural, checked
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.metrics._agreement import weighted_mean
from brisklearn.metrics._per_class import Average, Tally, ZeroDivision

_SCORES = ("precision", "recall", "f-score")
_COLUMNS = ("precision", "recall", "f1-score", "support")
# The name of each line of the table, and its value in each column.
_Lines = list[tuple[str, list[Any]]]


@checked
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Iterable[Any] | None = None,
    sample_weight: Data = None,
    digits: Natural = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Precision, recall and F1 of each class, and the accuracy beside that of the majority class.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, zero_division
        As in ``precision_score``.
    target_names : sequence of str, optional
        A name to show for each class.
    digits : int
        Decimals in the text.
    output_dict : bool
        Return the table as a dict by row, with scikit-learn's keys, instead of text.

    Examples
    --------
    >>> print(classification_report(["ok"] * 8 + ["ill"] * 2, ["ok"] * 9 + ["ill"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             ill       1.00      0.50      0.67         2
              ok       0.89      1.00      0.94         8
    <BLANKLINE>
        accuracy                           0.90        10
       macro avg       0.94      0.75      0.80        10
    weighted avg       0.91      0.90      0.89        10
    <BLANKLINE>
    Accuracy is 0.90; always predicting the majority class, 'ok', gives 0.80.
    <BLANKLINE>
    """
    if digits > 17:
        raise UnsupportedParameterError(f"digits must be at most 17, got {digits}.")
    pair = LabelPair(y_true, y_pred, sample_weight)
    counts = Tally(pair, labels, None, None)
    names = [str(name) for name in (counts.classes if target_names is None else target_names)]
    if len(names) != len(counts.classes):
        raise ValueError(
            f"target_names has {len(names)} names for {len(counts.classes)} classes "
            f"({listing(counts.classes)}). List the classes that they name in labels."
        )
    scores = [counts.score(name, zero_division) for name in _SCORES]
    by_class = list(zip(names, np.column_stack([*scores, counts.actual]).tolist(), strict=True))

    support = float(counts.actual.sum())
    accuracy = weighted_mean(pair.correct(), pair.weights)
    summary: _Lines = []
    averages: list[Average] = ["micro", "macro", "weighted"]
    if pair.multi_label:
        averages.append("samples")
    elif set(pair.classes.tolist()) <= set(counts.classes.tolist()):
        averages.remove("micro")  # Over all classes, each micro average is the accuracy.
        summary.append(("accuracy", [None, None, accuracy, support]))
    for average in averages:
        pooled = Tally(pair, labels, None, average)
        means = [pooled.score(name, zero_division, quiet=average != "samples") for name in _SCORES]
        summary.append((f"{average} avg", [*means, support]))

    if output_dict:
        return _as_dict(by_class + summary)
    text = _as_text(by_class, summary, digits)
    if pair.multi_label:
        return text
    sizes = pair.totals()[2]
    majority = pair.classes.tolist()[sizes.argmax()]
    name = dict(zip(counts.classes.tolist(), names, strict=True)).get(majority, str(majority))
    return f"{text}\n{_baseline(accuracy, sizes.max() / sizes.sum(), name, digits)}\n"


def _as_dict(rows: _Lines) -> dict[str, Any]:
    table = {
        name: values[2] if values[0] is None else dict(zip(_COLUMNS, values, strict=True))
        for name, values in rows
    }
    if len(table) < len(rows):
        raise ValueError(
            "Two rows of the report have the same name, so a dict would lose one. "
            "Give the classes distinct target_names."
        )
    return table


def _as_text(by_class: _Lines, summary: _Lines, digits: int) -> str:
    name_width = max(len(name) for name, _ in by_class + summary)
    width = max(9, digits + 2)
    support_digits = 0 if all(values[3].is_integer() for _, values in by_class) else digits

    def line(name: str, cells: Any) -> str:
        return f"{name:>{name_width}} " + "".join(f" {cell:>{width}}" for cell in cells) + "\n"

    def row(name: str, values: list[Any]) -> str:
        scores = ["" if value is None else f"{value:.{digits}f}" for value in values[:3]]
        return line(name, [*scores, f"{values[3]:.{support_digits}f}"])

    blocks = ["".join(row(*entry) for entry in block) for block in (by_class, summary)]
    return "\n".join([line("", _COLUMNS), *blocks])


def _baseline(accuracy: float, majority_share: float, name: str, digits: int) -> str:
    # On a rare class both figures would round to 1.00, which hides what the line is for.
    def blurred() -> bool:
        rounded = [round(value, digits) for value in (accuracy, majority_share)]
        merged = rounded[0] == rounded[1] and abs(accuracy - majority_share) > 1e-9
        return merged or rounded[0] == 1 > accuracy or rounded[1] == 1 > majority_share

    while digits < 8 and blurred():
        digits += 1
    return (
        f"Accuracy is {accuracy:.{digits}f}; always predicting the majority class, {name!r}, "
        f"gives {majority_share:.{digits}f}."
    )
