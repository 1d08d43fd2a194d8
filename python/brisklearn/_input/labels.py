"""Labels to be scored: reading and encoding them, and pairing true with predicted ones."""

from itertools import repeat
from typing import Any, Literal

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import (
    check_labels,
    check_weights,
    encode_labels,
    warn_of_twin_labels,
)
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning, UnsupportedParameterError

# A matrix of more classes takes over 3 GB, and means that the labels are really identifiers.
MOST_CLASSES = 20_000
Normalize = Literal["true", "pred", "all"] | None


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


class LabelPair:
    """True and predicted labels as positions in ``classes``, or as two boolean indicators."""

    def __init__(self, y_true: Data, y_pred: Data, weights: Data, single_for: str = "") -> None:
        """``single_for`` names a metric that refuses indicators."""
        y_true, y_pred, weights = aligned(y_true=y_true, y_pred=y_pred, sample_weight=weights)
        true = read_labels(y_true, "y_true")
        predicted = read_labels(y_pred, "y_pred", len(true))
        self.weights = check_weights(weights, len(true))
        if true.shape != predicted.shape:
            raise ValueError(
                f"y_true has shape {true.shape} and y_pred {predicted.shape}. Both must hold one "
                "label per row, or both be multi-label indicators with the same columns."
            )
        if single_for:
            refuse_multi_label(true, single_for)
        self.multi_label = true.ndim == 2
        self.classes, self.true, self.predicted = _encode_alike(true, predicted)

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

    def confusion(self, labels: Data, normalize: Normalize) -> tuple[Array, Array]:
        """The classes, and their confusion matrix."""
        classes, true, predicted = self.classes, self.true, self.predicted
        if labels is not None:
            classes = check_label_list(labels, self.classes)
            place = positions(self.classes, classes)
            true, predicted = place[true], place[predicted]
            if true.min() == len(classes):
                raise ValueError(f"None of labels ({listing(classes)}) occurs in y_true.")
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"A confusion matrix is limited to {MOST_CLASSES:,} classes, and these labels have "
                f"{len(classes):,}. Choose some with labels=."
            )
        side = len(classes) + 1  # The last row and column collect the labels that were left out.
        require_memory(16 * side**2, "This confusion matrix", "Choose classes with labels=.")
        weights = np.int64(1) if self.weights is None else self.weights
        cells = np.zeros(side * side, weights.dtype)
        np.add.at(cells, true * side + predicted, weights)
        matrix = cells.reshape(side, side)[:-1, :-1].copy()
        if normalize is None:
            return classes, matrix
        sums = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        return classes, matrix / np.where(sums > 0, sums, 1)


def _encode_alike(true: Array, predicted: Array) -> tuple[Array, Array, Array]:
    """The classes of both, and the positions of each among those."""
    if true.ndim == 2:
        return np.arange(true.shape[1]), true, predicted
    true_classes, true_codes = encode_labels(true, np.intp)
    predicted_classes, predicted_codes = encode_labels(predicted, np.intp)
    if true_classes.tolist() == predicted_classes.tolist():
        warn_of_twin_labels(true_classes)
        return true_classes, true_codes, predicted_codes
    both = f"y_true holds {listing(true_classes)}; y_pred holds {listing(predicted_classes)}"
    kinds = [labels.dtype.kind for labels in (true, predicted)]
    if is_text(true) != is_text(predicted) or kinds.count("S") == 1:
        raise ValueError(f"The labels are of different types: {both}. Convert one to the other.")
    classes = _union(true_classes, predicted_classes)
    # One class on each side is an ordinary miss, as in leave-one-out, unless only spelling differs.
    is_disjoint = len(classes) == len(true_classes) + len(predicted_classes)
    if is_disjoint and (len(classes) > 2 or _differ_in_spelling(classes)):
        warn(DataWarning, f"No predicted label is among the true labels: {both}. Check spelling.")
    else:
        warn_of_twin_labels(classes)
    true = positions(true_classes, classes)[true_codes]
    return classes, true, positions(predicted_classes, classes)[predicted_codes]


def _union(first: Array, second: Array) -> Array:
    classes = np.union1d(first, second)
    is_converted = classes.dtype.kind == "f" and first.dtype.kind != second.dtype.kind
    if is_converted and max(classes[-1], -classes[0]) >= 2**53:
        # Python compares its numbers exactly.
        return np.array(sorted({*first.tolist(), *second.tolist()}), dtype=object)
    return classes


def _differ_in_spelling(classes: Array) -> bool:
    return is_text(classes) and len({word.strip(" .'\"").casefold() for word in classes}) == 1
