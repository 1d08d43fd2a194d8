"""What the models that choose their own penalty share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from brisklearn._parameters import ParameterError, check_real
from brisklearn._typing import Array, Estimator
from brisklearn.linear_model._least_squares import Problem


def check_penalties(name: str, values: Any) -> Array:
    """One number or a list of them, none negative, as a one-dimensional array."""
    given = np.array(values, dtype=object, ndmin=1)
    if given.ndim != 1 or len(given) == 0:
        raise ParameterError(f"{name} must be a number or a list of numbers, got {values!r:.60}.")
    return np.array([check_real(name, value, 0) for value in given])


def training_problems(
    estimator: Estimator, cv: Any, problem: Problem
) -> tuple[int | None, Iterator[tuple[Problem, Array]]]:
    """The number of splits, if known; and of each, its training problem and its test rows."""
    from brisklearn.model_selection._cv_argument import splits_for

    X, y = problem.X, problem.y
    splits = splits_for(cv, estimator, X, y[:, 0] if y.shape[1] == 1 else y, None)
    return splits.count, _each_split(splits, problem)


def _each_split(
    splits: Iterable[tuple[Array, Array]], problem: Problem
) -> Iterator[tuple[Problem, Array]]:
    X, y = problem.X, problem.y
    for number, (train, test) in enumerate(splits, 1):
        if not (problem.shares[train].any() and problem.shares[test].any()):
            raise ValueError(
                f"On one side of split {number} of cv, every sample_weight is zero. "
                "Drop the rows without weight."
            )
        weights = problem.shares[train] * problem.total
        yield Problem(X[train], y[train], weights, problem.fit_intercept, problem.threads), test
