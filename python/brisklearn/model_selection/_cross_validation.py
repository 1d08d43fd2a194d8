"""Scores and predictions on rows that the model was not fitted on."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._meta.workers import ParallelFits, PreDispatch, Workers
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import (
    Folds,
    Verbose,
    checked,
)
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn._scoring.one_score import OneScoring, Scorings
from brisklearn.base import is_classifier
from brisklearn.exceptions import DataWarning, FitFailedWarning
from brisklearn.model_selection._classes import (
    SPREAD_CLASSES,
    UNSEEN_CLASS,
    Constant,
    align_columns,
    fit_or_constant,
    read_labels,
)
from brisklearn.model_selection._scoring import ErrorScore, TrialScorer
from brisklearn.model_selection._trials import Trial, read_dataset

_Method = Literal[
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "score_samples",
]


@checked
def cross_validate(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: Scorings = None,
    cv: Folds = None,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: PreDispatch = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: ErrorScore = math.nan,
) -> dict[str, Any]:
    """Fit a copy of the estimator on each split, and score it on the rows held out.

    Parameters
    ----------
    estimator : estimator
        The model, which is left as it is.
    X : table of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,), optional
        The target, if the model is supervised.
    groups : array of shape (n_samples,), optional
        Rows with the same value stay on one side of every split, those inside a fit included.
    scoring : str, callable, list of str or dict, optional
        Names of scorers or ``scorer(model, X, y)``; by default the estimator's ``score``.
    cv : int, splitter or list of (train, test), optional
        A number (by default 5) means unshuffled folds, stratified for a classifier.
    n_jobs : int, optional
        How many fits run at once, sharing the cores; -1 for one on each. By default they take
        turns, and each may use all the cores.
    verbose : bool
        Show a progress bar.
    params : dict, optional
        Arguments for ``fit``. Those with a value per row are cut to the training rows. Weights
        among them weight the scores if the scorer's ``set_score_request`` asks for it.
    pre_dispatch : int or str
        How many fits joblib may queue: a number, "all", or arithmetic such as "2*n_jobs".
    return_train_score, return_estimator, return_indices : bool
        Add "train_score", the fitted models as "estimator", and the rows as "indices".
    error_score : float or "raise"
        The score of a fit that fails, which also gives a warning.

    Returns
    -------
    dict of arrays of shape (n_splits,)
        "fit_time", "score_time", and "test_score" or one "test_<name>" per scoring.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> cross_validate(DummyClassifier(), np.eye(8), [0, 0, 0, 1] * 2, cv=2)["test_score"]
    array([0.75, 0.75])
    """
    data = read_dataset(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(
        estimator,
        scoring,
        error_score,
        data.metadata,
        on_train=return_train_score,
        keep_model=return_estimator,
        keep_split=return_indices,
    )
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    outcomes = data.run(scorer, [estimator], data.splits(cv, estimator), workers)
    results: dict[str, Any] = {key: row for key, (row,) in scorer.tabulate(outcomes).items()}
    if return_estimator:
        results["estimator"] = [outcome.model for outcome in outcomes[0]]
    if return_indices:
        train, test = zip(*(outcome.split or () for outcome in outcomes[0]), strict=True)
        results["indices"] = {"train": train, "test": test}
    return results


@checked
def cross_val_score(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: OneScoring = None,
    cv: Folds = None,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: PreDispatch = "2*n_jobs",
    error_score: ErrorScore = math.nan,
) -> Array:
    """The held-out score on each split, of shape (n_splits,).

    Parameters
    ----------
    scoring : str or callable, optional
        One scorer, by name or as ``scorer(model, X, y)``; by default the estimator's ``score``.
    estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch, error_score
        As in `cross_validate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> cross_val_score(DummyClassifier(), np.eye(8), [0, 0, 0, 1] * 2, cv=2)
    array([0.75, 0.75])
    """
    data = read_dataset(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(estimator, scoring, error_score, data.metadata)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    results = scorer.tabulate(data.run(scorer, [estimator], data.splits(cv, estimator), workers))
    if "test_score" not in results:
        raise ParameterError("The scorer returns a dict of scores; use cross_validate for that.")
    scores: Array = results["test_score"][0]
    return scores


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
    method: _Method = "predict",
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
    data = read_dataset(estimator, X, y, groups, params, cv)
    splits = data.splits(cv, estimator)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    (results,) = data.run(
        _HeldOutPredictor(estimator, method, data.y), [estimator], splits, workers
    )
    rows = np.concatenate([test for test, _ in results])
    if not np.array_equal(np.sort(rows), np.arange(splits.n_rows)):
        raise ValueError(
            "cross_val_predict only works for partitions: cv must test every row exactly once, "
            "as KFold does."
        )
    return _stack([output for _, output in results], np.argsort(rows))


def _stack(outputs: list[Output], order: Array) -> Output:
    if isinstance(outputs[0], list):
        return [_stack(list(pieces), order) for pieces in zip(*outputs, strict=True)]
    if is_sparse(outputs[0]):
        from scipy.sparse import vstack

        return vstack(outputs, format="csr")[order]
    return np.concatenate(outputs)[order]


class _HeldOutPredictor:
    """Gives a trial's test rows, and a method's output for them with a column for every class."""

    def __init__(self, estimator: Estimator, method: str, y: Any) -> None:
        self._method = method
        # Those of each column of y, if the output has a column for each class.
        self._classes: list[Array] = []
        if method in UNSEEN_CLASS and y is not None:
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
                f"test rows are predicted to be that. {SPREAD_CLASSES}",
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
                f"its model cannot predict that. {SPREAD_CLASSES}",
            )
        return align_columns(self._method, output, seen, classes)
