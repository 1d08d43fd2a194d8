"""scikit-learn's grid and random searches, with the work that candidates have in common done once.

Its own code lists the trials, runs each and keeps the books. In one process they keep their order,
and so do their warnings, printed lines and draws from the global generator.
"""

import functools
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from types import CellType
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import clone
from sklearn.utils.parallel import delayed

from brisklearn._accelerate.borrowing import Function, copy_of, original
from brisklearn._accelerate.fallback import Final, require, require_gain
from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.searches import rules
from brisklearn._accelerate.searches.trials import Job, Store, run_trial
from brisklearn._meta.common_work import Candidate, find_common_work, in_batches
from brisklearn._runtime.interop import is_routing_enabled

_Call = tuple[tuple[Any, ...], dict[str, Any]]


def _run_search(self: Any, evaluate_candidates: Any, *, callback_ctx: Any = None) -> None:
    names, closure = evaluate_candidates.__code__.co_freevars, evaluate_candidates.__closure__
    cells = dict(zip(names, closure or (), strict=True))
    require({"parallel", "fit_and_score_kwargs"} <= cells.keys(), "it was not called by fit")
    require(not is_routing_enabled(), "metadata routing is on")
    scorer = cells["fit_and_score_kwargs"].cell_contents["scorer"]
    require(rules.is_known_scorer(scorer), "the scorer is a function, which may change the model")
    require_gain(_may_share(self), "the candidates have no known work in common")
    n_workers = effective_n_jobs(self.n_jobs)
    is_in_threads = n_workers > 1 and getattr(get_active_backend()[0], "uses_threads", False)
    require(not is_in_threads, "the fits run in threads")

    run = functools.partial(_run_trials, cells["parallel"].cell_contents, n_workers)
    cells["parallel"] = CellType(run)
    # Each trial makes its own clone when its turn comes.
    listing = {"clone": lambda model: model, "delayed": lambda _: lambda *a, **k: (a, k)}
    namespace = evaluate_candidates.__globals__ | listing
    evaluate = copy_of(evaluate_candidates, namespace, tuple(cells.values()))
    try:
        original(type(self)._run_search)(self, evaluate, callback_ctx=callback_ctx)
    except Exception as error:
        # A second run would fit and print everything again.
        drop_unseen(error)
        raise Final(error) from None


def _may_share(search: Any) -> bool:
    """As far as can be told before the candidates are drawn."""
    spaces = getattr(search, "param_grid", None) or getattr(search, "param_distributions", ())
    names = {
        name for each in ([spaces] if isinstance(spaces, Mapping) else spaces) for name in each
    }
    if rules.count_known_steps(search.estimator):
        return True
    last_name, last = rules.steps_of(search.estimator)[-1]
    prefixes = rules.prefixes_of(last)
    own = {name.removeprefix(f"{last_name}__") for name in names}
    return prefixes is not None and prefixes.length in own


def _run_trials(parallel: Function, n_workers: int, calls: Iterable[_Call]) -> list[Any]:
    """The results of the calls of ``_fit_and_score``, which go candidate by candidate."""
    listed = list(calls)
    if not listed:
        return []
    (template, X, y), n_splits = listed[0][0], listed[0][1]["split_progress"][1]
    options = [keywords for _, keywords in listed]
    plans = _plans(template, [each["parameters"] for each in options[::n_splits]])
    jobs = [
        Job(candidate, n_known, is_known, k, options[candidate.number * n_splits + k])
        for candidate, n_known, is_known in plans
        for k in range(n_splits)
    ]
    if n_workers == 1:
        store = Store(jobs, n_workers)
        return list(parallel(delayed(run_trial)(store, job, template, X, y) for job in jobs))
    dealt = in_batches([plan[0] for plan in plans], n_splits, n_workers)
    places = [[c.number * n_splits + k for c in batch] for k in range(n_splits) for batch in dealt]
    batches = ([jobs[place] for place in each] for each in places)
    done = parallel(delayed(_run_batch)(batch, n_workers, template, X, y) for batch in batches)
    results = dict(zip(chain(*places), chain(*done), strict=True))
    return [results[place] for place in range(len(jobs))]


def _plans(template: Any, settings: list[dict[str, Any]]) -> list[tuple[Candidate, int, bool]]:
    """Each candidate, how many of its steps may be shared, and whether all of it is known."""
    models = [_candidate(template, setting) for setting in settings]
    return [
        (
            replace(each, model=None),
            min(rules.count_known_steps(each.model), len(each.stages) - 1),
            rules.is_known(each.model),
        )
        for each in find_common_work(models, rules.steps_of, rules.prefixes_of)
    ]


def _candidate(template: Any, parameters: dict[str, Any]) -> Any:
    """None for one that is malformed, which its own trials will report."""
    try:
        model = clone(template).set_params(**clone(parameters, safe=False))
        if rules.is_open_pipeline(model):
            model._validate_steps()
    except Exception:
        return None
    return model


@unseen
def _run_batch(jobs: list[Job], n_workers: int, template: Any, X: Any, y: Any) -> list[Any]:
    store, results = Store(jobs, n_workers), []
    try:
        for job in jobs:
            # As around each of scikit-learn's tasks, so that a warning that comes again is shown.
            with warnings.catch_warnings():
                results.append(run_trial(store, job, template, X, y))
    except BaseException as error:
        drop_unseen(error)
        raise
    return results
