"""Predictions for held-out rows, by models whose training rows may lack some of the classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from brisklearn._input.frames import count_rows, is_sparse
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._meta.workers import ParallelFits, PreDispatch, Workers
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import Folds, Verbose, checked
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn.base import is_classifier
from brisklearn.exceptions import DataWarning, FitFailedWarning
from brisklearn.model_selection._trials import Task, Trial

_LEAST = float(np.finfo(np.float64).min)
# What each method says of a class that the model has never seen.
_UNSEEN_CLASS = {"predict_proba": 0.0, "predict_log_proba": _LEAST, "decision_function": _LEAST}
_SPREAD_CLASSES = "Each class needs rows in two folds or more: merge or drop the rarest classes."
_OfClasses = Literal["predict_proba", "predict_log_proba", "decision_function"]


@checked
def cross_val_predict(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    cv: Folds = None,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: PreDispatch = "2*n_jobs",
    method: Literal["predict", "transform", "score_samples"] | _OfClasses = "predict",
) -> Output:
    """Each row's prediction by the model that was fitted without it, in the order of ``X``.

    Parameters
    ----------
    cv : int, splitter or list of (train, test), optional
        As in `cross_validate`, but it must test every row exactly once.
    method : str
        The model's method to call: "predict", "transform" or "score_samples"; or "predict_proba",
        "predict_log_proba" or "decision_function", whose columns follow the sorted classes of y.
    estimator, X, y, groups, n_jobs, verbose, params, pre_dispatch
        As in `cross_validate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> cross_val_predict(DummyRegressor(), np.eye(4), [1, 3, 10, 30], cv=2)
    array([20., 20.,  2.,  2.])
    """
    if not hasattr(estimator, method):
        raise ParameterError(f"method is {method!r}, which {type(estimator).__name__} lacks.")
    task = Task(estimator, X, y, groups, params, cv)
    splits, job = task.splits(), _HeldOutPredictor(estimator, method, task.y)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    tested, outputs = zip(*task.run(job, [estimator], splits, workers)[0], strict=True)
    rows = np.concatenate(tested)
    if not np.array_equal(np.sort(rows), np.arange(splits.n_rows)):
        raise ValueError(
            "cross_val_predict only works for partitions: cv must test every row exactly once, "
            "as KFold does."
        )
    return stack(outputs, np.argsort(rows))


def stack(outputs: Sequence[Output], order: Array) -> Output:
    """The rows of all the outputs, one after another, taken in this order."""
    if isinstance(outputs[0], list):
        return [stack(pieces, order) for pieces in zip(*outputs, strict=True)]
    if is_sparse(outputs[0]):
        from scipy.sparse import vstack

        return vstack(outputs, format="csr")[order]
    # With no copy on the way, since probabilities can be large.
    layout = np.concatenate([output[:0] for output in outputs])
    whole = np.empty((len(order), *layout.shape[1:]), layout.dtype)
    places = np.split(np.argsort(order), np.cumsum([len(output) for output in outputs])[:-1])
    for output, rows in zip(outputs, places, strict=True):
        whole[rows] = output
    return whole


class _HeldOutPredictor:
    """Gives a trial's test rows, and a method's output for them with a column for every class."""

    def __init__(self, estimator: Estimator, method: str, y: Any) -> None:
        self._method = method
        # Those of each column of y, if the output has a column for each class.
        self._classes: list[Array] = []
        if method in _UNSEEN_CLASS and y is not None:
            labels = check_labels(only_labelled(labelled_rows(estimator, y), y)[0], two_d=True)
            self._classes = [encode_labels(each)[0] for each in labels.reshape(len(labels), -1).T]
        # A constant's decision_function would not be on the scale of the other folds'.
        has_constant = method.startswith("predict") and is_classifier(estimator) and np.ndim(y) == 1
        self._labels = read_labels(estimator, y)[1:] if has_constant else None

    def __call__(self, trial: Trial) -> tuple[Array, Output]:
        model = trial.fit() if self._labels is None else fit_or_constant(trial, *self._labels)
        if isinstance(model, Constant):
            warn(
                FitFailedWarning,
                f"A fit failed on training rows that are all {listing(model.commonest)}, so its "
                f"test rows are predicted to be that. {_SPREAD_CLASSES}",
            )
            model = Constant(model.commonest, np.ones(1))  # It has seen no other class.
        output = getattr(model, self._method)(trial.features(trial.test))
        seen = getattr(model, "classes_", None)
        if self._classes and isinstance(output, list) and isinstance(seen, list):
            each = zip(output, seen, self._classes, strict=True)
            return trial.test, [self._with_all_classes(*one) for one in each]
        if not is_sparse(output):
            output = as_array(output, f"The result of {self._method}")
        if len(self._classes) == 1 and seen is not None:
            output = self._with_all_classes(output, seen, self._classes[0])
        return trial.test, output

    def _with_all_classes(self, output: Array, seen: Array, classes: Array) -> Array:
        if len(seen) < len(classes):
            warn(
                DataWarning,
                f"A training fold has no row of {listing(classes[~np.isin(classes, seen)])}, so "
                f"its model cannot predict that. {_SPREAD_CLASSES}",
            )
        return align_columns(self._method, output, seen, classes)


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
            f"cannot be lined up with the other folds'. {_SPREAD_CLASSES}"
        )
    full = np.full((len(output), len(classes)), _UNSEEN_CLASS[method])
    full[:, np.searchsorted(classes, seen)] = output
    return full
