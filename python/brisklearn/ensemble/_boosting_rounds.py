"""From checked rows to trees: category means, bins, and the loop over rounds."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.prepared import prepared
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Function
from brisklearn.ensemble._boosting_categories import (
    Means,
    added_columns,
    completed,
    learn_means,
    with_means,
)
from brisklearn.ensemble._boosting_objective import Objective
from brisklearn.ensemble._boosting_progress import Examples, Tally, Watch
from brisklearn.ensemble._boosting_rules import Rules, rules_of
from brisklearn.ensemble._boosting_trees import take_trees

if TYPE_CHECKING:
    from brisklearn.ensemble._boosting_base import Boosting

# Ctrl-C waits while the core hands over its trees.
_ROUNDS_TAKEN_AT_ONCE = 32
# Enough for the main effects of the other columns, and too little to memorise rows.
_PILOT_ROUNDS, _PILOT_RATE = 20, 0.3
# share(name, work) is work(), or what it gave another candidate of a search.
_Share = Callable[[str, Callable[[], Any]], Any]


def add_rounds(
    model: "Boosting",
    parts: list[Examples],
    objective: Objective,
    scorer: Function | None,
    shared_table: Data,
) -> None:
    """The first part has the training rows, and any second the validation rows.

    ``shared_table`` is the ``X`` of ``fit``, or None if no other fit on it could use these bins.
    """
    share = _sharing(model, parts[0], objective, shared_table)
    parts = _replace_codes(model, parts, objective, share)
    tallies = [Tally(part, model._raw(part.X), objective) for part in parts]
    rules = rules_of(model, tallies[0])
    bins = share("bins", lambda: _bins(model, tallies[0], model._category_means))
    validation = tallies[1] if len(tallies) > 1 else None
    booster = _core.Booster(bins, tallies[0], validation, rules, thread_count(model.n_jobs))
    watch = Watch(model, tallies, booster, scorer) if model.do_early_stopping_ else None
    model._trees, width = list(model._trees), parts[0].X.shape[1]
    with progress_bar(model.verbose, model.max_iter - model.n_iter_, "boosting", "round") as bar:
        for number in range(model.n_iter_, model.max_iter):
            booster.add_round(model.learning_rate, (model._seed + 2**32 * number) % 2**64, number)
            if scorer is not None or number % _ROUNDS_TAKEN_AT_ONCE == 0:
                model._trees += take_trees(booster, width)
            bar.update()
            if watch and watch.stalls():
                break
    model._trees += take_trees(booster, width)
    curves = watch.users_curves() if watch else [np.empty(0), np.empty(0)]
    model.train_score_, model.validation_score_ = curves
    model._best_rounds = watch.best_rounds() if watch else None


def _count_many_categories(model: "Boosting") -> dict[int, int]:
    """Of the columns that have more categories than bins."""
    return {
        column: len(schema.categories)
        for column, schema in model._schemas.items()
        if schema.categories is not None and len(schema.categories) > model.max_bins
    }


def _sharing(model: "Boosting", training: Examples, objective: Objective, table: Data) -> _Share:
    """The candidates of a search share work if they train on the same rows and weights."""
    if table is None:
        return lambda _, work: work()
    arrays = [model._is_categorical(), training.positions, training.weights]
    key: list[Hashable] = ["boosting", model.max_bins]
    if _count_many_categories(model):
        arrays += [training.y, training.groups]
        key += [objective.loss, objective.quantile, training.lightest]
    key += [None if array is None else array.tobytes() for array in arrays]
    return lambda name, work: prepared(table, (name, *key), work)


def _bins(model: "Boosting", training: Tally, means: Means) -> _core.BoostingBins:
    flags = np.pad(model._is_categorical(), (0, len(added_columns(means))))
    flags[list(means)] = False
    threads = thread_count(model.n_jobs)
    return _core.BoostingBins(training.examples.X, flags, training.weights, model.max_bins, threads)


def _replace_codes(
    model: "Boosting", parts: list[Examples], objective: Objective, share: _Share
) -> list[Examples]:
    """Learn the means of columns that have more categories than bins, and put them in."""
    counts, (training, *others) = _count_many_categories(model), parts
    if model._trees and counts.keys() != model._category_means.keys():
        raise ParameterError(
            "warm_start cannot change max_bins so that other columns have more categories than "
            "bins. Fit a clone."
        )
    earlier = model._category_means if model._trees else {}
    if not counts:
        model._category_means = {}
        return parts
    # The means of a small batch would be too faint for the trees that were grown on better ones.
    if earlier and 2 * len(training.y) <= max(tree.n_node_samples[0] for tree in model._trees):
        return [replace(part, X=with_means(part.X, earlier)) for part in parts]

    def learn() -> tuple[Means, Array]:
        pilot = _fit_without(list(counts), model, training, objective)
        targets = objective.averaged(pilot.y, model.n_trees_per_iteration_)
        residuals = objective.residuals(pilot.y, pilot.scores)
        return learn_means(training.X, counts, targets, residuals, pilot.weights, training.groups)

    means, X = share("means", learn)
    model._category_means = completed(means, earlier, training.X)
    others = [replace(part, X=with_means(part.X, model._category_means)) for part in others]
    return [replace(training, X=X), *others]


def _fit_without(
    columns: list[int], model: "Boosting", training: Examples, objective: Objective
) -> Tally:
    """A short fit, whose residuals show what these columns could add to the others."""
    X = training.X.copy()
    X[:, columns] = 0
    tally = Tally(replace(training, X=X), np.tile(model._baseline, (len(X), 1)), objective)
    rules = Rules(objective.lightest_event(training.y, training.lightest), model._baseline.tolist())
    booster = _core.Booster(_bins(model, tally, {}), tally, None, rules, thread_count(model.n_jobs))
    for number in range(_PILOT_ROUNDS):
        booster.add_round(_PILOT_RATE, 0, number)
    return tally
