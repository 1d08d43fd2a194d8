"""The records of boosted trees."""

from dataclasses import replace

import numpy as np

from brisklearn import _core
from brisklearn._runtime.fitted import frozen
from brisklearn._trees.structure import Tree


def take_trees(booster: _core.Booster, n_features: int) -> list[Tree]:
    """Those grown since the last call. Their arrays are views of a few that they share."""
    joined, ends = booster.take_trees()
    starts, codes = joined.pop("category_starts"), joined.pop("categories")
    joined["_values"] = frozen(joined.pop("value")).reshape(-1, 1, 1)
    for array in starts, codes, *joined.values():
        frozen(array)
    return [
        Tree(
            **{name: array[first[0] : end[0]] for name, array in joined.items()},
            category_starts=starts[first[1] : end[1]],
            categories=codes[first[2] : end[2]],
            n_features=n_features,
        )
        for first, end in zip([[0, 0, 0], *ends], ends, strict=False)
    ]


def idle_tree(tree: Tree) -> Tree:
    """Its root alone, which adds nothing. An ensemble needs a tree for each score."""
    leaf, nothing = np.array([-1]), np.zeros(1)
    return replace(
        tree,
        children_left=leaf,
        children_right=leaf,
        feature=leaf - 1,
        threshold=nothing - 2,
        missing_go_to_left=np.zeros(1, np.uint8),
        impurity=nothing,
        n_node_samples=tree.n_node_samples[:1],
        weighted_n_node_samples=tree.weighted_n_node_samples[:1],
        _values=nothing.reshape(1, 1, 1),
        category_starts=tree.category_starts[:0],
        categories=tree.categories[:0],
    )
