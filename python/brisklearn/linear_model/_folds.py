"""What the models that choose their own penalty share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._meta.folds import splits_for
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn.linear_model._least_squares import Problem

_DEFAULT_FOLDS = 5


def training_problems(
    estimator: Estimator, cv: Any, problem: Problem, groups: Data
) -> tuple[int | None, Iterator[tuple[Problem, Array]]]:
    """The number of splits, if known; and of each, its training problem and its test rows.

    Folds of our own making all have weight. Other splits are skipped if a side has none.
    """
    X, y = problem.X, problem.y[:, 0] if problem.y.shape[1] == 1 else problem.y
    codes = group_codes(groups, len(X))
    if not (cv is None or isinstance(cv, Integral)):
        splits = splits_for(cv, estimator, X, y, groups)
        return splits.count, _each_split(splits, problem)

    def folds_of(rows: Array) -> tuple[int | None, Iterator[tuple[Array, Array]]]:
        keys = None if codes is None else codes[rows]
        count = _DEFAULT_FOLDS if cv is None else int(cv)
        # Only a number that the user chose for these very rows is refused as too large.
        if len(rows) < len(X) or (cv is None and keys is not None):
            count = min(count, max(len(np.unique(rows if keys is None else keys)), 2))
        splits = splits_for(count, estimator, rows, None, keys)
        return splits.count, ((rows[train], rows[test]) for train, test in splits)

    rows = np.arange(len(X))
    if problem.n_counted < len(X) and not all(
        _has_weight(problem, split) for split in folds_of(rows)[1]
    ):
        rows = np.flatnonzero(problem.shares)
    count, folds = folds_of(rows)
    return count, _each_split(folds, problem)


def _has_weight(problem: Problem, split: tuple[Array, Array]) -> bool:
    return all(problem.shares[side].any() for side in split)


def _each_split(
    splits: Iterable[tuple[Array, Array]], problem: Problem
) -> Iterator[tuple[Problem, Array]]:
    X, y = problem.X, problem.y[:, 0] if problem.is_flat else problem.y
    is_any_used = False
    for train, test in (split for split in splits if _has_weight(problem, split)):
        weights, is_any_used = problem.shares[train] * problem.total, True
        yield Problem(X[train], y[train], weights, problem.fit_intercept, problem.threads), test
    if not is_any_used:
        raise ValueError(
            "In every split of cv, the training rows or the test rows all have a sample_weight of "
            "zero. Split the rows that have weight, or give cv a number of folds."
        )
