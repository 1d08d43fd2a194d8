"""Which of brisklearn's classes and functions a file may name, and the state of their objects.

A name from a file is only ever looked up in the registry of stable names.
"""

import dataclasses
import functools
import inspect
from collections.abc import Sequence
from typing import Any

from brisklearn._base.constructor import defaults_of
from brisklearn._input import table  # noqa: F401 - a file names its Schema before any estimator
from brisklearn._runtime import stored
from brisklearn._runtime.requests import Requester
from brisklearn._runtime.stored import VERSION_KEY, Versioned
from brisklearn._storage.errors import Unreadable, Unstorable, require
from brisklearn.base import BaseEstimator

# A model calls the functions that it holds, and these packages' reach files, screens or clusters.
_WITH_EFFECTS = ("datasets", "plot", "dask")


def _find(name: str) -> Any:
    found = stored.find(name)
    if inspect.isfunction(found):
        return None if name.split(".")[1] in _WITH_EFFECTS else found
    if not inspect.isclass(found):
        return None
    is_plain = found.__new__ is object.__new__ and not found.__name__.startswith("_")
    return found if is_plain or _field_names(found) is not None else None


def is_allowed(definition: Any) -> bool:
    return _find(stored.stored_name(definition)) is definition


def look_up(name: str, *, is_class: bool) -> Any:
    found = _find(name)
    if found is None or inspect.isclass(found) != is_class:
        raise Unreadable(
            f"it names {name!r:.100}, which is no {'class' if is_class else 'function'} that this "
            "brisklearn loads. The file was altered, or needs a newer brisklearn."
        )
    return found


def _field_names(cls: Any) -> Sequence[str] | None:
    """Those of a record: a frozen dataclass or a named tuple. None for any other class."""
    if issubclass(cls, tuple):
        return getattr(cls, "_fields", None)
    is_frozen = dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[union-attr]
    return [field.name for field in dataclasses.fields(cls)] if is_frozen else None


def _may_set(cls: type, name: Any, value: Any) -> bool:
    """Whether an attribute is data, as opposed to something that changes what methods do."""
    if (fields := _field_names(cls)) is not None:
        return name in fields or (name == "_metadata_requests" and issubclass(cls, Requester))
    if not (isinstance(name, str) and name.isidentifier()) or name.startswith("__"):
        return False
    if name in defaults_of(cls):
        return True
    for base in cls.__mro__:
        if name in vars(base):
            default = vars(base)[name]
            is_setting = base is not BaseEstimator and isinstance(default, (type(None), int, float))
            return is_setting and not callable(value)
    # Any other name would pass for a method that the class lacks.
    return name.startswith("_") or name.endswith("_") or not callable(value)


def state_of(instance: Any) -> dict[str, Any]:
    cls = type(instance)
    if (fields := _field_names(cls)) is None:
        state = instance.__getstate__() or {}
        if isinstance(instance, BaseEstimator):
            state = instance._state_for_file(state)
    else:
        state = {name: getattr(instance, name) for name in fields}
        is_versioned = isinstance(instance, Versioned)
        state.update(instance.__getstate__() if is_versioned else getattr(instance, "__dict__", {}))
    state = {
        name: value
        for name, value in state.items()
        if not isinstance(getattr(cls, name, None), functools.cached_property)
    }
    for name, value in state.items():
        if name != VERSION_KEY and not _may_set(cls, name, value):
            raise Unstorable(f"a file may not set its attribute {name!r}. Delete or rename that.")
    return state


def restore(name: str, state: dict[str, Any]) -> Any:
    cls = look_up(name, is_class=True)
    if issubclass(cls, Versioned):
        try:
            state = cls._upgraded(state)
        except ValueError as error:
            raise Unreadable(str(error)) from None
    for key, value in state.items():
        require(_may_set(cls, key, value), f"it tries to set {cls.__name__}.{key:.60}")
    if issubclass(cls, tuple):
        return cls(**state)
    instance = object.__new__(cls)
    for key, value in state.items():
        object.__setattr__(instance, key, value)
    needed = defaults_of(cls) if isinstance(instance, BaseEstimator) else _field_names(cls) or ()
    for key in needed:
        require(hasattr(instance, key), f"its {cls.__name__} lacks {key}")
    return instance
