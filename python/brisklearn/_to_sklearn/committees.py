"""The converters of forests, AdaBoost and bagging.

The results have no ``estimators_samples_``, and do not start warm: scikit-learn would draw each
member's rows again from its seed, and get other rows than ours did.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import clone
from sklearn import ensemble as theirs

from brisklearn import ensemble
from brisklearn._to_sklearn.contents import find
from brisklearn._to_sklearn.conversion import Refusal, convert_part, counterpart, refuse
from brisklearn._to_sklearn.tree import growth_parameters, tree_twin
from brisklearn._to_sklearn.voting import number_classes

_SHARED = ("classes_", "n_classes_", "oob_score_", "oob_decision_function_", "oob_prediction_")


def _twin(model: Any, **parameters: Any) -> Any:
    twin: Any = counterpart(model, getattr(theirs, type(model).__name__), **parameters)
    vars(twin).update(copy.deepcopy({k: v for k, v in vars(model).items() if k in _SHARED}))
    return twin


def _drawing(model: Any) -> dict[str, Any]:
    return {
        "n_estimators": len(model.estimators_),
        "oob_score": bool(model.oob_score),
        "verbose": model.verbose or 0,
        "warm_start": False,
    }


def _forest(model: Any) -> Any:
    if model._may_overflow:
        refuse(model, "the sum of its trees' values would overflow. Scale the targets down")
    twin = _twin(model, **growth_parameters(model), **_drawing(model))
    twin.estimator_, twin.n_outputs_ = twin.estimator, model.n_outputs_
    try:
        twin.estimators_ = [tree_twin(each, type(twin.estimator)) for each in model.estimators_]
    except Refusal as refusal:
        raise Refusal(f"In the {type(model).__name__}: {refusal}") from None
    for member in twin.estimators_:
        vars(member).pop("feature_names_in_", None)
        if hasattr(member, "classes_"):
            member.classes_ = np.arange(member.n_classes_, dtype=np.float64)
    return twin


def _with_members(model: Any, **parameters: Any) -> Any:
    """Their members are handed an array, whatever the ensemble was given."""
    if not getattr(model, "n_features_in_", 0):
        refuse(model, "its ensembles take only tables. Vectorise the input in a step before it")
    members = [convert_part(m, f"the {type(model).__name__}'s members") for m in model.estimators_]
    for part in find(members, lambda value: hasattr(type(value), "fit"), looks_inside=True):
        if vars(part).pop("feature_names_in_", None) is not None and hasattr(part, "transformers"):
            refuse(model, "its estimators get no column names. Transform columns in a prior step")
    # A member whose rows were all of one class is a stand-in of another kind.
    pairs = zip(members, model.estimators_, strict=True)
    like = [twin for twin, own in pairs if type(own) is type(model.estimator_)] or members
    twin = _twin(model, estimator=clone(like[0]), **parameters)
    twin.estimator_, twin.estimators_ = twin.estimator, members
    return twin


def _adaboost(model: Any) -> Any:
    twin = _with_members(model)
    unused = (0, max(0, model.n_estimators - len(model.estimators_)))
    twin.estimator_weights_ = np.pad(model.estimator_weights_, unused)
    twin.estimator_errors_ = np.pad(model.estimator_errors_, unused, constant_values=1)
    return twin


def _bagging(model: Any) -> Any:
    twin = _with_members(model, **_drawing(model))
    twin.estimators_features_ = [columns.copy() for columns in model.estimators_features_]
    for member in twin.estimators_ if hasattr(model, "classes_") else ():
        if not number_classes(member, member.classes_, model._positions(member.classes_)):
            refuse(model, "its base estimators need class numbers as y")
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {
    ensemble.RandomForestClassifier: _forest,
    ensemble.RandomForestRegressor: _forest,
    ensemble.ExtraTreesClassifier: _forest,
    ensemble.ExtraTreesRegressor: _forest,
    ensemble.AdaBoostClassifier: _adaboost,
    ensemble.BaggingClassifier: _bagging,
    ensemble.BaggingRegressor: _bagging,
}
