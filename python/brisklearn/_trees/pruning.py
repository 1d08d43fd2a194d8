"""Cost-complexity pruning.

A branch is cut at the alpha where its fall in impurity equals alpha times the leaves it adds. Going
up from the leaves, each branch keeps a heap of the cuts inside it; a node absorbs those that would
come later than its own. That finds all alphas in one pass.
"""

from __future__ import annotations

import heapq
from dataclasses import replace

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._trees.shares import LeafShares
from brisklearn._trees.structure import Tree, parents

# Minus alpha, so that the last cut is on top; the rise in impurity; the leaves removed.
_Cut = tuple[float, float, int]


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


def _weakest_links(tree: Tree) -> tuple[Array, list[_Cut]]:
    """The alpha at which each node becomes a leaf, and the cuts that really happen."""
    falls = _falls(tree).tolist()
    lefts, rights = tree.children_left.tolist(), tree.children_right.tolist()
    alphas = np.zeros(tree.node_count)
    heaps: dict[int, list[_Cut]] = {}
    for node in np.flatnonzero(tree.children_left >= 0)[::-1].tolist():
        left, right = lefts[node], rights[node]
        smaller, cuts = sorted((heaps.pop(left, []), heaps.pop(right, [])), key=len)
        for cut in smaller:
            heapq.heappush(cuts, cut)
        rise, removed = falls[node], 1
        while cuts and -cuts[0][0] >= rise / removed:
            _, inner_rise, inner_removed = heapq.heappop(cuts)
            rise, removed = rise + inner_rise, removed + inner_removed
        alphas[node] = rise / removed
        heapq.heappush(cuts, (-rise / removed, rise, removed))
        heaps[node] = cuts
    return alphas, heaps.get(0, [])


def pruning_path(tree: Tree) -> tuple[Array, Array]:
    """The alphas at which the tree shrinks, from 0, and the leaves' total impurity at each."""
    cuts = sorted(_weakest_links(tree)[1], reverse=True)
    unpruned = _risks(tree)[tree.children_left < 0].sum()
    alphas = np.array([0.0, *(-cut[0] for cut in cuts)])
    return alphas, np.cumsum([unpruned, *(cut[1] for cut in cuts)])


def pruned(tree: Tree, alpha: float) -> Tree:
    if alpha == 0:
        return tree
    splits = _weakest_links(tree)[0] > alpha
    ancestor = parents(tree)
    kept = splits[ancestor]
    kept[0] = True
    while ancestor.any():
        kept &= kept[ancestor]
        ancestor = ancestor[ancestor]
    splits &= kept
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
