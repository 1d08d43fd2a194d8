"""AdaBoost. The rounds stay scikit-learn's, and share one ranking."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.trees import walking
from brisklearn._accelerate.trees.plans import (
    CLASSIFIERS,
    Plan,
    new_member,
    overriding,
    require_supported,
)
from brisklearn._runtime.types import Array


class _Rounds:
    """Stands in for each new member of an AdaBoost, so that the data is checked only once."""

    def __init__(self, model: Any, template: Any) -> None:
        self._model, self._template = model, clone(template)
        self._plan: Plan | None = None

    def next_member(self, random_state: Any) -> "_Rounds":
        self._tree = new_member(self._template, random_state)
        self._model.estimators_.append(self._tree)
        return self

    def fit(self, X: Any, y: Array, sample_weight: Array) -> None:
        if self._plan is None:
            self._plan = Plan(self._tree, X, y, None, check_input=True)
            self.classes_ = self._tree.classes_
            rows = self._plan.X
            self._plan.X = rows.tocsr() if issparse(rows) else rows
        by_class = self._plan.weights
        self._plan.grow(
            [self._tree], sample_weight if by_class is None else sample_weight * by_class
        )

    def predict(self, X: Any) -> Any:
        assert self._plan is not None
        tree = self._tree.tree_
        return self.classes_.take(tree.value[:, 0].argmax(1)).take(
            walking.leaves([tree], self._plan.X)[0]
        )


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    template = DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator
    require(type(template) in CLASSIFIERS, "the estimator is not a decision tree")
    template._validate_params()
    require_supported(template, X, y, sample_weight)
    with overriding(self, _make_estimator=_Rounds(self, template).next_member):
        return original(AdaBoostClassifier.fit)(self, X, y, sample_weight)


def decision_function(self: Any, X: Any) -> Any:
    members, n_classes = self.estimators_, self.n_classes_
    trees = walking.trees_of(members, CLASSIFIERS, self.n_features_in_)
    require(n_classes > 1, "a single class")
    classes, weights = self.classes_.tolist(), self.estimator_weights_[: len(trees)]
    is_regular = all(member.classes_.tolist() == classes for member in members)
    require(is_regular and len(weights) == len(trees), walking.IRREGULAR)
    rows = walking.plain_rows(self, X)
    if rows is None:
        rows = members[0]._validate_X_predict(self._check_X(X), check_input=True)
    votes = np.column_stack([weights, -1 / (n_classes - 1) * weights])
    scores = walking.sums(trees, rows, (n_classes,), votes=votes)
    scores /= self.estimator_weights_.sum()
    return scores[:, 1] - scores[:, 0] if n_classes == 2 else scores
