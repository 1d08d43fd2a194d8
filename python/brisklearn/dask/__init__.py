"""Models for tables that are spread over a cluster, as Dask arrays or DataFrames.

Dask, of the extra ``[dask]``, is imported only when such a table is given. With data in memory,
each estimator behaves like the ordinary one of the same name.
"""

from brisklearn._runtime.stored import publish
from brisklearn.dask._kmeans import KMeans
from brisklearn.dask._linear import LinearRegression, LogisticRegression, Ridge
from brisklearn.dask._neighbors import NearestNeighbors
from brisklearn.dask._pca import PCA
from brisklearn.dask._predict import predict

__all__ = [
    "PCA",
    "KMeans",
    "LinearRegression",
    "LogisticRegression",
    "NearestNeighbors",
    "Ridge",
    "predict",
]

publish(__name__)
