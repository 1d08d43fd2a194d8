"""One model on one split: the unit of work of everything that cross-validates."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from brisklearn._input.frames import as_frame, count_rows, is_sparse, take_rows
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._meta.folds import inside_a_split
from brisklearn._meta.routing import (
    fit_with,
    group_arguments,
    is_sklearn_search,
    part_that_drops_groups,
    splitters_inside,
    uses_groups,
)
from brisklearn._meta.splitter import Split
from brisklearn._meta.workers import Workers
from brisklearn._runtime.checks import ParameterError
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn.base import clone
from brisklearn.exceptions import DataWarning

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Trial:
    """An unfitted model, the whole data, and the rows to train and to test on."""

    estimator: Estimator
    X: Data
    y: Data
    groups: Data
    params: dict[str, Any]
    train: Array
    test: Array

    def fit(self) -> Estimator:
        """A copy of the model, fitted on the training rows."""
        params = self.cut(self.params, self.train)
        X, y = self.features(self.train), self.targets(self.train)
        token = inside_a_split.set(True)
        try:
            return fit_with(clone(self.estimator), X, y, params, self._training_groups())
        except ValueError as error:
            if "at row" in str(error) and not hasattr(error, "__notes__"):
                error.add_note("That row number counts within the training rows of one split.")
            raise
        finally:
            inside_a_split.reset(token)

    def cut(self, params: dict[str, Any], rows: Array) -> dict[str, Any]:
        """The arguments, with only these rows of those that have a value per row."""
        n_rows = count_rows(self.X)
        return {
            name: take_rows(value, rows) if _is_per_row(name, value, n_rows) else value
            for name, value in params.items()
        }

    def _training_groups(self) -> Data:
        """None also for a single group, which can only be split by its rows."""
        if self.groups is None:
            return None
        groups = take_rows(self.groups, self.train)
        keys = np.asarray(groups)
        if (keys != keys[0]).any() or any(map(uses_groups, splitters_inside(self.estimator))):
            return groups
        return None

    def features(self, rows: Array) -> Data:
        if not traits_of(self.estimator).pairwise:
            return take_rows(self.X, rows)
        shape = self.X.shape if hasattr(self.X, "shape") else np.shape(self.X)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(
                f"{type(self.estimator).__name__} takes precomputed distances or similarities, so "
                f"X must be square, with a row and a column for each sample; got shape {shape}."
            )
        return take_block(self.X, rows, self.train)

    def targets(self, rows: Array) -> Data:
        return None if self.y is None else take_rows(self.y, rows)

    def labelled(self, rows: Array) -> Array:
        """The rows without those that a semi-supervised model takes to have no label."""
        from brisklearn._scoring.labelled import labelled_rows

        known = labelled_rows(self.estimator, self.y)
        return rows if known is None else rows[known[rows]]


def take_block(matrix: Data, rows: Array, columns: Array) -> Data:
    if is_sparse(matrix):
        return matrix.tocsr()[rows][:, columns]
    frame = as_frame(matrix)
    values = np.asarray(matrix) if frame is None else frame.to_numpy()
    return values[np.ix_(rows, columns)]


def _is_per_row(name: str, value: Any, n_rows: int) -> bool:
    # A validation set stays whole, even if it happens to be as long as X.
    if name.endswith("_val") or isinstance(value, (str, bytes, dict, set)):
        return False
    if hasattr(value, "shape"):
        return tuple(value.shape[:1]) == (n_rows,)
    if hasattr(value, "__len__"):
        return len(value) == n_rows
    return hasattr(value, "__array__") and np.asarray(value).shape[:1] == (n_rows,)


def check_fit_params(params: dict[str, Any] | None, X: Data) -> dict[str, Any]:
    """Arguments for ``fit``, with weights checked while they still match the whole of ``X``."""
    if params is not None and not isinstance(params, dict):
        raise ParameterError(f"params must be a dict of arguments for fit, got {params!r:.60}.")
    checked = dict(params or {})
    for name, value in checked.items():
        if name.rpartition("__")[2] == "sample_weight":
            warn_of_other_order(X, **{name: value})
            checked[name] = check_weights(value, count_rows(X), name)
    return checked


def check_estimator_argument(estimator: Estimator, name: str = "estimator") -> None:
    if isinstance(estimator, type):
        raise ParameterError(f"{name} is a class; pass an instance: {estimator.__name__}().")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise ParameterError(f"{name} must have fit and get_params, got {estimator!r:.60}.")


def with_params(estimator: Estimator, setting: dict[str, Any]) -> Estimator:
    """An unfitted copy with other parameters, sharing no estimator with ``setting``."""
    try:
        return clone(estimator).set_params(**clone(setting, safe=False))
    except ValueError as error:
        known = estimator.get_params()
        tails = tuple(f"__{name}" for name in setting if name not in known)
        if meant := [name for name in known if name.endswith(tails)]:
            raise ValueError(f"{error} The full name may be {listing(meant)}.") from None
        raise


def run_trials(
    job: Callable[[Trial], Any],
    estimators: list[Estimator],
    splits: Iterable[Split],
    X: Data,
    y: Data,
    groups: Data,
    params: dict[str, Any],
    workers: Workers,
    digest: Callable[[Any], Any] = lambda output: output,
) -> list[list[Any]]:
    """``digest`` of ``job`` for every estimator on every split, as ``results[estimator][split]``.

    ``params`` holds the arguments of ``fit``. ``groups`` reach the splits that a fit makes itself.
    """
    X = X.tocsr() if is_sparse(X) else X
    if groups is not None:
        _warn_of_ungrouped_splits(estimators)
        if not any(group_arguments(estimator, groups) for estimator in estimators):
            groups = None  # They need not travel to the workers.
    calls = (
        (job, estimator, X, y, groups, params, train, test)
        for train, test in splits
        for estimator in estimators
    )
    n_splits = getattr(splits, "count", None)
    results = workers.run(_run_trial, calls, n_splits and n_splits * len(estimators), digest)
    return [results[first :: len(estimators)] for first in range(len(estimators))]


def _warn_of_ungrouped_splits(estimators: list[Estimator]) -> None:
    part = next((p for p in map(part_that_drops_groups, estimators) if p is not None), None)
    if part is None:
        return
    mend = ""
    if is_sklearn_search(part):
        is_own_split = not uses_groups(part.cv)
        mend = (
            " Give it cv=GroupKFold()."
            if is_own_split
            else " brisklearn's searches hand groups on."
        )
    warn(
        DataWarning,
        f"The training rows are split inside {type(part).__name__} without regard to groups, "
        f"which favours settings that memorise them.{mend}",
    )


def _run_trial(job: Callable[[Trial], _Result], *fields: Any) -> _Result:
    return job(Trial(*fields))
