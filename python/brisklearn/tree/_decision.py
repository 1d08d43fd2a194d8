"""Single decision trees."""

from dataclasses import KW_ONLY
from typing import Literal, Self

from brisklearn._input.table import fit_table
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight
from brisklearn._trees.gains import pruning_path
from brisklearn._trees.growth import AxisTrees, NumberCriterion, SingleTree, WeightsByTarget
from brisklearn._trees.model import CodedTable
from brisklearn._trees.targets import MeanRegressor, ShareClassifier, Targets
from brisklearn.base import clone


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
        """Grow the tree on numbers, text, categories and gaps. The input is always checked."""
        if isinstance(X, CodedTable):
            vars(self).update(X.column_state, _takes_arrays=True)
            rows = X.matrix
        else:
            rows = self._learn_columns(fit_table(self, X))
        targets = Targets.read(self, y, sample_weight, len(rows))
        (self.tree_,) = self._grow(rows, targets, [draw_seed(self.random_state)])
        vars(self).update(targets.attributes(), max_features_=self._rules(len(rows)).max_features)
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
    """A tree whose every split is the one that tells most about the class.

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
    """A tree whose every split is the one that lowers the squared error most.

    It takes the same tables as ``DecisionTreeClassifier``, and one target or several.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 2, 10, 12])
    >>> model.predict([[0], [7]]).tolist()
    [1.5, 11.0]
    """

    _: KW_ONLY
    criterion: NumberCriterion = "squared_error"
