"""Support-vector machines."""

from brisklearn._runtime.stored import publish
from brisklearn.svm._linear import LinearSVC, LinearSVR
from brisklearn.svm._one_class import OneClassSVM
from brisklearn.svm._svc import SVC
from brisklearn.svm._svr import SVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "OneClassSVM"]

publish(__name__)
