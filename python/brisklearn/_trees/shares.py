"""The class shares of a tree over many classes, without their zeros."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.stored import State, Versioned, stored_as
from brisklearn._runtime.types import Array


def require_room_for_shares(n_rows: int, n_classes: int, copies: int = 1) -> None:
    require_memory(
        8.0 * copies * n_rows * n_classes,
        "A score for every row and class",
        "Pass fewer rows at a time, or use predict.",
    )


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
    def of_entries(
        cls, nodes: Array, classes: Array, shares: Array, shape: tuple[int, int]
    ) -> LeafShares:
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

    def _entries_of(self, leaves: Array) -> tuple[Array, Array]:
        """For each entry of these leaves: its leaf's position among them, and its own place."""
        counts = self.starts[leaves + 1] - self.starts[leaves]
        owners = np.repeat(np.arange(len(leaves)), counts)
        shifts = self.starts[leaves] - (np.cumsum(counts) - counts)
        return owners, np.arange(len(owners)) + shifts[owners]

    def of_leaves(self, leaves: Array) -> Array:
        """Shares of shape (len(leaves), n_classes)."""
        require_room_for_shares(len(leaves), self.n_classes)
        owners, entries = self._entries_of(leaves)
        table = np.zeros((len(leaves), self.n_classes))
        table[owners, self.classes[entries]] = self.shares[entries]
        return table

    def best_classes(self, leaves: Array) -> Array:
        """The largest class of each; of equals, the first."""
        distinct, places = np.unique(leaves, return_inverse=True)
        owners, entries = self._entries_of(distinct)
        ranked = entries[np.lexsort((-self.shares[entries], owners))]
        best: Array = self.classes[ranked[np.searchsorted(owners, np.arange(len(distinct)))]]
        return best.take(places)

    def pruned(self, kept: Array, node_weights: Array) -> LeafShares:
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
