"""AgglomerativeClustering, with scikit-learn's tree.

Without ties there is only one tree. With them, the last bits of SciPy's distances and the order of
its steps decide, so we take those steps on its distances, or fall back.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.utils.validation import validate_data

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.density.checks import prepared_rows
from brisklearn._accelerate.distances.checks import dense_shape, metric_for, real_rows
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.linkage import (
    Hierarchy,
    free_hierarchy,
    lesser_first,
    linked_hierarchy,
    links_of,
    require_room_for_pairs,
)
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Heights within this share of each other might swap if computed in another order.
_ROUNDING = 1e-12
# SciPy's cosine distance is a difference from 1, so it is off by this much however small it is.
_COSINE_ROUNDING = 1e-14
_FEWEST_ROWS = 100
_TIES = "tied distances"


def _has_ties(tree: Hierarchy, metric: Metric) -> bool:
    heights = np.sort(tree.heights)
    margins = _ROUNDING * np.abs(heights[1:]) + _COSINE_ROUNDING * (metric.name == "cosine")
    return tree.has_tied_choice or bool((np.diff(heights) <= margins).any())


def _rows(X: Array, metric: Metric, threads: int) -> Rows:
    if metric.name != "precomputed":
        return prepared_rows(X, metric, threads)
    require(X.shape[0] == X.shape[1], "distances that are not square")
    return real_rows(X, threads)


def _free_tree(X: Array, metric: Metric, linkage: str, threads: int) -> Hierarchy:
    tree = free_hierarchy(_rows(X, metric, threads), metric, linkage, threads)
    if linkage == "single":
        require(not _has_ties(tree, metric), _TIES)
    if metric.name == "precomputed" or not _has_ties(tree, metric):
        return tree
    require_room_for_pairs(len(X), linkage)
    distances = pdist(X.astype(np.float64), metric.name.replace("manhattan", "cityblock"))
    return lesser_first(*_core.chain_linkage(distances, len(X), linkage, None))


def _linked_tree(X: Array, graph: Any, metric: Metric, linkage: str, threads: int) -> Hierarchy:
    graph = csr_array(graph)
    require(graph.shape == (len(X), len(X)) and graph.min() >= 0, "this connectivity")
    require(X.dtype != np.float32 or linkage == "ward", "float32 distances with a connectivity")
    links, parts = links_of(graph)
    require(not parts.any(), "a connectivity of several components")
    rows = _rows(X, metric, threads)
    if metric.name == "precomputed":
        require((rows[*links.T] == rows.T[*links.T]).all(), "distances that are not symmetric")
    tree = linked_hierarchy(rows, metric, linkage, links, threads)
    require(not _has_ties(tree, metric), _TIES)
    return tree


def _build(
    X: Array, metric: Metric, kind: str, connectivity: Any, return_distance: bool, **options: Any
) -> tuple[Any, ...]:
    """What scikit-learn's builders of trees return."""
    n_rows, threads = len(X), thread_count(None)
    if connectivity is None:
        children, heights, _ = _free_tree(X, metric, kind, threads)
    else:
        children, heights, _ = _linked_tree(X, connectivity, metric, kind, threads)
    parents = None
    if options["n_clusters"] is not None:
        n_merges = n_rows - options["n_clusters"]
        parents = np.arange(n_rows + n_merges)
        parents[children[:n_merges]] = n_rows + np.arange(n_merges)[:, np.newaxis]
        if kind != "single":
            children, heights = children[:n_merges], heights[:n_merges]
    return (children, 1, n_rows, parents, heights)[: 4 + return_distance]


def _cut(n_clusters: int, children: Array, n_leaves: int) -> Array:
    return _core.cut_tree(children, n_clusters, False)


def fit(self: Any, X: Any, y: Any = None) -> Any:
    n_rows, _ = dense_shape(X)
    require_gain(n_rows >= _FEWEST_ROWS)
    require(self.memory is None, "a cache of trees")
    require((self.n_clusters or 1) < n_rows, "as many clusters as rows")
    metric = Metric("precomputed") if self.metric == "precomputed" else metric_for(self.metric)
    if self.connectivity is not None:
        require(not callable(self.connectivity), "a function as connectivity")
        require(self.metric not in ("minkowski", "chebyshev", "hamming"), "this metric")
    builders = {self.linkage: partial(_build, metric=metric, kind=self.linkage)}
    fit_checked = original(AgglomerativeClustering._fit, _TREE_BUILDERS=builders, _hc_cut=_cut)
    return fit_checked(self, validate_data(self, X, ensure_min_samples=2))
