"""scikit-learn's ``KDTree``, built and searched natively.

A fit leaves the very tree that scikit-learn would, so the model is as fast as ever without us.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn.neighbors import KDTree
from sklearn.neighbors._kd_tree import NodeData, simultaneous_sort

from brisklearn import _core
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.search import Found
from brisklearn._runtime.types import Array

_PLACE_OF_METRIC_IN_STATE = 11


@cache
def orders_leaves_alike() -> bool:
    """Whether our trees list the rows of a leaf as scikit-learn's do, which decides among ties.

    Both take that order from ``std::nth_element``, so they agree only if built with like libraries.
    """
    rows = np.random.RandomState(0).rand(500, 2)
    _, order, nodes, _ = KDTree(rows).get_arrays()
    return np.array_equal(order, _core.build_box_tree(rows, len(nodes).bit_length(), 1)[0])


def built_tree(rows: Array, leaf_size: int, metric: Any, threads: int) -> Any:
    """For finite float64 rows, and a ``DistanceMetric`` of Minkowski's kind."""
    if not orders_leaves_alike():
        return KDTree(rows, leaf_size, metric)
    n_levels = max(1, ((len(rows) - 1) // int(leaf_size)).bit_length())
    order, spans, corners = _core.build_box_tree(rows, n_levels, threads)
    nodes = np.zeros(len(spans), NodeData)
    nodes["idx_start"], nodes["idx_end"] = spans.T
    nodes["is_leaf"][len(nodes) // 2 :] = True
    nodes["radius"] = np.linalg.norm((corners[1] - corners[0]) / 2, _power(metric), axis=1)
    sizes, counters = (leaf_size, n_levels, len(nodes)), (0, 0, 0, 0)
    tree = KDTree.__new__(KDTree)
    tree.__setstate__((rows, order, nodes, corners, *sizes, *counters, metric, None))
    return tree


def _power(metric: Any) -> float:
    return float(metric.__getstate__()[0])


def measures_by(tree: Any, metric: Metric) -> bool:
    """A model that was fitted on another one has its tree, whatever their metrics."""
    own = tree.__getstate__()[_PLACE_OF_METRIC_IN_STATE]
    if metric.name == "minkowski":
        return type(own).__name__ == "MinkowskiDistance64" and _power(own) == metric.p
    return type(own).__name__ == f"{metric.name.title()}Distance64"


def in_place(tree: Any, metric: Metric) -> _core.BoxTree:
    rows, order, _, corners = tree.get_arrays()
    return _core.BoxTree(rows, order, corners[0], corners[1], metric.name, metric.p)


def walk(tree: Any, metric: Metric, queries: Array, k: int, threads: int) -> tuple[Found, int]:
    """What ``tree.query`` gives, with its choice and order among ties, and the rows read."""
    sums, indices, n_read = in_place(tree, metric).nearest(queries, k, threads)
    simultaneous_sort(sums, indices)
    if metric.name in ("euclidean", "minkowski"):
        sums **= 1 / metric.p
    return (sums, indices), n_read
