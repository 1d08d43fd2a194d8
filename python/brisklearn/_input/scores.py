"""Scores and probabilities to be judged, and the classes that their columns stand for."""

from functools import cached_property
from typing import Any

import numpy as np

from brisklearn._input import labels as labelling
from brisklearn._input.alignment import aligned, column_names, in_column_order
from brisklearn._input.numbers import as_floats, check_finite, is_exact_as_float
from brisklearn._input.targets import check_weights, encode_labels, per_row, warn_of_twin_labels
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning


class Scored:
    """Labels or an indicator, finite scores of shape (n,) or (n, columns), and weights."""

    def __init__(self, y_true: Data, y_score: Data, weights: Data, name: str = "y_score") -> None:
        y_true, y_score, weights = aligned(y_true=y_true, **{name: y_score}, sample_weight=weights)
        self.name, self.true = name, labelling.read_labels(y_true, "y_true")
        self.multi_label = self.true.ndim == 2
        names = [] if self.multi_label else column_names(y_score) or []
        # Columns that are named after the classes are matched by name.
        is_sortable = len(set(map(type, names))) == 1
        if is_sortable and set(encode_labels(self.true)[0].tolist()) <= set(names):
            y_score = in_column_order(y_score, sorted(names))
        scores = per_row(y_score, len(self.true), name, two_d=True)
        if self.multi_label and scores.shape != self.true.shape:
            raise ValueError(
                f"y_true is a multi-label indicator of shape {self.true.shape}, so {name} needs "
                f"that shape too; got {scores.shape}."
            )
        # Integers that float64 would round into ties stay integers.
        if scores.dtype.kind not in "iu" or is_exact_as_float(scores):
            mend = "Pass the output of predict_proba or decision_function."
            scores = check_finite(as_floats(scores, name, mend), name)
        self.scores = labelling.squeezed(scores, name)
        self.weights = check_weights(weights, len(scores))

    @cached_property
    def classes(self) -> Array:
        """Those of ``true``, found without sorting if they are one or two numbers."""
        if self.true.dtype.kind in "biuf":
            ends = np.array(sorted({self.true.min(), self.true.max()}), self.true.dtype)
            if sum(np.count_nonzero(self.true == end) for end in ends) == len(self.true):
                return ends
        classes = encode_labels(self.true)[0]
        warn_of_twin_labels(classes)
        return classes

    def has_one_score(self) -> bool:
        """Whether these score one of two classes. If not, they must have a column for each."""
        if self.multi_label:
            return False
        if len(self.classes) > 2 and self.scores.ndim == 1:
            raise ValueError(
                f"y_true has {len(self.classes)} classes ({listing(self.classes)}), so "
                f"{self.name} needs a column for each, as predict_proba gives."
            )
        if len(self.classes) <= 2 and self.scores.shape[1:] == (2,):
            _check_one_score(self.scores)
        return self.scores.ndim == 1

    def positives(self, pos_label: Any) -> Array:
        """Which rows are of ``pos_label``. None stands for 1, where the labels leave no doubt."""
        if pos_label is None:
            found = set(self.classes.tolist())
            if not (found <= {0, 1} or found <= {-1, 1}):
                raise ValueError(
                    f"y_true holds {listing(self.classes)}, so the positive class is unclear. "
                    "Name it with pos_label."
                )
            pos_label = 1
        labelling.check_pos_label(pos_label, self.classes)
        return np.asarray(self.true == pos_label)

    def true_columns(self, labels: Data) -> Array:
        """Which column is that of each row's true class. A single score stands for two columns."""
        found, codes = encode_labels(self.true, np.intp)
        classes = found
        if named := labels is not None:
            listed = labelling.check_label_list(labels, found)
            classes = np.sort(listed)
            if (classes != listed).any():
                warn(
                    DataWarning,
                    f"labels is not sorted, but the columns of {self.name} are taken to be in "
                    f"sorted order, as predict_proba gives them: {listing(classes)}.",
                )
            place = labelling.positions(found, classes)
            if (unlisted := place == len(classes)).any():
                raise ValueError(
                    f"y_true holds {listing(found[unlisted])}, which {self.name} does not cover: "
                    f"its labels are {listing(classes)}."
                )
            codes = place[codes]
        if len(classes) != (width := self.scores.shape[1] if self.scores.ndim == 2 else 2):
            count = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
            mend = ", and if y_true lacks some, name them all with labels=model.classes_"
            raise ValueError(
                f"{'labels' if named else 'y_true'} has {count} ({listing(classes)}), but "
                f"{self.name} is for {width}. Pass a column for each class{'' if named else mend}."
            )
        return codes

    def indicator(self, labels: Data) -> Array:
        """Marks each row's true classes among the columns of the scores."""
        if self.multi_label:
            return self.true
        return np.asarray(self.true_columns(labels)[:, None] == np.arange(self.scores.shape[1]))

    def rows_sum_to_one(self) -> bool:
        # Loose enough for probabilities that were once float32.
        return bool(np.abs(self.scores.sum(axis=1, dtype=np.float64) - 1).max() < 1e-4)


def _check_one_score(scores: Array) -> Array:
    if scores.ndim == 2:
        raise ValueError(
            f"With two classes, y_score must hold one score per row, but has shape {scores.shape}. "
            "Pass the positive class's column, such as predict_proba(X)[:, 1]."
        )
    return scores


def read_binary(
    y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data
) -> tuple[Array, Array, Array | None]:
    """Which rows are positive, their scores and their weights. Other classes are all negative."""
    scored = Scored(y_true, y_score, sample_weight)
    labelling.refuse_multi_label(scored.true, "A curve of thresholds")
    return scored.positives(pos_label), _check_one_score(scored.scores), scored.weights
