"""Which metrics and rows the adapters of clustering by density take."""

from typing import Any

from scipy.sparse import issparse

from brisklearn._accelerate.distances.checks import are_sparse, measurable_rows, metric_for
from brisklearn._accelerate.fallback import require
from brisklearn._numeric.distances import Metric, are_latitudes
from brisklearn._runtime.types import Rows


def metric_of(model: Any, X: Any, options: dict[str, Any] | None) -> Metric:
    require(not hasattr(X, "sparse"), "a DataFrame of sparse columns")
    if model.metric == "haversine" and not options and not issparse(X):
        return Metric("haversine")
    metric = metric_for(model.metric, options)
    are_sparse(X, X, model.metric)
    return metric


def prepared_rows(X: Rows, metric: Metric, threads: int) -> Rows:
    rows = measurable_rows(X, metric, threads)
    if metric.name == "haversine":
        require(rows.shape[1] == 2 and are_latitudes(rows[:, 0]), "places that are not in radians")
    prepared = metric.prepare(rows, is_query=False)
    # Whether scikit-learn takes such a row to be near itself depends on the size of the table.
    require(len(metric.lack_direction(prepared)) == 0, "rows of zeros under the cosine distance")
    return prepared
