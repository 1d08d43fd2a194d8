"""Searching each block of rows, and merging what was found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from brisklearn import neighbors
from brisklearn._input.features import predict_matrix, record_columns
from brisklearn._input.frames import count_rows
from brisklearn._input.lazy import is_dask
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.search import (
    Found,
    Ragged,
    RowSearch,
    require_room_for_neighbors,
    without_own_row,
)
from brisklearn._numeric.spread import Block
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Estimator, Output, Rows
from brisklearn._runtime.valid import Function, Jobs, parameter
from brisklearn.dask._blocks import Table
from brisklearn.dask._graph import Graph, Node
from brisklearn.dask._pieces import Blocks
from brisklearn.dask._predict import predict
from brisklearn.exceptions import UnsupportedParameterError


class NearestNeighbors(neighbors.NearestNeighbors):
    """``neighbors.NearestNeighbors``, with its parameters, for rows that stay on Dask.

    Distances and indices are exactly those of one machine, ties included. Only ``kneighbors`` takes
    queries on Dask, or none. ``metric`` cannot be "precomputed", and ``verbose`` shows nothing.
    ``n_jobs`` is the number of threads for each block, by default one.

    The model needs its training data. So saving, pickling or copying it loads that data into one
    process, and gives a model that needs no cluster.

    Examples
    --------
    >>> import dask.array as da
    >>> search = NearestNeighbors(n_neighbors=2).fit(da.from_array([[0], [1], [5]], chunks=2))
    >>> search.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the rows of ``X``, of shape (n_samples, n_features), and leave them in place."""
        forget(self, "_table")
        if not is_dask(X):
            return super().fit(X)
        if self._traits().pairwise:
            raise UnsupportedParameterError(
                "metric='precomputed' is not supported on Dask; pass the rows."
            )
        table = Table(X, self.n_jobs)
        # Fitting two rows settles the metric.
        super().fit(table.columns().extremes)
        forget(self, "_rows")
        record_columns(self, table.blocks.header, self.n_features_in_)
        self.n_samples_fit_, self._table = table.n_rows, table
        return self

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Output:
        """The nearest fitted rows to each row of ``X``, ordered by distance and then by index.

        Without ``X``, each fitted row's neighbours among the others.

        Returns
        -------
        distances, indices : arrays of shape (n_queries, n_neighbors)
            Lazy Dask arrays if the queries are on Dask. Only the indices if ``return_distance`` is
            false.
        """
        if is_dask(X) and "_table" not in vars(self):
            options: Any = {"n_neighbors": n_neighbors, "return_distance": return_distance}
            return predict(self, X, method="kneighbors", **options)
        if "_table" not in vars(self) or not (X is None or is_dask(X)):
            return super().kneighbors(X, n_neighbors, return_distance)

        k = self._count(n_neighbors, leaves_one_out=X is None)
        blocks = self._table.blocks if X is None else Blocks(X)
        graph = Graph("kneighbors")
        rowless = neighbors.NearestNeighbors()
        vars(rowless).update(vars(self))
        forget(rowless, "_table")
        reader = graph.shared(rowless)
        queries = [graph.inline(_read_queries, reader, node) for node in blocks.nodes(graph)]
        found = self._search().nearest_nodes(graph, queries, k + (X is None), self.n_jobs)
        if X is None:
            starts = zip(found, self._table.starts, strict=True)
            found = [graph.task(without_own_row, node, start) for node, start in starts]
        distances, indices = graph.arrays(found, blocks.sizes, _nothing(k))
        return (distances, indices) if return_distance else indices

    def _search(self) -> Any:
        if "_table" not in vars(self):
            return super()._search()
        algorithm = parameter(self, "algorithm")
        return _SpreadSearch(self._table, partial(_index_of, self._metric(), algorithm))

    def _queries(self, X: Data) -> Rows | None:
        if is_dask(X) or (X is None and "_table" in vars(self)):
            raise TypeError(
                "This method gives its result in one process, so X must be rows in memory. "
                "Only kneighbors takes queries that are on Dask."
            )
        return super()._queries(X)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if (table := state.pop("_table", None)) is not None:
            require_memory(
                16.0 * table.n_rows * self.n_features_in_,
                "Gathering this model's rows",
                "Store X with Dask, and fit again after loading it.",
            )
            rows = table.summarize("gather", _rows_of, np.concatenate)
            state["_rows"] = self._metric().prepare(rows, is_query=False)
        return state


def _rows_of(block: Block) -> Array:
    return block.rows


def _read_queries(model: Estimator, X: Data) -> Array:
    return predict_matrix(model, X) if count_rows(X) else np.empty((0, 0))


def _nothing(k: int) -> Found:
    return np.empty((0, k)), np.empty((0, k), np.int64)


def _index_of(metric: Metric, algorithm: Any, block: Block) -> RowSearch:
    return RowSearch(metric.prepare(block.rows, is_query=False).view(), metric, algorithm)


def _nearest_in(block: Block, X: Rows, index_of: Function, k: int, n_jobs: Jobs) -> Found:
    count = min(k, len(block.rows))
    distances, indices = (
        index_of(block).nearest(X, count, n_jobs) if X.shape[0] else _nothing(count)
    )
    return distances, indices + block.start


def _within(block: Block, index_of: Function, X: Rows, radius: float, n_jobs: Jobs) -> Ragged:
    distances, indices, starts = index_of(block).within(X, radius, n_jobs)
    return distances, indices + block.start, starts


@dataclass(frozen=True)
class _SpreadSearch:
    """Stands in for a ``RowSearch``: each block is searched on a worker, by its own index."""

    table: Table
    index_of: Callable[[Block], RowSearch]

    def nearest(self, X: Rows, k: int, n_jobs: Jobs, verbose: int) -> Found:
        require_room_for_neighbors(X.shape[0], k)
        graph = Graph("neighbors")
        found: Found = graph.compute(*self.nearest_nodes(graph, [graph.shared(X)], k, n_jobs))
        return found

    def within(self, X: Rows, radius: float, n_jobs: Jobs) -> Ragged:
        arguments = self.index_of, X, radius, n_jobs
        return self.table.summarize("radius", _within, _merge_within, *arguments)

    def nearest_nodes(self, graph: Graph, queries: list[Node], k: int, n_jobs: Jobs) -> list[Node]:
        """For each block of queries, its merged neighbours in all the fitted blocks."""
        search = partial(_nearest_in, index_of=self.index_of, k=k, n_jobs=n_jobs)
        fitted, merge = self.table.nodes(graph), partial(_keep_nearest, k)
        searches = ([graph.task(search, rows, X) for rows in fitted] for X in queries)
        return [graph.merged(merge, found) for found in searches]


def _keep_nearest(k: int, parts: Sequence[Found]) -> Found:
    distances, indices = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
    # The parts come in the order of their rows, so a stable sort puts equals in order of index.
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def _merge_within(parts: Sequence[Ragged]) -> Ragged:
    distances, indices, starts = zip(*parts, strict=True)
    queries = [np.repeat(np.arange(len(own) - 1), np.diff(own)) for own in starts]
    order = np.lexsort((np.concatenate(distances), np.concatenate(queries)))
    return np.concatenate(distances)[order], np.concatenate(indices)[order], np.sum(starts, axis=0)
