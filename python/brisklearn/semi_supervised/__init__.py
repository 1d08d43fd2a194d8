"""Classifiers that learn from a few labelled rows and many unlabelled ones."""

from brisklearn._runtime.stored import publish
from brisklearn.semi_supervised._self_training import SelfTrainingClassifier
from brisklearn.semi_supervised._spreading import LabelSpreading

__all__ = ["LabelSpreading", "SelfTrainingClassifier"]

publish(__name__)
