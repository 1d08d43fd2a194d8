"""Describing rows by fewer numbers."""

from brisklearn._estimator import publish
from brisklearn.decomposition._gplvm import GPLVM

__all__ = ["GPLVM"]

publish(__name__)
