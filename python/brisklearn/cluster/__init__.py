"""Clustering."""

from brisklearn._runtime.stored import publish
from brisklearn.cluster._kmeans import KMeans

__all__ = ["KMeans"]

publish(__name__)
