"""Trees that split by hyperplanes."""

from dataclasses import KW_ONLY, replace
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.table import fit_table
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import ClassWeight, Verbose
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.gains import pruned
from brisklearn._trees.growth import SingleTree
from brisklearn._trees.structure import tree_from
from brisklearn._trees.targets import ShareClassifier, Targets
from brisklearn.tree._plane_search import PlaneSearch


class ObliqueTreeClassifier(ShareClassifier, SingleTree):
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
        targets = Targets.read(self, y, sample_weight, len(rows))
        search = PlaneSearch(rows, targets, draw_seed(self.random_state))
        task, threads = self._task(rows, targets), thread_count(self.n_jobs)
        with single_threaded_blas(), progress_bar(self.verbose, len(rows), "tree", "row") as bar:
            fields, *planes = _core.grow_oblique_tree(*task, search, threads, bar.update)
        n_features = rows.shape[1]
        centers, directions = (flat.reshape(-1, n_features) for flat in planes)
        tree = tree_from(fields, n_features + len(centers), width=targets.width)

        tree = pruned(tree, self.ccp_alpha)
        is_plane = tree.feature >= n_features
        kept = tree.feature[is_plane] - n_features
        feature = np.where(is_plane, n_features + np.cumsum(is_plane) - 1, tree.feature)
        self.tree_ = replace(tree, feature=feature, n_features=n_features + len(kept))
        self.centers_, self.directions_ = centers[kept], directions[kept]
        assert targets.classes is not None
        self.classes_, self.n_classes_ = targets.classes, targets.width
        return self

    def _ensemble(self) -> TreeEnsemble:
        return self._native(self._new_ensemble)

    def _new_ensemble(self) -> TreeEnsemble:
        planes = frozen(np.asarray(self.centers_)), frozen(np.asarray(self.directions_))
        return TreeEnsemble([self.tree_], self.n_features_in_, planes=planes)
