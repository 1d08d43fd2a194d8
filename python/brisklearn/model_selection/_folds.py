"""Repeated folds, leaving one out, and folds in order of time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.groups import encode_keys
from brisklearn._meta.k_folds import KFold, StratifiedKFold
from brisklearn._meta.splitter import Split, Splitter, hold_out
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Count, Natural, Seed, TwoOrMore


@dataclass(frozen=True, kw_only=True)
class _RepeatedFolds(Splitter):
    n_splits: TwoOrMore = 5
    n_repeats: Count = 10
    random_state: Seed = None
    _folds: ClassVar[type[KFold | StratifiedKFold]]

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """How many splits ``split`` gives."""
        return self.n_splits * self.n_repeats

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        source = random_source(self.random_state)
        folds = self._folds(self.n_splits, shuffle=True, random_state=source)
        for _ in range(self.n_repeats):
            yield from folds._splits(n_rows, y, groups)


class RepeatedKFold(_RepeatedFolds):
    """`KFold` ``n_repeats`` times over, shuffled anew each time.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=10
        The number of repeats.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffles. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> RepeatedKFold(n_splits=5, n_repeats=3).get_n_splits()
    15
    """

    _folds = KFold


class RepeatedStratifiedKFold(_RepeatedFolds):
    """`StratifiedKFold` ``n_repeats`` times over, shuffled anew each time.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=10
        The number of repeats.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffles. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> RepeatedStratifiedKFold(n_splits=5, n_repeats=3).get_n_splits()
    15
    """

    _folds = StratifiedKFold


@dataclass(frozen=True)
class LeaveOneOut(Splitter):
    """Each row in turn as the test set.

    Examples
    --------
    >>> [train.tolist() for train, _ in LeaveOneOut().split(range(3))]
    [[1, 2], [0, 2], [0, 1]]
    """

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of rows of ``X``."""
        return count_rows(X)

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        if n_rows < 2:
            raise ValueError(f"LeaveOneOut needs at least two rows, got n_samples={n_rows}.")
        return KFold(n_rows)._splits(n_rows, y, groups)


@dataclass(frozen=True)
class LeaveOneGroupOut(Splitter):
    """Each group in turn as the test set.

    Examples
    --------
    >>> [test.tolist() for _, test in LeaveOneGroupOut().split(range(3), groups=["b", "a", "b"])]
    [[1], [0, 2]]
    """

    _uses_groups = True

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of distinct ``groups``."""
        return len(encode_keys(groups, "groups")[0])

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        names, codes = encode_keys(groups, "groups")
        if len(names) < 2:
            raise ValueError(f"LeaveOneGroupOut needs at least two groups, got {len(names)}.")
        return (hold_out(codes == group) for group in range(len(names)))


@dataclass(frozen=True)
class TimeSeriesSplit(Splitter):
    """Consecutive test blocks at the end of the data, each trained only on earlier rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test blocks, at least 2.
    max_train_size : int, optional
        Train on at most this many of the latest rows.
    test_size : int, optional
        Rows per block; by default ``n_samples // (n_splits + 1)``.
    gap : int, default=0
        Rows left out between the training rows and the block.

    Examples
    --------
    >>> [(train.tolist(), test.tolist()) for train, test in TimeSeriesSplit(2).split(range(4))]
    [([0, 1], [2]), ([0, 1, 2], [3])]
    """

    n_splits: TwoOrMore = 5
    _: KW_ONLY
    max_train_size: Count | None = None
    test_size: Count | None = None
    gap: Natural = 0

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        block = self.test_size or max(1, n_rows // (self.n_splits + 1))
        first = n_rows - self.n_splits * block
        if first <= self.gap:
            raise ValueError(
                f"n_splits={self.n_splits} blocks of {block} row(s) and gap={self.gap} leave none "
                f"of the {n_rows} rows to train on. Lower n_splits, test_size or gap."
            )
        for start in range(first, n_rows, block):
            stop = start - self.gap
            earliest = max(0, stop - (self.max_train_size or stop))
            yield np.arange(earliest, stop), np.arange(start, start + block)
