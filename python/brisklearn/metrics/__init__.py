"""Scores of predictions, their error bars, and scorers for model selection."""

from brisklearn._runtime.stored import publish
from brisklearn.metrics._agreement import (
    accuracy_score,
    adjusted_rand_score,
    balanced_accuracy_score,
    confusion_matrix,
    matthews_corrcoef,
    mutual_info_score,
)
from brisklearn.metrics._areas import (
    average_precision_score,
    interpolated_pr_auc_score,
    roc_auc_score,
)
from brisklearn.metrics._bootstrap import ConfidenceInterval, confidence_interval
from brisklearn.metrics._curves import auc, precision_recall_curve, roc_curve, threshold_for
from brisklearn.metrics._make_scorer import check_scoring, get_scorer, get_scorer_names, make_scorer
from brisklearn.metrics._pairwise import pairwise_distances, silhouette_samples, silhouette_score
from brisklearn.metrics._per_class import (
    f1_score,
    fbeta_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
)
from brisklearn.metrics._probabilities import brier_score_loss, log_loss
from brisklearn.metrics._regression import (
    interval_coverage,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_pinball_loss,
    mean_squared_error,
    median_absolute_error,
    r2_score,
    root_mean_squared_error,
)
from brisklearn.metrics._report import classification_report

__all__ = [
    "ConfidenceInterval",
    "accuracy_score",
    "adjusted_rand_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "check_scoring",
    "classification_report",
    "confidence_interval",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "get_scorer",
    "get_scorer_names",
    "interpolated_pr_auc_score",
    "interval_coverage",
    "log_loss",
    "make_scorer",
    "matthews_corrcoef",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_pinball_loss",
    "mean_squared_error",
    "median_absolute_error",
    "mutual_info_score",
    "pairwise_distances",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "silhouette_samples",
    "silhouette_score",
    "specificity_score",
    "threshold_for",
]

publish(__name__)
