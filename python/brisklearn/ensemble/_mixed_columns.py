"""Columns that hold both numbers and words, which a draw must not make look like only one."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._input.gaps import are_missing
from brisklearn._runtime.types import Array


def rows_by_kind(X: Any) -> list[Array]:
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
            others = np.flatnonzero(~is_word & ~are_missing(cells))
            found += [np.flatnonzero(is_word), others] if len(others) else []
    return found


def with_every_kind(counts: Array, kinds: list[Array]) -> Array:
    """How often each row is drawn, with one more row of each kind that the draw lacks."""
    completed = counts.copy()
    completed[[rows[0] for rows in kinds if not counts[rows].any()]] = 1
    return completed
