"""A model's answers for rows that it has not seen, from which conformal wrappers learn."""

from __future__ import annotations

import copy
import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.groups import group_codes
from brisklearn._meta.early_stopping import NothingToHoldOut, hold_out
from brisklearn._meta.folds import Splits
from brisklearn._meta.splitter import Split, check_same_rows
from brisklearn._meta.time_order import splits_in_time, with_groups_apart
from brisklearn._meta.workers import Workers
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.metrics import get_scorer
from brisklearn.model_selection._scoring import scorer_arguments
from brisklearn.model_selection._trials import Task, Trial

Question = Callable[[Any, Data], Array]


@dataclass(frozen=True)
class HeldOut:
    """The model to keep, and arrays with an entry for each time that a row was held out."""

    model: Any
    rows: Array
    answers: Array
    weights: Array  # above zero and at most 1; the repeats of a row share its weight
    blocks: Array  # the same for rows that must stay on one side of any further split
    is_refitted: bool  # whether ``model`` has seen the rows since
    time_order: str | None  # where the dates stand by which the rows were split


def row_weights(task: Task) -> Array:
    """Those of the last step, scaled to at most 1."""
    asked = scorer_arguments(get_scorer("r2"), task.estimator, task.metadata, weighted=True)
    weights = asked.get(WEIGHTS, np.ones(count_rows(task.X)))
    return np.asarray(weights / weights.max(initial=0))


def held_out_answers(
    task: Task,
    y: Data,
    weights: Array,
    ask: Question,
    codes: Array | None,
    seed: int,
    workers: Workers,
) -> HeldOut:
    """``ask(model, X)`` on the rows that ``task.cv`` holds out.

    ``y`` is as the user gave it, with any index of dates. ``codes`` are a classifier's classes,
    with -1 for a row that has no label.
    """
    n_rows = check_same_rows(X=task.X, y=task.y, groups=task.groups)
    groups = group_codes(task.groups, n_rows)
    weights = weights if codes is None else weights * (codes >= 0)
    time_order, is_shuffled = None, task.cv is None or isinstance(task.cv, int)
    if isinstance(task.cv, str):
        results = [_as_fitted(task, ask, n_rows)]
    else:
        time_order, splits = _splits(task, y, groups, codes, seed, n_rows)
        pairs = iter(splits)
        first = list(itertools.islice(pairs, 2))
        splits = replace(splits, pairs=itertools.chain(first, pairs))
        job = functools.partial(_on_split, ask, len(first) == 1)
        results = task.run(job, [task.estimator], splits, workers)[0]
    tested, answers, models = zip(*results, strict=True)
    rows, is_refitted = np.concatenate(tested), len(results) > 1
    blocks = (np.arange(n_rows) if groups is None else groups)[rows]
    if is_refitted and (time_order or (groups is None and not is_shuffled)):
        # Whatever the splitter keeps together, such as days, stays together. A row or a group
        # that several splits test goes with the last of them.
        last_split = np.zeros(n_rows, np.intp)
        np.maximum.at(last_split, blocks, np.repeat(np.arange(len(tested)), list(map(len, tested))))
        blocks = last_split[blocks]
    shares = weights[rows] / np.bincount(rows)[rows]
    if not (counts := shares > 0).any():
        raise ValueError("No held-out row has a label and a sample_weight above zero.")
    rows, model = rows[counts], task.fit(task.estimator) if is_refitted else models[0]
    said = np.concatenate(answers)[counts]
    return HeldOut(model, rows, said, shares[counts], blocks[counts], is_refitted, time_order)


def _on_split(ask: Question, keeps_model: bool, trial: Trial) -> tuple[Array, Array, Any]:
    if np.isin(trial.test, trial.train, kind="table").any():
        raise ValueError("cv tests rows that it also trains on; keep the two sides apart.")
    model = trial.fit()
    answers = ask(model, trial.features(trial.test))
    return trial.test.astype(np.intp), answers, model if keeps_model else None


def _as_fitted(task: Task, ask: Question, n_rows: int) -> tuple[Array, Array, Any]:
    if unused := {name for name, value in task.params.items() if value is not None} - {WEIGHTS}:
        raise ValueError(f"With cv='prefit' nothing is fitted to take {listing(unused)}.")
    try:
        check_fitted(task.estimator)
    except NotFittedError as error:
        error.add_note(
            "cv='prefit' needs a fitted estimator, and searches, cross-validation and wrappers "
            "make unfitted copies. Inside those, hold out a share instead, such as cv=0.25."
        )
        raise
    # A copy, since a later fit of the original would have other errors.
    model = copy.deepcopy(task.estimator)
    return np.arange(n_rows), ask(model, task.X), model


def _splits(
    task: Task, y: Data, groups: Array | None, codes: Array | None, seed: int, n_rows: int
) -> tuple[str | None, Splits]:
    """The splits, after the place of the dates that they follow, if they do."""
    share = task.cv if isinstance(task.cv, float) else None
    if (task.cv is None or share) and (found := splits_in_time(task.X, y)):
        source, pairs = found
        pairs = [_latest(pairs[0], share, n_rows)] if share else pairs
        if pairs := with_groups_apart(pairs, groups):
            return source, Splits(pairs, len(pairs), n_rows)
        warn(
            DataWarning,
            f"The rows are sorted by the dates in {source}, but the groups span them, so the "
            "coverage is that of other groups and not of later rows. To calibrate on later rows, "
            "leave groups out.",
        )
    if share is None:
        return None, task.splits(shuffle=True, random_state=seed)
    try:
        pair = hold_out(
            np.arange(n_rows), None if codes is None else codes + 1, share, seed, groups
        )
    except NothingToHoldOut:
        raise ValueError(
            f"cv={share} of {n_rows} sample(s) leaves too few rows or groups to train on or to "
            "hold out. Use more of them, another share, or folds, such as cv=5."
        ) from None
    return None, Splits([pair], 1, n_rows)


def _latest(first_split: Split, share: float, n_rows: int) -> Split:
    """The split that holds out the latest rows, oldest first, from the bottom or the top."""
    rows = np.arange(n_rows) if first_split[0][0] == 0 else np.arange(n_rows)[::-1]
    cut = max(1, n_rows - math.ceil(share * n_rows))
    return np.sort(rows[:cut]), rows[cut:]
