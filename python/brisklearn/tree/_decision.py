"""Single decision trees, whose nodes test a column or a hyperplane."""

from dataclasses import KW_ONLY, replace
from typing import Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Verbose
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.gains import pruned, pruning_path
from brisklearn._trees.growth import AxisTrees, NumberCriterion, SingleTree, WeightsByTarget
from brisklearn._trees.model import CodedTable
from brisklearn._trees.structure import tree_from
from brisklearn._trees.targets import MeanRegressor, ShareClassifier, Targets
from brisklearn.base import clone
from brisklearn.tree._plane_search import PlaneSearch


class DecisionTree(SingleTree, AxisTrees):
    """One tree that tests a column at each node.

    Parameters
    ----------
    splitter
        Whether a node tries every threshold of a column, or a random one.
    random_state
        The seed of the drawn columns and thresholds. It also decides between columns that split
        equally well.

    Attributes
    ----------
    max_features_ : int
        The number of columns that each node draws.
    """

    _: KW_ONLY
    splitter: Literal["best", "random"] = "best"

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Grow the tree on a table or a sparse matrix. The input is always checked."""
        if isinstance(X, CodedTable):
            vars(self).update(X.column_state, _takes_arrays=True)
            rows = X.matrix
        else:
            rows = self._learn_rows(X)
        targets = self._targets(y, sample_weight, rows.shape[0])
        ranks = self._shared_ranks(X, rows)
        (self.tree_,) = self._grow(ranks, targets, [draw_seed(self.random_state)])
        vars(self).update(targets.attributes(), max_features_=self._feature_count())
        return self

    def apply(self, X: Data, check_input: bool = True) -> Array:
        """The number of each row's leaf."""
        return super().apply(X)

    def cost_complexity_pruning_path(self, X: Data, y: Data, sample_weight: Data = None) -> Bunch:
        """``ccp_alphas``, the values at which the tree shrinks, and its ``impurities`` at each."""
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning_path(unpruned.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(ShareClassifier, DecisionTree):
    """A decision tree for classification, by default splitting on information gain.

    Text and categorical columns split on subsets of their categories. Missing values go to the
    better side, and a category that a node never saw goes with them.

    Examples
    --------
    >>> X = [["red", 1.0], ["green", 2.0], ["blue", None], ["red", 3.0]]
    >>> model = DecisionTreeClassifier().fit(X, ["stop", "go", "go", "stop"])
    >>> model.predict([["red", None], ["green", 1.0]]).tolist()
    ['stop', 'go']
    """

    _: KW_ONLY
    class_weight: ClassWeight | WeightsByTarget = None


class DecisionTreeRegressor(MeanRegressor, DecisionTree):
    """A tree whose every split is the one that lowers the error most, by default the squared error.

    It takes the same tables as ``DecisionTreeClassifier``, and one target or several.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 2, 10, 12])
    >>> model.predict([[0], [7]]).tolist()
    [1.5, 11.0]
    """

    _: KW_ONLY
    criterion: NumberCriterion = "squared_error"


class ObliqueTreeClassifier(ShareClassifier, SingleTree):
    """A tree whose nodes may test a weighted sum of the numeric columns.

    Each node searches for the hyperplane that tells most about the class, and uses it if that
    tells clearly more than the best single column. The direction is a local optimum; the threshold
    along it is exact. In a sum, a missing value counts as the node's mean. Text and categorical
    columns are split as in ``DecisionTreeClassifier``.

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
        """Grow the tree on a table of numbers, text, categories and missing values."""
        rows = self._learn_rows(X)
        targets = Targets.read(self, y, sample_weight, len(rows))
        search = PlaneSearch(rows, targets, draw_seed(self.random_state))
        task = rows, self._is_categorical(), *self._task(targets)
        threads = thread_count(self.n_jobs)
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
