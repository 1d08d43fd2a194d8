"""Describing rows by fewer numbers."""

from brisklearn._runtime.stored import publish
from brisklearn.decomposition._gplvm import GPLVM
from brisklearn.decomposition._pca import PCA

__all__ = ["GPLVM", "PCA"]

publish(__name__)
