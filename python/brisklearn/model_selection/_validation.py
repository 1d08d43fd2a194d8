"""Held-out scores: of one model, as the data grows, or as a parameter changes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.groups import encode_keys
from brisklearn._input.numbers import as_array
from brisklearn._meta.folds import Splits, strata_of
from brisklearn._meta.splitter import Split
from brisklearn._meta.workers import ParallelFits, PreDispatch, Workers
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Folds, Kind, Seed, Unsupported, Verbose, checked
from brisklearn._scoring.one_score import OneScoring, Scorings
from brisklearn.base import is_classifier
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._scoring import ErrorScore, TrialScorer
from brisklearn.model_selection._trials import Task, with_params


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
        Arguments for ``fit``. Those with a value per row are split along with ``X``. Weights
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
    task = Task(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(
        task, error_score, on_train=return_train_score, keep_model=return_estimator
    )
    splits = task.splits()
    if return_indices:
        splits = replace(splits, pairs=list(splits))
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    outcomes = task.run(scorer, [estimator], splits, workers)
    results: dict[str, Any] = {key: row for key, (row,) in scorer.tabulate(outcomes).items()}
    if return_estimator:
        results["estimator"] = [outcome.model for outcome in outcomes[0]]
    if return_indices:
        train, test = zip(*splits, strict=True)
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
    task = Task(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(task, error_score)
    workers = Workers("Cross-validation", n_jobs, verbose, pre_dispatch)
    results = scorer.tabulate(task.run(scorer, [estimator], task.splits(), workers))
    if "test_score" not in results:
        raise ParameterError("The scorer returns a dict of scores; use cross_validate for that.")
    return np.asarray(results["test_score"][0])


def _row_counts(train_sizes: Data, most: int) -> Array:
    sizes = np.asarray(train_sizes)
    kind = sizes.dtype.kind
    limit = 1 if kind == "f" else most
    is_list = sizes.ndim == 1 and sizes.size > 0 and kind in "fiu"
    if not (is_list and ((sizes > 0) & (sizes <= limit)).all()):
        raise ParameterError(
            f"train_sizes must list shares in (0, 1], or whole numbers from 1 to the {most} rows "
            f"of a training fold; got {train_sizes!r:.80}."
        )
    counts = np.unique(np.maximum((sizes * most).astype(int), 1) if kind == "f" else sizes)
    if len(counts) < len(sizes):
        warn(RuntimeWarning, f"train_sizes come to only {len(counts)} different numbers of rows.")
    return counts


def _codes_if_sorted(y: Data, train: Array, sizes: Array) -> Array | None:
    """Each row's class, if the first training rows lack one for more than chance."""
    labels = as_array(y, "y")
    if labels.size != len(labels):
        return None
    classes, codes = encode_keys(labels, "y")
    shares = np.bincount(codes) / len(codes)
    for size in sizes[::-1]:
        is_absent = np.bincount(codes[train[:size]], minlength=len(classes)) == 0
        # By chance, a class of which ten rows are due is absent less than once in 20,000 times.
        if len(lacking := classes[is_absent & (shares * size >= 10)]):
            warn(
                DataWarning,
                f"The first {size} training rows hold no {listing(lacking)}, so the data seems "
                "sorted by class. Each size takes the first rows of every class instead, in "
                "proportion; shuffle=True takes random rows.",
            )
            return codes
    return None


def _interleaved(codes: Array, rows: Array) -> Array:
    """The rows in an order whose every beginning has the classes in proportion."""
    by_class = rows[np.argsort(codes[rows], kind="stable")]
    sizes = np.bincount(codes[rows])
    ranks = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return np.asarray(by_class[np.argsort(ranks / np.repeat(sizes, sizes), kind="stable")])


@checked
def learning_curve(
    estimator: Estimator,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    train_sizes: Data = (0.1, 0.325, 0.55, 0.775, 1.0),
    cv: Folds = None,
    scoring: OneScoring = None,
    exploit_incremental_learning: Literal[False] | Unsupported[Literal[True]] = False,
    n_jobs: ParallelFits = None,
    pre_dispatch: PreDispatch = "all",
    verbose: Verbose = 0,
    shuffle: bool = False,
    random_state: Seed = None,
    error_score: ErrorScore = math.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[Array, ...]:
    """Cross-validated scores of models fitted on more and more rows.

    Parameters
    ----------
    train_sizes : list of float or of int
        Shares of a training fold, or numbers of rows.
    shuffle : bool
        Take random rows of each training fold, rather than its first rows.
        If the data is sorted by class, the first rows are taken from each class in proportion.
    random_state : int, RandomState or Generator, optional
        The seed of that shuffle.
    return_times : bool
        Also return the fit times and the score times.
    exploit_incremental_learning : False
        Every size is fitted afresh.
    estimator, X, y, groups, cv, scoring, n_jobs, pre_dispatch, verbose, error_score, params
        As in `cross_val_score`.

    Returns
    -------
    sizes : array of shape (n_sizes,)
    train_scores, test_scores : arrays of shape (n_sizes, n_splits)

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> sizes, _, test_scores = learning_curve(DummyRegressor(), np.eye(50), range(50))
    >>> sizes, test_scores.shape
    (array([ 4, 13, 22, 31, 40]), (5, 5))
    """
    task = Task(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(task, error_score, on_train=True)
    splits = task.splits()
    remaining = iter(splits)
    first = next(remaining)
    # Where folds differ, as in a time series, the first sets the sizes.
    sizes = _row_counts(train_sizes, len(first[0]))
    pairs: Iterable[Split] = itertools.chain([first], remaining)
    if shuffle:
        source = random_source(random_state)
        pairs = ((source.permutation(train), test) for train, test in pairs)
    elif is_classifier(estimator):
        codes = _codes_if_sorted(strata_of(estimator, task.y), first[0], sizes)
        if codes is not None:
            pairs = ((_interleaved(codes, train), test) for train, test in pairs)
    pairs = ((train[:size], test) for train, test in pairs for size in sizes)
    shortened = Splits(pairs, splits.count and splits.count * len(sizes), splits.n_rows)
    workers = Workers("Learning curve", n_jobs, verbose, pre_dispatch)
    (flat,) = task.run(scorer, [estimator], shortened, workers)
    by_size = [flat[start :: len(sizes)] for start in range(len(sizes))]
    table = scorer.tabulate(by_size, [f"{size} rows" for size in sizes])
    times = (table["fit_time"], table["score_time"]) if return_times else ()
    return sizes, table["train_score"], table["test_score"], *times


@checked
def validation_curve(
    estimator: Estimator,
    X: Data,
    y: Data,
    *,
    param_name: str,
    param_range: Annotated[Iterable[Any], Kind("a list of values", np.iterable)],
    groups: Data = None,
    cv: Folds = None,
    scoring: OneScoring = None,
    n_jobs: ParallelFits = None,
    pre_dispatch: PreDispatch = "all",
    verbose: Verbose = 0,
    error_score: ErrorScore = math.nan,
    params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """Cross-validated scores with ``param_name`` set to each value of ``param_range``.

    Parameters
    ----------
    param_name : str
        The parameter to vary; ``step__name`` reaches into a pipeline.
    param_range : list or array of shape (n_values,)
        Its values.
    estimator, X, y, groups, cv, scoring, n_jobs, pre_dispatch, verbose, error_score, params
        As in `cross_val_score`.

    Returns
    -------
    train_scores, test_scores : arrays of shape (n_values, n_splits)

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> values = {"param_name": "strategy", "param_range": ["mean", "median"]}
    >>> validation_curve(DummyRegressor(), np.eye(10), range(10), **values)[1].shape
    (2, 5)
    """
    settings = [{param_name: value} for value in param_range]
    if isinstance(param_range, str) or not settings:
        raise ParameterError(f"param_range must list one or more values, got {param_range!r:.60}.")
    models = [with_params(estimator, setting) for setting in settings]
    task = Task(estimator, X, y, groups, params, cv, scoring)
    scorer = TrialScorer(task, error_score, on_train=True)
    workers = Workers("Validation curve", n_jobs, verbose, pre_dispatch)
    outcomes = task.run(scorer, models, task.splits(), workers)
    table = scorer.tabulate(outcomes, map(repr, settings))
    return table["train_score"], table["test_score"]
