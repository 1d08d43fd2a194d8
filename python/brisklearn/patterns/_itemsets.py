"""Frequent itemsets by depth-first intersection of bitsets (Zaki's Eclat)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Share, Verbose, checked
from brisklearn.patterns._baskets import read_baskets

# Beyond this, it pays to look whether most words of a bitset are zero, and to skip those.
_MANY_WORDS = 20_000


@dataclass(frozen=True)
class Itemset:
    """Some ``items``, with the ``count`` and the share (``support``) of baskets that hold all."""

    items: frozenset[Any]
    count: int
    support: float


@dataclass
class _Search:
    least_count: int
    max_len: int
    max_itemsets: int
    count_type: np.dtype[Any]  # The narrowest that holds any count is the quickest to sum in.
    found: list[tuple[tuple[int, ...], int]] = field(default_factory=list)

    def record(self, prefix: tuple[int, ...], items: list[int], counts: list[int]) -> None:
        self.found += [((*prefix, item), count) for item, count in zip(items, counts, strict=True)]
        # All subsets of a frequent set are frequent, so one long set shows an excess early.
        if max(len(self.found), 2 ** (len(prefix) + 1) - 1) > self.max_itemsets:
            raise ValueError(
                f"There are more than max_itemsets={self.max_itemsets:,} frequent itemsets. "
                "Raise min_support, set max_len, or raise max_itemsets."
            )

    def extend(self, prefix: tuple[int, ...], items: list[int], bits: Array) -> None:
        """Find the sets that start with ``prefix`` and ``items[0]`` and go on with later items.

        ``bits[i]`` marks the baskets that hold both the prefix and ``items[i]``.
        """
        prefix = (*prefix, items[0])
        if len(prefix) == self.max_len:
            return
        if bits.size > _MANY_WORDS and 4 * np.count_nonzero(bits[0]) < bits.shape[1]:
            bits = bits.compress(bits[0] != 0, axis=1)
        shared = bits[1:] & bits[0]
        counts = np.add.reduce(np.bitwise_count(shared), 1, self.count_type).tolist()
        frequent = [index for index, count in enumerate(counts) if count >= self.least_count]
        if not frequent:
            return
        items = [items[index + 1] for index in frequent]
        self.record(prefix, items, [counts[index] for index in frequent])
        if 1 < len(frequent) < len(shared):
            shared = shared.take(frequent, axis=0)
        for first in range(len(items) - 1):
            self.extend(prefix, items[first:], shared[first:])


def _bitsets(rows_of_items: list[Array], n_baskets: int) -> Array:
    n_words = -(-n_baskets // 64)
    # The search holds about three such arrays at its widest.
    require_memory(24.0 * n_words * len(rows_of_items), "The frequent items", "Raise min_support.")
    bits = np.empty((len(rows_of_items), n_words), np.uint64)
    for words, rows in zip(bits, rows_of_items, strict=True):
        flags = np.zeros(64 * n_words, bool)
        if rows.dtype == bool:
            flags[:n_baskets] = rows
        else:
            flags[rows] = True
        words[:] = np.packbits(flags).view(np.uint64)
    return bits


@checked
def frequent_itemsets(
    baskets: Data,
    *,
    min_support: Share = 0.5,
    max_len: Count | None = None,
    max_itemsets: Count = 1_000_000,
    verbose: Verbose = False,
) -> list[Itemset]:
    """Every set of items that at least a given share of the baskets hold.

    Parameters
    ----------
    baskets : lists of items, or a boolean table of shape (n_baskets, n_items)
        An item is any hashable value, and counts once per basket. The items of a DataFrame are
        its column names, and those of an array of flags its column numbers.
    min_support : float in (0, 1]
        The minimum share of the baskets that must contain a set.
    max_len : int, optional
        The maximum number of items in a set.
    max_itemsets : int
        The limit on the number of results. Exceeding it raises ``ValueError``.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    list of Itemset
        The shortest first, and among those the most frequent.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["bread"]]
    >>> [(sorted(found.items), found.support) for found in frequent_itemsets(baskets)]
    [(['tea'], 0.75), (['milk'], 0.5), (['milk', 'tea'], 0.5)]
    """
    n_baskets, rows = read_baskets(baskets)
    # The product may round either way: 0.07 * 100 is above 7.
    near = math.floor(min_support * n_baskets)
    least_count = near if near / n_baskets >= min_support else near + 1

    # Rare items go first, which keeps the branches small. Names break ties, so that the order
    # of the result depends on neither the order of the input nor Python's hashes.
    counts = {
        item: int(np.count_nonzero(held)) if held.dtype == bool else len(held)
        for item, held in rows.items()
    }
    names = [item for item in rows if counts[item] >= least_count]
    names.sort(key=lambda item: (counts[item], str(item)))
    count_type = np.min_scalar_type(n_baskets)
    search = _Search(least_count, max_len or len(names), max_itemsets, count_type)
    items = list(range(len(names)))
    search.record((), items, [counts[item] for item in names])
    bits = _bitsets([rows[item] for item in names], n_baskets)
    with progress_bar(verbose, len(names), "Itemsets", "item") as bar:
        for first in range(len(names)):
            search.extend((), items[first:], bits[first:])
            bar.update()
    search.found.sort(key=lambda entry: (len(entry[0]), -entry[1]))
    return [
        Itemset(frozenset(map(names.__getitem__, members)), count, count / n_baskets)
        for members, count in search.found
    ]
