"""HDBSCAN, with scikit-learn's labels.

Many edges weigh the same, a row's core distance, and scikit-learn's labels depend on the order in
which Prim's algorithm takes them. Every edge that it can take is in our tree or leads to one of a
row's nearest, unless distances tie too. So it is run again on those few.
"""

from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.cluster import HDBSCAN
from sklearn.cluster._hdbscan._linkage import MST_edge_dtype
from sklearn.cluster._hdbscan.hdbscan import _process_mst

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.density.checks import metric_of, prepared_rows
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.indexes import index_of
from brisklearn._numeric.search import Found
from brisklearn._numeric.spanning import SpanningTree, spanning_tree
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Distances within this share of each other might be equal, or swap, if added in another order.
_ROUNDING = 1e-14
# Those whose sums we can round as scikit-learn's trees do.
_REPLAYED = ("euclidean", "manhattan", "chebyshev", "haversine")
_TIES = "tied distances, or alpha above 1"
_ROWS_PER_SAMPLED = 50

# The two rows and the weight of each edge, in the order in which they were taken.
_Edges = tuple[Array, Array]


def _has_tied_neighbors(distances: Array, originals: Array) -> bool:
    """Whether a row is as far from two of its nearest that are not copies of each other."""
    are_tied = distances[:, :-1] >= distances[:, 1:] * (1 - _ROUNDING)
    return bool((are_tied & (originals[:, :-1] != originals[:, 1:])).any())


def _sample_has_ties(rows: Rows, metric: Metric, k: int, threads: int) -> bool:
    """A quick look, which spares most tables with ties a wasted tree before they fall back."""
    index = index_of(rows.copy(), metric, "auto")
    sample = rows[np.arange(0, rows.shape[0], _ROWS_PER_SAMPLED)]
    distances, near = index.nearest(sample, k, threads, None)
    are_tied = distances[:, :-1] >= distances[:, 1:] * (1 - _ROUNDING)
    return bool((rows[near[:, :-1][are_tied]] != rows[near[:, 1:][are_tied]]).sum())


def _has_tied_edges(tree: SpanningTree) -> bool:
    """Whether two edges weigh the same that do not owe it to a core distance."""
    weights = np.sort(tree.weights[tree.weights > tree.cores[tree.ends].max(axis=1)])
    return bool((weights[:-1] >= weights[1:] * (1 - _ROUNDING)).any())


def _retaken(tree: SpanningTree, found: Found, alpha: float) -> _Edges:
    distances, near = found
    n_rows, k = near.shape
    a = np.append(tree.ends[:, 0], np.repeat(np.arange(n_rows), k))
    b = np.append(tree.ends[:, 1], near)
    sources, weights = np.append(a, b), np.append(tree.weights, distances / alpha)
    order = np.argsort(sources, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(sources)))
    entries = np.tile(weights, 2)[order], np.append(b, a)[order], starts
    return _core.prim_edges(csr_array(entries, (n_rows, n_rows)), tree.cores, 1.0, None)


def _edges(
    X: Rows, metric: Metric, min_samples: int, alpha: float, n_jobs: int | None, by_tree: bool
) -> _Edges:
    threads, k = thread_count(n_jobs), min(min_samples + 1, X.shape[0])
    rows = prepared_rows(X, metric, threads)
    if not (takes_ties := by_tree and metric.name in _REPLAYED):
        require(alpha <= 1 and not _sample_has_ties(rows, metric, k, threads), _TIES)
    tree = spanning_tree(rows, metric, threads, min_samples=min_samples, alpha=alpha, n_nearest=k)
    distances, near = cast(Found, tree.nearest)
    # Above 1, alpha puts farther rows than the nearest within a core distance.
    if not (alpha > 1 or _has_tied_neighbors(distances, near[:, 0][near]) or _has_tied_edges(tree)):
        return _retaken(tree, (distances, near), alpha)
    require(takes_ties, _TIES)
    places = np.ascontiguousarray(X) if metric.name == "haversine" else None
    return _core.scikit_prim_edges(
        rows, metric.kernel, places, min_samples, tree.cores, alpha, threads
    )


def _hierarchy(sources: Array, targets: Array, weights: Array) -> Any:
    edges = np.empty(len(weights), MST_edge_dtype)
    edges["current_node"], edges["next_node"], edges["distance"] = sources, targets, weights
    return _process_mst(edges)


def fit(self: Any, X: Any, y: Any = None) -> Any:
    measure = metric_of(self, X, self.metric_params)
    require_gain(not issparse(X), "sparse rows, whose distances mostly tie")
    # scikit-learn has trees for these names, but no matrix of distances.
    require(self.algorithm != "brute" or self.metric != "infinity", "this algorithm")

    def by_tree(X: Rows, min_samples: int, alpha: float, **_: Any) -> Any:
        ends, weights = _edges(X, measure, min_samples, alpha, self.n_jobs, by_tree=True)
        return _hierarchy(ends[:, 0], ends[:, 1], weights)

    def by_matrix(X: Rows, min_samples: int, alpha: float, **_: Any) -> Any:
        # This one divides the cores by alpha too, and links each row to the one taken before it.
        ends, weights = _edges(X, measure, min_samples, 1.0, self.n_jobs, by_tree=False)
        return _hierarchy(np.append([0], ends[:-1, 1]), ends[:, 1], weights / alpha)

    return original(HDBSCAN.fit, _hdbscan_prims=by_tree, _hdbscan_brute=by_matrix)(self, X, y)
