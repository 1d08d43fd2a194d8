"""What is to be learned, and how its rows are divided."""

from dataclasses import dataclass

import numpy as np

from brisklearn._runtime.types import Array

Split = tuple[Array, Array]
N_BLOCKS = 5
# In time order the first block has no past, so blocks are smaller.
_N_BLOCKS_IN_TIME = 12
# More test rows than this hardly improve the blend. A row of a rare class is worth many.
_ENOUGH_TEST_ROWS, _ROWS_PER_EVENT = 5000, 12


@dataclass(frozen=True)
class Task:
    y: Array  # class codes, or standardised targets
    n_classes: int  # 0 for a quantity
    weights: Array | None  # positive, with a mean of 1
    # Rows of one group, or of one stretch of time, share a block.
    blocks: Array
    is_time_ordered: bool

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def class_shares(self) -> Array:
        return np.bincount(self.y, self.weights) / len(self.y)


def are_forward(splits: list[Split]) -> bool:
    return all(train.max() < test.min() for train, test in splits)


def draw_blocks(
    n_rows: int, groups: Array | None, in_time: bool, rng: np.random.Generator
) -> Array:
    if in_time:
        return (np.arange(n_rows) * _N_BLOCKS_IN_TIME // n_rows).astype(np.int8)
    units = np.arange(n_rows) if groups is None else groups
    return (rng.permutation(units.max() + 1) % N_BLOCKS).astype(np.int8)[units]


def fold_counts(y: Array, n_classes: int, effort: float) -> tuple[int, int]:
    """The number of folds, and how many of them are fitted: fewer, the larger the table."""
    evidence = len(y)
    if n_classes:
        evidence = min(evidence, _ROWS_PER_EVENT * (len(y) - int(np.bincount(y).max())))
    share = effort * _ENOUGH_TEST_ROWS / evidence
    n_folds = 5 if share > 0.02 else 10 if share > 0.005 else 20
    return n_folds, min(n_folds, max(1, round(share * n_folds)))


def shuffled_folds(
    y: Array, groups: Array | None, n_folds: int, n_fitted: int, rng: np.random.Generator
) -> list[Split]:
    """Rows, or groups by their mean target, are sorted and dealt out, so that folds are alike."""
    keys = y
    if groups is not None:
        keys = np.bincount(groups, y) / np.bincount(groups)
    order = rng.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    n_folds = min(n_folds, len(keys))
    turns = np.tile(np.arange(n_folds, dtype=np.int8), (-(-len(keys) // n_folds), 1))
    folds = np.empty(len(keys), np.int8)
    folds[order] = rng.permuted(turns, axis=1).ravel()[: len(keys)]
    folds = folds if groups is None else folds[groups]
    chosen = range(min(n_fitted, n_folds))
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in chosen]


def forward_folds(times: Array, n_folds: int, n_fitted: int) -> list[Split]:
    """The latest stretches of sorted ``times``, each after all that precede it. Ties stay whole."""
    n_rows, n_stretches = len(times), max(10, n_folds)
    places = np.arange(n_stretches - n_fitted, n_stretches) * n_rows // n_stretches
    cuts = np.unique([*np.searchsorted(times, times[places]), n_rows])
    pairs = zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True)
    return [(np.arange(start), np.arange(start, end)) for start, end in pairs if start]


def with_every_class(splits: list[Split], y: Array, n_classes: int) -> list[Split]:
    """A fold that lacks a class to train on takes one row of it, which it then cannot test."""
    firsts = np.unique(y, return_index=True)[1] if n_classes else np.empty(0, np.intp)
    mended = []
    for train, test in splits:
        if n_classes and (lacking := firsts[np.bincount(y[train], minlength=n_classes) == 0]).size:
            train, test = np.union1d(train, lacking), np.setdiff1d(test, lacking)
        mended.append((train, test))
    return [(train, test) for train, test in mended if len(train) > 1 and len(test)]
