"""Handing row weights to any estimator, however it is wrapped, or refusing them by name."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from brisklearn._estimator import has_parameter
from brisklearn._typing import Data, Estimator

_WEIGHTS = "sample_weight"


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


def fit_weighted(
    estimator: Estimator, X: Data, y: Data, sample_weight: Data = None, **params: Any
) -> Estimator:
    """Fit in place with the weights, if there are any, and return the estimator."""
    arguments = {**weight_arguments(estimator, sample_weight), **params}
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
