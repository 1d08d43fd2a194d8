"""Single decision trees."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from brisklearn._base.fitting import store_parameters
from brisklearn._input.table import fit_table
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.checks import check_choice
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn._trees.growth import Rules, Targets, grow_trees
from brisklearn._trees.model import CodedTable, TreeModel
from brisklearn._trees.pruning import pruning_path
from brisklearn._trees.shares import LeafShares, require_room_for_shares
from brisklearn._trees.structure import Tree, impurity_decreases, paths_to
from brisklearn.base import ClassifierMixin, RegressorMixin, clone


class SingleTree(TreeModel):
    random_state: Seed
    tree_: Tree

    def apply(self, X: Data) -> Array:
        raise NotImplementedError

    def decision_path(self, X: Data, check_input: bool = True) -> Any:
        """A sparse matrix of shape (n_samples, node_count) that marks the nodes each row visits."""
        leaves = self.apply(X)
        return paths_to(self.tree_, leaves)

    def get_depth(self) -> int:
        """The number of splits on the longest path."""
        check_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_fitted(self)
        return self.tree_.n_leaves


class DecisionTree(SingleTree):
    splitter: str

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        raise NotImplementedError

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Grow the tree on numbers, text, categories and gaps. The input is always checked."""
        is_random = check_choice("splitter", self.splitter, ("best", "random")) == "random"
        if isinstance(X, CodedTable):
            vars(self).update(X.column_state, _takes_arrays=True)
            rows = X.matrix
        else:
            rows = self._learn_columns(fit_table(self, X))
        rules = Rules.of(self, rows.shape, is_random)
        targets = self._targets(y, sample_weight, len(rows))
        (tree,) = grow_trees(self, rows, targets, rules, [draw_seed(self.random_state)])
        return self._adopt(tree, targets, rules)

    def _adopt(self, tree: Tree, targets: Targets, rules: Rules) -> Self:
        self.tree_ = tree
        self.max_features_ = rules.max_features
        self.n_outputs_ = targets.n_outputs
        if targets.classes is not None:
            self.classes_, self.n_classes_ = targets.classes, len(targets.classes)
        return self

    def _leaf_values(self, X: Data) -> Array:
        rows = self._coded(X)
        if isinstance(values := self.tree_._values, LeafShares):
            require_room_for_shares(len(rows), values.n_classes)
        return self._compiled([self.tree_]).sum(rows, self._threads(rows))

    def apply(self, X: Data, check_input: bool = True) -> Array:
        """The number of each row's leaf."""
        rows = self._coded(X)
        return self._compiled([self.tree_]).leaves(rows, self._threads(rows))[:, 0]

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in weighted impurity."""
        check_fitted(self)
        return impurity_decreases(self.tree_)

    def cost_complexity_pruning_path(self, X: Data, y: Data, sample_weight: Data = None) -> Any:
        """``ccp_alphas``, the values at which the tree shrinks, and its ``impurities`` at each."""
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning_path(unpruned.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class ShareClassifier(ClassifierMixin):
    """A classifier whose ``_leaf_values`` are class shares."""

    classes_: Array

    def predict_proba(self: Any, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        shares: Array = self._leaf_values(X)
        return shares

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    def _best_classes(self, X: Data) -> Array:
        """``predict_proba(X).argmax(axis=1)``, without holding all the probabilities."""
        raise NotImplementedError

    def predict(self, X: Data) -> Array:
        """The most probable class; of equals, the first."""
        best = self._best_classes(X)
        labels: Array = self.classes_.take(best)
        return labels


class TreeClassifier(ShareClassifier, SingleTree):
    def _best_classes(self, X: Data) -> Array:
        leaves, values = self.apply(X), self.tree_._values
        if isinstance(values, LeafShares):
            return values.best_classes(leaves)
        is_short = len(leaves) < len(values)
        best: Array = values.take(leaves, 0).argmax(2) if is_short else values.argmax(2)[leaves]
        return best.ravel()


class MeanRegressor(RegressorMixin):
    """A regressor whose ``_leaf_values`` are mean targets."""

    _traits = with_traits(multi_output=True)

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        return Targets.of_numbers(y, sample_weight, n_rows)

    def predict(self: Any, X: Data) -> Array:
        """The predictions, of shape (n_samples,) or (n_samples, n_outputs)."""
        return flat_if_single(self._leaf_values(X))


def flat_if_single(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


class DecisionTreeClassifier(TreeClassifier, DecisionTree):
    """A tree whose every split is the one that tells most about the class.

    Text and categorical columns split on subsets of their categories. Gaps go to the better side,
    and a category that a node never saw goes with them.

    Parameters
    ----------
    criterion : "entropy" (mutual information; also "log_loss") or "gini"
    splitter : "best", or "random" for one random threshold per column
    max_depth, max_leaf_nodes
        With ``max_leaf_nodes``, the leaf that gains most is split first.
    min_samples_split, min_samples_leaf : a number of rows, or a share of them
    min_weight_fraction_leaf
    max_features : None, a number, a share, "sqrt" or "log2"
        How many columns each node draws. It draws more until one of them can be split.
    min_impurity_decrease
        The least fall in impurity, times the node's share of the weight, that is worth a split.
    class_weight : None, "balanced", or a dict by label
    ccp_alpha
        Prune the branches that lower the impurity by at most this per leaf.
    random_state
        Also decides between columns that split equally well.
    monotonic_cst : only None
    n_jobs

    Attributes
    ----------
    tree_ : Tree
    classes_, n_classes_, n_outputs_, max_features_, feature_importances_, categories_

    Examples
    --------
    >>> X = [["red", 1.0], ["green", 2.0], ["blue", None], ["red", 3.0]]
    >>> model = DecisionTreeClassifier().fit(X, ["stop", "go", "go", "stop"])
    >>> model.predict([["red", None], ["green", 1.0]]).tolist()
    ['stop', 'go']
    """

    class_weight: Any

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        return Targets.of_classes(y, sample_weight, n_rows, self.class_weight)


class DecisionTreeRegressor(MeanRegressor, DecisionTree):
    """A tree whose every split is the one that lowers the squared error most.

    It takes the tables and parameters of ``DecisionTreeClassifier``, and one target or several.
    ``criterion`` is "squared_error"; "friedman_mse" chooses the same splits.

    Attributes
    ----------
    tree_ : Tree
    n_outputs_, max_features_, feature_importances_, categories_

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 2, 10, 12])
    >>> model.predict([[0], [7]]).tolist()
    [1.5, 11.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())
