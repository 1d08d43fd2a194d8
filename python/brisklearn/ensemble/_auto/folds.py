"""Dividing the rows: into folds that try the members, and blocks for the target statistics."""

from collections.abc import Iterable, Iterator

import numpy as np

from brisklearn._meta.splitter import Split
from brisklearn._runtime.types import Array

N_BLOCKS = 5
# In time order the first block has no past, so blocks are smaller.
_N_BLOCKS_IN_TIME = 12
# More test rows than this hardly improve the blend. A row of a rare class is worth many.
_ENOUGH_TEST_ROWS, _ROWS_PER_EVENT = 5000, 12


def direction_of_time(splits: list[Split]) -> int:
    """1 if each split tests on rows below those that it trains on, -1 if above, and else 0."""
    if all(train.max() < test.min() for train, test in splits):
        return 1
    return -1 if all(train.min() > test.max() for train, test in splits) else 0


def draw_blocks(
    n_rows: int, groups: Array | None, direction: int, rng: np.random.Generator
) -> Array:
    if direction:
        return (np.arange(n_rows) * _N_BLOCKS_IN_TIME // n_rows).astype(np.int8)[::direction]
    units = np.arange(n_rows) if groups is None else groups
    return np.take(rng.permutation(int(units.max()) + 1) % N_BLOCKS, units).astype(np.int8)


def fold_counts(y: Array, n_classes: int, effort: float) -> tuple[int, int]:
    """The number of folds, and how many of them are fitted: fewer, the larger the table."""
    evidence = len(y)
    if n_classes:
        evidence = min(evidence, _ROWS_PER_EVENT * (len(y) - int(np.bincount(y).max())))
    share = effort * _ENOUGH_TEST_ROWS / evidence
    n_folds = 5 if share > 0.02 else 10 if share > 0.005 else 20
    return n_folds, min(n_folds, max(1, round(share * n_folds)))


def first_few(
    splits: Iterable[Split], count: int, rows: float, groups: Array | None
) -> list[Split]:
    """So many splits; or more, until they test half of the ``rows`` meant, and several groups."""
    chosen: list[Split] = []
    for split in splits:
        chosen.append(split)
        if len(chosen) < count:
            continue
        tested = np.concatenate([test for _, test in chosen])
        has_groups = groups is None or np.count_nonzero(np.bincount(groups[tested])) >= N_BLOCKS
        if 2 * len(tested) >= rows and has_groups:
            break
    return chosen


def shuffled_folds(
    y: Array, groups: Array | None, n_folds: int, rng: np.random.Generator
) -> Iterator[Split]:
    """Rows, or groups by their mean target, are sorted and dealt out, so that folds are alike."""
    keys = y
    if groups is not None:
        keys = np.bincount(groups, y) / np.bincount(groups)
    order = rng.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    n_folds = min(n_folds, len(keys))
    turns = np.tile(np.arange(n_folds, dtype=np.int32), (-(-len(keys) // n_folds), 1))
    folds = np.empty(len(keys), np.int32)
    folds[order] = rng.permuted(turns, axis=1).ravel()[: len(keys)]
    folds = folds if groups is None else folds[groups]
    return ((np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(n_folds))


def among(splits: list[Split], kept: Array) -> list[Split]:
    """The splits of the ``kept`` rows alone, numbered by their places among those."""

    def places(rows: Array) -> Array:
        return np.searchsorted(kept, rows[np.isin(rows, kept)])

    pairs = ((places(train), places(test)) for train, test in splits)
    return [(train, test) for train, test in pairs if len(train) and len(test)]


def with_every_class(splits: list[Split], y: Array, n_classes: int) -> list[Split]:
    """A fold that lacks a class to train on takes one row of it, which it then cannot test.

    One with a single row to train on tests none.
    """
    firsts = np.unique(y, return_index=True)[1] if n_classes else np.empty(0, np.intp)
    mended = []
    for train, test in splits:
        if n_classes and (lacking := firsts[np.bincount(y[train], minlength=n_classes) == 0]).size:
            train, test = np.union1d(train, lacking), test[~np.isin(test, lacking)]
        mended.append((train, test if len(train) > 1 else test[:0]))
    return mended
