"""The isolation forest. Like other forests, the result has no ``estimators_samples_``."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble as theirs
from sklearn.ensemble._iforest import _average_path_length
from sklearn.tree import ExtraTreeRegressor

from brisklearn._to_sklearn.conversion import Refusal, counterpart
from brisklearn._to_sklearn.tree import tree_twin
from brisklearn.ensemble import IsolationForest


def _isolation_forest(model: Any) -> Any:
    n_trees, usual_total = len(model.estimators_), model._compiled()[1]
    drawing = {"n_estimators": n_trees, "verbose": model.verbose or 0, "warm_start": False}
    twin: Any = counterpart(model, theirs.IsolationForest, **drawing)
    try:
        twin.estimators_ = [tree_twin(each, ExtraTreeRegressor) for each in model.estimators_]
    except Refusal as refusal:
        raise Refusal(f"In the IsolationForest: {refusal}") from None
    for member in twin.estimators_:
        vars(member).pop("feature_names_in_", None)
    twin.estimator_ = twin._get_estimator().set_params(max_depth=model.estimator_.max_depth)
    twin.estimators_features_ = [each.copy() for each in model.estimators_features_[:n_trees]]
    twin.offset_ = model.offset_
    twin.max_samples_ = twin._max_samples = model.max_samples_
    twin._max_features = min(map(len, twin.estimators_features_))
    # It measures all trees by the last fit's number of draws, which a warm start may have changed.
    their_total = n_trees * _average_path_length([model.max_samples_])[0]
    scale = their_total / usual_total if usual_total else 1.0
    twin._decision_path_lengths = tuple(m.tree_.compute_node_depths() for m in twin.estimators_)
    twin._average_path_length_per_tree = tuple(
        scale * member.tree_.value.ravel() - (depths - 1)
        for member, depths in zip(twin.estimators_, twin._decision_path_lengths, strict=True)
    )
    return twin


CONVERTERS: dict[type, Callable[[Any], Any]] = {IsolationForest: _isolation_forest}
