"""Rows are matched by position, which pandas' indexes may speak against."""

import sys
from typing import Any

import numpy as np

from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.exceptions import DataWarning


def order_of(wanted: Any, index: Any) -> Array | None:
    """Where each of ``wanted`` stands in ``index``, if the two hold the same labels, each once."""
    if not (wanted.is_unique and index.is_unique and wanted.nlevels == index.nlevels):
        return None
    order: Array = index.get_indexer(wanted)
    return order if (order >= 0).all() else None


def warn_of_other_order(X: Data, **per_row: Data) -> None:
    """Point out a ``Series`` that has the index of ``X`` in another order.

    One of them may have been sorted or shuffled alone, or else merely numbered anew.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, labelled := (pandas.DataFrame, pandas.Series)):
        return
    own = X.index
    for name, values in per_row.items():
        if not isinstance(values, labelled) or len(values) != len(own):
            continue
        if not values.index.equals(own) and order_of(own, values.index) is not None:
            warn(
                DataWarning,
                f"X and {name} have the same index in different orders, and their rows are matched "
                f"by position. If that is meant, pass {name}.to_numpy(); to match by index, pass "
                f"{name}.loc[X.index].",
            )


def in_row_order(block: Any, source: Data, owner: str) -> Output:
    """A pandas block whose index is that of ``source`` in another order, put back in order."""
    given: Any = getattr(source, "index", None)
    found: Any = getattr(block, "index", None)
    if not (hasattr(given, "nlevels") and hasattr(found, "nlevels")) or found.equals(given):
        return block
    # groupby puts its keys before the index.
    found = found.droplevel(list(range(found.nlevels - given.nlevels)))
    if found.names != given.names or found.equals(given):
        return block
    if not (found.isin(given).all() and given.isin(found).all()):
        return block
    if not given.is_unique:
        raise ValueError(
            f"The output of {owner} has the index of X in another order, and labels repeat, so "
            "its rows cannot be put back. Call reset_index(drop=True) on X first."
        )
    if found.nlevels == 1 and np.array_equal(found, np.arange(len(found))):
        warn(
            DataWarning,
            f"The output of {owner} is indexed from 0, and X by the same numbers in another order. "
            "Its rows were taken by position, which is wrong if it sorted them. Call "
            "reset_index(drop=True) on X first.",
        )
        return block
    return block.iloc[found.get_indexer(given)]
