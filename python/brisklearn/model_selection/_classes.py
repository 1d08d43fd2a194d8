"""The classes of ``y``, and what to do about training rows that lack some of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn.model_selection._trials import Trial

_LEAST = float(np.finfo(np.float64).min)
# What each method says of a class that the model has never seen.
UNSEEN_CLASS = {"predict_proba": 0.0, "predict_log_proba": _LEAST, "decision_function": _LEAST}
SPREAD_CLASSES = "Each class needs rows in two folds or more: merge or drop the rarest classes."


def read_labels(classifier: Estimator, y: Data, name: str = "y") -> tuple[Data, Array, Array]:
    """``y`` to fit on, its classes, and each row's position among them: -1 if it has no label."""
    known = labelled_rows(classifier, y)
    labels = check_labels(only_labelled(known, y)[0], name=name)
    classes, codes = encode_labels(labels)
    if known is None:
        return labels, classes, codes
    with_gaps = np.full(len(known), -1, np.int32)
    with_gaps[known] = codes
    return y, classes, with_gaps


def class_totals(codes: Array, rows: Array, weights: Array | None, n_classes: int = 0) -> Array:
    """The weight of each class among these rows."""
    rows = rows[codes[rows] >= 0]
    return np.bincount(codes[rows], None if weights is None else weights[rows], n_classes)


class Constant:
    """Stands for a fitted classifier that knows only the total weight of each class."""

    def __init__(self, classes: Array, totals: Array) -> None:
        self.classes_, self._shares = classes, totals / totals.sum()
        self.commonest = classes[[totals.argmax()]]

    def predict(self, X: Data) -> Array:
        return np.broadcast_to(self.commonest, count_rows(X))

    def predict_proba(self, X: Data) -> Array:
        return np.broadcast_to(self._shares, (count_rows(X), len(self._shares)))

    def predict_log_proba(self, X: Data) -> Array:
        return np.asarray(np.log(self.predict_proba(X)))

    def decision_function(self, X: Data) -> Array:
        shares = self.predict_proba(X)
        return np.diff(shares)[:, 0] if len(self.classes_) == 2 else shares


def fit_or_constant(trial: Trial, classes: Array | None, codes: Array) -> Any:
    """The fitted model or, if it refuses training rows that hold one of ``classes``, that class."""
    try:
        return trial.fit()
    except ValueError as error:
        if classes is None or len(classes) == 1 or isinstance(error, ParameterError):
            raise
        totals = class_totals(codes, trial.train, trial.params.get(WEIGHTS), len(classes))
        if np.count_nonzero(totals) != 1:
            raise
        return Constant(classes, totals)


def align_columns(method: str, output: Array, seen: Array, classes: Array) -> Array:
    """A model's scores for the classes it has ``seen``, with a column for each of ``classes``."""
    if np.array_equal(seen, classes):
        return output
    if output.ndim != 2 or output.shape[1] != len(seen):
        raise ValueError(
            f"A training fold has {len(seen)} of the {len(classes)} classes, and its {method} "
            f"cannot be lined up with the other folds'. {SPREAD_CLASSES}"
        )
    full = np.full((len(output), len(classes)), UNSEEN_CLASS[method])
    full[:, np.searchsorted(classes, seen)] = output
    return full
