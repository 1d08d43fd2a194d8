"""From an estimator's parameters and data to grown trees."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.targets import (
    apply_class_weight,
    check_labels,
    check_targets,
    check_weights,
    learn_classes,
)
from brisklearn._runtime.checks import check_choice, check_integer, check_real, refuse_unless_none
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Progress
from brisklearn._trees.pruning import pruned
from brisklearn._trees.structure import Tree, tree_from
from brisklearn.base import ClassifierMixin

# The parameters that a forest hands on to its trees.
SHARED_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "n_jobs",
)
NO_LIMIT = 2**62
_CLASS_CRITERIA = {"entropy": "entropy", "log_loss": "entropy", "gini": "gini"}
_NUMBER_CRITERIA = {"squared_error": "squared_error", "friedman_mse": "squared_error"}


def check_limit(name: str, value: Any, low: int) -> int:
    return NO_LIMIT if value is None else check_integer(name, value, low)


def _row_count(name: str, value: Any, least: int, n_rows: int, ends: str) -> int:
    if isinstance(value, Integral):
        return check_integer(name, value, least)
    return max(least, math.ceil(check_real(name, value, 0, 1, ends) * n_rows))


def _feature_count(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        shrink = (
            math.sqrt
            if check_choice("max_features", value, ("sqrt", "log2")) == "sqrt"
            else math.log2
        )
        return max(1, int(shrink(n_features)))
    if isinstance(value, Integral):
        return min(n_features, check_integer("max_features", value, 1))
    return max(1, int(check_real("max_features", value, 0, 1, "(]") * n_features))


@dataclass(frozen=True)
class Rules:
    """Checked parameters, as the core reads them."""

    criterion: str
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_leaf_nodes: int
    min_impurity_decrease: float
    max_features: int
    is_random: bool
    ccp_alpha: float

    @classmethod
    def of(cls, model: Any, shape: tuple[int, ...], is_random: bool) -> Rules:
        n_rows, n_features = shape
        criteria = _CLASS_CRITERIA if isinstance(model, ClassifierMixin) else _NUMBER_CRITERIA
        refuse_unless_none("monotonic_cst", model.monotonic_cst)
        leaves = model.max_leaf_nodes
        return cls(
            criteria[check_choice("criterion", model.criterion, criteria)],
            check_limit("max_depth", model.max_depth, 1),
            _row_count("min_samples_split", model.min_samples_split, 2, n_rows, "(]"),
            _row_count("min_samples_leaf", model.min_samples_leaf, 1, n_rows, "()"),
            check_real("min_weight_fraction_leaf", model.min_weight_fraction_leaf, 0, 0.5, "[]"),
            0 if leaves is None else check_integer("max_leaf_nodes", leaves, 2),
            check_real("min_impurity_decrease", model.min_impurity_decrease, 0),
            _feature_count(model.max_features, n_features),
            is_random,
            check_real("ccp_alpha", model.ccp_alpha, 0),
        )


@dataclass(frozen=True)
class Targets:
    values: Array  # class codes, or numbers of shape (n_samples, n_outputs)
    weights: Array | None
    classes: Array | None = None
    sample_weight: Array | None = None  # as given, without class_weight

    @classmethod
    def of_classes(cls, y: Data, sample_weight: Data, n_rows: int, class_weight: Any) -> Targets:
        classes, codes = learn_classes(check_labels(y, n_rows))
        weights = check_weights(sample_weight, n_rows)
        combined = apply_class_weight(class_weight, classes, codes, weights)
        return cls(codes, combined, classes, weights)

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


def grow_trees(
    model: Any,
    rows: Array,
    targets: Targets,
    rules: Rules,
    seeds: list[int],
    *,
    draws: int = 0,
    balance_draws: bool = False,
    progress: Progress = None,
) -> list[Tree]:
    """One tree per seed: on all rows, or on so many ``draws`` with replacement."""
    grown = _core.grow_trees(
        rows,
        model._is_categorical(),
        targets.values,
        targets.width,
        targets.weights,
        rules,
        np.array(seeds, np.uint64),
        draws,
        balance_draws,
        thread_count(model.n_jobs),
        progress,
    )
    return [
        pruned(tree_from(fields, rows.shape[1], targets.n_outputs, targets.width), rules.ccp_alpha)
        for fields in grown
    ]
