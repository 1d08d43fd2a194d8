"""Dimensionality reduction: describing samples by fewer features."""

from brisklearn._runtime.stored import publish
from brisklearn.decomposition._gplvm import GPLVM
from brisklearn.decomposition._pca import PCA
from brisklearn.decomposition._truncated_svd import TruncatedSVD

__all__ = ["GPLVM", "PCA", "TruncatedSVD"]

publish(__name__)
