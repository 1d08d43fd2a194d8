"""Growing a tree of hyperplanes, with the core to score every cut exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._numeric.outliers import outlier_bounds
from brisklearn._runtime.types import Array, Progress
from brisklearn._trees.growth import Rules, Targets
from brisklearn._trees.shares import LeafShares
from brisklearn._trees.structure import Tree, compile_trees, tree_from
from brisklearn.tree._hyperplanes import (
    MOST_COLUMNS,
    MOST_ROWS,
    Standardised,
    find_directions,
    project,
)

_NODE_FIELDS = (
    "feature",
    "threshold",
    "missing_go_to_left",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
)


@dataclass(frozen=True)
class _Split:
    stump: Tree
    goes_left: Array
    plane: tuple[Array, Array] | None = None  # centre and direction


def _entropy_left(stump: Tree) -> float:
    """In bits per row, given the side."""
    leaves = stump.children_left < 0
    weights = stump.weighted_n_node_samples
    return float((stump.impurity * (weights / weights[0]))[leaves].sum())


def _price(n_columns: int) -> float:
    """The bits, over all rows, by which a plane must beat the best single column.

    A plane fits noise better with every weight that it has, and it costs far more to find.
    """
    return 3 + 0.15 * min(n_columns, MOST_COLUMNS)


class ObliqueGrower:
    def __init__(
        self,
        rows: Array,
        is_categorical: Array,
        targets: Targets,
        rules: Rules,
        seed: int,
        threads: int,
    ) -> None:
        self._rows, self._is_categorical = rows, is_categorical
        self._targets, self._rules, self._threads = targets, rules, threads
        self._weights = np.ones(len(rows)) if targets.weights is None else targets.weights
        self._least_weight = rules.min_weight_fraction_leaf * self._weights.sum()
        self._rng = np.random.default_rng(seed)
        self._everyone = np.flatnonzero(self._weights)
        self._bounds = outlier_bounds(rows[self._sample(self._everyone)])

    def grow(self, progress: Progress) -> tuple[Tree, Array, Array]:
        """The tree, and the centre and direction of each plane."""
        n_features = self._rows.shape[1]
        pieces: list[dict[str, Array]] = []
        planes: list[tuple[Array, Array]] = []
        count = 0
        # Each entry has the one-element array that is to hold the number of its node.
        pending = [(self._everyone, 0, np.zeros(1))]
        while pending:
            members, depth, link = pending.pop()
            link[0] = count
            found = self._examine(members, self._rules.max_depth - depth)
            if isinstance(found, Tree):
                pieces.append(_piece(found, found.node_count, count))
                count += found.node_count
                if progress is not None:
                    progress(len(members))
                continue
            node = _piece(found.stump, 1, count)
            if found.plane is not None:
                node["feature"][0] = n_features + len(planes)
                planes.append(found.plane)
            pieces.append(node)
            count += 1
            pending.append((members[~found.goes_left], depth + 1, node["children_right"]))
            pending.append((members[found.goes_left], depth + 1, node["children_left"]))
        fields: dict[str, Any] = {
            name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]
        }
        if "shares" in fields:
            starts = np.append(0, np.cumsum(fields.pop("share_counts")))
            fields["value"] = (starts, fields.pop("classes"), fields.pop("shares"))
        fields["category_starts"] = np.append(0, np.cumsum(fields.pop("category_counts")))
        centers, directions = np.reshape(planes, (len(planes), 2, n_features)).swapaxes(0, 1)
        tree = tree_from(fields, n_features + len(planes), n_classes=self._targets.width)
        return tree, centers, directions

    def _sample(self, members: Array) -> Array:
        if len(members) <= MOST_ROWS:
            return members
        return np.sort(self._rng.choice(members, MOST_ROWS, replace=False))

    def _axis_tree(
        self,
        table: Array,
        members: Array,
        depth: int = 1,
        is_categorical: Array | None = None,
        *,
        sampled: float = 1.0,
    ) -> Tree:
        """An ordinary tree on a node's rows, or on the share of them that was ``sampled``."""
        width, weights = table.shape[1], self._weights[members]
        least_share = float(sampled * self._least_weight / weights.sum())
        rules = replace(
            self._rules,
            max_depth=depth if least_share <= 0.5 else 0,
            max_features=width,
            min_samples_split=max(2, int(sampled * self._rules.min_samples_split)),
            min_samples_leaf=math.ceil(sampled * self._rules.min_samples_leaf),
            min_weight_fraction_leaf=min(least_share, 0.5),
        )
        (fields,) = _core.grow_trees(
            np.ascontiguousarray(table),
            np.zeros(width, bool) if is_categorical is None else is_categorical,
            self._targets.values[members],
            self._targets.width,
            weights,
            rules,
            self._rng.integers(2**62, size=1, dtype=np.uint64),
            0,
            False,
            self._threads,
            None,
        )
        return tree_from(fields, width, n_classes=self._targets.width)

    def _examine(self, members: Array, depth_left: int) -> Tree | _Split:
        """A node's split, or its whole branch if no plane could be worth its price there."""
        table = self._rows[members]
        stump = self._axis_tree(table, members, min(1, depth_left), self._is_categorical)
        if depth_left == 0 or (stump.impurity[0] == 0 and stump.node_count == 1):
            return stump
        size = _effective_size(self._weights[members])
        is_numeric = ~self._is_categorical & (np.fmin.reduce(table) < np.fmax.reduce(table))
        n_numeric = int(is_numeric.sum())
        price = _price(n_numeric) / size
        if n_numeric < 2 or stump.impurity[0] <= price:
            return self._axis_tree(table, members, depth_left, self._is_categorical)
        if _entropy_left(stump) > price:
            split = self._plane_split(members, is_numeric)
            if split is not None and _entropy_left(split.stump) < _entropy_left(stump) - price:
                return split
        if stump.node_count == 1:
            return stump
        leaves = compile_trees([stump], stump.n_features).leaves(table, self._threads)
        return _Split(stump, leaves[:, 0] == 1)

    def _plane_split(self, members: Array, is_numeric: Array) -> _Split | None:
        sample = self._sample(members)
        weights = self._weights[sample]
        shares = np.maximum(weights / weights.sum(), 1e-300)
        present, classes = np.unique(self._targets.values[sample], return_inverse=True)
        class_shares = _by_class(shares, classes, len(present))
        clipped = np.clip(self._rows[sample], *self._bounds)
        standard = Standardised.of(clipped, is_numeric, shares).strongest(class_shares)
        if len(standard.columns) < 2:
            return None

        def best_cut(scores: Array) -> tuple[int, float] | None:
            stump = self._axis_tree(scores, sample, sampled=len(sample) / len(members))
            return (stump.feature[0], stump.threshold[0]) if stump.node_count > 1 else None

        size, splits = _effective_size(weights), []
        for found in find_directions(standard.values, class_shares, size, best_cut, self._rng):
            center, direction = np.zeros((2, 1, len(is_numeric)))
            center[0, standard.columns] = standard.center
            direction[0, standard.columns] = found / standard.scale
            scores = project(self._rows, members, center, direction, np.zeros_like(members))
            stump = self._axis_tree(scores[:, None], members)
            if stump.node_count > 1:
                plane = (center[0], direction[0])
                splits.append(_Split(stump, scores <= stump.threshold[0], plane))
        return min(splits, key=lambda split: _entropy_left(split.stump), default=None)


def _by_class(shares: Array, classes: Array, n_classes: int) -> Any:
    """A matrix with each row's share in the column of its class."""
    if n_classes <= _core.MOST_DENSE_CLASSES:
        return np.equal.outer(classes, np.arange(n_classes)) * shares[:, None]
    from scipy.sparse import csr_array

    return csr_array((shares, classes, np.arange(len(shares) + 1)), (len(shares), n_classes))


def _effective_size(weights: Array) -> float:
    """The number of equally weighted rows that would give as precise a mean."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative**2).sum())


def _piece(tree: Tree, count: int, first: int) -> dict[str, Array]:
    """The first ``count`` nodes, numbered from ``first``."""
    piece = {name: getattr(tree, name)[:count].copy() for name in _NODE_FIELDS}
    for name in ("children_left", "children_right"):
        children = getattr(tree, name)[:count]
        piece[name] = np.where(children < 0, children, children + first)
    if isinstance(values := tree._values, LeafShares):
        end = values.starts[count]
        piece["share_counts"] = np.diff(values.starts)[:count]
        piece["classes"], piece["shares"] = values.classes[:end], values.shares[:end]
    else:
        piece["value"] = values[:count]
    starts = tree.category_starts if len(tree.category_starts) else np.zeros(count + 1, np.int64)
    return {**piece, "category_counts": np.diff(starts)[:count], "categories": tree.categories}
