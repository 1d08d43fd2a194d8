"""What every model of one tree has, whatever its nodes test."""

from __future__ import annotations

from dataclasses import field

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._trees.growth import ExactTrees
from brisklearn._trees.outputs import ShareClassifier
from brisklearn._trees.shares import LeafShares
from brisklearn._trees.structure import Tree, paths_to


class SingleTree(ExactTrees):
    """A model that can be printed and drawn.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as arrays.
    """

    tree_: Tree = field(init=False)

    def apply(self, X: Data) -> Array:
        raise NotImplementedError

    def decision_path(self, X: Data, check_input: bool = True) -> Output:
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


class TreeClassifier(ShareClassifier, SingleTree):
    def _best_classes(self, X: Data) -> Array:
        leaves, values = self.apply(X), self.tree_._values
        if isinstance(values, LeafShares):
            return values.best_classes(leaves)
        is_short = len(leaves) < len(values)
        best: Array = values.take(leaves, 0).argmax(2) if is_short else values.argmax(2)[leaves]
        return best.ravel()
