"""Models of one tree: on their own, in a forest, or in a drawing."""

from __future__ import annotations

from typing import Any, Self

from brisklearn._input.table import fit_table
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.checks import check_choice
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn._trees.growth import Rules, Targets, grow_trees
from brisklearn._trees.model import CodedTable, TreeModel
from brisklearn._trees.outputs import ShareClassifier
from brisklearn._trees.pruning import pruning_path
from brisklearn._trees.shares import LeafShares, require_room_for_shares
from brisklearn._trees.structure import Tree, impurity_decreases, paths_to
from brisklearn.base import clone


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


class TreeClassifier(ShareClassifier, SingleTree):
    def _best_classes(self, X: Data) -> Array:
        leaves, values = self.apply(X), self.tree_._values
        if isinstance(values, LeafShares):
            return values.best_classes(leaves)
        is_short = len(leaves) < len(values)
        best: Array = values.take(leaves, 0).argmax(2) if is_short else values.argmax(2)[leaves]
        return best.ravel()
