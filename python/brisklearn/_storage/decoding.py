"""From JSON values and a list of arrays, neither of them trusted, to a model."""

import math
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._storage import classes
from brisklearn._storage.errors import Unreadable, blamed_on_file, require
from brisklearn._storage.kinds import KINDS

MOST_DEPTH = 64
# Objects that each hold the last one twice take few bytes, and for ever to hash or to print.
_MOST_REPEATS = 10**7
COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_FLOATS = {"nan": np.nan, "inf": math.inf, "-inf": -math.inf}


def decode(content: dict[str, Any], arrays: list[Array]) -> Any:
    decoder = _Decoder(arrays)
    with blamed_on_file("the file is damaged or was altered: its manifest is malformed"):
        for node in content["objects"]:
            decoder.define(node)
        return decoder.value(content["model"], 1)


def _at(table: list[Any], place: Any) -> Any:
    require(type(place) is int and 0 <= place < len(table), "it refers to a part that it lacks")
    return table[place]


class _Decoder:
    def __init__(self, arrays: list[Array]) -> None:
        self._arrays = arrays
        # Each with its depth, and the number of objects in it if none were shared. An object can
        # refer only to earlier ones, so there are no cycles.
        self._objects: list[tuple[Any, int, int]] = []
        self._deepest = self._unfolded = 0

    def define(self, node: Any) -> None:
        self._deepest, before = 0, self._unfolded
        built = self.value(node, 1)
        self._objects.append((built, self._deepest, 1 + self._unfolded - before))

    def _reach(self, depth: int) -> None:
        require(depth <= MOST_DEPTH, "its values are nested too deeply")
        self._deepest = max(self._deepest, depth)

    def value(self, node: Any, depth: int) -> Any:
        if not isinstance(node, (list, dict)):
            return node
        if isinstance(node, dict) and node.keys() == {"float"}:
            return _FLOATS[node["float"]]
        self._reach(depth)
        if isinstance(node, list):
            return [self.value(item, depth + 1) for item in node]
        ((tag, body),) = node.items()
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](self.value(item, depth + 1) for item in body)
        if tag == "dict":
            return {self.value(k, depth + 1): self.value(v, depth + 1) for k, v in body}
        if tag == "array":
            return _at(self._arrays, body)
        if tag == "shared":
            built, own_depth, size = _at(self._objects, body)
            self._reach(depth - 1 + own_depth)
            self._unfolded += size
            require(self._unfolded <= _MOST_REPEATS, "it repeats its objects absurdly often")
            return built
        if tag == "object":
            return classes.restore(body["class"], self._named(body["state"], depth))
        if tag not in KINDS:
            raise Unreadable(
                f"it holds a value of the unknown kind {tag!r:.40}. The file was altered, or "
                "needs a newer brisklearn."
            )
        return KINDS[tag].put_together(**self._named(body, depth))

    def _named(self, parts: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.value(part, depth + 1) for name, part in parts.items()}
