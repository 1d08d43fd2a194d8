"""Labels, numeric targets and weights."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from brisklearn._input.gaps import are_missing
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import check_real
from brisklearn.exceptions import DataConversionWarning, DataWarning

_MOST_ROWS_SEEN_AT_A_GLANCE = 20
# Sorting is slower than a look-up table for integer labels that span less than this.
_TABLE_SPAN = 1 << 16
_are_labels_judged = ContextVar("are_labels_judged", default=False)


def flatten_column(values: Array, name: str = "y") -> Array:
    """A single column as a 1-D array, with a warning; anything else as it is."""
    if values.ndim != 2 or values.shape[1] != 1:
        return values
    warn(
        DataConversionWarning,
        "A column-vector y was passed when a 1d array was expected. "
        f"It was flattened; pass {name} with shape (n_samples,).",
    )
    return values[:, 0]


def per_row(y: Data, n_rows: int | None, name: str, two_d: bool) -> Array:
    """An array of any type with one value, or with ``two_d`` one row of values, per sample."""
    if y is None:
        raise ValueError(f"This requires {name} to be passed, but the target {name} is None.")
    values = as_array(y, name)
    if values.dtype.kind == "U" and isinstance(y, (list, tuple)):
        # NumPy turns a NaN or a number among words into a word.
        originals = np.array(y, dtype=object)
        if not all(issubclass(kind, str) for kind in set(map(type, originals.flat))):
            values = originals
    if not two_d:
        values = flatten_column(values, name)
    if values.ndim != 1 and not (two_d and values.ndim == 2 and values.shape[1] > 0):
        wanted = "one value or one row of values" if two_d else "one value"
        raise ValueError(f"{name} must have {wanted} per sample, got shape {values.shape}.")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(
            f"Inconsistent numbers of samples: {name} has {len(values)} rows, not {n_rows}."
        )
    return values


def refuse_gaps(gaps: Array, name: str) -> None:
    if gaps.any():
        raise ValueError(
            f"{name} contains NaN or a missing value (first at row {gaps.nonzero()[0][0]}). "
            "Fill it in or drop those rows."
        )


def check_labels(
    y: Data, n_rows: int | None = None, name: str = "y", *, two_d: bool = False
) -> Array:
    """Class labels: all words or all whole numbers, with no gaps."""
    labels = per_row(y, n_rows, name, two_d)
    if labels.dtype.kind == "O":
        items = labels.ravel().tolist()
        types = set(map(type, items))
        if all(issubclass(kind, str) for kind in types):
            return labels
        refuse_gaps(are_missing(labels), name)
        if not all(issubclass(kind, (int, float, np.number, np.bool_)) for kind in types):
            found = " and ".join(sorted(kind.__name__ for kind in types))
            raise ValueError(
                f"Unknown label type: {name} holds {found}. Use only text or only numbers."
            )
        # NumPy would make floats of small integers beside those that only uint64 holds.
        is_unsigned = types == {int} and min(items) >= 0 and 2**63 <= max(items) < 2**64
        labels = np.array(items, np.uint64 if is_unsigned else None).reshape(labels.shape)
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold labels.")
    if labels.dtype.kind == "f":
        fractional = check_finite(labels, name) != np.rint(labels)
        if fractional.any():
            raise ValueError(
                f"Unknown label type: continuous. {name} holds values such as "
                f"{labels[fractional][0]}, which are not classes; those are for a regressor."
            )
    return labels


def encode_labels(labels: Array, dtype: type = np.int32) -> tuple[Array, Array]:
    """The sorted classes of checked 1-D labels, and each row's position among them."""
    if labels.dtype.kind == "O":
        # Hashing Python strings is many times faster than sorting them.
        items = labels.tolist()
        words = sorted(set(items))
        position = {word: index for index, word in enumerate(words)}
        codes: Array = np.fromiter(map(position.__getitem__, items), dtype, len(items))
        return np.array(words, dtype=object), codes
    if labels.dtype.kind in "biu" and len(labels) > 1000:
        low, high = int(labels.min()), int(labels.max())
        if -_TABLE_SPAN < low <= high < _TABLE_SPAN:
            offsets = labels.astype(np.intp, copy=False) - low
            present = np.bincount(offsets) > 0
            codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
            classes = np.flatnonzero(present) + low
            return classes.astype(labels.dtype), codes.astype(dtype, copy=False)
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels).astype(dtype, copy=False)


def learn_classes(labels: Array) -> tuple[Array, Array]:
    """``encode_labels`` for a classifier's ``fit``, which points out labels that are no classes."""
    classes, codes = encode_labels(labels)
    if _are_labels_judged.get():
        return classes, codes
    if len(labels) > _MOST_ROWS_SEEN_AT_A_GLANCE and 2 * len(classes) > len(labels) + 1:
        # The first sentence is scikit-learn's, by which programs filter this warning.
        warn(
            DataWarning,
            "The number of unique classes is greater than 50% of the number of samples. "
            f"y has {len(classes):,} in {len(labels):,} rows; if it holds quantities, such as "
            "prices or counts, use a regressor.",
        )
    warn_of_twin_labels(classes)
    return classes, codes


@contextmanager
def labels_judged() -> Iterator[None]:
    """Around the fit of a member, whose labels are a draw from those that its owner looked at."""
    token = _are_labels_judged.set(True)
    try:
        yield
    finally:
        _are_labels_judged.reset(token)


def warn_of_twin_labels(classes: Array) -> None:
    """Point out labels that differ only in case or spaces, unless they are letters to be read."""
    if len(classes) == 0 or not isinstance(classes[0], str):
        return
    words = classes.tolist()
    if len(words) > 10 and all(len(word) == 1 for word in words):
        return
    counts = Counter(map(spelling_of, words))
    if twins := [word for word in words if counts[spelling_of(word)] > 1]:
        warn(
            DataWarning,
            f"The labels {listing(twins)} differ only in case or spaces, and count as separate "
            "classes. If they are meant as one, clean them with str.strip() and str.lower().",
        )


def spelling_of(word: str) -> str:
    """What is left of a word without its case and its stray spaces."""
    return " ".join(word.casefold().split())


def check_targets(
    y: Data, n_rows: int | None = None, name: str = "y", *, two_d: bool = False
) -> Array:
    """Finite numeric targets as C-ordered float64, of shape (n,) or, if allowed, (n, outputs)."""
    values = as_floats(per_row(y, n_rows, name, two_d), name, "Labels are for a classifier.")
    return check_finite(np.require(values, np.float64, ["C", "A"]), name)


def check_weights(sample_weight: Data, n_rows: int, name: str = "sample_weight") -> Array | None:
    """None, or finite float64 weights, none negative and not all zero."""
    if sample_weight is None:
        return None
    weights = as_floats(as_array(sample_weight, name), name)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one weight for each of the {n_rows} rows, got shape {weights.shape}."
        )
    weights = check_finite(np.require(weights, np.float64, ["C", "A"]), name)
    if (weights < 0).any():
        raise ValueError(f"{name} must not be negative, but row {weights.argmin()} is.")
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"Every weight in {name} is zero; at least one must be positive.")
    if not np.isfinite(total):
        raise ValueError(f"The sum of {name} overflows; divide the weights by a constant.")
    return weights


def is_weightless(sample_weight: Data, n_rows: int) -> bool:
    """Whether every row has weight zero, which only a batch of ``partial_fit`` may."""
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    return weights is not None and weights.shape in ((), (n_rows,)) and bool((weights == 0).all())


def apply_class_weight(
    class_weight: Any, classes: Array, codes: Array, weights: Array | None
) -> Array | None:
    """Row weights times their class's weight: None, "balanced" or a mapping from labels."""
    if class_weight is None:
        return weights
    if class_weight == "balanced":
        totals = np.bincount(codes, weights, len(classes))
        present = totals > 0
        factors = present * (totals.sum() / present.sum()) / np.where(present, totals, 1)
    else:
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        # A class that is merely absent from one fold is no mistake, if all others are covered.
        if unknown and any(label not in class_weight for label in labels):
            raise ValueError(
                f"class_weight names {listing(unknown)}, but the classes are {listing(labels)}."
            )
        factors = np.array(
            [check_real("class_weight", class_weight.get(label, 1.0), 0) for label in labels]
        )
    combined = factors[codes] if weights is None else factors[codes] * weights
    return check_weights(combined, len(codes), "class_weight times sample_weight")
