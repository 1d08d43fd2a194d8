"""How objects outlive changes to the code: a stable name for each class, a version of its state.

Model files and pickles both carry these names, so a class may move from file to file. An exported
class is named by its public path. A private one that fitted models hold declares a name.
"""

import copyreg
import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, TypeVar

from brisklearn._runtime.missing import explain_in

_Class = TypeVar("_Class", bound=Callable[..., Any])
State = dict[str, Any]
VERSION_KEY = "_state_version"

_BY_NAME: dict[str, Any] = {}
_NAMES: dict[Any, str] = {}


def publish(package: str) -> None:
    """Give what a package exports its public path as its stable name, and explain what it lacks."""
    module = sys.modules[package]
    explain_in(module)
    for name in module.__all__:
        exported = getattr(module, name)
        if inspect.isclass(exported) and "._" in exported.__module__:
            _register(exported, f"{package}.{name}")
        elif inspect.isfunction(exported) and "._" in exported.__module__:
            # Pickle names a function by this alone. A class's must stay, for inspect.getsource.
            exported.__module__ = package


def stored_as(name: str) -> Callable[[_Class], _Class]:
    """Give a private class a stable name: "package.Class", where that package imports it."""

    def declare(cls: _Class) -> _Class:
        _register(cls, f"brisklearn.{name}")
        return cls

    return declare


def _register(cls: Any, name: str) -> None:
    _BY_NAME[name], _NAMES[cls] = cls, name
    copyreg.pickle(cls, _reduce)


def stored_name(definition: Any) -> str:
    return _NAMES.get(definition) or f"{definition.__module__}.{definition.__qualname__}"


def find(name: str) -> Any:
    """The class or function of a stable name, or None. It imports nothing but our own modules."""
    if name not in _BY_NAME:
        path, _, last = name.rpartition(".")
        if not _is_our_module(path):
            return None
        module = importlib.import_module(path)
        if last in getattr(module, "__all__", ()) and "._" not in path:
            return getattr(module, last)
    return _BY_NAME.get(name)


def _is_our_module(path: str) -> bool:
    parent, _, last = path.rpartition(".")
    if not (last.isidentifier() and last[:2] != "__" and path.startswith("brisklearn.")):
        return False
    is_in_package = parent == "brisklearn" or (
        _is_our_module(parent) and hasattr(importlib.import_module(parent), "__path__")
    )
    return is_in_package and find_spec(path) is not None


def _reduce(instance: Any) -> Any:
    _, (cls, *arguments), *rest = instance.__reduce_ex__(2)
    return blank, (_NAMES[cls], *arguments), *rest


def blank(name: str, *arguments: Any) -> Any:
    """An object that awaits its state. Pickles name this function, so it stays where it is."""
    if (cls := find(name)) is None:
        raise ValueError(f"This pickle holds a {name}, which needs a newer brisklearn.")
    return cls.__new__(cls, *arguments)


class Versioned:
    """A class whose pickles and model files outlive changes to its attributes.

    To change what is stored, append to ``_upgrades`` a function that rewrites the state of the
    version before in place. It gets the state of unfitted estimators too.
    """

    __slots__ = ()
    _upgrades: ClassVar[tuple[Callable[[State], None], ...]] = ()

    def __getstate__(self) -> State:
        return {**vars(self), VERSION_KEY: 1 + len(self._upgrades)}

    def __setstate__(self, state: State) -> None:
        vars(self).update(self._upgraded(state))

    @classmethod
    def _upgraded(cls, stored: State) -> State:
        """The attributes that today's class has for a stored state."""
        state = dict(stored)
        current = 1 + len(cls._upgrades)
        # A record is stored without a version until its first upgrade. An estimator lacks one
        # only if a user's subclass has its own __getstate__.
        version = state.pop(VERSION_KEY, 1 if is_dataclass(cls) and cls in _NAMES else current)
        if type(version) is not int or not 1 <= version <= current:
            raise ValueError(
                f"This {cls.__name__} was stored in state version {version!r}, and this "
                f"brisklearn reads versions up to {current}; upgrade brisklearn."
            )
        for upgrade in cls._upgrades[version - 1 :]:
            upgrade(state)
        return state
