"""Rows are matched by position, which pandas' indexes may speak against."""

import sys

from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Data
from brisklearn.exceptions import DataWarning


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
        other = values.index
        if other.equals(own) or other.nlevels != own.nlevels:
            continue
        if own.is_unique and other.is_unique and (other.get_indexer(own) >= 0).all():
            warn(
                DataWarning,
                f"X and {name} have the same index in different orders, and their rows are matched "
                f"by position. If that is meant, pass {name}.to_numpy(); to match by index, pass "
                f"{name}.loc[X.index].",
            )
