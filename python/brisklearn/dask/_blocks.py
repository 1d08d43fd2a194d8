"""Checked blocks of rows, with their weights and targets, and passes over them."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from brisklearn._input.features import match_columns
from brisklearn._input.lazy import is_dask
from brisklearn._input.numbers import check_matrix, check_shape
from brisklearn._input.targets import check_weights
from brisklearn._numeric.moments import Moments
from brisklearn._numeric.rounding import precisions
from brisklearn._numeric.spread import Block
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.dask._graph import Graph, Node
from brisklearn.dask._pieces import Blocks, together
from brisklearn.dask._targets import Targets

_Summary = TypeVar("_Summary")


@dataclass
class Unchecked:
    """All that makes a ``Block``, as it reaches a worker."""

    data: Data
    weights: Array | None
    read_targets: Callable[[], Array] | None
    start: int
    size: int
    threads: int
    prepare: Callable[[Block], Block] | None

    def checked(self) -> Block:
        name = f"X[{self.start}:{self.start + self.size}]"
        rows = check_matrix(self.data, name, n_jobs=self.threads)
        if len(rows) != self.size:
            raise ValueError(
                f"The block {name} has {len(rows)} rows, not {self.size}. The chunk sizes that X "
                "declares must be true, and X the same each time that it is computed."
            )
        targets = self.read_targets and self.read_targets()
        block = Block(rows, self.weights, self.start, name, self.threads, targets)
        return block if self.prepare is None else self.prepare(block)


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
        return cls(block.moments(), extremes, precisions(rows))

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
        self.n_columns: int = X.shape[1]
        if math.isnan(self.n_columns):
            self.n_columns = X.copy().compute_chunk_sizes().shape[1]
        check_shape((self.n_rows, self.n_columns), "X", min_rows)
        self._numbers = [number for number, size in enumerate(self.sizes) if size]
        self.n_blocks = len(self._numbers)
        self._weights, self.weight_unit = _weight_blocks(weights, [s for s in self.sizes if s])
        self.is_weighted, self.has_flat_targets = weights is not None, True
        self._targets: Targets | None = None

    def read_targets(self, y: Data, are_labels: bool) -> None:
        self._targets = Targets(y, self.n_rows, are_labels)
        self.has_flat_targets = self._targets.is_flat

    def nodes(self, graph: Graph) -> list[Node]:
        return [graph.inline(Unchecked.checked, node) for node in self._unchecked(graph)]

    def _unchecked(self, graph: Graph) -> list[Node]:
        nodes = []
        for place, number in enumerate(self._numbers):
            weights = None if self._weights is None else graph.source(self._weights[place])
            extent = self.starts[number], self.sizes[number]
            data = self.blocks.node(graph, number)
            targets = self._targets and self._targets.node(graph, *extent)
            settings = self._threads, self._prepare
            nodes.append(graph.inline(Unchecked, data, weights, targets, *extent, *settings))
        return nodes

    def summarize(
        self,
        title: str,
        summary_of: Callable[..., _Summary],
        merge: Callable[[Sequence[_Summary]], _Summary],
        *arguments: Any,
        checks: bool = True,
    ) -> _Summary:
        """One pass: ``summary_of(block, *arguments)`` for each block, merged on the workers."""
        graph = Graph(title)
        shared = [graph.shared(argument) for argument in arguments]
        nodes = self.nodes(graph) if checks else self._unchecked(graph)
        summaries = [graph.task(summary_of, node, *shared) for node in nodes]
        summary: _Summary = graph.compute(graph.merged(merge, summaries))
        return summary

    def by_row(
        self, title: str, answer: Callable[..., Array], example: Array, *arguments: Any
    ) -> Output:
        """A lazy array like the empty ``example``, of ``answer(block, *arguments)`` for each."""
        graph = Graph(title)
        shared = [graph.shared(argument) for argument in arguments]
        nodes = dict(zip(self._numbers, self.nodes(graph), strict=True))
        parts = [
            graph.inline(answer, nodes[number], *shared) if size else example
            for number, size in enumerate(self.sizes)
        ]
        tasks = [graph.task(together, part) for part in parts]
        return graph.arrays(tasks, self.blocks.sizes, [example])[0]

    def columns(self) -> Columns:
        return self.summarize("columns", Columns.of, Columns.merge)


def in_fitted_order(model: Any, X: Any) -> Any:
    """A Dask DataFrame with its columns as ``fit`` saw them, or an array as it is."""
    header = match_columns(model, X._meta)
    return X if header is X._meta else X[list(header.columns)]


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
