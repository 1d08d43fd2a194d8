"""Labels to be scored: reading and encoding them, and pairing true with predicted ones."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from brisklearn._input.alignment import matched
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import (
    check_labels,
    check_weights,
    encode_labels,
    warn_of_twin_labels,
)
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning, UnsupportedParameterError

# Sorting is slower than a look-up table for integer labels that span less than this.
_TABLE_SPAN = 1 << 16


def is_text(labels: Array) -> bool:
    # Integers beyond 64 bits are objects too.
    if labels.dtype.kind == "O":
        return labels.size == 0 or isinstance(labels.flat[0], str)
    return labels.dtype.kind in "UT"


def squeezed(values: Array, name: str) -> Array:
    """A single column as a vector; no rows at all are refused."""
    if len(values) == 0:
        raise ValueError(f"{name} is empty; a metric needs at least one row.")
    return values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values


def read_labels(y: Data, name: str, n_rows: int | None = None) -> Array:
    """Labels of shape (n,), or a multi-label indicator as booleans of shape (n, n_labels)."""
    try:
        labels = squeezed(check_labels(y, n_rows, name, two_d=True), name)
    except ValueError as error:
        if name == "y_pred" and "label type: continuous" in str(error):
            raise ValueError(
                "y_pred holds continuous values, and this metric compares labels. Pass the output "
                "of predict, or apply a threshold to the scores."
            ) from None
        raise
    if labels.dtype.kind == "f" and float(np.abs(labels).max()) >= 2**53:
        warn(
            DataWarning,
            f"{name} is read as floats, which cannot tell integers beyond 2**53 apart. Keep such "
            "labels as 64-bit integers or as text throughout.",
        )
    if labels.ndim == 1:
        return labels.astype(object) if labels.dtype.kind == "T" else labels
    if labels.dtype.kind not in "biuf" or ((labels != 0) & (labels != 1)).any():
        raise ValueError(
            f"{name} has {labels.shape[1]} columns, so it must be a multi-label indicator of 0 and "
            "1. Multi-class multi-output labels are not supported; score each column by itself."
        )
    return labels.astype(bool, copy=False)


def refuse_multi_label(labels: Array, what: str) -> Array:
    if labels.ndim == 2:
        raise ValueError(
            f"{what} does not support multi-label input, and got shape {labels.shape}. Pass one "
            "label per row; argmax(axis=1) undoes a one-hot encoding."
        )
    return labels


def encode(labels: Array) -> tuple[Array, Array]:
    """``encode_labels``, without the sort where the labels are small integers."""
    if labels.dtype.kind in "biu" and len(labels) > 1000:
        low, high = int(labels.min()), int(labels.max())
        if -_TABLE_SPAN < low <= high < _TABLE_SPAN:
            offsets = labels.astype(np.intp, copy=False) - low
            present = np.bincount(offsets) > 0
            codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
            return (np.flatnonzero(present) + low).astype(labels.dtype), codes
    classes, codes = encode_labels(labels)
    return classes, codes.astype(np.intp)


def positions(wanted: Array, among: Array) -> Array:
    """Where each of ``wanted`` stands in ``among``, or ``len(among)`` if it is not there."""
    index = {label: position for position, label in enumerate(among.tolist())}
    return np.fromiter(map(index.get, wanted.tolist(), repeat(len(among))), np.intp, len(wanted))


def check_label_list(labels: Data, found: Array) -> Array:
    """The ``labels`` argument: distinct labels of the same kind as those ``found`` in the data."""
    listed = check_labels(labels, name="labels")
    if len(listed) == 0:
        raise ValueError("labels is empty; list at least one label, or pass None.")
    if len(set(listed.tolist())) != len(listed):
        raise UnsupportedParameterError(f"labels must not repeat a label, got {listing(listed)}.")
    if is_text(listed) != is_text(found):
        raise ValueError(f"labels lists {listing(listed)}, but the data holds {listing(found)}.")
    return listed


def check_pos_label(pos_label: Any, classes: Array) -> None:
    """Refuse a positive label that cannot be one of two classes, even an absent one."""
    if as_array(pos_label, "pos_label").ndim:
        raise ValueError(f"pos_label must be a single label, got {pos_label!r:.60}.")
    could_be_absent = len(classes) == 1 and isinstance(pos_label, str) == is_text(classes)
    if pos_label not in classes.tolist() and not could_be_absent:
        raise ValueError(
            f"pos_label={pos_label!r} is not a valid label: the labels are {listing(classes)}. "
            "Pass the positive one as pos_label."
        )


@dataclass(frozen=True)
class LabelPair:
    """True and predicted labels as positions in ``classes``, or as two boolean indicators."""

    classes: Array
    true: Array
    predicted: Array
    weights: Array | None

    @property
    def multi_label(self) -> bool:
        return self.true.ndim == 2

    def correct(self) -> Array:
        matches: Array = self.true == self.predicted
        return np.asarray(matches.all(axis=1)) if self.multi_label else matches

    def totals(self) -> Array:
        """Per class, the weight of its correct, predicted and true rows: shape (3, n_classes)."""
        if self.multi_label:
            scale = 1 if self.weights is None else self.weights[:, None]
            marks = (self.true & self.predicted, self.predicted, self.true)
            return np.array([(marked * scale).sum(axis=0) for marked in marks])
        count = len(self.classes)
        if self.weights is None and count * count <= len(self.true):
            cells = np.bincount(self.true * count + self.predicted, minlength=count * count)
            table = cells.reshape(count, count)
            return np.array([table.diagonal(), table.sum(axis=0), table.sum(axis=1)])
        hits = np.where(self.correct(), self.true, count)
        rows = (hits, self.predicted, self.true)
        return np.array([np.bincount(codes, self.weights, count + 1)[:count] for codes in rows])


def read_pair(
    y_true: Data, y_pred: Data, sample_weight: Data, single_label_for: str | None = None
) -> LabelPair:
    """Check and encode both sets of labels. ``single_label_for`` names what refuses indicators."""
    y_true, y_pred, weights = matched(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true = read_labels(y_true, "y_true")
    predicted = read_labels(y_pred, "y_pred", len(true))
    weights = check_weights(weights, len(true))
    if true.shape != predicted.shape:
        raise ValueError(
            f"y_true has shape {true.shape} and y_pred {predicted.shape}. Both must hold one label "
            "per row, or both be multi-label indicators with the same columns."
        )
    if single_label_for is not None:
        refuse_multi_label(true, single_label_for)
    if true.ndim == 2:
        return LabelPair(np.arange(true.shape[1]), true, predicted, weights)

    true_classes, true_codes = encode(true)
    predicted_classes, predicted_codes = encode(predicted)
    if true_classes.tolist() == predicted_classes.tolist():
        warn_of_twin_labels(true_classes)
        return LabelPair(true_classes, true_codes, predicted_codes, weights)
    both = f"y_true holds {listing(true_classes)}; y_pred holds {listing(predicted_classes)}"
    kinds = [labels.dtype.kind for labels in (true, predicted)]
    if is_text(true) != is_text(predicted) or kinds.count("S") == 1:
        raise ValueError(f"The labels are of different types: {both}. Convert one to the other.")
    classes = _union(true_classes, predicted_classes)
    # One class on each side is an ordinary miss, as in leave-one-out, unless only spelling differs.
    if len(classes) == len(true_classes) + len(predicted_classes) and (
        len(classes) > 2 or _differ_in_spelling(*classes.tolist())
    ):
        warn(DataWarning, f"No predicted label is among the true labels: {both}. Check spelling.")
    else:
        warn_of_twin_labels(classes)
    true = positions(true_classes, classes)[true_codes]
    predicted = positions(predicted_classes, classes)[predicted_codes]
    return LabelPair(classes, true, predicted, weights)


def _union(first: Array, second: Array) -> Array:
    classes = np.union1d(first, second)
    is_converted = classes.dtype.kind == "f" and first.dtype.kind != second.dtype.kind
    if is_converted and max(classes[-1], -classes[0]) >= 2**53:
        # Python compares its numbers exactly.
        return np.array(sorted({*first.tolist(), *second.tolist()}), dtype=object)
    return classes


def _differ_in_spelling(first: object, second: object) -> bool:
    if not (isinstance(first, str) and isinstance(second, str)):
        return False
    return first.strip(" .'\"").casefold() == second.strip(" .'\"").casefold()
