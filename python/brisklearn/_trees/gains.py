"""What a tree's splits gain: the importances of columns, and cost-complexity pruning.

The core finds the alpha at which each branch is cut.
"""

from dataclasses import replace

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array
from brisklearn._trees.structure import LeafShares, Tree, value_shape


def _risks(tree: Tree) -> Array:
    risks: Array = tree.impurity * (tree.weighted_n_node_samples / tree.weighted_n_node_samples[0])
    return risks


def _falls(tree: Tree) -> Array:
    """The fall in weighted impurity at each node that is split."""
    left, right, weights = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    with np.errstate(over="ignore", invalid="ignore"):
        risks = _risks(tree)
        falls: Array = np.maximum(risks - risks[left] - risks[right], 0)
        # Where the targets' squares overflow, the gap between the two means still tells the fall.
        if len(lost := np.flatnonzero(~np.isfinite(falls) & (left >= 0))):
            left, right = left[lost], right[lost]
            roots = np.sqrt(weights[left] / weights[0]) * np.sqrt(weights[right] / weights[lost])
            gaps = (tree.value[left, :, 0] - tree.value[right, :, 0]) * roots[:, None]
            falls[lost] = (gaps**2).mean(axis=1)
    return falls


def normalised(importances: Array) -> Array:
    total = importances.sum()
    return importances / total if total > 0 else importances


def _has_measurable_impurities(tree: Tree) -> bool:
    return bool(tree.impurity[0] >= np.finfo(float).tiny and tree.impurity.max() < np.inf)


def impurity_decreases(tree: Tree) -> Array:
    """Each column's share of the fall in weighted impurity, in a sound tree."""
    splits = np.flatnonzero(tree.children_left >= 0)
    left, right = tree.children_left[splits], tree.children_right[splits]
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    if value_shape(tree)[1] == 1 and not _has_measurable_impurities(tree):
        # Targets' squares may overflow or vanish, but the gaps between means can be rescaled.
        gaps = tree.value[left, :, 0] / 2 - tree.value[right, :, 0] / 2
        gaps /= np.abs(gaps).max(initial=np.finfo(float).smallest_subnormal)
        falls = (gaps**2).sum(axis=1) * shares[left] * (shares[right] / shares[splits].clip(5e-324))
    else:
        falls = _falls(tree)[splits]
    return normalised(np.bincount(tree.feature[splits], falls, tree.n_features).astype(float))


def pruning_path(tree: Tree) -> tuple[Array, Array]:
    """The alphas at which the tree shrinks, from 0, and the leaves' total impurity at each."""
    _, alphas, rises = _core.weakest_links(tree.children_left, tree.children_right, _falls(tree))
    unpruned = _risks(tree)[tree.children_left < 0].sum()
    return np.append(0.0, alphas), np.cumsum(np.append(unpruned, rises))


def pruned(tree: Tree, alpha: float) -> Tree:
    if alpha == 0:
        return tree
    splits = _core.weakest_links(tree.children_left, tree.children_right, _falls(tree))[0] > alpha
    kept = np.zeros(tree.node_count, bool)
    kept[0] = kept[tree.children_left[splits]] = kept[tree.children_right[splits]] = True
    number = np.cumsum(kept) - 1

    starts, categories = tree.category_starts, tree.categories
    if len(starts):
        lengths = np.diff(starts)
        categories = categories[np.repeat(splits, lengths)]
        starts = np.append(0, np.cumsum((lengths * splits)[kept]))
    values, weights = tree._values, tree.weighted_n_node_samples
    values = values.pruned(kept, weights) if isinstance(values, LeafShares) else values[kept]
    return replace(
        tree,
        children_left=np.where(splits, number[tree.children_left], -1)[kept],
        children_right=np.where(splits, number[tree.children_right], -1)[kept],
        feature=np.where(splits, tree.feature, -2)[kept],
        threshold=np.where(splits, tree.threshold, -2)[kept],
        missing_go_to_left=(tree.missing_go_to_left * splits)[kept],
        impurity=tree.impurity[kept],
        n_node_samples=tree.n_node_samples[kept],
        weighted_n_node_samples=weights[kept],
        _values=values,
        category_starts=starts,
        categories=categories,
    )
