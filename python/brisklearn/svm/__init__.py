"""Support-vector machines."""

from brisklearn._runtime.stored import publish
from brisklearn.svm._linear import LinearSVC, LinearSVR

__all__ = ["LinearSVC", "LinearSVR"]

publish(__name__)
