"""An ensemble's raw predictions, by the operator TreeEnsembleRegressor."""

import math

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn._to_onnx.graph import ML, Graph
from brisklearn._to_onnx.tree_nodes import LEAF, Nodes, plain_nodes
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.structure import LeafShares, Tree

_MODES = np.array([b"BRANCH_LEQ", b"LEAF"], object)
# What a node and a vote take in the file, at most.
_NODE_BYTES, _VOTE_BYTES = 40, 18
# Sums are scaled to below 2 to this power, which leaves most of float32's range for small values.
_TOP = 100
_EXACT_BITS = 23


def raw_predictions(graph: Graph, ensemble: TreeEnsemble, rows: str) -> str:
    """``ensemble.predict(rows)``, for a float64 matrix with categories as codes.

    The operator compares doubles but returns float32. So each leaf's value is split into parts:
    first those so coarse that their sums are exact in float32, and last the remainder. The parts
    are summed as separate targets, and joined in float64.
    """
    trees, width = ensemble.trees, ensemble.width
    each_nodes = list(map(plain_nodes, trees))
    sizes = [len(nodes.feature) for nodes in each_nodes]
    graph.reserve(_NODE_BYTES * sum(sizes))
    nodes = Nodes(*map(np.concatenate, zip(*each_nodes, strict=True)))

    each_votes = list(map(_votes, trees))
    voters = np.repeat(np.arange(len(trees)), [len(votes[0]) for votes in each_votes])
    leaves, targets, values = map(np.concatenate, zip(*each_votes, strict=True))
    targets = targets + voters % ensemble.trees_per_round
    n_rounds = len(trees) // ensemble.trees_per_round
    largest = np.zeros(width)
    np.maximum.at(largest, targets, np.abs(values))
    # Very small values are raised only so far that the factor to undo it is a normal number.
    exponents = np.maximum(np.frexp(largest)[1] + math.frexp(n_rounds)[1] - _TOP, -900)
    # One tree keeps all its digits, so that nearly equal shares give the same label.
    parts = _parts(np.ldexp(values, -exponents[targets]), 3 if len(trees) == 1 else 2)
    is_kept = parts != 0
    is_kept[0, 0] = True  # A runtime wants at least one vote.
    vote, part = np.nonzero(is_kept)
    graph.reserve(_VOTE_BYTES * len(vote))

    sums = graph.add(
        "TreeEnsembleRegressor",
        rows,
        domain=ML,
        n_targets=parts.shape[1] * width,
        nodes_treeids=np.repeat(np.arange(len(trees)), sizes),
        nodes_nodeids=np.concatenate(list(map(np.arange, sizes))),
        nodes_modes=_MODES[(nodes.if_true == LEAF).astype(np.intp)],
        nodes_featureids=nodes.feature,
        nodes_values_as_tensor=nodes.threshold,
        nodes_truenodeids=np.maximum(nodes.if_true, 0),
        nodes_falsenodeids=np.maximum(nodes.if_false, 0),
        nodes_missing_value_tracks_true=nodes.gaps_are_true,
        target_treeids=voters[vote],
        target_nodeids=leaves[vote],
        target_ids=part * width + targets[vote],
        target_weights_as_tensor=parts[is_kept],
    )
    by_part = graph.add("Reshape", graph.cast(sums), np.array([0, parts.shape[1], width]))
    raw = graph.reduce("Sum", by_part, keeps=False)
    if ensemble.is_mean:
        raw = graph.apply("Div", raw, len(trees))
    raw = graph.apply("Mul", raw, np.ldexp(1.0, exponents))
    return raw if ensemble.baseline is None else graph.apply("Add", raw, ensemble.baseline)


def _votes(tree: Tree) -> tuple[Array, Array, Array]:
    """For each value in a leaf: the leaf, the output that it adds to, and the value."""
    if isinstance(shares := tree._values, LeafShares):
        return shares.nodes(), shares.classes, shares.shares
    leaves = np.flatnonzero(tree.children_left < 0)
    values = shares[leaves].reshape(len(leaves), -1)
    places, outputs = np.indices(values.shape).reshape(2, -1)
    return leaves[places], outputs, values.ravel()


def _parts(values: Array, count: int) -> Array:
    """Columns that add up to the values exactly."""
    parts = []
    for number in range(1, count):
        step = 2.0 ** (_TOP - number * _EXACT_BITS)
        parts.append(np.rint(values / step) * step)
        values = values - parts[-1]
    return np.column_stack([*parts, values])
