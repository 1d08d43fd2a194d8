"""One model on one split: the unit of work of everything that cross-validates.

`Task.run` alone pairs models with splits, and `Trial.fit` alone fits a model on one.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, count_rows, is_sparse, take_rows
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_weights
from brisklearn._meta.common_work import Candidate, find_common_work, in_batches
from brisklearn._meta.folds import Splits, inside_a_split, splits_for
from brisklearn._meta.inner_splits import part_that_drops_groups, splitters_inside
from brisklearn._meta.prefixes import prefixes_of
from brisklearn._meta.routing import (
    Arguments,
    divide_metadata,
    fit_arguments,
    fit_with,
    for_rows,
    group_arguments,
    is_sklearn_search,
    uses_groups,
)
from brisklearn._meta.splitter import loaded
from brisklearn._meta.workers import Workers
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import Function
from brisklearn._scoring.labelled import labelled_rows
from brisklearn.base import clone
from brisklearn.exceptions import DataWarning
from brisklearn.model_selection._shared_fold import SharedFold
from brisklearn.model_selection._sharing import Sharing, steps_of


class Task:
    """A user's model and data, and how they are to be split and scored.

    ``metadata`` is all that was passed beside the data, and ``params`` the share of ``fit``.
    """

    def __init__(
        self,
        estimator: Estimator,
        X: Data,
        y: Data,
        groups: Data,
        params: Arguments | None = None,
        cv: Any = None,
        scoring: Any = (),
    ) -> None:
        self.estimator, self.cv, self.scoring = estimator, cv, scoring
        self.X, self.y, groups = loaded(X, y, groups)
        self.metadata = given = dict(params or {})
        # Weights are checked while they still match the whole of X.
        for name in filter(is_weights, given):
            warn_of_other_order(self.X, **{name: given[name]})
            given[name] = check_weights(given[name], count_rows(self.X), name)
        self.groups, self.params = divide_metadata(estimator, cv, scoring, groups, given)

    def splits(self, **fold_options: Any) -> Splits:
        return splits_for(self.cv, self.estimator, self.X, self.y, self.groups, **fold_options)

    def fit(self, model: Estimator) -> Any:
        """A copy of the model, fitted on all the rows."""
        return fit_with(clone(model), self.X, self.y, self.params, self.groups)

    def run(
        self,
        job: Callable[[Trial], Any],
        models: list[Estimator],
        splits: Splits,
        workers: Workers,
        digest: Function | None = None,
    ) -> list[list[Any]]:
        """``digest`` of ``job`` for each model on each split, as ``results[model][split]``.

        A job that lets other code do more than predict with its models has ``is_inspecting`` set.
        """
        X: Any = self.X
        X, groups = X.tocsr() if is_sparse(X) else X, self.groups
        if groups is not None:
            _warn_of_ungrouped_splits(models)
            if not any(group_arguments(model, groups) for model in models):
                groups = None  # They need not travel to the workers.
        data = (X, self.y, groups, self.params)
        is_inspected = getattr(job, "is_inspecting", False)
        candidates = find_common_work(models, steps_of, lambda m: prefixes_of(m, is_inspected))
        batches = in_batches(candidates, splits.count or 1, workers.count())
        calls = ((job, batch, is_inspected, *split, *data) for split in splits for batch in batches)
        results: list[list[Any]] = [[] for _ in models]

        def collect(output: tuple[int, Any]) -> None:
            number, result = output
            results[number].append(result if digest is None else digest(result))

        n_calls, total = (splits.count and splits.count * len(each) for each in (batches, models))
        workers.run_batches(_run_trials, calls, n_calls, total, collect)
        return results


def is_weights(keyword: str) -> bool:
    return keyword.rpartition("__")[2] == WEIGHTS


@dataclass(frozen=True)
class Trial:
    """An unfitted model, the rows to train and to test on, and the whole data.

    A copy with other training rows must go without ``sharing``.
    """

    estimator: Estimator
    train: Array
    test: Array
    X: Any
    y: Data
    groups: Data
    params: Arguments
    sharing: Sharing | None = None

    def fit(self) -> Any:
        """A copy of the model, fitted on the training rows."""
        params = self.cut(self.params, self.train)
        model, y = clone(self.estimator), self.targets(self.train)
        token = inside_a_split.set(True)
        try:
            groups = self._training_groups()
            if self.sharing is None:
                return fit_with(model, self.features(self.train), y, params, groups)
            arguments = fit_arguments(model, params, groups)
            return self.sharing.fit(model, lambda: self.features(self.train), y, arguments)
        except ValueError as error:
            if "at row" in str(error) and not hasattr(error, "__notes__"):
                error.add_note("That row number counts within the training rows of one split.")
            raise
        finally:
            inside_a_split.reset(token)

    def ask(self, question: Function, model: Estimator, side: str, rows: Array) -> Any:
        """``question(model, X)`` on the labelled rows of a side, where it only predicts."""
        if self.sharing is None:
            return question(model, self.features(rows))
        return self.sharing.ask(question, model, side, lambda: self.features(rows))

    def now(self) -> float:
        """The time in seconds, had this trial shared no work with others."""
        return time.perf_counter() if self.sharing is None else self.sharing.now()

    def cut(self, params: Arguments, rows: Array) -> Arguments:
        """The arguments, with only these rows of those that have a value per row."""
        return for_rows(params, rows, count_rows(self.X))

    def _training_groups(self) -> Output:
        """None also for a single group, which can only be split by its rows."""
        if self.groups is None:
            return None
        groups = take_rows(self.groups, self.train)
        keys = np.asarray(groups)
        if (keys != keys[0]).any() or any(map(uses_groups, splitters_inside(self.estimator))):
            return groups
        return None

    def features(self, rows: Array) -> Output:
        if not traits_of(self.estimator).pairwise:
            return take_rows(self.X, rows)
        shape = self.X.shape if hasattr(self.X, "shape") else np.shape(self.X)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(
                f"{type(self.estimator).__name__} takes precomputed distances or similarities, so "
                f"X must be square, with a row and a column for each sample; got shape {shape}."
            )
        return take_block(self.X, rows, self.train)

    def targets(self, rows: Array) -> Output:
        if self.y is None:
            return None
        if self.sharing is None or isinstance(self.y, (np.ndarray, list)):
            return take_rows(self.y, rows)
        # Copying a series is several times quicker than taking its rows.
        return self.sharing.targets(rows, lambda: take_rows(self.y, rows))

    def labelled(self, rows: Array) -> Array:
        """The rows without those that a semi-supervised model takes to have no label."""
        known = labelled_rows(self.estimator, self.y)
        return rows if known is None else rows[known[rows]]


def take_block(matrix: Any, rows: Array, columns: Array) -> Output:
    if is_sparse(matrix):
        return matrix.tocsr()[rows][:, columns]
    frame = as_frame(matrix)
    values = np.asarray(matrix) if frame is None else frame.to_numpy()
    return values[np.ix_(rows, columns)]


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


def _warn_of_ungrouped_splits(estimators: list[Estimator]) -> None:
    part: Any = next((p for p in map(part_that_drops_groups, estimators) if p is not None), None)
    if part is None:
        return
    mend = ""
    if is_sklearn_search(part) and uses_groups(part.cv):
        mend = " brisklearn's searches hand groups on."
    elif is_sklearn_search(part):
        mend = " Give it cv=GroupKFold()."
    warn(
        DataWarning,
        f"The training rows are split inside {type(part).__name__} without regard to groups, "
        f"which favours settings that memorise them.{mend}",
    )


def _run_trials(
    job: Callable[[Trial], Any], batch: list[Candidate], is_inspected: bool, *fields: Any
) -> Iterator[tuple[int, Any]]:
    """Each candidate's number and its result on one split."""
    fold = SharedFold(batch, is_inspected)
    for candidate in fold.turns():
        sharing = Sharing(fold, candidate) if len(batch) > 1 else None
        yield candidate.number, job(Trial(candidate.model, *fields, sharing=sharing))  # type: ignore[misc]
