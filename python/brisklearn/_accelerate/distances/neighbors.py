"""The adapters of all neighbour estimators. Their other methods call these."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import DistanceMetric
from sklearn.metrics._pairwise_distances_reduction import ArgKminClassMode
from sklearn.neighbors import BallTree, KDTree, KNeighborsClassifier
from sklearn.neighbors._base import NeighborsBase

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.distances.box_tree import built_tree, orders_leaves_alike
from brisklearn._accelerate.distances.checks import dense_shape, metric_for, real_rows
from brisklearn._accelerate.distances.search import Search
from brisklearn._accelerate.distances.ties import IS_VOTING
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.votes import winning_codes
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# With more, algorithm="auto" builds no tree.
_MOST_COLUMNS_OF_A_TREE = 15
_NO_TREE = "it builds no k-d tree, so there is nothing to gain"


def _metric_in_parameters(model: Any) -> Metric:
    power = {"p": model.p} if model.metric == "minkowski" else {}
    return metric_for(model.metric, power | (model.metric_params or {}))


def _fit(self: Any, X: Any, y: Any = None) -> Any:
    require(not isinstance(X, (KDTree, BallTree, NeighborsBase)), "a model or tree as X")
    require_gain(not issparse(X), _NO_TREE)
    is_narrow = dense_shape(X)[1] <= _MOST_COLUMNS_OF_A_TREE
    require_gain(self.algorithm == "kd_tree" or (self.algorithm == "auto" and is_narrow), _NO_TREE)
    require_gain(orders_leaves_alike(), "scikit-learn was built with another C++ library")
    _metric_in_parameters(self)
    threads = thread_count(self.n_jobs or None)

    # A class, because scikit-learn also asks whether X is an instance of it.
    class Builder:
        def __new__(cls, X: Array, leaf_size: int, metric: str, **options: Any) -> Any:
            rows = real_rows(X, threads).astype(np.float64, copy=False)
            measure = DistanceMetric.get_metric(metric, **options)
            return built_tree(rows, leaf_size, measure, threads)

    return original(NeighborsBase._fit, KDTree=Builder)(self, X, y)


def kneighbors(
    self: Any, X: Any = None, n_neighbors: Any = None, return_distance: bool = True
) -> Any:
    search = Search(self, X)
    k: Any = self.n_neighbors if n_neighbors is None else n_neighbors
    require(
        isinstance(k, Integral) and 0 < int(k) <= search.n_rows - (X is None), "a bad n_neighbors"
    )
    search.require_few_ties(int(k))
    distances, indices = search.nearest(int(k))
    return (distances, indices) if return_distance else indices


def radius_neighbors(
    self: Any,
    X: Any = None,
    radius: Any = None,
    return_distance: bool = True,
    sort_results: bool = False,
) -> Any:
    search = Search(self, X)
    radius = self.radius if radius is None else radius
    require(
        isinstance(radius, Real) and float(radius) >= 0, "a radius that is not one positive number"
    )
    require(return_distance or not sort_results, "sort_results without distances")
    return search.within(float(radius), bool(return_distance), bool(sort_results))


class _Unusable:
    """Stands for the engine by which the classifier would vote without calling ``kneighbors``."""

    @staticmethod
    def is_usable_for(*arguments: Any) -> bool:
        return False


def _mode(codes: Array, weights: Array | None = None, *, axis: int) -> tuple[Array, None]:
    return winning_codes(codes, weights, int(codes.max()) + 1), None


def _vote(method: Function, model: Any, X: Any, **replacements: Any) -> Any:
    search = Search(model, X)
    # Its own engine reads the parameters, where ``kneighbors`` reads what the fit made of them.
    require(_metric_in_parameters(model) == search.metric, "a metric that was set after the fit")
    search.require_few_ties(model.n_neighbors)
    is_plain = model.weights == "uniform" and not model.outputs_2d_
    token = IS_VOTING.set(
        is_plain and ArgKminClassMode.is_usable_for(X, model._fit_X, model.effective_metric_)
    )
    try:
        return original(method, ArgKminClassMode=_Unusable, **replacements)(model, X)
    finally:
        IS_VOTING.reset(token)


def predict(self: Any, X: Any) -> Any:
    # A function's weights may have any shape or sign.
    weighted = {} if callable(self.weights) else {"weighted_mode": _mode}
    return _vote(KNeighborsClassifier.predict, self, X, _mode=_mode, **weighted)


def predict_proba(self: Any, X: Any) -> Any:
    return _vote(KNeighborsClassifier.predict_proba, self, X)
