"""Finding values among a column's fitted categories, with tables that are built once."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.types import Array

# A table by offset is several times quicker than a search, and at this size still small.
_OFFSETS_PER_CATEGORY = 16
# By the identity of the categories. A model that is fitted again or loaded has other arrays.
_KEPT: dict[int, "Lookup"] = {}


class Lookup:
    """It lasts as long as its categories, which become read-only, and is no part of any state."""

    def __init__(self, categories: Array) -> None:
        key, drop = id(categories), _KEPT.pop
        self._categories: Callable[[], Any] = weakref.ref(
            frozen(categories), lambda _: drop(key, None)
        )
        self.spellings: dict[str, Any] | None = None

    @cached_property
    def places(self) -> dict[Any, int]:
        values = self._categories().tolist()
        return dict(zip(values, range(len(values)), strict=True))

    @cached_property
    def ascending(self) -> tuple[Array, Array]:
        """The order that sorts the categories, and the sorted ones."""
        order = np.argsort(self._categories())
        return order, self._categories()[order]

    @cached_property
    def by_offset(self) -> tuple[int, Array] | None:
        """Of signed integers that lie close: the least, and the place at each offset from it.

        An offset without a category has -1, as has one more at the end.
        """
        categories = self._categories().astype(np.int64)
        least, span = int(categories.min()), int(categories.max()) - int(categories.min()) + 1
        if span > _OFFSETS_PER_CATEGORY * len(categories):
            return None
        places = np.full(span + 1, -1)
        places[categories - least] = np.arange(len(categories))
        return least, places

    @cached_property
    def for_cells(self) -> dict[Any, Any]:
        """For ``_core.code_cells``: each category's place, and NaN for a gap."""
        return by_cell(self._categories(), range(len(self._categories())), np.nan)


def lookup_of(categories: Array) -> Lookup:
    if (lookup := _KEPT.get(id(categories))) is None:
        lookup = _KEPT[id(categories)] = Lookup(categories)
    return lookup


def by_cell(categories: Array, numbers: Any, for_gap: float | None) -> dict[Any, Any]:
    """A look-up for ``_core.code_cells``. Dates are no plain values, so theirs finds nothing."""
    if categories.dtype.kind in "Mm":
        return {}
    found = dict(zip(categories.tolist(), numbers, strict=True))
    if for_gap is not None:
        found[None] = for_gap
    return found
