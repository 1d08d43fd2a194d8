"""Looking through all that an object holds, in the way that pickle does."""

import copy
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

from brisklearn._runtime.valid import is_ours


class _Nowhere:
    def write(self, data: Any) -> None:
        pass


class _Search(pickle.Pickler):
    def __init__(self, wanted: Callable[[Any], bool], looks_inside: bool) -> None:
        # With a callback, the bytes of arrays are not copied.
        super().__init__(_Nowhere(), protocol=5, buffer_callback=lambda buffer: None)
        self._wanted, self._looks_inside = wanted, looks_inside
        self.found: dict[int, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if is_wanted := self._wanted(value):
            self.found[id(value)] = value
        # Lambdas and local classes do not pickle, but a model may hold them.
        if isinstance(value, (type, FunctionType)) or (is_wanted and not self._looks_inside):
            return tuple, ()
        return NotImplemented


def find(root: Any, wanted: Callable[[Any], bool], *, looks_inside: bool = False) -> list[Any]:
    """The wanted objects in ``root``, itself included; with ``looks_inside``, in each other too."""
    search = _Search(wanted, looks_inside)
    search.dump(root)
    return list(search.found.values())


def needs_brisklearn(value: Any) -> bool:
    """Whether it is a function or class of ours, a subclass, or an instance of either."""
    if isinstance(value, FunctionType):
        return str(value.__module__).partition(".")[0] == "brisklearn"
    return any(map(is_ours, (value if isinstance(value, type) else type(value)).__mro__))


def copy_with(root: Any, replacements: dict[int, Any]) -> Any:
    """A deep copy, in which the objects with these ids are replaced."""
    return copy.deepcopy(root, dict(replacements))
