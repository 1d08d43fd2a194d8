"""Trees that split by hyperplanes."""

from __future__ import annotations

from dataclasses import KW_ONLY, replace
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.table import fit_table
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Verbose
from brisklearn._trees.pruning import pruned
from brisklearn._trees.shares import LeafShares
from brisklearn._trees.single import TreeClassifier
from brisklearn._trees.structure import Tree, parents, tree_from
from brisklearn.tree._plane_search import PlaneSearch


class ObliqueTreeClassifier(TreeClassifier):
    """A tree whose nodes may test a weighted sum of the numeric columns.

    Each node searches for the hyperplane that tells most about the class, and uses it if that
    tells clearly more than the best single column. The direction is a local optimum; the threshold
    along it is exact. In a sum, a gap counts as the node's mean. Text and categorical columns are
    split as in ``DecisionTreeClassifier``.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as arrays. A ``feature`` of ``n_features_in_ + p`` stands for
        ``directions_[p] @ (x - centers_[p])``.
    directions_ : ndarray of shape (n_planes, n_features)
        Each hyperplane's weight for each column.
    centers_ : ndarray of shape (n_planes, n_features)
        The point from which each hyperplane measures: the mean of its node.

    Examples
    --------
    >>> from brisklearn.tree import DecisionTreeClassifier
    >>> X = [[a, b] for a in range(10) for b in range(10)]
    >>> y = [a > b for a, b in X]
    >>> ObliqueTreeClassifier().fit(X, y).get_n_leaves()
    2
    >>> DecisionTreeClassifier().fit(X, y).get_n_leaves() > 15
    True
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    verbose: Verbose = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Grow the tree on a table of numbers, text, categories and gaps."""
        rows = self._learn_columns(fit_table(self, X))
        rules = self._rules(len(rows))
        targets = self._targets(y, sample_weight, len(rows))
        search = PlaneSearch(rows, targets, draw_seed(self.random_state))
        data = (rows, self._is_categorical(), targets.values, targets.width, targets.weights)
        with single_threaded_blas(), progress_bar(self.verbose, len(rows), "tree", "row") as bar:
            fields, *planes = _core.grow_oblique_tree(
                *data, rules, search, thread_count(self.n_jobs), bar.update
            )
        n_features = rows.shape[1]
        centers, directions = (flat.reshape(-1, n_features) for flat in planes)
        tree = tree_from(fields, n_features + len(centers), n_classes=targets.width)

        tree = pruned(tree, self.ccp_alpha)
        is_plane = tree.feature >= n_features
        kept = tree.feature[is_plane] - n_features
        feature = np.where(is_plane, n_features + np.cumsum(is_plane) - 1, tree.feature)
        self.tree_ = replace(tree, feature=feature, n_features=n_features + len(kept))
        self.centers_, self.directions_ = centers[kept], directions[kept]
        assert targets.classes is not None
        self.classes_, self.n_classes_ = targets.classes, targets.width
        return self

    def _sound_tree(self) -> Tree:
        tree = self.tree_
        parents(tree)
        shape = (tree.n_features - self.n_features_in_, self.n_features_in_)
        if not np.shape(self.centers_) == np.shape(self.directions_) == shape:
            raise ValueError("A fitted tree is damaged: its planes do not match its nodes.")
        return tree

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf."""
        rows = self._coded(X)
        tree = self._native(self._sound_tree)
        threads = 1 if len(rows) == 1 else thread_count(self.n_jobs)
        planes = (self.centers_, self.directions_)
        return _core.oblique_leaves(tree, self.n_classes_, *planes, rows, threads)

    def _leaf_values(self, X: Data) -> Array:
        leaves, values = self.apply(X), self.tree_._values
        return values.of_leaves(leaves) if isinstance(values, LeafShares) else values[leaves, 0]
