"""A Dask array or DataFrame as blocks of whole rows, and passes over them."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.numbers import as_array, check_matrix, check_shape
from brisklearn._input.targets import check_weights
from brisklearn._numeric.moments import Moments, complete_moments
from brisklearn._numeric.rounding import precisions
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.dask._graph import Graph, Node, is_dask

_Summary = TypeVar("_Summary")


def _joined(*pieces: Data) -> Output:
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate([as_array(piece, "X") for piece in pieces], axis=1)


def _together(*values: Any) -> tuple[Any, ...]:
    return values


class Blocks:
    """The blocks of rows, unchecked. Some may be empty, and some ``sizes`` NaN for unknown."""

    def __init__(self, X: Any) -> None:
        if not is_dask(X) or not hasattr(X, "to_delayed") or not hasattr(type(X), "ndim"):
            raise TypeError(
                f"X must be a Dask array or DataFrame, got {type(X).__name__}. "
                "dask.array.from_array and dask.array.from_delayed make one."
            )
        if X.ndim != 2:
            raise ValueError(
                f"X must be a 2-D table of rows and columns, got {X.ndim} dimension(s). "
                "Reshape your data: X[:, None] makes one column of a 1-D array."
            )
        is_array = hasattr(type(X), "chunks")
        self._pieces = X.to_delayed() if is_array else [[part] for part in X.to_delayed()]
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
        return list(graph.compute(graph.task(_together, *counts)))


@dataclass
class Block:
    """Checked rows, on a worker. ``start`` is the number of the first in the whole table."""

    rows: Array
    weights: Array | None
    start: int
    name: str
    threads: int

    def row_weights(self) -> Array:
        return np.ones(len(self.rows)) if self.weights is None else self.weights


def _checked(data: Data, weights: Array | None, start: int, size: int, threads: int) -> Block:
    name = f"X[{start}:{start + size}]"
    rows = check_matrix(data, name, n_jobs=threads)
    if len(rows) != size:
        raise ValueError(
            f"The block {name} has {len(rows)} rows, not {size}. The chunk sizes that X declares "
            "must be true, and X the same each time that it is computed."
        )
    return Block(rows, weights, start, name, threads)


@dataclass
class Columns:
    """What one pass tells of the columns."""

    moments: Moments
    # Two rows, of the least and the greatest values, which stand in for X in checks of range.
    extremes: Array
    precision: Array

    @classmethod
    def of(cls, block: Block) -> Self:
        rows = block.rows
        extremes = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
        moments = Moments(*np.zeros((3, rows.shape[1])))
        if block.weights is None or block.weights.any():
            moments = complete_moments(rows, block.weights, block.threads)
        return cls(moments, extremes, precisions(rows))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        bounds = np.concatenate([part.extremes for part in parts])
        extremes = np.array([bounds.min(axis=0), bounds.max(axis=0)])
        precision = np.max([part.precision for part in parts], axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            moments = functools.reduce(Moments.merged, (part.moments for part in parts))
        return cls(moments, extremes, precision)


class Table:
    """The door of ``fit``: the blocks that have rows, checked on the workers as they are read."""

    def __init__(
        self,
        X: Any,
        n_jobs: int | None,
        *,
        min_rows: int = 1,
        weights: Data = None,
        prepare: Callable[[Block], Block] | None = None,
    ) -> None:
        self._threads = thread_count(1 if n_jobs is None else n_jobs)
        self._prepare = prepare
        self.blocks = Blocks(X)
        self.sizes = self.blocks.count_rows()
        *self.starts, self.n_rows = itertools.accumulate(self.sizes, initial=0)
        check_shape((self.n_rows, X.shape[1]), "X", min_rows)
        self._numbers = [number for number, size in enumerate(self.sizes) if size]
        self._weights, self.weight_unit = _weight_blocks(weights, [s for s in self.sizes if s])

    def nodes(self, graph: Graph) -> list[Node]:
        nodes = []
        for place, number in enumerate(self._numbers):
            weights = None if self._weights is None else graph.source(self._weights[place])
            extent = self.starts[number], self.sizes[number]
            data = self.blocks.node(graph, number)
            node = graph.inline(_checked, data, weights, *extent, self._threads)
            nodes.append(node if self._prepare is None else graph.inline(self._prepare, node))
        return nodes

    def summarize(
        self,
        title: str,
        summary_of: Callable[..., _Summary],
        merge: Callable[[Sequence[_Summary]], _Summary],
        *arguments: Any,
    ) -> _Summary:
        """One pass: ``summary_of(block, *arguments)`` for each block, merged on the workers."""
        graph = Graph(title)
        shared = [graph.shared(argument) for argument in arguments]
        summaries = [graph.task(summary_of, node, *shared) for node in self.nodes(graph)]
        summary: _Summary = graph.compute(graph.merged(merge, summaries))
        return summary

    def columns(self) -> Columns:
        return self.summarize("columns", Columns.of, Columns.merge)


def added(parts: Sequence[Array]) -> Array:
    return sum(parts[1:], parts[0])


def _weight_blocks(weights: Any, sizes: list[int]) -> tuple[Any, float]:
    """The weights cut like the rows, over a power of two that brings the largest near 1."""
    if weights is None:
        return None, 1.0
    import dask
    from dask import array

    n_rows = sum(sizes)
    if hasattr(weights, "to_dask_array"):
        weights = weights.to_dask_array()
    elif not is_dask(weights):
        weights = array.from_array(check_weights(weights, n_rows), chunks=(tuple(sizes),))
    if np.isnan(weights.shape).any():
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one weight for each of the {n_rows} rows, "
            f"got shape {weights.shape}."
        )
    weights = weights.astype(np.float64).rechunk((tuple(sizes),))
    least, most = dask.compute(weights.min(), weights.max())
    if not (least >= 0 and 0 < most < math.inf):
        raise ValueError(
            "sample_weight must be finite, not negative and not all zero, but it runs from "
            f"{least} to {most}."
        )
    exponent = math.frexp(most)[1] - 1
    return array.ldexp(weights, -exponent).to_delayed(), math.ldexp(1, exponent)
