"""Which of brisklearn's classes and functions a file may name, and the state of their objects.

A name from a file is only ever looked up in a table made from the installed package.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
import inspect
import itertools
import pkgutil
from collections import Counter
from types import ModuleType
from typing import Any

import brisklearn
from brisklearn._storage.errors import Unreadable, Unstorable, require
from brisklearn._versioned import VERSION_KEY, Versioned, upgraded
from brisklearn.base import BaseEstimator, _defaults

# A model calls the functions that it holds, and these packages' reach files, screens or clusters.
_WITH_EFFECTS = ("datasets", "plot", "dask")


def stored_name(definition: Any) -> str:
    """The public name; for a private class, a name that omits the file that happens to hold it."""
    parts = str(definition.__module__).split(".")
    is_private = len(parts) > 1 and parts[1].startswith("_")
    public = [] if is_private else itertools.takewhile(lambda name: name[0] != "_", parts[2:])
    return ".".join([*parts[:2], *public, definition.__qualname__])


def _is_record(cls: Any) -> bool:
    return dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[union-attr]


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _modules_of(package: str) -> list[ModuleType]:
    top = importlib.import_module(f"brisklearn.{package}")
    inner = pkgutil.walk_packages(getattr(top, "__path__", []), f"{top.__name__}.")
    return [top, *(importlib.import_module(module.name) for module in inner)]


@functools.cache
def _packages() -> frozenset[str]:
    return frozenset(module.name for module in pkgutil.iter_modules(brisklearn.__path__))


@functools.cache
def _allowed_in(package: str) -> dict[str, Any]:
    modules = _modules_of(package)
    defined = {
        value
        for module in modules
        for value in vars(module).values()
        if (inspect.isclass(value) or inspect.isfunction(value))
        and value.__module__.split(".")[:2] == ["brisklearn", package]
    }
    public = [module for module in modules if "._" not in module.__name__]
    listed = [
        getattr(module, name) for module in public for name in vars(module).get("__all__", ())
    ]
    exported = {value for value in listed if callable(value) and value in defined}

    def is_allowed(value: Any) -> bool:
        if inspect.isfunction(value):
            return value in exported and package not in _WITH_EFFECTS
        if issubclass(value, BaseEstimator) or _is_record(value) or _is_named_tuple(value):
            return True
        return value.__new__ is object.__new__ and not exported.isdisjoint(value.__mro__)

    names = {value: stored_name(value) for value in filter(is_allowed, defined)}
    uses = Counter(names.values())
    return {name: value for value, name in names.items() if uses[name] == 1 or value in exported}


def _find(name: str) -> Any:
    parts = name.split(".")
    if len(parts) < 3 or parts[0] != "brisklearn" or parts[1] not in _packages():
        return None
    return _allowed_in(parts[1]).get(name)


def is_allowed(definition: Any) -> bool:
    return _find(stored_name(definition)) is definition


def look_up(name: str, *, is_class: bool) -> Any:
    found = _find(name)
    if found is None or inspect.isclass(found) != is_class:
        raise Unreadable(
            f"it names {name!r:.100}, which is no {'class' if is_class else 'function'} that this "
            "brisklearn loads. The file was altered, or needs a newer brisklearn."
        )
    return found


def _field_names(cls: Any) -> list[str] | None:
    if _is_record(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls._fields) if _is_named_tuple(cls) else None


def _may_set(cls: type, name: Any, value: Any) -> bool:
    """Whether an attribute is data, as opposed to something that changes what methods do."""
    if (fields := _field_names(cls)) is not None:
        return name in fields
    if not (isinstance(name, str) and name.isidentifier()) or name.startswith("__"):
        return False
    is_parameter = name in _defaults(cls)
    for base in cls.__mro__:
        if name in vars(base):
            default = vars(base)[name]
            if is_parameter:
                return not (callable(default) or hasattr(default, "__get__"))
            is_setting = base is not BaseEstimator and isinstance(default, (type(None), int, float))
            return is_setting and not callable(value)
    # Any other name would pass for a method that the class lacks.
    return is_parameter or name.startswith("_") or name.endswith("_") or not callable(value)


def state_of(instance: Any) -> dict[str, Any]:
    cls = type(instance)
    if (fields := _field_names(cls)) is None:
        state = instance.__getstate__() or {}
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
            state = upgraded(cls, state)
        except ValueError as error:
            raise Unreadable(str(error)) from None
    for key, value in state.items():
        require(_may_set(cls, key, value), f"it tries to set {cls.__name__}.{key:.60}")
    if _is_named_tuple(cls):
        return cls(**state)
    instance = object.__new__(cls)
    for key, value in state.items():
        object.__setattr__(instance, key, value)
    needed = _defaults(cls) if isinstance(instance, BaseEstimator) else _field_names(cls) or ()
    for key in needed:
        require(hasattr(instance, key), f"its {cls.__name__} lacks {key}")
    return instance
