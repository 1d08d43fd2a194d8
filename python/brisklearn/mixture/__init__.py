"""Gaussian mixtures."""

from brisklearn._runtime.stored import publish
from brisklearn.mixture._gaussian import GaussianMixture

__all__ = ["GaussianMixture"]

publish(__name__)
