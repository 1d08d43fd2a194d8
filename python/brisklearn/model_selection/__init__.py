"""Splitting data, cross-validation, searches, and scores with error bars."""

from brisklearn._meta.k_folds import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from brisklearn._runtime.stored import publish
from brisklearn.model_selection._bias_variance import BiasVariance, bias_variance_decomposition
from brisklearn.model_selection._candidates import ParameterGrid, ParameterSampler
from brisklearn.model_selection._compare import Comparison, compare
from brisklearn.model_selection._cross_validation import (
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from brisklearn.model_selection._curves import learning_curve, validation_curve
from brisklearn.model_selection._estimates import Difference, Estimate, MetricSummary
from brisklearn.model_selection._evaluate import Evaluation, evaluate
from brisklearn.model_selection._folds import (
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
)
from brisklearn.model_selection._holdout import (
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedShuffleSplit,
    train_test_split,
    train_validation_test_split,
)
from brisklearn.model_selection._search import GridSearchCV, RandomizedSearchCV
from brisklearn.model_selection._threshold import TunedThresholdClassifierCV

__all__ = [
    "BiasVariance",
    "Comparison",
    "Difference",
    "Estimate",
    "Evaluation",
    "GridSearchCV",
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "MetricSummary",
    "ParameterGrid",
    "ParameterSampler",
    "RandomizedSearchCV",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "TunedThresholdClassifierCV",
    "bias_variance_decomposition",
    "compare",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "evaluate",
    "learning_curve",
    "train_test_split",
    "train_validation_test_split",
    "validation_curve",
]

publish(__name__)
