"""Searching a fitted model's rows.

Nothing is kept between calls, since the rows may be the caller's array. Many queries pay for an
index of their own. A few walk the model's tree, or scan the rows, and get the same answers.
Queries with tied neighbours are searched in scikit-learn's order, so that a model answers the same
without us.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import KDTree
from sklearn.utils.validation import validate_data

from brisklearn._accelerate.distances.box_tree import in_place, measures_by, walk
from brisklearn._accelerate.distances.checks import (
    any_shape,
    are_sparse,
    measurable_rows,
    metric_for,
    require_search_gain,
    require_sparse_search_gain,
)
from brisklearn._accelerate.distances.ties import (
    has_ties,
    just_beyond,
    lie_on_boundary,
    their_nearest,
    without_own_row,
)
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.search import Found, RowSearch
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

_TRIAL_QUERIES = 4
# Fewer queries do not pay for preparing the rows, where scikit-learn has a tree that we cannot walk
# or searches by radius without one.
_FEWEST_QUERIES = 128
_MOST_ROWS_PER_QUERY = 200
# From this many queries on, a trial shows whether too many would be searched twice.
_QUERIES_WORTH_A_TRIAL, _LARGEST_SHARE_TIED = 256, 0.5
# A scan by radius pays for each row that it finds, and wins while it finds at most this share.
_LARGEST_SHARE_WITHIN = 0.01


class Search:
    """One call's search. Making it falls back where we do not support the model or the queries."""

    def __init__(self, model: Any, X: Any) -> None:
        self._model, self._X = model, X
        self.metric = metric_for(model.effective_metric_, model.effective_metric_params_)
        rows, queries = model._fit_X, model._fit_X if X is None else X
        self._is_sparse = are_sparse(rows, queries, model.effective_metric_)
        self.n_queries, shape = any_shape(queries)[0], any_shape(rows)
        self.n_rows = shape[0]
        if self._is_sparse:
            require_sparse_search_gain(rows, queries, self.metric)
        else:
            require_search_gain(shape, self.n_queries, self.metric)
            require(isinstance(rows, np.ndarray), "a model fitted on a tree")
        self._tree = None if model._fit_method == "brute" else model._tree
        # Without a tree, scikit-learn too uses all cores, whatever n_jobs says.
        self._threads = thread_count(None if self._tree is None else model.n_jobs)
        self._can_walk = type(self._tree) is KDTree
        if self._tree is not None:
            require(measures_by(self._tree, self.metric), "a tree with another metric")
            fewest = max(_FEWEST_QUERIES, self.n_rows / _MOST_ROWS_PER_QUERY)
            require_gain(self._can_walk or self.n_queries >= fewest, "few queries of a ball tree")

    def _validated(self) -> Any:
        if self._X is None:
            return self._model._fit_X
        return validate_data(self._model, self._X, reset=False, accept_sparse="csr", order="C")

    def _measurable(self, table: Rows) -> Rows:
        return measurable_rows(table, self.metric, self._threads)

    def _queries(self) -> Rows:
        return self._measurable(self._validated())

    @cached_property
    def _rows(self) -> Rows:
        rows = self._model._fit_X if self._tree is None else np.asarray(self._tree.data)
        return self.metric.prepare(self._measurable(rows), is_query=False)

    @cached_property
    def _index(self) -> RowSearch:
        # A view, since the index makes its rows read-only.
        return RowSearch(self._rows if self._is_sparse else self._rows.view(), self.metric)

    def _in_their_type(self, distances: Array, queries: Rows) -> Array:
        """Those that scikit-learn takes from a matrix product keep the type of the rows."""
        is_product = self.metric.name == "cosine" or (
            self._is_sparse and self.metric.name == "euclidean"
        )
        keeps_type = is_product and queries.dtype == self._model._fit_X.dtype
        return distances.astype(queries.dtype, copy=False) if keeps_type else distances

    def _unsettled(self, distances: Array, k: int) -> Array:
        """Without a tree, a second search is dear, and is not spent on the order of neighbours."""
        return has_ties(distances[:, k - 1 :] if self._tree is None else distances)

    def require_few_ties(self, k: int) -> None:
        """Some of the fitted rows stand for the queries, which have not been validated yet."""
        if not self._can_walk and self.n_queries >= _QUERIES_WORTH_A_TRIAL and k + 2 < self.n_rows:
            sample = self._model._fit_X[:: -(-self.n_rows // (2 * _TRIAL_QUERIES))]
            distances, _ = self._index.nearest(self._measurable(sample), k + 2, self._threads)
            share = self._unsettled(distances[:, 1:], k).mean()
            require_gain(share <= _LARGEST_SHARE_TIED, "mostly tied neighbours")

    def nearest(self, k: int) -> Found:
        given, count = self._validated(), k + (self._X is None)
        queries = self._measurable(given)
        if self._can_walk and not self._is_index_faster(queries, count):
            distances, indices = self._in_their_order(queries, count)
        else:
            # One more shows whether the last has an equal.
            found = self._index.nearest(queries, min(count + 1, self.n_rows), self._threads)
            distances, indices = (np.ascontiguousarray(each[:, :count]) for each in found)
            if (tied := self._unsettled(found[0], count)).any():
                distances[tied], indices[tied] = self._in_their_order(given[tied], count)
        distances = self._in_their_type(distances, queries)
        return without_own_row(distances, indices) if self._X is None else (distances, indices)

    def _is_index_faster(self, queries: Array, k: int) -> bool:
        if len(queries) <= 2 * _TRIAL_QUERIES or k == self.n_rows:
            return False
        (distances, _), n_read = walk(self._tree, self.metric, _sample(queries), k + 1, 1)
        n_saved = n_read / _TRIAL_QUERIES * len(queries) * np.mean(~has_ties(distances))
        # What a scan costs for each row, or else a tree of our own, in rows read on a walk.
        return bool(n_saved > self.n_rows * min(2 + len(queries) / 20, 16))

    def _in_their_order(self, queries: Rows, k: int) -> Found:
        if self._can_walk:
            return walk(self._tree, self.metric, self._measurable(queries), k, self._threads)[0]
        return their_nearest(self._model, queries, k, self.n_queries)

    def within(self, radius: float, wants_distances: bool, sorts: bool) -> Any:
        """Object arrays, as ``radius_neighbors`` gives them."""
        if self._can_walk:
            tree, skips_own = in_place(self._tree, self.metric), self._X is None
            lists = tree.within(
                self._queries(), radius, wants_distances, sorts, skips_own, self._threads
            )
        else:
            lists = self._scanned(radius, wants_distances, sorts)
        distances, indices = (np.fromiter(each, object, len(each)) for each in lists)
        return (distances, indices) if wants_distances else indices

    def _scanned(
        self, radius: float, wants_distances: bool, sorts: bool
    ) -> tuple[list[Array], list[Array]]:
        require(self._tree is None, "algorithm='ball_tree'")
        require_gain(self.n_queries >= _FEWEST_QUERIES)
        rows, queries = self._rows, self._queries()
        sample = self.metric.prepare(_sample(queries), is_query=True)
        n_found = (self.metric.between(sample, rows, self._threads) <= radius).sum(axis=1).mean()
        require_gain(n_found <= 1 + _LARGEST_SHARE_WITHIN * self.n_rows, "a wide radius")
        # Unit rows that share no column, or beside an empty one, lie on the default radius of 1.
        reach = just_beyond(radius) if self._is_sparse else radius
        distances, indices, starts = self._index.within(
            None if self._X is None else queries, reach, self._threads
        )
        require(not (self._is_sparse and lie_on_boundary(distances, radius)), "rows on the radius")
        distances = self._in_their_type(distances, queries)
        if not sorts:
            graph = csr_array((distances, indices, starts), (self.n_queries, self.n_rows))
            graph.sort_indices()
            distances, indices = graph.data, graph.indices.astype(np.intp, copy=False)
        spans = list(map(slice, starts[:-1].tolist(), starts[1:].tolist()))
        pieces = list(map(distances.__getitem__, spans)) if wants_distances else []
        return pieces, list(map(indices.__getitem__, spans))


def _sample(queries: Rows) -> Rows:
    return queries[np.arange(1, 2 * _TRIAL_QUERIES, 2) * queries.shape[0] // (2 * _TRIAL_QUERIES)]
