"""Our boosted trees with exact splits as scikit-learn's, which take no missing values."""

import copy
from typing import Any

import numpy as np
from sklearn import clone, ensemble

from brisklearn._to_sklearn.contents import find
from brisklearn._to_sklearn.conversion import Refusal, convert_part, counterpart, refuse
from brisklearn._to_sklearn.tree import tree_twin
from brisklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

_SHARED = ("classes_", "n_classes_", "n_trees_per_iteration_", "max_features_")
_BY_ROUND = ("train_score_", "oob_scores_", "oob_improvement_")


def _convert(model: Any) -> Any:
    """It has the rounds up to the best, since scikit-learn predicts with all that it has."""
    name, count = type(model).__name__, max(1, model.best_iteration_)
    rates = model._history.rates[:count] if model.best_iteration_ else np.zeros(1)
    init = model.init_ if isinstance(model.init_, str) else convert_part(model.init_, "init")
    # Theirs hands its init an array, whatever it was given.
    for part in find(init, lambda value: hasattr(type(value), "fit"), looks_inside=True):
        if vars(part).pop("feature_names_in_", None) is not None and hasattr(part, "transformers"):
            refuse(model, "its init gets no column names. Transform columns in a step before it")
    twin = counterpart(
        model,
        getattr(ensemble, name),
        loss=model._loss,
        learning_rate=float(rates.max()),
        init=init if isinstance(init, str) else clone(init) if model._baseline is None else None,
        criterion="deprecated",
        verbose=model.verbose or 0,
        warm_start=False,
    )
    state = vars(model)
    vars(twin).update(copy.deepcopy({key: state[key] for key in _SHARED if key in state}))
    vars(twin).update({key: state[key][:count].copy() for key in _BY_ROUND if key in state})
    if "oob_scores_" in state:
        twin.oob_score_ = twin.oob_scores_[-1]
    twin.init_, twin._loss, twin.n_estimators_ = init, twin._get_loss(None), count
    twin.estimators_ = np.empty((count, model.n_trees_per_iteration_), object)
    for place, member in np.ndenumerate(model.estimators_[:count]):
        try:
            tree = twin.estimators_[place] = tree_twin(member)
        except Refusal as refusal:
            raise Refusal(f"In the {name}: {refusal}") from None
        vars(tree).pop("feature_names_in_", None)
        tree.random_state = member.random_state % 2**32
        # It has one learning rate for all rounds, where a warm start may have changed ours.
        if rates[place[0]] != twin.learning_rate:
            tree.tree_.value[:] *= rates[place[0]] / twin.learning_rate
    return twin


CONVERTERS = {GradientBoostingClassifier: _convert, GradientBoostingRegressor: _convert}
