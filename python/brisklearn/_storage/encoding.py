"""From a model to JSON values and a list of arrays."""

import inspect
import json
import math
from typing import Any

import numpy as np

from brisklearn._base.left_out import LeftOut, replace_fitting_functions
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.stored import stored_name
from brisklearn._runtime.types import Array
from brisklearn._storage import classes
from brisklearn._storage.arrays import name_of_dtype
from brisklearn._storage.decoding import COLLECTIONS, MOST_DEPTH
from brisklearn._storage.errors import Unstorable
from brisklearn._storage.kinds import KINDS, instance_of
from brisklearn.base import BaseEstimator

# Lists of columns and of categories often come as these, which mean no more than their values.
_is_index = instance_of("pandas", "Index")
_is_extension_array = instance_of("pandas.api.extensions", "ExtensionArray")


def encode(model: Any) -> tuple[dict[str, Any], list[Array], list[str]]:
    """The content of the manifest, the arrays, and the places of the functions left out."""
    encoder = _Encoder()
    try:
        root = encoder.part(type(model).__name__, model)
    except Unstorable as error:
        raise TypeError(f"Cannot save {''.join(encoder.path)}: {error}") from None
    return {"model": root, "objects": encoder.objects}, encoder.arrays, encoder.left_out


def _is_storable(value: Any) -> bool:
    try:
        _Encoder().part("", value)
    except Unstorable:
        return False
    return True


def _refusal(value: Any) -> Unstorable:
    # Python 3.14 counts a functools.partial as a routine, though it has no name.
    if (inspect.isroutine(value) or inspect.isclass(value)) and hasattr(value, "__name__"):
        return Unstorable(
            f"it is the {'class' if inspect.isclass(value) else 'function'} {value.__name__}, and "
            "a model file holds no code. Use a name or a metric of brisklearn's, or use pickle."
        )
    cls = type(value)
    return Unstorable(
        f"it is a {cls.__module__}.{cls.__qualname__}, which a model file cannot hold. Use an "
        "array, a list, a dict or an object of brisklearn's own in its place, or use pickle."
    )


class _Encoder:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.arrays: list[Array] = []
        # The way to the value at hand; after an error, to the one at fault.
        self.path: list[str] = []
        self.left_out: list[str] = []
        # The estimators on that way.
        self._holders: list[BaseEstimator] = []
        self._open: set[int] = set()
        self._array_places: dict[Any, int] = {}
        # Each object is kept beside its place, so that its id is not used again.
        self._object_places: dict[int, tuple[int, Any]] = {}

    def part(self, step: str, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        self.path.append(step)
        if id(value) in self._open:
            raise Unstorable("it contains itself.")
        if len(self.path) > MOST_DEPTH:
            raise Unstorable(f"it is nested more than {MOST_DEPTH} levels deep.")
        self._open.add(id(value))
        encoded = self._composite(value)
        self._open.remove(id(value))
        self.path.pop()
        return encoded

    def _composite(self, value: Any) -> Any:
        cls = type(value)
        if cls is list or cls in COLLECTIONS.values():
            items = [self.part(f"[{place}]", item) for place, item in enumerate(value)]
            if cls in (set, frozenset):
                items.sort(key=json.dumps)  # Their own order changes from run to run.
            return items if cls is list else {cls.__name__: items}
        if cls is dict:
            pairs = value.items()
            return {"dict": [[self.part(".keys()", k), self.part(f"[{k!r}]", v)] for k, v in pairs]}
        if cls in (np.ndarray, np.memmap) and value.dtype.kind not in "OT":
            return {"array": self._place_array(np.asarray(value))}
        if id(value) in self._object_places:
            return {"shared": self._object_places[id(value)][0]}
        if classes.is_allowed(cls):
            state = self._state(value)
            return self._share(value, {"object": {"class": stored_name(cls), "state": state}})
        if _is_index(value) or _is_extension_array(value):
            return self._composite(np.asarray(value))
        for tag, kind in KINDS.items():
            if kind.matches(value):
                node = {tag: self._named(kind.take_apart(value))}
                return self._share(value, node) if kind.is_shared else node
        raise _refusal(value)

    def _state(self, instance: Any) -> dict[str, Any]:
        state = classes.state_of(instance)
        if not isinstance(instance, BaseEstimator):
            return self._named(state)
        self._holders.append(instance)
        encoded = self._named(replace_fitting_functions(state, self._stand_in))
        self._holders.pop()
        return encoded

    def _stand_in(self, place: str, function: Any) -> Any:
        # An unfitted model is of no use without it, unless it is part of a fitted one.
        if _is_storable(function) or not any(map(is_fitted, self._holders)):
            return function
        stand_in = LeftOut.of(function)
        self.left_out.append(f"{''.join(self.path)}{place} ({stand_in.name})")
        return stand_in

    def _named(self, parts: dict[str, Any]) -> dict[str, Any]:
        return {name: self.part(f".{name}", part) for name, part in parts.items()}

    def _share(self, value: Any, node: Any) -> Any:
        self._object_places[id(value)] = len(self.objects), value
        self.objects.append(node)
        return {"shared": len(self.objects) - 1}

    def _place_array(self, array: Array) -> int:
        name_of_dtype(array.dtype)
        # By memory and not by id, since members often hold their own views of one array.
        key = (array.__array_interface__["data"][0], array.shape, array.strides, array.dtype)
        place = self._array_places.setdefault(key, len(self.arrays))
        if place == len(self.arrays):
            self.arrays.append(array)
        elif not array.flags.writeable:  # One read-only view makes it so for all.
            self.arrays[place] = array
        return place
