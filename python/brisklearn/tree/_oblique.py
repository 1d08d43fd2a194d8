"""Trees that split by hyperplanes."""

from __future__ import annotations

from dataclasses import KW_ONLY, replace
from typing import Self

import numpy as np

from brisklearn._input.table import fit_table
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Verbose
from brisklearn._trees.growth import Targets
from brisklearn._trees.pruning import pruned
from brisklearn._trees.shares import LeafShares
from brisklearn._trees.single import TreeClassifier
from brisklearn._trees.structure import parents
from brisklearn.tree._hyperplanes import project
from brisklearn.tree._oblique_growth import ObliqueGrower


class ObliqueTreeClassifier(TreeClassifier):
    """A tree whose nodes may test a weighted sum of the numeric columns.

    Each node searches for the hyperplane that tells most about the class, and uses it if that
    tells clearly more than the best single column. The direction is a local optimum; the threshold
    along it is exact. In a sum, a gap counts as the node's mean. Text and categorical columns are
    split as in ``DecisionTreeClassifier``.

    Parameters
    ----------
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
    class_weight, ccp_alpha
        As for ``DecisionTreeClassifier``.
    random_state, n_jobs, verbose

    Attributes
    ----------
    tree_ : Tree
        A ``feature`` of ``n_features_in_ + p`` stands for ``directions_[p] @ (x - centers_[p])``.
    directions_, centers_ : ndarray of shape (n_planes, n_features)
    classes_, n_classes_, categories_

    Examples
    --------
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
        targets = Targets.of_classes(y, sample_weight, len(rows), self.class_weight)
        seed, threads = draw_seed(self.random_state), thread_count(self.n_jobs)
        grower = ObliqueGrower(rows, self._is_categorical(), targets, rules, seed, threads)
        with single_threaded_blas(), progress_bar(self.verbose, len(rows), "tree", "row") as bar:
            tree, centers, directions = grower.grow(bar.update)

        tree, n_features = pruned(tree, self.ccp_alpha), rows.shape[1]
        is_plane = tree.feature >= n_features
        kept = tree.feature[is_plane] - n_features
        feature = np.where(is_plane, n_features + np.cumsum(is_plane) - 1, tree.feature)
        self.tree_ = replace(tree, feature=feature, n_features=n_features + len(kept))
        self.centers_, self.directions_ = centers[kept], directions[kept]
        assert targets.classes is not None
        self.classes_, self.n_classes_ = targets.classes, targets.width
        return self

    def _category_keys(self) -> Array:
        """Each node's listed categories as ``node * 2**31 + category``, once all is found sound."""
        tree = self.tree_
        parents(tree)
        shape = (tree.n_features - self.n_features_in_, self.n_features_in_)
        if not np.shape(self.centers_) == np.shape(self.directions_) == shape:
            raise ValueError("A fitted tree is damaged: its planes do not match its nodes.")
        counts = np.diff(tree.category_starts)
        return np.repeat(np.arange(len(counts)) << 31, counts) + tree.categories

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf."""
        rows = self._coded(X)
        tree, keys = self.tree_, self._native(self._category_keys)
        reached = np.zeros(len(rows), np.int64)
        moving = np.arange(len(rows) if tree.node_count > 1 else 0)
        while len(moving):
            nodes = reached[moving]
            planes = tree.feature[nodes] - rows.shape[1]
            tested = rows[moving, np.where(planes < 0, tree.feature[nodes], 0)].astype(np.float64)
            if (oblique := planes >= 0).any():
                tested[oblique] = project(
                    rows, moving[oblique], self.centers_, self.directions_, planes[oblique]
                )
            thresholds, gaps_left = tree.threshold[nodes], tree.missing_go_to_left[nodes] > 0
            is_known = ~np.isnan(tested)
            left = np.where(is_known, tested <= thresholds, gaps_left)
            if (by_list := is_known & np.isnan(thresholds)).any():
                wanted = (nodes[by_list] << 31) + tested[by_list].astype(np.int64)
                is_listed = keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted
                left[by_list] = is_listed != gaps_left[by_list]
            nodes = np.where(left, tree.children_left[nodes], tree.children_right[nodes])
            reached[moving] = nodes
            moving = moving[tree.children_left[nodes] >= 0]
        return reached

    def _leaf_values(self, X: Data) -> Array:
        leaves, values = self.apply(X), self.tree_._values
        return values.of_leaves(leaves) if isinstance(values, LeafShares) else values[leaves, 0]
