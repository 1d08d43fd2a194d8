"""Labels or targets, in memory or on Dask in any chunks, cut like the rows of a table."""

import bisect
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from brisklearn._input.lazy import is_dask
from brisklearn._input.targets import check_labels, check_targets, per_row
from brisklearn._runtime.types import Array, Data
from brisklearn.dask._graph import Graph, Node
from brisklearn.dask._pieces import Pieces, together


def _numbers(values: Data, n_rows: int, name: str) -> Array:
    return check_targets(values, n_rows, name, two_d=True)


def _cut(values: Data, size: int, first: int, last: int) -> Array:
    return per_row(values, size, "A block of y", True)[first:last]


def _checked(check: Callable[..., Array], start: int, size: int, *runs: Any) -> Array:
    parts = [_cut(*run) for run in runs]
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return check(values, size, f"y[{start}:{start + size}]")


class Targets:
    """Those on Dask are checked on the workers, as they are read. Rows are matched by position."""

    def __init__(self, y: Any, n_rows: int, are_labels: bool) -> None:
        self._check: Callable[..., Array] = check_labels if are_labels else _numbers
        self._values = None if is_dask(y) else self._check(y, n_rows, "y")
        self.is_flat = (y if self._values is None else self._values).ndim == 1
        if self._values is not None:
            return
        if y.ndim not in (1, 2):
            raise ValueError(f"y must have one value or one row per sample, got shape {y.shape}.")
        self._pieces = Pieces(y, "y")
        self._starts = list(itertools.accumulate(self._pieces.count_rows(), initial=0))
        if self._starts[-1] != n_rows:
            raise ValueError(
                f"Inconsistent numbers of samples: y has {self._starts[-1]} rows, not {n_rows}."
            )

    def node(self, graph: Graph, start: int, size: int) -> Node:
        """A function that gives the checked values for these rows."""
        if self._values is not None:
            return graph.shared(partial(np.asarray, self._values[start : start + size]))
        starts, runs = self._starts, []
        for number in range(
            bisect.bisect(starts, start) - 1, bisect.bisect_left(starts, start + size)
        ):
            first, length = start - starts[number], starts[number + 1] - starts[number]
            if length:
                values = self._pieces.node(graph, number)
                runs.append(graph.inline(together, values, length, max(first, 0), first + size))
        return graph.inline(partial, _checked, self._check, start, size, *runs)
