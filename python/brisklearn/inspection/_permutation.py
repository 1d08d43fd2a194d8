"""How much a score falls when one column is shuffled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, count_rows, read_frame, take_rows
from brisklearn._input.numbers import as_cells, check_shape
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._meta.splitter import check_same_rows
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Count, Seed, Share, Verbose, check_integer, checked
from brisklearn._scoring.calls import score_labelled
from brisklearn._scoring.labelled import labelled_rows
from brisklearn._scoring.one_score import Scorings
from brisklearn.metrics import check_scoring


@checked
def permutation_importance(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    scoring: Scorings = None,
    n_repeats: Count = 5,
    n_jobs: ParallelFits = None,
    random_state: Seed = None,
    sample_weight: Data = None,
    max_samples: Count | Share = 1.0,
    verbose: Verbose = False,
) -> Any:
    """How far a fitted model's score falls when each column in turn is shuffled.

    Use held-out rows. Strongly correlated features can all look unimportant.

    Parameters
    ----------
    estimator : fitted estimator
        The model, which is not fitted again.
    X : array or DataFrame of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,) or None
        The target, if the model is supervised.
    scoring : str, callable, list of str or dict, optional
        Names of scorers or ``scorer(model, X, y)``; by default the estimator's ``score``.
    n_repeats : int
        The number of shuffles of each column.
    n_jobs : int, optional
        The number of columns worked on at once; -1 for one on each core.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffles. Pass an integer to get the same result every time.
    sample_weight : array of shape (n_samples,), optional
        Weights the scores.
    max_samples : int or float
        Use only this number, or this share, of the rows, drawn once.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    Bunch, or for several scorings a dict of them by name
        ``importances`` of shape (n_features, n_repeats), and ``importances_mean`` and
        ``importances_std`` of shape (n_features,), in the order of the columns of ``X``;
        and ``feature_names``, which is None unless ``X`` names its columns.

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = [[step, 7] for step in range(40)], [0] * 20 + [1] * 20
    >>> model = KNeighborsClassifier().fit(X, y)
    >>> permutation_importance(model, X, y, random_state=0).importances_mean.round(1)
    array([0.5, 0. ])
    """
    scorer = check_scoring(estimator, scoring)
    table: Any = X
    if as_frame(X) is None:
        records = read_frame(X)
        table = as_cells(X, "X") if records is None else records.to_native()
    check_shape(table.shape, "X")
    X, n_columns = table, table.shape[1]
    n_rows = check_same_rows(X=X, y=y)
    warn_of_other_order(X, y=y, sample_weight=sample_weight)
    weights = check_weights(sample_weight, n_rows)
    random = random_source(random_state)
    # Every column gets the same shuffles, so the result does not depend on their order.
    seed = int(random.randint(2**31))
    if isinstance(max_samples, int):
        n_used = check_integer("max_samples", max_samples, 1, n_rows)
    else:
        n_used = max(1, int(n_rows * max_samples))
    if n_used < n_rows:
        # Drawn from the rows that count in a score, lest none of them does.
        counts = np.ones(n_rows, bool) if weights is None else weights > 0
        known = labelled_rows(estimator, y)
        pool = np.flatnonzero(counts if known is None else counts & known)
        rows = np.sort(random.choice(pool, min(n_used, len(pool)), replace=False))
        X, y, weights = (p if p is None else take_rows(p, rows) for p in (X, y, weights))

    baseline = score_labelled(scorer, estimator, X, y, weights)
    calls = ((i, n_repeats, seed, scorer, estimator, X, y, weights) for i in range(n_columns))
    scores = Workers("permutation_importance", n_jobs, verbose).run(_shuffle, calls, n_columns)
    frame = as_frame(X)
    names = None if frame is None else [str(label) for label in frame.columns]
    if not isinstance(baseline, Mapping):
        return _summary(baseline - np.array(scores), names)
    return {
        name: _summary(value - np.array([[each[name] for each in row] for row in scores]), names)
        for name, value in baseline.items()
    }


def _shuffle(
    column: int, n_repeats: int, seed: int, scorer: Any, model: Estimator, X: Any, *targets: Data
) -> list[Any]:
    """The score after each shuffle of a column. The ``targets`` are ``y`` and its weights."""
    frame, random, scores = as_frame(X), random_source(seed), []
    shuffled = np.array(X, order="C") if frame is None else X
    step = order = np.arange(count_rows(X))
    for _ in range(n_repeats):
        # Composed so as to give scikit-learn's figures for the same seed.
        step = random.permutation(step)
        order = order[step]
        if frame is None:
            shuffled[:, column] = X[order, column]
        else:
            shuffled = frame.with_columns(frame[:, column][order]).to_native()
        scores.append(score_labelled(scorer, model, shuffled, *targets))
    return scores


def _summary(importances: Array, names: list[str] | None) -> Bunch:
    return Bunch(
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        importances=importances,
        feature_names=names,
    )
