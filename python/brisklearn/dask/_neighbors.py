"""Searching each block of rows, and merging what was found."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from brisklearn import neighbors
from brisklearn._input.features import predict_matrix, record_columns
from brisklearn._input.frames import count_rows
from brisklearn._runtime.checks import ParameterError, check_integer
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data
from brisklearn.dask._blocks import Block, Blocks, Table
from brisklearn.dask._graph import Graph, Node, is_dask
from brisklearn.dask._predict import predict
from brisklearn.neighbors._search import _without_self

_Step = Callable[..., Any]
_Found = tuple[Array, Array]
_Ragged = tuple[Array, Array, Array]


class NearestNeighbors(neighbors.NearestNeighbors):
    """``neighbors.NearestNeighbors``, with its parameters, for rows that stay on Dask.

    Distances and indices are exactly those of one machine, ties included. Only ``kneighbors`` takes
    queries on Dask, or none. ``metric`` cannot be "precomputed", and ``verbose`` shows nothing.
    ``n_jobs`` is the number of threads for each block, by default one.

    This model is its rows. So saving, pickling or copying it brings them into one process, and
    gives a model that needs no cluster.

    Examples
    --------
    >>> import dask.array as da
    >>> search = NearestNeighbors(n_neighbors=2).fit(da.from_array([[0], [1], [5]], chunks=2))
    >>> search.kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    n_features_in_: int

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the rows of ``X``, of shape (n_samples, n_features), and leave them in place."""
        forget(self, "_table")
        if not is_dask(X):
            return super().fit(X)
        if self._traits().pairwise:
            raise ParameterError("metric='precomputed' is not supported on Dask; pass the rows.")
        table = Table(X, self.n_jobs)
        # Fitting two rows checks the parameters.
        super().fit(table.columns().extremes)
        forget(self, "_rows")
        record_columns(self, table.blocks.header, self.n_features_in_)
        self.n_samples_fit_, self._table = table.n_rows, table
        return self

    def kneighbors(
        self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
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

        k = self._neighbor_count(n_neighbors, leaves_one_out=X is None)
        blocks = self._table.blocks if X is None else Blocks(X)
        graph = Graph("kneighbors")
        wanted = k + (X is None)
        merge = partial(_keep_nearest, wanted)
        found = self._search(graph, blocks.nodes(graph), _nearest_in, wanted, merge)
        if X is None:
            starts = zip(found, self._table.starts, strict=True)
            found = [graph.task(_without_own_row, node, start) for node, start in starts]
        distances, indices = graph.arrays(found, blocks.sizes, _nothing(k))
        return (distances, indices) if return_distance else indices

    def _neighbor_count(self, n_neighbors: int | None, *, leaves_one_out: bool) -> int:
        wanted = self.n_neighbors if n_neighbors is None else n_neighbors
        return check_integer("n_neighbors", wanted, 1, self.n_samples_fit_ - leaves_one_out)

    def _search(
        self, graph: Graph, queries: list[Node], search: _Step, wanted: Any, merge: _Step
    ) -> list[Node]:
        """For each block of queries, the merged results of ``search`` in all the fitted blocks."""
        rowless = neighbors.NearestNeighbors()
        vars(rowless).update(vars(self), verbose=False)
        forget(rowless, "_table")
        model, blocks = graph.shared(rowless), self._table.nodes(graph)
        return [
            graph.merged(merge, [graph.task(search, model, rows, part, wanted) for rows in blocks])
            for part in queries
        ]

    def _search_now(self, X: Data, search: _Step, wanted: Any, merge: _Step) -> Any:
        graph = Graph("neighbors")
        queries = graph.shared(predict_matrix(self, X))
        # The columns are matched by now, so the workers must not look for their names.
        unnamed = NearestNeighbors()
        vars(unnamed).update(vars(self))
        forget(unnamed, "feature_names_in_")
        return graph.compute(unnamed._search(graph, [queries], search, wanted, merge)[0])

    def _is_spread(self, X: Data) -> bool:
        """Whether the rows are on Dask, for methods that give their whole result in memory."""
        is_spread = "_table" in vars(self)
        if is_dask(X) or (X is None and is_spread):
            raise TypeError(
                "This method gives its result in one process, so X must be rows in memory. "
                "Only kneighbors takes queries that are on Dask."
            )
        return is_spread

    def _nearest(self, X: Data, n_neighbors: int | None = None) -> _Found:
        if not self._is_spread(X):
            return super()._nearest(X, n_neighbors)
        k = self._neighbor_count(n_neighbors, leaves_one_out=False)
        require_memory(16.0 * count_rows(X) * k, "These neighbours", "Query fewer rows at a time.")
        found: _Found = self._search_now(X, _nearest_in, k, partial(_keep_nearest, k))
        return found

    def _within(self, X: Data, radius: float | None) -> _Ragged:
        if not self._is_spread(X):
            return super()._within(X, radius)
        found: _Ragged = self._search_now(X, _within_in, radius, _merge_within)
        return found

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


def _fitted_on(block: Block, model: neighbors.NearestNeighbors) -> neighbors.NearestNeighbors:
    local = copy.copy(model)
    local._rows = model._metric().prepare(block.rows, is_query=False).view()
    local.n_samples_fit_ = len(block.rows)
    return local


def _nothing(k: int) -> _Found:
    return np.empty((0, k)), np.empty((0, k), np.int64)


def _nearest_in(model: neighbors.NearestNeighbors, block: Block, queries: Data, k: int) -> _Found:
    count = min(k, len(block.rows))
    if count_rows(queries) == 0:
        return _nothing(count)
    distances, indices = _fitted_on(block, model)._nearest(queries, count)
    return distances, indices + block.start


def _keep_nearest(k: int, parts: Sequence[_Found]) -> _Found:
    distances, indices = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
    # The parts come in the order of their rows, so a stable sort puts equals in order of index.
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def _without_own_row(found: _Found, start: int) -> _Found:
    if len(found[0]) == 0:
        return found[0][:, 1:], found[1][:, 1:]
    distances, indices = _without_self(found[0], found[1] - start)
    return distances, indices + start


def _within_in(
    model: neighbors.NearestNeighbors, block: Block, queries: Array, radius: float | None
) -> _Ragged:
    distances, indices, starts = _fitted_on(block, model)._within(queries, radius)
    return distances, indices + block.start, starts


def _merge_within(parts: Sequence[_Ragged]) -> _Ragged:
    distances, indices, starts = zip(*parts, strict=True)
    queries = [np.repeat(np.arange(len(own) - 1), np.diff(own)) for own in starts]
    order = np.lexsort((np.concatenate(distances), np.concatenate(queries)))
    return np.concatenate(distances)[order], np.concatenate(indices)[order], np.sum(starts, axis=0)
