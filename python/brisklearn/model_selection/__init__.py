"""Splitting data, cross-validation, searches, scores with error bars, and prediction intervals."""

from brisklearn._meta.k_folds import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from brisklearn._runtime.stored import publish
from brisklearn.model_selection._bias_variance import BiasVariance, bias_variance_decomposition
from brisklearn.model_selection._candidates import ParameterGrid, ParameterSampler
from brisklearn.model_selection._evaluate import compare, evaluate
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
from brisklearn.model_selection._intervals import ConformalRegressor
from brisklearn.model_selection._label_sets import ConformalClassifier
from brisklearn.model_selection._predictions import cross_val_predict
from brisklearn.model_selection._reports import (
    Comparison,
    Difference,
    Estimate,
    Evaluation,
    MetricSummary,
)
from brisklearn.model_selection._search import GridSearchCV, RandomizedSearchCV
from brisklearn.model_selection._threshold import TunedThresholdClassifierCV
from brisklearn.model_selection._validation import (
    cross_val_score,
    cross_validate,
    learning_curve,
    validation_curve,
)

__all__ = [
    "BiasVariance",
    "Comparison",
    "ConformalClassifier",
    "ConformalRegressor",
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
