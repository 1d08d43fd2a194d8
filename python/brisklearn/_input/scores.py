"""Scores and probabilities to be judged, and the classes that their columns stand for."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._input.alignment import column_names, in_column_order, matched
from brisklearn._input.labels import (
    check_label_list,
    check_pos_label,
    encode,
    positions,
    read_labels,
    refuse_multi_label,
    squeezed,
)
from brisklearn._input.numbers import as_array, as_floats, check_finite, is_exact_as_float
from brisklearn._input.targets import check_weights, warn_of_twin_labels
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning

# What is true of each row, its scores, and its weight.
Scored = tuple[Array, Array, Array | None]


def read_scored(y_true: Data, y_score: Data, sample_weight: Data, name: str = "y_score") -> Scored:
    """Labels, finite scores of shape (n,) or (n, columns), and weights."""
    given = {"y_true": y_true, name: y_score, "sample_weight": sample_weight}
    y_true, y_score, sample_weight = matched(**given)
    true = read_labels(y_true, "y_true")
    names = column_names(y_score) if true.ndim == 1 else None
    # Columns that are named after the classes are matched by name.
    if names and len(set(map(type, names))) == 1 and set(encode(true)[0].tolist()) <= set(names):
        y_score = in_column_order(y_score, sorted(names))
    scores = as_array(y_score, name)
    if scores.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have one value or one row of values per sample, got shape {scores.shape}."
        )
    if len(scores) != len(true):
        raise ValueError(
            f"Inconsistent numbers of samples: {name} has {len(scores)} rows, not {len(true)}."
        )
    if true.ndim == 2 and scores.shape != true.shape:
        raise ValueError(
            f"y_true is a multi-label indicator of shape {true.shape}, so {name} needs that shape "
            f"too; got {scores.shape}."
        )
    # Integers that float64 would round into ties stay integers.
    if scores.dtype.kind not in "iu" or is_exact_as_float(scores):
        mend = "Pass the output of predict_proba or decision_function."
        scores = check_finite(as_floats(scores, name, mend), name)
    return true, squeezed(scores, name), check_weights(sample_weight, len(true))


def find_classes(true: Array) -> Array:
    """The sorted classes, found without sorting if they are one or two numbers."""
    if true.dtype.kind in "biuf":
        ends = np.array(sorted({true.min(), true.max()}), true.dtype)
        if sum(np.count_nonzero(true == end) for end in ends) == len(true):
            return ends
    classes = encode(true)[0]
    warn_of_twin_labels(classes)
    return classes


def _check_one_score(scores: Array) -> Array:
    if scores.ndim == 2:
        raise ValueError(
            f"With two classes, y_score must hold one score per row, but has shape {scores.shape}. "
            "Pass the positive class's column, such as predict_proba(X)[:, 1]."
        )
    return scores


def has_one_score(classes: Array, scores: Array, name: str = "y_score") -> bool:
    """Whether these are scores of one of two classes. If not, they must have a column for each."""
    if len(classes) > 2 and scores.ndim == 1:
        raise ValueError(
            f"y_true has {len(classes)} classes ({listing(classes)}), so {name} needs a column "
            "for each, as predict_proba gives."
        )
    if len(classes) <= 2 and scores.shape[1:] == (2,):
        _check_one_score(scores)
    return scores.ndim == 1


def mark_positives(true: Array, classes: Array, pos_label: Any) -> Array:
    """Which rows are of ``pos_label``. None stands for 1, where the labels leave no doubt."""
    if pos_label is None:
        found = set(classes.tolist())
        if not (found <= {0, 1} or found <= {-1, 1}):
            raise ValueError(
                f"y_true holds {listing(classes)}, so the positive class is unclear. "
                "Name it with pos_label."
            )
        pos_label = 1
    check_pos_label(pos_label, classes)
    return np.asarray(true == pos_label)


def read_binary(y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data) -> Scored:
    """Which rows are positive, their scores and their weights. Other classes are all negative."""
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    classes = find_classes(refuse_multi_label(true, "A curve of thresholds"))
    return mark_positives(true, classes, pos_label), _check_one_score(scores), weights


def true_columns(true: Array, n_columns: int, labels: Data, name: str) -> Array:
    """Which column of the scores is that of each row's true class."""
    found, codes = encode(true)
    classes = found
    if labels is not None:
        listed = check_label_list(labels, found)
        classes = np.sort(listed)
        if (classes != listed).any():
            warn(
                DataWarning,
                f"labels is not sorted, but the columns of {name} are taken to be in sorted "
                f"order, as predict_proba gives them: {listing(classes)}.",
            )
        place = positions(found, classes)
        if (unlisted := place == len(classes)).any():
            raise ValueError(
                f"y_true holds {listing(found[unlisted])}, which {name} does not cover: "
                f"its labels are {listing(classes)}."
            )
        codes = place[codes]
    if len(classes) != n_columns:
        count = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
        mend = ", and if y_true lacks some, name them all with labels=model.classes_"
        raise ValueError(
            f"{'y_true' if labels is None else 'labels'} has {count} ({listing(classes)}), but "
            f"{name} is for {n_columns}. Pass a column for each class{mend * (labels is None)}."
        )
    return codes


def rows_sum_to_one(probabilities: Array) -> bool:
    # Loose enough for probabilities that were once float32.
    return bool(np.abs(probabilities.sum(axis=1, dtype=np.float64) - 1).max() < 1e-4)
