"""A fitted tree as arrays."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from brisklearn import _core
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.stored import State, Versioned, stored_as
from brisklearn._runtime.types import Array

# The centres and the directions of an oblique tree, each of shape (n_planes, n_features).
Planes = tuple[Array, Array]
# The latest tables made for ``value``: a loop over nodes reads one many times, and a loop over a
# forest must not keep them all.
_tables: WeakKeyDictionary["Tree", Array] = WeakKeyDictionary()
_tables_lock = threading.Lock()
_MOST_TABLE_BYTES = 2**27


class ReadOnlyArrays(Versioned):
    """A record whose arrays cannot change behind a native predictor that has copied them."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self.__post_init__()


@stored_as("tree.LeafShares")
@dataclass(frozen=True, eq=False)
class LeafShares(ReadOnlyArrays):
    """The classes that each leaf has, and their shares. Other nodes list none.

    Node i has the entries from ``starts[i]`` to ``starts[i + 1]``, sorted by class. So a branch's
    entries lie side by side, and its shares follow from them and the leaves' weights.
    """

    starts: Array
    classes: Array
    shares: Array
    n_classes: int

    @classmethod
    def of_entries(cls, nodes: Array, classes: Array, shares: Array, shape: Sequence[int]) -> Self:
        """From entries sorted by node and then class, of a table of that ``shape``."""
        starts = np.searchsorted(nodes, np.arange(shape[0] + 1))
        return cls(starts, classes.astype(np.int32), shares, shape[1])

    def nodes(self) -> Array:
        """The node of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def class_weights(self, node_weights: Array) -> Array:
        """The weight behind each entry."""
        weights = self.shares * node_weights[self.nodes()]
        # Whole weights come back exactly, so that classes that tie in a branch still do.
        whole = np.rint(weights)
        return np.where(np.abs(weights - whole) <= 2.0**-51 * weights, whole, weights)

    def pruned(self, kept: Array, node_weights: Array) -> Self:
        """Of the tree of the ``kept`` nodes. A branch that is cut follows the node that stays."""
        nodes = self.nodes()
        owners = (np.cumsum(kept) - 1)[nodes]
        keys, first, entry = np.unique(
            owners * self.n_classes + self.classes, return_index=True, return_inverse=True
        )
        owners, classes = np.divmod(keys, self.n_classes)
        weights = np.bincount(entry, self.class_weights(node_weights))
        merged = weights / np.bincount(owners, weights)[owners]
        shares = np.where(kept[nodes[first]], self.shares[first], merged)
        return self.of_entries(owners, classes, shares, (int(kept.sum()), self.n_classes))


def _list_shares(state: State) -> None:
    value = state["_values"] = state.pop("value")
    if np.ndim(value) == 3 and value.shape[2] > _core.MOST_DENSE_CLASSES:
        table = value[:, 0]
        nodes, classes = np.nonzero((table != 0) & (state["children_left"] < 0)[:, None])
        state["_values"] = LeafShares.of_entries(nodes, classes, table[nodes, classes], table.shape)


@stored_as("tree.Tree")
@dataclass(frozen=True, eq=False, repr=False)
class Tree(ReadOnlyArrays):
    """The nodes of a fitted tree, as read-only arrays with one entry per node.

    Node 0 is the root, and each node is followed by its left branch and then its right.

    Attributes
    ----------
    children_left, children_right : ndarray of shape (node_count,)
        The numbers of a node's children; -1 at a leaf.
    feature : ndarray of shape (node_count,)
        The column that a node tests; -2 at a leaf.
    threshold : ndarray of shape (node_count,)
        Values up to this go left; NaN where a node splits categories.
    missing_go_to_left : ndarray of shape (node_count,)
        1 where missing values and unseen categories go left.
    impurity : ndarray of shape (node_count,)
        The criterion's value on the node's training rows.
    n_node_samples : ndarray of shape (node_count,)
        The number of training rows that reach the node. Rows without weight do not count, and one
        that a forest drew several times counts once.
    weighted_n_node_samples : ndarray of shape (node_count,)
        Their total weight, class weights included; with ``bootstrap``, their number of draws.
    value : ndarray of shape (node_count, 1, n_classes) or (node_count, n_outputs, 1)
        Class shares, or mean targets; medians for absolute error. ``monotonic_cst`` may have
        clipped them. With more than 16 classes it is not stored, but worked out when you read it.
    category_starts, categories : ndarray
        What ``listed_categories`` reads; empty if no node splits categories.
    n_features : int
        The number of columns.

    Examples
    --------
    >>> from brisklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [4]], ["a", "a", "b"]).tree_
    >>> tree.node_count, tree.threshold[0].item(), tree.n_node_samples.tolist()
    (3, 3.0, [3, 2, 1])
    """

    children_left: Array
    children_right: Array
    feature: Array
    threshold: Array
    missing_go_to_left: Array
    impurity: Array
    n_node_samples: Array
    weighted_n_node_samples: Array
    _values: Array | LeafShares
    category_starts: Array
    categories: Array
    n_features: int

    _upgrades = (_list_shares,)

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes>"

    @property
    def value(self) -> Array:
        """Each node's class shares, or its mean or median targets."""
        if not isinstance(self._values, LeafShares):
            return self._values
        table = _tables.get(self)
        if table is None:
            table = frozen(_all_shares(self, self._values)[:, None])
            with _tables_lock:
                if sum(kept.nbytes for kept in _tables.values()) > _MOST_TABLE_BYTES:
                    _tables.clear()
                _tables[self] = table
        return table

    @property
    def node_count(self) -> int:
        """The number of nodes, leaves included."""
        return len(self.children_left)

    @property
    def n_leaves(self) -> int:
        """The number of nodes without children."""
        return int(np.count_nonzero(self.children_left < 0))

    @property
    def n_outputs(self) -> int:
        """The number of targets."""
        return value_shape(self)[0]

    @property
    def max_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return int(node_depths(self).max())

    def listed_categories(self, node: int) -> Array:
        """The categories that a node sends one way; missing values and all others go the other.

        They are positions in the estimator's ``categories_`` for the node's column.
        """
        if len(self.category_starts) == 0:
            return self.categories
        return self.categories[self.category_starts[node] : self.category_starts[node + 1]]


def value_shape(tree: Tree) -> tuple[int, int]:
    """The numbers of outputs and of classes."""
    if isinstance(tree._values, LeafShares):
        return 1, tree._values.n_classes
    if np.ndim(tree._values) != 3:
        raise ValueError("A fitted tree is damaged: its values have the wrong shape.")
    return tree._values.shape[1], tree._values.shape[2]


def tree_from(fields: dict[str, Any], n_features: int, n_outputs: int = 1, width: int = 1) -> Tree:
    """The record of a tree that the core has grown, with ``width`` values in a node."""
    if isinstance(values := fields.pop("value"), tuple):
        starts, classes, shares = values
        values = LeafShares(starts, classes, shares, width)
    else:
        values = values.reshape(len(fields["feature"]), n_outputs, -1)
    return Tree(**fields, _values=values, n_features=n_features)


def compile_trees(
    trees: Sequence[Tree], n_features: int, groups: int = 1, planes: Planes | None = None
) -> _core.TreePredictor:
    """The native predictor. Making it checks the arrays, so a damaged tree is refused here."""
    if len(trees) == 0 or not all(isinstance(tree, Tree) for tree in trees):
        raise ValueError("The fitted trees are damaged: there are none, or one is not a Tree.")
    n_outputs, n_classes = value_shape(trees[0])
    return _core.TreePredictor(trees, n_features, n_outputs * n_classes, groups, planes)


def parents(tree: Tree) -> Array:
    """Each node's parent; the root is its own."""
    compile_trees([tree], tree.n_features)
    splits = np.flatnonzero(tree.children_left >= 0)
    parent = np.zeros(tree.node_count, np.intp)
    parent[tree.children_left[splits]] = parent[tree.children_right[splits]] = splits
    if (parent[1:] >= np.arange(1, tree.node_count)).any() or parent[0]:
        raise ValueError("A fitted tree is damaged: a node comes before its parent.")
    return parent


def node_depths(tree: Tree) -> Array:
    # Each pass doubles the span of ancestors counted, so a chain takes log(depth) passes.
    ancestor = parents(tree)
    depths: Array = np.minimum(np.arange(tree.node_count), 1)
    while ancestor.any():
        depths = depths + depths[ancestor]
        ancestor = ancestor[ancestor]
    return depths


def paths_to(tree: Tree, leaves: Array) -> Any:
    """A sparse matrix with a row for each of ``leaves``, marking the nodes from the root to it."""
    from scipy.sparse import csr_matrix

    parent = parents(tree)
    starts = np.append(0, np.cumsum(node_depths(tree)[leaves] + 1))
    require_memory(24.0 * starts[-1], "The decision paths", "Pass fewer rows at a time.")
    visited = np.zeros(starts[-1], np.intp)
    places, nodes = starts[1:] - 1, leaves
    while len(nodes):
        visited[places] = nodes
        climbing = nodes > 0
        places, nodes = places[climbing] - 1, parent[nodes[climbing]]
    return csr_matrix((np.ones_like(visited), visited, starts), (len(leaves), tree.node_count))


def _all_shares(tree: Tree, listed: LeafShares) -> Array:
    """Of shape (node_count, n_classes), summed up from the leaves a level at a time."""
    depths, is_leaf = node_depths(tree), tree.children_left < 0
    shape = (tree.node_count, listed.n_classes)
    require_memory(16.0 * shape[0] * shape[1], "tree_.value", "Use predict_proba or export_rules.")
    table, entries = np.zeros(shape), (listed.nodes(), listed.classes)
    table[entries] = listed.class_weights(tree.weighted_n_node_samples)
    splits = np.flatnonzero(~is_leaf)
    splits = splits[np.argsort(-depths[splits])]
    for level in np.split(splits, np.flatnonzero(np.diff(depths[splits])) + 1):
        table[level] = table[tree.children_left[level]] + table[tree.children_right[level]]
    table /= table.sum(axis=1, keepdims=True)
    table[entries] = listed.shares
    return table


def last_of_branch(tree: Tree, node: int) -> int:
    """In a sound tree, a branch is the nodes from its top to this one."""
    while tree.children_left[node] >= 0:
        node = tree.children_right[node]
    return node


def node_values(tree: Tree, node: int) -> Array:
    """``tree.value[node].ravel()`` of a sound tree, without making the whole table."""
    listed = tree._values
    if not isinstance(listed, LeafShares):
        row: Array = listed[node].ravel()
        return row
    last = last_of_branch(tree, node)
    starts = listed.starts[node : last + 2]
    span = slice(starts[0], starts[-1])
    if last == node:
        return np.bincount(listed.classes[span], listed.shares[span], listed.n_classes)
    branch = LeafShares(starts - starts[0], listed.classes[span], listed.shares[span], 0)
    weights = branch.class_weights(tree.weighted_n_node_samples[node:])
    totals = np.bincount(branch.classes, weights, listed.n_classes)
    shares: Array = totals / totals.sum()
    return shares


def node_classes(tree: Tree) -> Array:
    """By node, the largest class of each leaf of a sound tree; of equals, the first."""
    listed = tree._values
    if not isinstance(listed, LeafShares):
        return np.ravel(listed.argmax(2))
    ranked = np.lexsort((-listed.shares, listed.nodes()))
    return listed.classes[ranked].take(listed.starts[:-1], mode="clip")
