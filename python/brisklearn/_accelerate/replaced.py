"""Noticing that the program has replaced a method or a class, as a mock does.

An adapter skips the methods that scikit-learn's code would call, and borrows the bodies of others.
"""

import functools
import inspect
import sys
from contextlib import suppress
from typing import Any

from brisklearn._accelerate.coverage import Target, all_targets

# Loggers and tracers wrap these, and must not cost the program its speed.
_ENTRIES = ("fit", "partial_fit", "predict", "score", "transform")
_STEPS = ("apply", "decision_function", "kneighbors", "predict_proba", "radius_neighbors")


def has_replaced_method(owner: type, state: dict[str, Any]) -> bool:
    return not state.keys().isdisjoint(_STEPS) or _watch_on(owner).has_replaced_method()


def has_replaced_class(target: Target) -> bool:
    """Whether the adapters of its family, if imported now, would keep a stand-in for a class."""
    family = target.adapters.partition(".")[0]
    for other in all_targets():
        if other.owner is not None and other.adapters.partition(".")[0] == family:
            for name in other.module, ".".join(other.module.split(".")[:2]):
                found = getattr(sys.modules.get(name), other.owner, None)
                if found is not None and getattr(found, "__module__", None) != other.module:
                    return True
    return False


class _Watch:
    """Looks through a class and its bases again only when one of them has changed."""

    def __init__(self, owner: type) -> None:
        self._namespaces = [vars(base) for base in owner.__mro__[:-1]]
        self._last: tuple[list[dict[str, Any]], bool] = [], False

    def has_replaced_method(self) -> bool:
        seen, verdict = self._last
        # An attribute that has become an array cannot be compared.
        with suppress(ValueError):
            if self._namespaces == seen:
                return verdict
        seen = [namespace.copy() for namespace in self._namespaces]
        verdict = any(
            _is_replaced(name, value, is_inherited=namespace is not seen[0])
            for namespace in seen
            for name, value in namespace.items()
        )
        self._last = seen, verdict
        return verdict


_watch_on = functools.cache(_Watch)


def _is_replaced(name: str, value: Any, is_inherited: bool) -> bool:
    is_private = name.startswith("_") and not name.endswith("__")
    if not (callable(value) and (is_private or name.startswith(_ENTRIES + _STEPS))):
        return False
    if isinstance(value, staticmethod) or (name.startswith(_ENTRIES) and not is_inherited):
        value = inspect.unwrap(value)
    # functools.wraps copies __module__, but not this.
    home = getattr(value, "__globals__", {}).get("__name__", "")
    return not home.startswith(("sklearn.", "brisklearn."))
