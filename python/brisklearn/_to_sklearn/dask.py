"""The converters of ``brisklearn.dask``, by way of each class's namesake for one machine."""

from typing import Any

from brisklearn import cluster, dask, decomposition, linear_model, neighbors
from brisklearn._to_sklearn.conversion import convert

_NAMESAKES: dict[type, Any] = {
    dask.KMeans: cluster.KMeans,
    dask.LinearRegression: linear_model.LinearRegression,
    dask.LogisticRegression: linear_model.LogisticRegression,
    dask.NearestNeighbors: neighbors.NearestNeighbors,
    dask.PCA: decomposition.PCA,
    dask.Ridge: linear_model.Ridge,
}


def _on_one_machine(model: Any) -> Any:
    local = _NAMESAKES[type(model)]()
    # The state for a pickle holds nothing that is on the cluster.
    local.__setstate__(model.__getstate__())
    return convert(local)


CONVERTERS = dict.fromkeys(_NAMESAKES, _on_one_machine)
