"""With data in memory, which needs no Dask. tests/on_dask tries them on a cluster."""

from brisklearn.dask import (
    PCA,
    KMeans,
    LinearRegression,
    LogisticRegression,
    NearestNeighbors,
    Ridge,
)
from contract.case import Case
from contract.cases.cluster import RANDOM_START

CASES = [
    Case(KMeans(n_clusters=3), "dask", expected_failures=RANDOM_START),
    Case(LinearRegression(), "dask"),
    Case(LogisticRegression(), "dask"),
    Case(NearestNeighbors(), "dask"),
    Case(PCA(), "dask"),
    Case(Ridge(), "dask"),
]
