"""Smaller ensembles as the first members of a larger one, for searches."""

from typing import Any

from brisklearn._meta.prefixes import Prefixes, declare_prefixes
from brisklearn._runtime.fitted import forget
from brisklearn.base import is_regressor
from brisklearn.ensemble._adaboost import AdaBoostClassifier
from brisklearn.ensemble._bagging import BaggingClassifier, BaggingRegressor
from brisklearn.ensemble._boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from brisklearn.ensemble._exact_boosting import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from brisklearn.ensemble._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def _always(model: Any, is_inspected: bool) -> bool:
    return True


def _bagging_applies(model: Any, is_inspected: bool) -> bool:
    return not model.oob_score


def _forest_applies(model: Any, is_inspected: bool) -> bool:
    # A regressor's intervals rest on the out-of-bag errors of all its trees.
    has_intervals = model.bootstrap and is_regressor(model)
    return _bagging_applies(model, is_inspected) and not (is_inspected and has_intervals)


def _cut_members(model: Any, longest: Any, *others: str) -> float:
    for name in ("estimators_", *others):
        setattr(model, name, getattr(longest, name)[: model.n_estimators])
    return len(model.estimators_) / len(longest.estimators_)


def _cut_forest(model: Any, longest: Any) -> float:
    forget(model, "_error_quantiles", "_difficulties")
    return _cut_members(model, longest)


def _cut_bagging(model: Any, longest: Any) -> float:
    return _cut_members(model, longest, "estimators_features_", "_draws")


def _cut_adaboost(model: Any, longest: Any) -> float:
    return _cut_members(model, longest, "estimator_weights_", "estimator_errors_")


def _cut_boosting(model: Any, longest: Any) -> float:
    n_rounds = int(model.max_iter)
    model._trees = longest._trees[: n_rounds * longest.n_trees_per_iteration_]
    model.train_score_ = longest.train_score_[: n_rounds + 1]
    model.validation_score_ = longest.validation_score_[: n_rounds + 1]
    if longest._best_rounds is not None:
        model._best_rounds = longest._best_rounds[: n_rounds + 1]
    return len(model._trees) / len(longest._trees)


def _cut_exact_boosting(model: Any, longest: Any) -> float:
    model._record(longest._history.first(int(model.n_estimators)))
    return float(model.n_estimators_ / longest.n_estimators_)


declare_prefixes(
    Prefixes("n_estimators", _always, _cut_exact_boosting),
    *(GradientBoostingClassifier, GradientBoostingRegressor),
)
declare_prefixes(
    Prefixes("n_estimators", _forest_applies, _cut_forest),
    *(RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor),
)
declare_prefixes(
    Prefixes("n_estimators", _bagging_applies, _cut_bagging), BaggingClassifier, BaggingRegressor
)
declare_prefixes(Prefixes("n_estimators", _always, _cut_adaboost), AdaBoostClassifier)
declare_prefixes(
    Prefixes("max_iter", _always, _cut_boosting),
    *(HistGradientBoostingClassifier, HistGradientBoostingRegressor),
)
