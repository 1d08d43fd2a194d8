"""Clustering."""

from brisklearn._runtime.stored import publish
from brisklearn.cluster._dbscan import DBSCAN
from brisklearn.cluster._hdbscan import HDBSCAN
from brisklearn.cluster._kmeans import KMeans

__all__ = ["DBSCAN", "HDBSCAN", "KMeans"]

publish(__name__)
