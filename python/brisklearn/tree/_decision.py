"""Single decision trees."""

from __future__ import annotations

from typing import Any

from brisklearn._base.fitting import store_parameters
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Seed
from brisklearn._trees.growth import Targets
from brisklearn._trees.outputs import MeanRegressor
from brisklearn._trees.single import DecisionTree, TreeClassifier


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
