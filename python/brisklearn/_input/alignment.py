"""Matching the rows and columns of pandas objects by their labels."""

import sys
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame
from brisklearn._input.row_order import order_of
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Data
from brisklearn.exceptions import DataWarning

_UNLABELLED = {np.ndarray, list, type(None)}


def aligned(**arguments: Any) -> list[Any]:
    """The arguments, with labelled rows in one order, and columns in that of the first argument."""
    if set(map(type, arguments.values())) <= _UNLABELLED:
        return list(arguments.values())
    if pandas := sys.modules.get("pandas"):
        _align_rows(arguments, (pandas.Series, pandas.DataFrame))
    first, *others = arguments.values()
    names = column_names(first)
    return [first, *(in_column_order(other, names) for other in others)]


def _align_rows(arguments: dict[str, Any], kinds: tuple[type[Any], ...]) -> None:
    """Reorder any argument that has the index of the others in another order.

    The index 0, 1, 2, ... is what pandas gives to a bare array, such as predictions, so it says
    nothing of which rows these are, unless it is the first argument's.
    """
    indexes = {name: each.index for name, each in arguments.items() if isinstance(each, kinds)}
    if len(indexes) < 2 or len(set(map(len, indexes.values()))) > 1:
        return
    bare = [name for name, index in indexes.items() if _is_default(index)]
    lead = min(indexes, key=bare.__contains__)
    wanted = indexes[lead]
    for name, index in indexes.items():
        if index.equals(wanted):
            continue
        order = order_of(wanted, index)
        if name not in bare and order is not None:
            arguments[name] = arguments[name].iloc[order]
        elif name not in bare or order is not None or name == next(iter(arguments)):
            how = "different indexes" if order is None else "the same index in different orders"
            by_label = "" if order is None else f"; to match by index, pass {lead}.sort_index()"
            warn(
                DataWarning,
                f"{lead} and {name} have {how}, and their rows are matched by position. If that "
                f"is meant, pass {name}.to_numpy(){by_label}.",
            )


def _is_default(index: Any) -> bool:
    return bool(index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index))))


def in_column_order(table: Data, names: list[Any] | None) -> Data:
    """A DataFrame whose columns bear these names, with them in this order; else ``table``."""
    own = column_names(table) if names else None
    if own and names and own != names and len(own) == len(names) and set(own) == set(names):
        return np.asarray(table)[:, [own.index(name) for name in names]]
    return table


def column_names(table: Data) -> list[Any] | None:
    frame = as_frame(table)
    return None if frame is None else list(frame.columns)
