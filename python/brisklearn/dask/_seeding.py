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
from brisklearn._numeric.spread import Block
from brisklearn._runtime.types import Array
from brisklearn.dask._blocks import added
from brisklearn.dask._kept import KeptTable

_FEWEST_ROUNDS = 4
_DRAWS_PER_CLUSTER = 3
# About so many rows for each winner of a race are timed.
_FIELD = 8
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
    def of(cls, block: Block, keys: Array, most: int, among: Array | None = None) -> Self:
        """The keys are those of all rows, or of those ``among``. Infinite ones are left out."""
        limit = np.partition(keys, most)[most] if most < len(keys) else np.inf
        near = np.flatnonzero((keys <= limit) & (keys < np.inf))
        picks = near[np.argsort(keys[near], kind="stable")[:most]]
        rows = picks if among is None else among[picks]
        return cls(most, keys[picks], block.start + rows, block.rows[rows].astype(np.float64))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        keys = np.concatenate([part.keys for part in parts])
        picks = np.argsort(keys, kind="stable")[: parts[0].most]
        numbers = np.concatenate([part.numbers for part in parts])
        rows = np.concatenate([part.rows for part in parts])
        return cls(parts[0].most, keys[picks], numbers[picks], rows[picks])


def clustered(block: Block) -> _core.ClusteredBlock:
    if "clustered" not in block.cache:
        block.cache["clustered"] = _core.ClusteredBlock(block.rows, block.weights, block.threads)
    native: _core.ClusteredBlock = block.cache["clustered"]
    return native


def _nearest_drawn(block: Block, rounds: list[Array]) -> tuple[Array, Array]:
    """Each row's squared distance to the nearest row of all rounds, and that one's place in them.

    A kept block measures only the rounds that it has not seen.
    """
    seen, squares, places = block.cache.pop("drawn", ([], None, None))
    if not (0 < len(seen) <= len(rounds) and all(map(np.array_equal, seen, rounds))):
        seen, places = rounds[:1], np.zeros(len(block.rows), np.int32)
        squares = clustered(block).squared_distances(rounds[0], places)
    for turn in range(len(seen), len(rounds)):
        labels = clustered(block).labels(rounds[turn], False)
        found = clustered(block).squared_distances(rounds[turn], labels)
        labels += sum(map(len, rounds[:turn]))
        # Places only grow. This takes no branch, which could not be predicted.
        labels *= found < squares
        np.maximum(places, labels, out=places)
        np.minimum(squares, found, out=squares)
    block.cache["drawn"] = rounds, squares, places
    return squares, places


def _drawn_weights(block: Block, rounds: list[Array]) -> Array:
    return np.bincount(_nearest_drawn(block, rounds)[1], block.weights, sum(map(len, rounds)))


def _log_waits(uniform: Array, rates: Array) -> Array:
    waits: Array = np.log(-np.log(uniform)) - np.log(rates)
    return waits


def _race(
    block: Block, rounds: list[Array], count: int, stream: Sequence[int]
) -> tuple[Leaders, float]:
    """The winners, and the weighted sum of squared distances to the rows already drawn."""
    generator = np.random.Generator(np.random.PCG64(stream).advance(block.start))
    uniform = generator.random(len(block.rows))
    rates = _nearest_drawn(block, rounds)[0] if rounds else np.ones(len(uniform))
    if block.weights is not None:
        rates = rates * block.weights
    with np.errstate(all="ignore"):
        # Logarithms are dear. A wait is at least (1 - uniform) / rate, and usually the winners
        # arrive long before this time.
        late = _FIELD * (count + 4) / (total := rates.sum())
        among = np.flatnonzero(1 - uniform <= late * rates)
        keys = _log_waits(uniform[among], rates[among])
        if 0 < late < np.inf and np.count_nonzero(keys < np.log(late / 2)) >= count:
            return Leaders.of(block, keys, count, among), total
        return Leaders.of(block, _log_waits(uniform, rates), count), total


def _merge_races(parts: Sequence[tuple[Leaders, float]]) -> tuple[Leaders, float]:
    return Leaders.merge([leaders for leaders, _ in parts]), sum(cost for _, cost in parts)


def _repeated(rows: Array, k: int) -> Array:
    return rows[np.arange(k) % len(rows)]


@dataclass
class Starts:
    """Draws start ``number`` of a fit. Too few distinct rows are repeated."""

    kept: KeptTable
    is_spherical: bool

    def _draw(self, rounds: list[Array], count: int, *stream: int) -> tuple[Array, float]:
        n_values = count * self.kept.table.n_columns
        leaders, cost = self.kept.summarize(
            "seed", _race, _merge_races, rounds, count, stream, n_values=n_values
        )
        return leaders.rows, cost

    def random_start(self, k: int, seed: int, number: int) -> Array:
        return _repeated(self._draw([], k, seed, number)[0], k)

    def spread_start(self, k: int, seed: int, number: int) -> Array:
        rounds, last_cost = [self._draw([], 1, seed, number)[0]], np.inf
        for turn in itertools.count(1):
            rows, cost = self._draw(rounds, _DRAWS_PER_CLUSTER * k, seed, number, turn)
            if len(rows) == 0:
                break
            rounds = [*rounds, np.unique(rows, axis=0)]
            # Far groups hide nearer ones until they are drawn, which shows as a steep fall in cost.
            if turn >= _FEWEST_ROUNDS and sum(map(len, rounds)) >= k and not cost < last_cost / 4:
                break
            last_cost = cost
        drawn, places = np.unique(np.concatenate(rounds), axis=0, return_index=True)
        if len(drawn) <= k:
            return _repeated(drawn, k)

        weights = self.kept.summarize("weigh", _drawn_weights, added, rounds, n_values=len(drawn))
        local = _core.KMeans(drawn, weights[places].astype(np.float64), 1)
        starts = (local.seed(k, seed, number * _LOCAL_STARTS + i) for i in range(_LOCAL_STARTS))
        options = _LOCAL_ITERATIONS, 0, self.is_spherical, "auto", None
        return min((local.lloyd(drawn[s], *options) for s in starts), key=lambda run: run[2])[0]
