"""Clustering."""

from brisklearn._runtime.stored import publish
from brisklearn.cluster._agglomerative import AgglomerativeClustering
from brisklearn.cluster._dbscan import DBSCAN
from brisklearn.cluster._hdbscan import HDBSCAN
from brisklearn.cluster._kmeans import KMeans
from brisklearn.cluster._mini_batch import MiniBatchKMeans

__all__ = ["DBSCAN", "HDBSCAN", "AgglomerativeClustering", "KMeans", "MiniBatchKMeans"]

publish(__name__)
