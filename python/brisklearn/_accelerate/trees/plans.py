"""scikit-learn's own code checks a tree's input and resolves its parameters; we grow the tree."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import tree as sklearn_trees
from sklearn.utils import check_random_state

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._input.sparse import canonical_rows, dense_if_fuller
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Progress
from brisklearn._to_sklearn.tree_nodes import sklearn_tree

CLASSIFIERS = {sklearn_trees.DecisionTreeClassifier, sklearn_trees.ExtraTreeClassifier}
REGRESSORS = {sklearn_trees.DecisionTreeRegressor, sklearn_trees.ExtraTreeRegressor}
SEED_LIMIT = 2**31 - 1
_CRITERIA = {
    "gini": "gini",
    "entropy": "entropy",
    "log_loss": "entropy",
    "squared_error": "squared_error",
    "absolute_error": "absolute_error",
    "poisson": "poisson",
}
_OF_NUMBERS = {"squared_error", "absolute_error", "poisson"}
_FITTED = ("n_features_in_", "n_outputs_", "classes_", "n_classes_", "max_features_")
# Below this share of rows with weight, leaving the others out saves more ranking than it costs.
_SHARE_WORTH_COPYING = 0.8
# The search that scores all of a regression node's one-hot columns at once needs them dense. It is
# twice as fast down to this share of entries, and may take a gigabyte for that.
_SHARE_WORTH_SURVEYING, _MOST_DENSE_CELLS = 0.02, 2**28

# Within a boosting fit: all trees get the same matrix, so the first leaves its ranks in this list.
SHARED_RANKS: ContextVar[list[_core.ScikitTable] | None] = ContextVar("ranks", default=None)


@dataclass(frozen=True)
class Rules:
    criterion: str
    is_random: bool
    max_features: int
    max_depth: int
    max_leaf_nodes: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    trends: list[int]


@contextmanager
def overriding(model: Any, **methods: Any) -> Iterator[None]:
    """Within the block, scikit-learn's code finds these on this one object."""
    vars(model).update(methods)
    try:
        yield
    finally:
        for name in methods:
            del vars(model)[name]


def require_supported(model: Any, X: Any, y: Any, sample_weight: Any) -> None:
    """Of a tree or a forest, before anything is validated."""
    criterion = model.criterion
    require(isinstance(criterion, str), "a Criterion object")
    require(criterion in _CRITERIA, f"criterion={criterion!r}")
    require(isinstance(getattr(model, "splitter", ""), str), "a Splitter object")
    if criterion not in ("squared_error", "absolute_error"):
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
        task = "criterion='poisson'" if criterion == "poisson" else "classification"
        require(shape[1:] in ((), (1,)), f"{task} with several outputs")
    if sample_weight is not None:
        require(np.asarray(sample_weight, np.float64).min(initial=0) >= 0, "negative weights")
    if isinstance(by_class := model.class_weight, dict):
        require(min(by_class.values(), default=0) >= 0, "negative weights")


def new_member(template: Any, random_state: Any) -> Any:
    """What an ensemble's ``_make_estimator`` gives, from one such tree that is not fitted."""
    member = object.__new__(type(template))
    vars(member).update(vars(template), random_state=random_state.randint(SEED_LIMIT))
    return member


def _stream_start(random_state: Any) -> int:
    # Seeding a RandomState takes longer than growing a small tree.
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return _core.scikit_stream_start(int(random_state))
    return int(check_random_state(random_state).randint(SEED_LIMIT))


def _trends_of(tree: Any) -> list[int]:
    """Of a tree whose parameters are checked. The core constrains the share of the first class."""
    if tree.monotonic_cst is None or getattr(tree, "n_classes_", 2) < 2:
        return []
    sign = -1 if type(tree) in CLASSIFIERS else 1
    return [sign * trend for trend in np.asarray(tree.monotonic_cst, np.int8).tolist()]


def _ranks_of(X: Any, may_survey: bool, threads: int) -> _core.ScikitTable:
    shared = SHARED_RANKS.get()
    known = [] if shared is None else shared
    if not known:
        if issparse(X):
            rows = canonical_rows(X).astype(np.float32, copy=False)
            if may_survey and math.prod(X.shape) <= _MOST_DENSE_CELLS:
                rows = dense_if_fuller(rows, _SHARE_WORTH_SURVEYING)
        else:
            rows = np.ascontiguousarray(X, np.float32)
        known.append(_core.ScikitTable(rows, threads))
    return known[0]


class Plan:
    """One tree's fit up to the growing, which then serves any number of like trees."""

    X: Any
    y: Array
    weights: Array | None

    def __init__(self, tree: Any, X: Any, y: Any, sample_weight: Any, check_input: bool) -> None:
        fit = original(
            sklearn_trees.BaseDecisionTree._fit,
            DepthFirstTreeBuilder=self._builder,
            BestFirstTreeBuilder=self._builder,
            check_random_state=lambda seed: None,
        )
        with overriding(tree, _prune_tree=lambda: None):
            fit(tree, X, y, sample_weight, check_input)
        self._fitted = {name: vars(tree)[name] for name in _FITTED if name in vars(tree)}
        self._value_shape = (tree.n_outputs_, tree.tree_.max_n_classes)
        self._ranks: _core.ScikitTable | None = None
        self._rules = Rules(
            criterion=_CRITERIA[tree.criterion],
            is_random=tree.splitter == "random",
            max_features=min(tree.max_features_, tree.n_features_in_),
            max_leaf_nodes=tree.max_leaf_nodes or 0,
            min_weight_fraction_leaf=tree.min_weight_fraction_leaf,
            min_impurity_decrease=tree.min_impurity_decrease,
            trends=_trends_of(tree),
            **self._limits,
        )

    def _builder(
        self, splitter: Any, split: int, leaf: int, weight: float, depth: int, *rest: Any
    ) -> "Plan":
        self._limits = {"min_samples_split": split, "min_samples_leaf": leaf, "max_depth": depth}
        return self

    def build(self, tree: Any, X: Any, y: Array, weights: Array | None, gaps: Any) -> None:
        """Where scikit-learn would grow the tree."""
        require(X.shape[0] and X.shape[1] and np.isfinite(y).all(), "unchecked input is invalid")
        require(not issparse(X) or X.tocsc().indices.dtype == np.int32, "64-bit sparse indices")
        self.X, self.y, self.weights = X, y, weights

    def _may_survey(self) -> bool:
        rules = self._rules
        has_one_number = rules.criterion == "squared_error" and self._value_shape[0] == 1
        is_plain = not (rules.is_random or rules.trends)
        return has_one_number and is_plain and 4 * rules.max_features >= self.X.shape[1]

    def replace_rows(self, X: Any, y: Array) -> None:
        """For the next trees, with the same columns. No limit may be a share of the rows."""
        self.X, self.y, self._ranks = X, y, None

    def drop_weightless_rows(self) -> None:
        weights = self.weights
        if weights is None or SHARED_RANKS.get() is not None or issparse(self.X):
            return
        if 0 < np.count_nonzero(weights) < _SHARE_WORTH_COPYING * len(weights):
            kept = np.flatnonzero(weights)
            self.X, self.y, self.weights = np.asarray(self.X)[kept], self.y[kept], weights[kept]

    def grow(
        self,
        trees: list[Any],
        weights: Array | None,
        n_jobs: int | None = None,
        draws: int = 0,
        balances_classes: bool = False,
        progress: Progress = None,
    ) -> None:
        """Fit ``trees``. With ``draws``, the weights are the rows' chances."""
        if weights is not None:
            total = weights.sum()
            require(weights.min() >= 0 and 0 < total < np.inf, "negative, zero or huge weights")
            if draws:
                weights = np.cumsum(weights / total, dtype=np.float64)
                weights /= weights[-1]
            weights = np.ascontiguousarray(weights, np.float64)
        threads = thread_count(n_jobs)
        ranks = self._ranks = self._ranks or _ranks_of(self.X, self._may_survey(), threads)
        seeds = [(t.random_state if draws else 0, _stream_start(t.random_state)) for t in trees]
        y = self.y if self._rules.criterion in _OF_NUMBERS else self.y.astype(np.int32)
        task = (y, math.prod(self._value_shape), weights, self._rules, np.array(seeds, np.uint32))

        def take(i: int, nodes: Array, values: Array, depth: int) -> None:
            values = values.reshape(-1, *self._value_shape)
            trees[i].tree_ = sklearn_tree(nodes, values, depth, self.X.shape[1])

        for tree in trees:
            vars(tree).update(self._fitted)
            if "classes_" in self._fitted:
                tree.classes_ = tree.classes_.copy()
        ranks.grow(*task, draws, balances_classes, threads, progress, take)
        for tree in trees:
            if tree.ccp_alpha:
                tree._prune_tree()
