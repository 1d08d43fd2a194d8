"""Columns that hold both numbers and words, which a draw must not make look like only one."""

from __future__ import annotations

import numpy as np

from brisklearn._input.gaps import is_missing
from brisklearn._runtime.types import Array, Data


def rows_by_kind(X: Data) -> list[Array]:
    """For each such column, the rows of its words, and those of its other values."""
    if isinstance(X, np.ndarray):
        columns = list(X.T) if X.dtype == object and X.ndim == 2 else []
    elif hasattr(X, "select_dtypes"):  # Of the frames, only pandas' mix kinds in a column.
        columns = [X.iloc[:, i].to_numpy() for i, kind in enumerate(X.dtypes) if kind == np.object_]
    else:
        return []
    found = []
    for cells in columns:
        types = set(map(type, cells))
        if str in types and len(types) > 1:
            is_word = np.frompyfunc(type, 1, 1)(cells) == np.array(str)
            others = np.flatnonzero(~is_word)
            others = others[~np.frompyfunc(is_missing, 1, 1)(cells[others]).astype(bool)]
            found += [np.flatnonzero(is_word), others] if len(others) else []
    return found


def lacking_rows(kinds: list[Array], counts: Array) -> Array:
    """A row of each kind of which none was drawn."""
    return np.unique(np.array([rows[0] for rows in kinds if not counts[rows].any()], np.intp))
