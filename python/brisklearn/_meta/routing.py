"""Handing row weights and groups to any estimator, however it is wrapped."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from brisklearn._runtime.methods import has_parameter
from brisklearn._runtime.types import Data, Estimator

_WEIGHTS = "sample_weight"
_GROUPS = "groups"


def is_passthrough(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def final_estimator(estimator: Estimator) -> Estimator:
    """The model at the heart of any pipelines and searches."""
    if hasattr(estimator, "steps"):
        return final_estimator(estimator.steps[-1][1])
    return final_estimator(estimator.estimator) if _forwards(estimator) else estimator


def accepts_weights(estimator: Estimator) -> bool:
    """Whether weights given through ``fit_weighted`` would reach the final model."""
    model = final_estimator(estimator)
    if is_passthrough(model):
        return bool(_keywords(estimator))
    return has_parameter(model.fit, _WEIGHTS) or takes_any_keyword(model.fit)


def weight_arguments(estimator: Estimator, sample_weight: Data) -> dict[str, Any]:
    """The keyword arguments that make ``estimator.fit`` apply the weights; none for None.

    In a pipeline they go to the last step, which must take them, and to each earlier one that does.
    """
    if sample_weight is None:
        return {}
    if not accepts_weights(estimator):
        model = final_estimator(estimator)
        name = type(estimator if is_passthrough(model) else model).__name__
        raise ValueError(
            f"sample_weight cannot be applied: {name} does not take it. Leave the weights out, "
            "or choose a model whose fit has a sample_weight argument."
        )
    return dict.fromkeys(_keywords(estimator), sample_weight)


def group_arguments(estimator: Estimator, groups: Data) -> dict[str, Any]:
    """The keyword arguments that bring ``groups`` to every split inside ``estimator.fit``.

    There are none for None, nor for an estimator that takes no groups.
    """
    return {} if groups is None else dict.fromkeys(_group_keywords(estimator), groups)


def fit_weighted(
    estimator: Estimator,
    X: Data,
    y: Data,
    sample_weight: Data = None,
    *,
    groups: Data = None,
    **params: Any,
) -> Estimator:
    """Fit in place with the weights and groups, if there are any, and return the estimator."""
    return fit_with(estimator, X, y, {_WEIGHTS: sample_weight, **params}, groups)


def fit_with(
    estimator: Estimator, X: Data, y: Data, params: dict[str, Any], groups: Data
) -> Estimator:
    """``fit_weighted`` for a user's arguments: "groups" among them is passed on as it is."""
    arguments = {
        **weight_arguments(estimator, params.get(_WEIGHTS)),
        **group_arguments(estimator, groups),
        **{name: value for name, value in params.items() if name != _WEIGHTS},
    }
    if y is None and not has_parameter(estimator.fit, "y"):
        estimator.fit(X, **arguments)
    else:
        estimator.fit(X, y, **arguments)
    return estimator


def step_weight_keywords(pipeline: Estimator, *, final: bool = True) -> list[str]:
    """``step__sample_weight`` for each step that takes weights, through nested pipelines."""
    last = len(pipeline.steps) - 1
    return [
        f"{name}__{keyword}"
        for position, (name, step) in enumerate(pipeline.steps)
        for keyword in _keywords(step, final=final and position == last)
    ]


def _keywords(estimator: Estimator, *, final: bool = True) -> list[str]:
    if is_passthrough(estimator):
        return []
    routed = _is_routing_enabled() and not hasattr(type(estimator), "_traits")
    if hasattr(estimator, "steps"):
        keywords = step_weight_keywords(estimator, final=final)
        return [_WEIGHTS] if routed and keywords else keywords
    if has_parameter(estimator.fit, _WEIGHTS):
        return [_WEIGHTS]
    # A transformer's **params is no promise to take weights.
    if not (final and takes_any_keyword(estimator.fit)):
        return []
    # scikit-learn's searches pass keywords on as they are; ours work them out for each candidate.
    if _forwards(estimator) and not routed and not hasattr(type(estimator), "_traits"):
        return _keywords(estimator.estimator)
    return [_WEIGHTS]


def _group_keywords(estimator: Estimator) -> list[str]:
    if is_passthrough(estimator) or not hasattr(estimator, "fit"):
        return []
    is_foreign = not hasattr(type(estimator), "_traits")
    if is_foreign and _is_routing_enabled() and hasattr(estimator, "get_metadata_routing"):
        return [_GROUPS] if _asks_for_groups(estimator, "fit") else []
    if hasattr(estimator, "steps"):
        return [f"{name}__{key}" for name, step in estimator.steps for key in _group_keywords(step)]
    if has_parameter(estimator.fit, _GROUPS):
        return [_GROUPS]
    if not is_sklearn_search(estimator):
        return []
    # It gives "groups" to its splitter; all but RFECV pass the other keywords on as they are.
    own = [_GROUPS] if uses_groups(estimator.cv) else []
    inner = _group_keywords(estimator.estimator) if not hasattr(estimator, "step") else []
    return own + [key for key in inner if key != _GROUPS]


def part_that_drops_groups(estimator: Estimator) -> Estimator | None:
    """Another library's estimator, here or inside, that keeps groups from a split of its rows."""
    for part in _parts(estimator):
        if hasattr(type(part), "_traits") or hasattr(part, "steps"):
            continue
        keywords = _group_keywords(part)
        if _makes_a_split(part) and _GROUPS not in keywords:
            return part
        if is_sklearn_search(part) and not _is_routing_enabled():
            keywords = [key for key in keywords if key != _GROUPS]  # That one is its splitter's.
        if not keywords and any(map(_makes_a_split, _parts(part)[1:])):
            return part
    return None


def splitters_inside(estimator: Estimator) -> list[Any]:
    return [part for part in estimator.get_params().values() if hasattr(part, "get_n_splits")]


def _parts(estimator: Estimator) -> list[Estimator]:
    """The estimator, and then all those inside it."""
    inside = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(p for p in inside if hasattr(p, "fit") and not isinstance(p, type))]


def _makes_a_split(estimator: Estimator) -> bool:
    cross_validates = not isinstance(getattr(estimator, "cv", "prefit"), str)
    return cross_validates or getattr(estimator, "early_stopping", False) is True


def is_sklearn_search(estimator: Estimator) -> bool:
    return any(base.__name__ in ("BaseSearchCV", "RFECV") for base in type(estimator).__mro__)


def uses_groups(cv: Any) -> bool:
    """Whether ``cv`` is a splitter that reads groups, as one that does not say is taken to."""
    if hasattr(cv, "_uses_groups"):
        return bool(cv._uses_groups)
    if hasattr(cv, "get_metadata_routing"):
        return _asks_for_groups(cv, "split")
    return hasattr(cv, "split") and not isinstance(cv, str)


def _asks_for_groups(consumer: Any, method: str) -> bool:
    return bool(consumer.get_metadata_routing().consumes(method, [_GROUPS]))


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _forwards(estimator: Estimator) -> bool:
    """Whether ``fit`` only hands its keywords on to an inner ``estimator``, as a search does."""
    return (
        getattr(estimator, "estimator", None) is not None
        and takes_any_keyword(estimator.fit)
        and not has_parameter(estimator.fit, _WEIGHTS)
    )


def _is_routing_enabled() -> bool:
    sklearn = sys.modules.get("sklearn")
    return sklearn is not None and bool(sklearn.get_config()["enable_metadata_routing"])
