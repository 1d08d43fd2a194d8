"""From an estimator's parameters and data to trees with exact splits."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from brisklearn import _core
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.prepared import prepared
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Progress, Rows
from brisklearn._runtime.valid import (
    LARGEST_INTEGER,
    Count,
    NonNegative,
    ProperShare,
    Range,
    Share,
    TwoOrMore,
    Unsupported,
    Values,
)
from brisklearn._trees.constraints import monotonic_trends
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.gains import impurity_decreases, normalised, pruned
from brisklearn._trees.model import CodedTable, ScikitLearnObject, TreeModel
from brisklearn._trees.structure import Tree, paths_to, tree_from
from brisklearn._trees.targets import Targets

NumberCriterion = (
    Literal["squared_error", "friedman_mse", "absolute_error", "poisson"] | ScikitLearnObject
)
FeatureCount = Count | Share | Literal["sqrt", "log2"] | None
# scikit-learn takes a dict of class weights for each of several targets.
WeightsByTarget = Unsupported[list[Any]]
_SAME_SPLITS = {"log_loss": "entropy", "friedman_mse": "squared_error"}


@dataclass(frozen=True)
class Rules:
    """How to grow a tree on a table of some shape. The core reads these by name."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_features: int
    criterion: str = "entropy"
    max_leaf_nodes: int = 0  # for no limit, and growth depth first
    min_impurity_decrease: float = 0.0
    is_random: bool = False
    doubts_categories: bool = False  # whether a column of many must gain on rows left out
    trends: tuple[int, ...] = ()  # by column, of the one target or of the first class's share
    # Any entry d replaces max_features in a tree whose root finds d doubted columns useless.
    max_features_by_dismissed: tuple[int, ...] = ()


def _row_count(given: float, least: int, n_rows: int) -> int:
    return given if isinstance(given, int) else max(least, math.ceil(given * n_rows))


def _check_counts(y: Targets) -> None:
    if (least := y.values.min()) < 0:
        raise ValueError(
            f"criterion='poisson' needs counts or rates, but y has negative values, such as "
            f"{least:g}. Use 'squared_error' or 'absolute_error'."
        )
    if not y.values[y.row_weights > 0].any():
        raise ValueError("criterion='poisson' needs a positive value in y, but all are zero.")


class ExactTrees(TreeModel):
    """Trees whose thresholds may lie between any two values.

    Parameters
    ----------
    max_depth
        The maximum number of splits between the root and a leaf, or None for no limit.
    min_samples_split
        The minimum number of samples that a node needs to be split: a number, or as a float a share
        of all rows.
    min_samples_leaf
        The minimum number of samples in a leaf: a number, or as a float a share of all rows.
    min_weight_fraction_leaf
        The minimum fraction of the total sample weight in a leaf.
    class_weight
        Multiplies each row's weight by that of its class: a dict by label, or "balanced" to give
        all classes the same total weight.
    ccp_alpha
        Cost-complexity pruning: remove the branches that lower the impurity by at most this per
        leaf.
    """

    _: KW_ONLY
    max_depth: Count | None = None
    min_samples_split: TwoOrMore | Share = 2
    min_samples_leaf: Count | ProperShare = 1
    min_weight_fraction_leaf: Annotated[float, Range(0, 0.5, "[]")] = 0.0
    ccp_alpha: NonNegative = 0.0

    def _rules(self, n_rows: int) -> Rules:
        return Rules(
            self.max_depth or LARGEST_INTEGER,
            _row_count(self.min_samples_split, 2, n_rows),
            _row_count(self.min_samples_leaf, 1, n_rows),
            self.min_weight_fraction_leaf,
            self.n_features_in_,
        )

    def _task(self, y: Targets) -> tuple[Array, int, Array | None, Rules]:
        """What the core's growers take after the table."""
        return y.values, y.width, y.weights, self._rules(len(y.values))

    def _leaf_values(self, X: Data) -> Array:
        rows = self._coded(X)
        return self._ensemble().predict(rows, self.n_jobs)

    def _best_classes(self, X: Data) -> Array:
        rows = self._coded(X)
        return self._ensemble().best_classes(rows, self.n_jobs)


class TreeEdits:
    """Lets a forest tell that no tree has been edited, without looking at each of its own."""

    latest = object()


class SingleTree(ExactTrees):
    """A model that can be printed and drawn.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as arrays.
    """

    tree_: Tree = field(init=False)

    if not TYPE_CHECKING:  # A visible __setattr__ would stop mypy from checking attributes.

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name in ("tree_", "__dict__"):
                TreeEdits.latest = object()

    def _ensemble(self) -> TreeEnsemble:
        return self._native(lambda: TreeEnsemble([self.tree_], self.n_features_in_))

    def apply(self, X: Data) -> Array:
        """The number of each row's leaf."""
        rows = self._coded(X)
        return self._ensemble().leaves(rows, self.n_jobs)[:, 0]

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


class AxisTrees(ExactTrees):
    """Exact trees that test one column at each node: a decision tree, or those of a forest.

    Parameters
    ----------
    criterion
        What a split lowers. For classes, "entropy" and "log_loss" are the same, and maximise the
        mutual information. For numbers, "friedman_mse" chooses the same splits as "squared_error".
        With "absolute_error" a leaf predicts its weighted median, which resists outliers. "poisson"
        is for counts and rates: no target may be negative, and no split makes a leaf of only zeros.
    max_features
        How many columns each node draws: a number, a share, the square root or logarithm of their
        number, or None for all. A node draws more until one of them can be split.
    max_leaf_nodes
        The maximum number of leaves of a tree. With a limit, the leaf that gains most is split
        first.
    min_impurity_decrease
        The minimum decrease in impurity, times the node's share of the weight, that is worth a
        split.
    monotonic_cst
        1 where the prediction must not fall as a column rises, -1 where it must not rise, and 0
        where it is free: one value for each column, or a dict by name. It needs one numeric target
        or two classes, and then constrains the probability of the second class.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in weighted impurity; of a forest, the mean over its trees.
    n_outputs_ : int
        The number of targets.
    """

    _: KW_ONLY
    max_depth: Count | None = None  # repeated so that it is listed first
    criterion: Literal["entropy", "log_loss", "gini"] | ScikitLearnObject = "entropy"
    max_features: FeatureCount = None
    max_leaf_nodes: TwoOrMore | None = None
    min_impurity_decrease: NonNegative = 0.0
    monotonic_cst: Values | None = None

    _splitter = "best"  # of a forest's trees; a lone tree has the parameter
    _traits = with_traits(sparse=True)

    def _feature_count(self, n_dismissed: int = 0) -> int:
        given, n_features = self.max_features, max(1, self.n_features_in_ - n_dismissed)
        if isinstance(given, str):
            return max(1, int(math.sqrt(n_features) if given == "sqrt" else math.log2(n_features)))
        if isinstance(given, float):
            return max(1, int(given * n_features))
        return min(n_features, given or n_features)

    def _rules(self, n_rows: int) -> Rules:
        return replace(
            super()._rules(n_rows),
            max_features=self._feature_count(),
            criterion=_SAME_SPLITS.get(self.criterion, self.criterion),
            max_leaf_nodes=self.max_leaf_nodes or 0,
            min_impurity_decrease=self.min_impurity_decrease,
            is_random=getattr(self, "splitter", self._splitter) == "random",
        )

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        targets = Targets.read(self, y, sample_weight, n_rows)
        if self.criterion == "poisson":
            _check_counts(targets)
        return targets

    def _task(self, y: Targets) -> tuple[Array, int, Array | None, Rules]:
        values, width, weights, rules = super()._task(y)
        return values, width, weights, replace(rules, trends=self._trends(y))

    def _trends(self, y: Targets) -> tuple[int, ...]:
        n_classes = 0 if y.classes is None else y.width
        trends = monotonic_trends(self, self.monotonic_cst, n_classes)
        if trends and y.n_outputs > 1:
            raise ParameterError(
                f"monotonic_cst needs one target, but y has {y.n_outputs}. Fit a model for each."
            )
        if n_classes == 1:
            return ()
        return tuple(-trend for trend in trends) if n_classes else tuple(trends)

    def _ranked(self, rows: Rows) -> _core.RankedTable:
        return _core.RankedTable(rows, self._is_categorical(), thread_count(self.n_jobs))

    def _shared_ranks(self, X: Data | CodedTable, rows: Rows) -> _core.RankedTable:
        """Of the rows that were learned from ``X``, which no parameter changes."""
        return prepared(X, "ranks of exact trees", lambda: self._ranked(rows))

    def _grow(
        self,
        ranks: _core.RankedTable,
        y: Targets,
        seeds: list[int],
        draws: int = 0,
        progress: Progress = None,
    ) -> list[Tree]:
        """One tree per seed: on all rows, or on so many ``draws`` with replacement."""
        sampling = (np.array(seeds, np.uint64), draws, y.balances_draws)
        grown = _core.grow_trees(
            ranks, *self._task(y), *sampling, thread_count(self.n_jobs), progress
        )
        shape = (self.n_features_in_, y.n_outputs, y.width)
        return [pruned(tree_from(fields, *shape), self.ccp_alpha) for fields in grown]

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in weighted impurity."""
        check_fitted(self)
        ensemble = self._ensemble()
        shares: Array = sum(map(impurity_decreases, ensemble.trees), np.zeros(ensemble.n_features))
        return normalised(shares) if ensemble.is_mean else shares
