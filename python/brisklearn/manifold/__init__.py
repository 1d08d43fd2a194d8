"""t-SNE: maps of the samples in two or three dimensions, for visualisation."""

from brisklearn._runtime.stored import publish
from brisklearn.manifold._trustworthiness import trustworthiness
from brisklearn.manifold._tsne import TSNE

__all__ = ["TSNE", "trustworthiness"]

publish(__name__)
