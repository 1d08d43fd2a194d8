"""A Dask array, DataFrame or Series as blocks of whole rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.lazy import is_dask
from brisklearn._input.numbers import as_array
from brisklearn._runtime.types import Data, Output
from brisklearn.dask._graph import Graph, Node


def _joined(*pieces: Data) -> Output:
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate([as_array(piece, "X") for piece in pieces], axis=1)


def together(*values: Any) -> tuple[Any, ...]:
    return values


class Pieces:
    """The blocks of rows, unchecked. Some may be empty, and some ``sizes`` NaN for unknown."""

    def __init__(self, X: Any, name: str) -> None:
        if not is_dask(X) or not hasattr(X, "to_delayed") or not hasattr(type(X), "ndim"):
            raise TypeError(
                f"{name} must be a Dask array or DataFrame, got {type(X).__name__}. "
                "dask.array.from_array and dask.array.from_delayed make one."
            )
        is_array = hasattr(type(X), "chunks")
        parts = X.to_delayed()
        self._pieces = parts if is_array and X.ndim == 2 else [[part] for part in parts]
        self.sizes: Sequence[float] = X.chunks[0] if is_array else [math.nan] * X.npartitions
        # A table of no rows, which tells the names of the columns if they have any.
        self.header = X._meta

    def node(self, graph: Graph, number: int) -> Node:
        return graph.inline(_joined, *map(graph.source, self._pieces[number]))

    def nodes(self, graph: Graph) -> list[Node]:
        return [self.node(graph, number) for number in range(len(self.sizes))]

    def count_rows(self) -> list[int]:
        if not np.isnan(self.sizes).any():
            return [int(size) for size in self.sizes]
        graph = Graph("count")
        counts = [graph.task(count_rows, graph.source(pieces[0])) for pieces in self._pieces]
        return list(graph.compute(graph.task(together, *counts)))


class Blocks(Pieces):
    """Those of a table."""

    def __init__(self, X: Any) -> None:
        super().__init__(X, "X")
        if X.ndim != 2:
            raise ValueError(
                f"X must be a 2-D table of rows and columns, got {X.ndim} dimension(s). "
                "Reshape your data: X[:, None] makes one column of a 1-D array."
            )
