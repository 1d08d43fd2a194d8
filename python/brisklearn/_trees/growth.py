"""From an estimator's parameters and data to trees with exact splits."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn import _core
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    check_targets,
    check_weights,
    learn_classes,
)
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Progress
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
from brisklearn._trees.model import ScikitLearnObject, TreeModel
from brisklearn._trees.pruning import pruned
from brisklearn._trees.structure import Tree, tree_from

NumberCriterion = (
    Literal["squared_error", "friedman_mse"]
    | Unsupported[Literal["absolute_error", "poisson"]]
    | ScikitLearnObject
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


@dataclass(frozen=True)
class Targets:
    values: Array  # class codes, or numbers of shape (n_samples, n_outputs)
    weights: Array | None
    classes: Array | None = None
    sample_weight: Array | None = None  # as given, without class_weight
    balances_draws: bool = False  # whether the classes of each tree's rows get equal weight

    @classmethod
    def of_classes(cls, y: Data, sample_weight: Data, n_rows: int, class_weight: Any) -> Targets:
        classes, codes = learn_classes(check_labels(y, n_rows))
        weights = check_weights(sample_weight, n_rows)
        balances = isinstance(class_weight, str) and class_weight == "balanced_subsample"
        combined = apply_class_weight(None if balances else class_weight, classes, codes, weights)
        return cls(codes, combined, classes, weights, balances)

    @classmethod
    def of_numbers(cls, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        values = check_targets(y, n_rows, two_d=True)
        weights = check_weights(sample_weight, n_rows)
        return cls(values.reshape(n_rows, -1), weights, None, weights)

    @property
    def are_huge(self) -> bool:
        """Whether a sum of many may overflow."""
        return bool(np.abs(self.values).max() > 1e290)

    @property
    def n_outputs(self) -> int:
        return 1 if self.classes is not None else int(self.values.shape[1])

    @property
    def width(self) -> int:
        return self.n_outputs if self.classes is None else len(self.classes)

    def attributes(self) -> dict[str, Any]:
        """The fitted attributes that describe these targets."""
        named = {} if self.classes is None else {"classes_": self.classes, "n_classes_": self.width}
        return {"n_outputs_": self.n_outputs, **named}


def _row_count(given: float, least: int, n_rows: int) -> int:
    return given if isinstance(given, int) else max(least, math.ceil(given * n_rows))


def _feature_count(given: FeatureCount, n_features: int) -> int:
    if isinstance(given, str):
        return max(1, int(math.sqrt(n_features) if given == "sqrt" else math.log2(n_features)))
    if isinstance(given, float):
        return max(1, int(given * n_features))
    return min(n_features, given or n_features)


class ExactTrees(TreeModel):
    """Trees whose thresholds may lie between any two values.

    Parameters
    ----------
    min_samples_split
        The fewest rows that a node needs to be split: a number, or as a float a share of all rows.
    min_samples_leaf
        The fewest rows in a leaf: a number, or as a float a share of all rows.
    min_weight_fraction_leaf
        The least share of the rows' total weight in a leaf.
    class_weight
        Multiplies each row's weight by that of its class: a dict by label, or "balanced" to give
        all classes the same total weight.
    ccp_alpha
        Cost-complexity pruning: cut the branches that lower the impurity by at most this per leaf.
    """

    _: KW_ONLY
    min_samples_split: TwoOrMore | Share = 2
    min_samples_leaf: Count | ProperShare = 1
    min_weight_fraction_leaf: Annotated[float, Range(0, 0.5, "[]")] = 0.0
    ccp_alpha: NonNegative = 0.0

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        raise NotImplementedError

    def _rules(self, n_rows: int) -> Rules:
        return Rules(
            self.max_depth or LARGEST_INTEGER,
            _row_count(self.min_samples_split, 2, n_rows),
            _row_count(self.min_samples_leaf, 1, n_rows),
            self.min_weight_fraction_leaf,
            self.n_features_in_,
        )


class AxisTrees(ExactTrees):
    """Exact trees that test one column at each node: a decision tree, or those of a forest.

    Parameters
    ----------
    criterion
        What a split lowers. For classes, "entropy" and "log_loss" are the same, and maximise the
        mutual information. For numbers, "friedman_mse" chooses the same splits as "squared_error".
    max_features
        How many columns each node draws: a number, a share, the square root or logarithm of their
        number, or None for all. A node draws more until one of them can be split.
    max_leaf_nodes
        The most leaves of a tree. With a limit, the leaf that gains most is split first.
    min_impurity_decrease
        The least fall in impurity, times the node's share of the weight, that is worth a split.
    monotonic_cst
        Monotonic constraints are not supported.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in weighted impurity; of a forest, the mean over its trees.
    n_outputs_ : int
        The number of targets.
    """

    _: KW_ONLY
    criterion: Literal["entropy", "log_loss", "gini"] | ScikitLearnObject = "entropy"
    max_features: FeatureCount = None
    max_leaf_nodes: TwoOrMore | None = None
    min_impurity_decrease: NonNegative = 0.0
    monotonic_cst: Unsupported[Values] | None = None

    def _rules(self, n_rows: int, splitter: str = "best") -> Rules:
        return replace(
            super()._rules(n_rows),
            max_features=_feature_count(self.max_features, self.n_features_in_),
            criterion=_SAME_SPLITS.get(self.criterion, self.criterion),
            max_leaf_nodes=self.max_leaf_nodes or 0,
            min_impurity_decrease=self.min_impurity_decrease,
            is_random=splitter == "random",
        )

    def _grow(
        self,
        rows: Array,
        targets: Targets,
        rules: Rules,
        seeds: list[int],
        draws: int = 0,
        progress: Progress = None,
    ) -> list[Tree]:
        """One tree per seed: on all rows, or on so many ``draws`` with replacement."""
        grown = _core.grow_trees(
            rows,
            self._is_categorical(),
            targets.values,
            targets.width,
            targets.weights,
            rules,
            np.array(seeds, np.uint64),
            draws,
            targets.balances_draws,
            thread_count(self.n_jobs),
            progress,
        )
        shape = (rows.shape[1], targets.n_outputs, targets.width)
        return [pruned(tree_from(fields, *shape), self.ccp_alpha) for fields in grown]

    def _leaf_values(self, X: Data) -> Array:
        rows = self._coded(X)
        return self._ensemble().predict(rows, self.n_jobs)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in weighted impurity."""
        check_fitted(self)
        return self._ensemble().importances()
