"""Finding a model's converter, and what all converters share."""

import inspect
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType
from typing import Any, NoReturn, TypeVar

import numpy as np

from brisklearn._runtime.fitted import check_fitted, is_fitted
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.stored import stored_name
from brisklearn._runtime.valid import is_ours
from brisklearn._to_sklearn.contents import copy_with, find, needs_brisklearn

_Model = TypeVar("_Model")
_COLUMN_RECORD = ("n_features_in_", "feature_names_in_")
# The twins made so far in this call of ``convert_whole``, each with its model.
_MADE: ContextVar[list[tuple[Any, Any]]] = ContextVar("made")


class Refusal(ValueError):
    """scikit-learn cannot express a model."""


def refuse(model: Any, why: str) -> NoReturn:
    raise Refusal(f"scikit-learn cannot express this {type(model).__name__}: {why}.")


def convert_whole(model: Any) -> Any:
    """``convert``, and then what depends on several parts at once."""
    from brisklearn._to_sklearn.ties import settle_ties

    made: list[tuple[Any, Any]] = []
    token = _MADE.set(made)
    try:
        twin = convert(model)
    finally:
        _MADE.reset(token)
    _check_plain(model, twin)
    # A search has the same twin as its best model, which came first and must prevail.
    settle_ties(twin, {id(part): original for part, original in reversed(made)})
    return twin


def convert(model: Any) -> Any:
    """A fitted model as scikit-learn's. Another library's is copied, with our parts converted."""
    if _is_their_search(model):
        return convert_part(model.best_estimator_, "the best model")
    if not needs_brisklearn(model):
        return _with_parts_converted(model)
    converter = _listed("CONVERTERS", model)
    if converter is None:
        _refuse_class(model)
    check_fitted(model)
    twin = converter(model)
    _MADE.get([]).append((twin, model))
    if container := vars(model).get("_output_container"):
        _set_container(twin, container)
    return twin


def convert_part(model: Any, place: str) -> Any:
    """``convert`` for a part of a larger model, whose refusal says where the part is."""
    try:
        return convert(model)
    except Refusal as refusal:
        raise Refusal(f"In {place}: {refusal}") from None


def counterpart(model: Any, theirs: type[_Model], **parameters: Any) -> _Model:
    """A new ``theirs`` with the model's parameters of the same names and its record of columns."""
    names = inspect.signature(theirs).parameters.keys() - parameters
    own = model.get_params(deep=False)
    twin = theirs(**{name: plain_value(own[name]) for name in own if name in names}, **parameters)
    for name in _COLUMN_RECORD:
        # Some of their wrappers ask a member instead.
        if hasattr(model, name) and not hasattr(theirs, name):
            setattr(twin, name, copy_with(getattr(model, name), {}))
    return twin


def plain_value(value: Any) -> Any:
    """A copy of a parameter's value, with scikit-learn's objects in place of ours."""
    if isinstance(value, np.random.Generator):
        return random_source(copy_with(value, {}))
    return _with_parts_converted(value)


def _check_plain(model: Any, twin: Any) -> None:
    """That nothing in the result of a conversion needs brisklearn."""
    for part in find(twin, needs_brisklearn):
        refuse(model, f"it holds {getattr(part, '__name__', part)!r:.80}, which needs brisklearn")


def _listed(table: str, model: Any) -> Any:
    """The entry for the model's exact class, in the module that is named after its package."""
    if not is_ours(type(model)):
        return None
    name = f"{__package__}.{type(model).__module__.split('.')[1]}"
    return getattr(import_module(name), table, {}).get(type(model)) if find_spec(name) else None


def _refuse_class(model: Any) -> NoReturn:
    if is_ours(type(model)):
        refuse(model, "it has no such estimator")
    base = next(filter(is_ours, type(model).__mro__))
    refuse(model, f"your class derives from brisklearn's {base.__name__}, so it needs brisklearn")


def _set_container(twin: Any, container: str) -> None:
    # Only the outermost output: the parts have their own settings, and rely on them.
    while hasattr(twin, "steps"):
        twin = twin.steps[-1][1]
    twin._sklearn_output_config = {"transform": container}


def _is_their_search(value: Any) -> bool:
    is_theirs = type(value).__module__.startswith("sklearn.model_selection")
    return is_theirs and hasattr(value, "best_estimator_")


def _parts_of(holder: Any) -> list[Any]:
    """The objects to replace. Functions and classes have no counterpart, and are refused."""
    found = find(holder, lambda value: needs_brisklearn(value) or _is_their_search(value))
    return [part for part in found if not isinstance(part, (type, FunctionType))]


def _place_of(part: Any, holder: Any) -> str:
    for noun in ("step", "transformer", "estimator"):
        named = getattr(holder, "named_steps" if noun == "step" else f"named_{noun}s_", {})
        for name, member in named.items():
            if find(member, lambda value: value is part):
                return f"{noun} {name!r}"
    return f"the {type(holder).__name__}"


def _with_parts_converted(holder: Any) -> Any:
    from sklearn import clone

    parts, twins, by_settings = _parts_of(holder), {}, {}
    for part in parts:
        if hasattr(part, "fit") and is_fitted(part):
            try:
                twins[id(part)] = by_settings[repr(part)] = convert(part)
            except Refusal as refusal:
                raise Refusal(f"In {_place_of(part, holder)}: {refusal}") from None
    for part in parts:
        if id(part) not in twins:
            # A wrapper keeps the unfitted originals of what it has fitted.
            like = by_settings.get(repr(part))
            twins[id(part)] = _template(part) if like is None else clone(like)
    return copy_with(holder, twins)


def _template(original: Any) -> Any:
    """An unfitted estimator, splitter or the like as their class of the same name.

    It takes no part in predictions, so a value that they would reject gives way to their default.
    """
    if special := _listed("TEMPLATES", original):
        return special(original)
    if not is_ours(type(original)):
        _refuse_class(original)
    path, _, name = stored_name(type(original)).replace("brisklearn", "sklearn", 1).rpartition(".")
    package = import_module(path) if path.count(".") == 1 and find_spec(path) else None
    if (theirs := getattr(package, name, None)) is None:
        refuse(original, "it is a parameter's value; set that parameter to one of scikit-learn's")
    names = [name for name in inspect.signature(theirs).parameters if hasattr(original, name)]
    values = {name: plain_value(getattr(original, name)) for name in names}
    return theirs(**{name: each for name, each in values.items() if _takes(theirs, name, each)})


def _takes(theirs: type, name: str, value: Any) -> bool:
    from sklearn.utils._param_validation import validate_parameter_constraints

    try:
        constraints = getattr(theirs, "_parameter_constraints", {})
        validate_parameter_constraints(constraints, {name: value}, theirs.__name__)
    except ValueError:
        return False
    return True
