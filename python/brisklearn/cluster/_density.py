"""What clustering by density shares: the distance between rows."""

from dataclasses import replace
from typing import Any

from brisklearn._numeric.distances import Metric
from brisklearn._runtime.traits import Traits
from brisklearn.base import BaseEstimator, ClusterMixin


class DensityClusterer(ClusterMixin, BaseEstimator):
    """The parameters that DBSCAN and HDBSCAN share.

    Parameters
    ----------
    metric
        The distance between rows. "haversine" takes latitude and longitude in radians, and gives
        radians. With "precomputed", ``X`` is a square matrix of distances; if it is sparse, only
        its stored entries can be neighbours.
    metric_params
        May hold "p", the power of the Minkowski distance.
    algorithm, leaf_size
        Accepted for compatibility, with no effect.
    """

    # Each class declares them, since their order in its constructor is scikit-learn's.

    def _is_precomputed(self: Any) -> bool:
        return isinstance(self.metric, str) and self.metric == "precomputed"

    def _traits(self) -> Traits:
        is_square = self._is_precomputed()
        return replace(super()._traits(), pairwise=is_square, positive_only=is_square, sparse=True)

    def _parse_metric(self: Any, p: float | None = None) -> Metric:
        options = self.metric_params or {}
        return Metric.parse(self.metric, options.get("p", 2 if p is None else p))
