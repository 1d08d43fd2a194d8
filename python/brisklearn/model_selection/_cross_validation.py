"""Scores and predictions on rows that the model was not fitted on."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._meta.folds import splits_for
from brisklearn._meta.routing import divide_metadata
from brisklearn._meta.splitter import loaded
from brisklearn._meta.workers import Workers
from brisklearn._runtime.checks import ParameterError, check_choice
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._scoring.one_score import refuse_several
from brisklearn.base import is_classifier
from brisklearn.dummy import DummyClassifier
from brisklearn.exceptions import DataWarning, FitFailedWarning
from brisklearn.model_selection._scoring import TrialScorer
from brisklearn.model_selection._trials import (
    Trial,
    check_estimator_argument,
    check_fit_params,
    run_trials,
)

# What each method says of a class that the model has never seen.
_UNSEEN_CLASS = {
    "predict_proba": 0.0,
    "predict_log_proba": np.finfo(np.float64).min,
    "decision_function": np.finfo(np.float64).min,
}
_SPREAD_CLASSES = "Each class needs rows in two folds or more: merge or drop the rarest classes."


def cross_validate(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = math.nan,
) -> dict[str, Any]:
    """Fit a copy of the estimator on each split, and score it on the rows held out.

    Parameters
    ----------
    estimator : estimator
    X : table of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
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
        How many fits joblib may queue.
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
    check_estimator_argument(estimator)
    X, y, groups = loaded(X, y, groups)
    params = check_fit_params(params, X)
    scorer = TrialScorer(
        estimator,
        scoring,
        error_score,
        params,
        on_train=return_train_score,
        keep_model=return_estimator,
        keep_split=return_indices,
    )
    groups, params = divide_metadata(estimator, cv, scoring, groups, params)
    splits = splits_for(cv, estimator, X, y, groups)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    outcomes = run_trials(scorer, [estimator], splits, X, y, groups, params, workers)
    results: dict[str, Any] = {key: row for key, (row,) in scorer.tabulate(outcomes).items()}
    if return_estimator:
        results["estimator"] = [outcome.model for outcome in outcomes[0]]
    if return_indices:
        train, test = zip(*(outcome.split or () for outcome in outcomes[0]), strict=True)
        results["indices"] = {"train": train, "test": test}
    return results


def cross_val_score(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = math.nan,
) -> Array:
    """The held-out score on each split, of shape (n_splits,).

    The arguments are those of `cross_validate`, with a single ``scoring``.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> cross_val_score(DummyClassifier(), np.eye(8), [0, 0, 0, 1] * 2, cv=2)
    array([0.75, 0.75])
    """
    refuse_several(scoring, "cross_val_score")
    results = cross_validate(
        estimator,
        X,
        y,
        groups=groups,
        scoring=scoring,
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        pre_dispatch=pre_dispatch,
        error_score=error_score,
    )
    if "test_score" not in results:
        raise ParameterError("The scorer returns a dict of scores; use cross_validate for that.")
    scores: Array = results["test_score"]
    return scores


def cross_val_predict(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Data:
    """Each row's prediction by the model that was fitted without it, in the order of ``X``.

    The arguments are those of `cross_validate`; ``cv`` must test every row exactly once. With
    ``method`` "predict_proba", "predict_log_proba" or "decision_function", the columns follow the
    sorted classes of ``y``.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> cross_val_predict(DummyRegressor(), np.eye(4), [1, 3, 10, 30], cv=2)
    array([20., 20.,  2.,  2.])
    """
    from brisklearn._scoring.labelled import labelled_rows, only_labelled

    check_estimator_argument(estimator)
    X, y, groups = loaded(X, y, groups)
    check_choice("method", method, ("predict", *_UNSEEN_CLASS, "transform", "score_samples"))
    if not hasattr(estimator, method):
        raise ParameterError(f"method is {method!r}, which {type(estimator).__name__} lacks.")
    groups, params = divide_metadata(estimator, cv, (), groups, check_fit_params(params, X))
    splits = splits_for(cv, estimator, X, y, groups)
    classes = None
    if method in _UNSEEN_CLASS and y is not None:
        labels = check_labels(only_labelled(labelled_rows(estimator, y), y)[0], two_d=True)
        classes = [encode_labels(column)[0] for column in labels.reshape(len(labels), -1).T]
    job = functools.partial(_predict_held_out, method, classes)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    (results,) = run_trials(job, [estimator], splits, X, y, groups, params, workers)
    rows = np.concatenate([test for test, _ in results])
    if not np.array_equal(np.sort(rows), np.arange(splits.n_rows)):
        raise ValueError(
            "cross_val_predict only works for partitions: cv must test every row exactly once, "
            "as KFold does."
        )
    return _stack([output for _, output in results], np.argsort(rows))


def _stack(outputs: list[Data], order: Array) -> Data:
    if isinstance(outputs[0], list):
        return [_stack(list(pieces), order) for pieces in zip(*outputs, strict=True)]
    if is_sparse(outputs[0]):
        from scipy.sparse import vstack

        return vstack(outputs, format="csr")[order]
    return np.concatenate(outputs)[order]


def _fit_or_constant(trial: Trial, method: str) -> Estimator:
    """The fitted model or, if it refuses a fold of one class, one that predicts that class."""
    try:
        return trial.fit()
    except ValueError as error:
        has_constant = is_classifier(trial.estimator) and hasattr(DummyClassifier, method)
        if not has_constant or isinstance(error, ParameterError) or np.ndim(trial.y) != 1:
            raise
        constant = DummyClassifier().fit(None, trial.targets(trial.train))
        if constant.n_classes_ > 1 or len(encode_labels(check_labels(trial.y))[0]) == 1:
            raise
        warn(
            FitFailedWarning,
            f"A fit failed on training rows that are all {listing(constant.classes_)}, so its "
            f"test rows are predicted to be that. {_SPREAD_CLASSES}",
        )
        return constant


def _predict_held_out(method: str, classes: list[Array] | None, trial: Trial) -> tuple[Array, Data]:
    model = _fit_or_constant(trial, method)
    output = getattr(model, method)(trial.features(trial.test))
    seen = getattr(model, "classes_", None)
    if classes is not None and isinstance(output, list) and isinstance(seen, list):
        each = zip(output, seen, classes, strict=True)
        return trial.test, [_with_all_classes(method, *one) for one in each]
    if not is_sparse(output):
        output = as_array(output, f"The result of {method}")
    if classes is not None and len(classes) == 1 and seen is not None:
        output = _with_all_classes(method, output, seen, classes[0])
    return trial.test, output


def _with_all_classes(method: str, output: Array, seen: Array, classes: Array) -> Array:
    if len(seen) < len(classes):
        warn(
            DataWarning,
            f"A training fold has no row of {listing(classes[~np.isin(classes, seen)])}, so its "
            f"model cannot predict that. {_SPREAD_CLASSES}",
        )
    return align_columns(method, output, seen, classes)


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
