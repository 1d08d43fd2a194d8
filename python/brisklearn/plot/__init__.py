"""Plots, on matplotlib. Each takes ``ax`` and returns it."""

from brisklearn._runtime.stored import publish
from brisklearn.plot._calibration import calibration_curve
from brisklearn.plot._classification import confusion_matrix, precision_recall_curve, roc_curve
from brisklearn.plot._dendrogram import dendrogram
from brisklearn.plot._dependence import partial_dependence
from brisklearn.plot._forecast import forecast
from brisklearn.plot._images import images
from brisklearn.plot._importance import importance
from brisklearn.plot._points import decision_boundary, scatter
from brisklearn.plot._selection import (
    comparison,
    explained_variance,
    learning_curve,
    validation_curve,
)
from brisklearn.plot._shap import beeswarm, waterfall
from brisklearn.plot._training import training_curve
from brisklearn.plot._tree import tree

__all__ = [
    "beeswarm",
    "calibration_curve",
    "comparison",
    "confusion_matrix",
    "decision_boundary",
    "dendrogram",
    "explained_variance",
    "forecast",
    "images",
    "importance",
    "learning_curve",
    "partial_dependence",
    "precision_recall_curve",
    "roc_curve",
    "scatter",
    "training_curve",
    "tree",
    "validation_curve",
    "waterfall",
]

publish(__name__)
