"""One decision tree or extra tree, alone or within an ensemble that stays scikit-learn's."""

import math
from typing import Any

import numpy as np
from sklearn.tree._tree import Tree

from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.trees import walking
from brisklearn._accelerate.trees.plans import CLASSIFIERS, SHARED_RANKS, Plan, require_supported
from brisklearn._runtime.types import Array

# Ranking a column costs about as much as scikit-learn's passes over it in this many levels.
_LEVELS_PER_RANKING = {"best": 0.5, "random": 6.0}


def _is_ranking_repaid(tree: Any, X: Any, sample_weight: Any) -> bool:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or SHARED_RANKS.get() is not None:
        return True
    n_rows, n_columns = shape
    if isinstance(sample_weight, np.ndarray):
        n_rows = int(np.count_nonzero(sample_weight))
    tried = tree.max_features or n_columns
    if isinstance(tried, str):
        tried = math.sqrt(n_columns) if tried == "sqrt" else math.log2(n_columns + 1)
    elif isinstance(tried, float):
        tried *= n_columns
    leaves = min(n_rows + 2, tree.max_leaf_nodes or math.inf)
    levels = min(math.log2(leaves), tree.max_depth or math.inf)
    return bool(levels * tried >= _LEVELS_PER_RANKING[tree.splitter] * n_columns)


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    require_supported(self, X, y, sample_weight)
    require_gain(_is_ranking_repaid(self, X, sample_weight), "a lone tree that tries few columns")
    plan = Plan(self, X, y, sample_weight, check_input)
    plan.drop_weightless_rows()
    plan.grow([self], plan.weights)
    return self


def _fit(
    self: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    check_input: bool = True,
    missing_values_in_feature_mask: Any = None,
) -> Any:
    return fit(self, X, y, sample_weight, check_input)


def _leaves(self: Any, X: Any, check_input: bool) -> Array:
    require(type(self.tree_) is Tree, walking.IRREGULAR)
    rows = walking.plain_rows(self, X) if check_input else None
    if rows is None:
        is_plain = type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,)
        rows = X if is_plain and not check_input else self._validate_X_predict(X, check_input)
    found: Array = walking.leaves([self.tree_], rows)[0]
    return found


def _values(self: Any, X: Any, check_input: bool) -> Array:
    found = _leaves(self, X, check_input)
    values: Array = self.tree_.value.take(found, axis=0)
    return values


def apply(self: Any, X: Any, check_input: bool = True) -> Array:
    return _leaves(self, X, check_input)


def predict_proba(self: Any, X: Any, check_input: bool = True) -> Array:
    require(self.n_outputs_ == 1, "classification with several outputs")
    return _values(self, X, check_input)[:, 0, : self.n_classes_]


def predict(self: Any, X: Any, check_input: bool = True) -> Any:
    if type(self) not in CLASSIFIERS:
        values = _values(self, X, check_input)
        return values[:, 0, 0] if self.n_outputs_ == 1 else values[:, :, 0]
    require(self.n_outputs_ == 1, "classification with several outputs")
    found, shares = _leaves(self, X, check_input), self.tree_.value[:, 0]
    # Whichever are fewer, the nodes or the rows, are searched for their best class.
    best = shares.argmax(1).take(found) if len(shares) < len(found) else shares[found].argmax(1)
    return self.classes_.take(best, axis=0)
