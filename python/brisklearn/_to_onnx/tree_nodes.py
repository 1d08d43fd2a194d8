"""A tree in which every node asks whether a value is at most a threshold.

ONNX's tests of equality and of membership are avoided: onnxruntime rewrites them, at a cost that
can grow exponentially with a tree's depth. A set of categories becomes a chain of tests, two for
each run of consecutive codes, which share the split's two children.
"""

from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._trees.structure import Tree

# A longer chain is cut into blocks that can be skipped. That saves time, and stack for a runtime
# that loads trees by recursion.
_RUNS_PER_BLOCK = 16
LEAF = -1


class Nodes(NamedTuple):
    """The tree's own nodes keep their numbers, and any more follow."""

    feature: Array
    threshold: Array
    if_true: Array
    if_false: Array
    gaps_are_true: Array


def plain_nodes(tree: Tree) -> Nodes:
    is_split = tree.children_left >= 0
    is_subset = is_split & np.isnan(tree.threshold)
    gaps_go_left = tree.missing_go_to_left != 0
    # Until a chain replaces it, a split of categories sends all rows the way of gaps.
    is_turned = is_subset & gaps_go_left
    nodes = Nodes(
        np.where(is_split, tree.feature, 0),
        np.where(is_split & ~is_subset, tree.threshold, -1.0),
        np.where(is_turned, tree.children_right, tree.children_left),
        np.where(is_turned, tree.children_left, tree.children_right),
        is_split & ~is_subset & gaps_go_left,
    )
    return _with_chains(nodes, *_runs(tree)) if is_subset.any() and len(tree.categories) else nodes


def _runs(tree: Tree) -> tuple[Array, Array, Array]:
    """For each run of listed codes, in rising order: its node, its first code and its last."""
    owners = np.repeat(np.arange(tree.node_count), np.diff(tree.category_starts))
    codes = tree.categories[np.lexsort((tree.categories, owners))].astype(np.int64)
    is_cut = (np.diff(owners) != 0) | (np.diff(codes) != 1)
    starts, ends = np.append(True, is_cut), np.append(is_cut, True)
    return owners[starts], codes[starts], codes[ends]


def _with_chains(nodes: Nodes, owners: Array, firsts: Array, lasts: Array) -> Nodes:
    """Each run gets a test for what lies below it, and then one for what lies within.

    A row enters at the highest block, whose first test passes lower codes to the block before. A
    gap fails every test, and so leaves the highest block for the unlisted child.

    onnxruntime lays out a false branch right after its node, so only one such branch may lead to
    a child. A lower block therefore ends in a test that always holds, before an unused leaf.
    """
    runs = np.arange(len(owners))
    rank = runs - np.searchsorted(owners, owners)
    last_rank = rank[np.searchsorted(owners, owners, "right") - 1]
    opens = rank % _RUNS_PER_BLOCK == 0
    is_highest = rank // _RUNS_PER_BLOCK == last_rank // _RUNS_PER_BLOCK
    is_entry, closes = opens & is_highest, np.append(opens[1:], True) & ~is_highest

    n_added = 2 - is_entry + 2 * closes
    starts = len(nodes.feature) + np.cumsum(n_added) - n_added
    below, within = np.where(is_entry, owners, starts), starts + ~is_entry
    listed, unlisted = nodes.if_true[owners], nodes.if_false[owners]
    lower = np.where(opens & (rank > 0), below[np.maximum(runs - _RUNS_PER_BLOCK, 0)], unlisted)
    higher = np.where(rank == last_rank, unlisted, np.where(closes, within + 1, np.roll(below, -1)))

    fillers = zip(nodes, (0, 0, LEAF, LEAF, False), strict=True)
    grown = Nodes(*(np.append(old, np.full(n_added.sum(), filler)) for old, filler in fillers))
    features, ends = nodes.feature[owners], within[closes] + 1
    for places, *fields in (
        (below, features, firsts - 0.5, lower, within),
        (within, features, lasts + 0.5, listed, higher),
        (ends, features[closes], np.inf, unlisted[closes], ends + 1),
    ):
        for array, values in zip(grown, fields, strict=False):
            array[places] = values
    return grown
