"""Starting centres, from a few rows that are drawn where they lie.

This is k-means|| (Bahmani et al., 2012). Each round draws some rows, in proportion to their squared
distance from those drawn before. The drawn rows, weighted by how many rows they are nearest to, are
then clustered on one machine.

A draw is a race: each row waits an exponential time at its own rate, and the earliest win. That
takes one pass. A row's random number depends on its place in the table, and not on the chunks.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array
from brisklearn.dask._blocks import Block, Table, added

_FEWEST_ROUNDS = 4
_DRAWS_PER_CLUSTER = 3
_LOCAL_STARTS = 5
_LOCAL_ITERATIONS = 30


@dataclass
class Leaders:
    """Up to ``most`` rows with the least keys, the first of equals, in that order."""

    most: int
    keys: Array
    numbers: Array
    rows: Array

    @classmethod
    def of(cls, block: Block, keys: Array, most: int) -> Self:
        """Rows with an infinite key are left out."""
        limit = np.partition(keys, most)[most] if most < len(keys) else np.inf
        near = np.flatnonzero((keys <= limit) & (keys < np.inf))
        picks = near[np.argsort(keys[near], kind="stable")[:most]]
        return cls(most, keys[picks], block.start + picks, block.rows[picks].astype(np.float64))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        keys = np.concatenate([part.keys for part in parts])
        picks = np.argsort(keys, kind="stable")[: parts[0].most]
        numbers = np.concatenate([part.numbers for part in parts])
        rows = np.concatenate([part.rows for part in parts])
        return cls(parts[0].most, keys[picks], numbers[picks], rows[picks])


def distances_to_nearest(block: Block, centres: Array) -> Array:
    index = _core.NeighborIndex(centres, "euclidean", 2, "auto")
    return index.nearest(block.rows, 1, block.threads, None)[0][:, 0]


def cluster_weights(block: Block, centres: Array) -> Array:
    labels = _core.nearest_centres(block.rows, centres, block.threads)
    return np.bincount(labels, block.row_weights(), len(centres))


def _race(
    block: Block, drawn: Array | None, count: int, stream: Sequence[int]
) -> tuple[Leaders, float]:
    """The winners, and the weighted sum of squared distances to the rows already drawn."""
    generator = np.random.Generator(np.random.PCG64(stream).advance(block.start))
    uniform = generator.random(len(block.rows))
    distances = 1.0 if drawn is None else distances_to_nearest(block, drawn)
    rates = block.row_weights() * np.square(distances)
    with np.errstate(divide="ignore", over="ignore"):
        return Leaders.of(block, np.log(-np.log(uniform)) - np.log(rates), count), rates.sum()


def _merge_races(parts: Sequence[tuple[Leaders, float]]) -> tuple[Leaders, float]:
    return Leaders.merge([leaders for leaders, _ in parts]), sum(cost for _, cost in parts)


def _repeated(rows: Array, k: int) -> Array:
    return rows[np.arange(k) % len(rows)]


@dataclass
class Starts:
    """Draws start ``number`` of a fit. Too few distinct rows are repeated."""

    table: Table
    is_spherical: bool

    def _draw(self, drawn: Array | None, count: int, *stream: int) -> tuple[Array, float]:
        leaders, cost = self.table.summarize("seed", _race, _merge_races, drawn, count, stream)
        return leaders.rows, cost

    def random_start(self, k: int, seed: int, number: int) -> Array:
        return _repeated(self._draw(None, k, seed, number)[0], k)

    def spread_start(self, k: int, seed: int, number: int) -> Array:
        drawn, last_cost = self._draw(None, 1, seed, number)[0], np.inf
        for turn in itertools.count(1):
            rows, cost = self._draw(drawn, _DRAWS_PER_CLUSTER * k, seed, number, turn)
            drawn = np.unique(np.concatenate([drawn, rows]), axis=0)
            # Far groups hide nearer ones until they are drawn, which shows as a steep fall in cost.
            is_settled = turn >= _FEWEST_ROUNDS and len(drawn) >= k and not cost < last_cost / 4
            if is_settled or len(rows) == 0:
                break
            last_cost = cost
        if len(drawn) <= k:
            return _repeated(drawn, k)

        local = _core.KMeans(drawn, self.table.summarize("weigh", cluster_weights, added, drawn), 1)
        starts = (local.seed(k, seed, number * _LOCAL_STARTS + i) for i in range(_LOCAL_STARTS))
        options = _LOCAL_ITERATIONS, 0, self.is_spherical, "auto", None
        return min((local.lloyd(drawn[s], *options) for s in starts), key=lambda run: run[2])[0]
