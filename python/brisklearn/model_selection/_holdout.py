"""Holding out a random share of the rows.

Random numbers are drawn in the order that gives scikit-learn's rows for the same seed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from brisklearn._input.frames import count_rows, take_rows
from brisklearn._input.groups import encode_keys
from brisklearn._input.numbers import as_array
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_labels
from brisklearn._meta.splitter import Split, Splitter, check_same_rows, loaded, split_by
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, ProperShare, Seed, checked

# A count of rows, or a share of them.
Size = Count | ProperShare


def _row_count(size: Size, n_rows: int, rounded: Callable[[float], int] = math.ceil) -> int:
    # A stored splitter may hold a float32, whose product would be rounded to another count.
    return int(size) if size >= 1 else rounded(float(size) * n_rows)


def _part_sizes(
    n_rows: int, train_size: Size | None, test_size: Size | None, default: float
) -> tuple[int, int]:
    if train_size is None:
        n_test = _row_count(default if test_size is None else test_size, n_rows)
        n_train = n_rows - n_test
    else:
        n_train = _row_count(train_size, n_rows, math.floor)
        rest = n_rows - n_train
        n_test = rest if test_size is None else _row_count(test_size, n_rows)
    # Rounding to rows can hide shares that come to more than the whole.
    shares = sum(size for size in (train_size, test_size) if size is not None and size < 1)
    if min(n_train, n_test) < 1 or n_train + n_test > n_rows or shares > 1 + 1e-9:
        raise ValueError(
            f"train_size={train_size} and test_size={test_size} do not fit n_samples={n_rows}: "
            "each part needs a row, and together they cannot exceed the whole."
        )
    return n_train, n_test


def _apportion(sizes: Array, total: int, source: np.random.RandomState) -> Array:
    """Share ``total`` in proportion to ``sizes`` by largest remainders, drawing lots in a tie."""
    remainders, whole = np.modf(sizes / sizes.sum() * total)
    shares: Array = whole.astype(np.intp)
    for remainder in np.unique(remainders)[::-1]:
        left = total - shares.sum()
        if left == 0:
            break
        shares[source.permutation(np.flatnonzero(remainders == remainder))[:left]] += 1
    return shares


def _strata(labels: Data, name: str) -> list[Array]:
    """The rows of each class; with several columns, of each combination."""
    if labels is not None and (table := as_array(labels, name)).ndim == 2 and table.shape[1] > 1:
        labels = [" ".join(row) for row in table.astype(str)]
    classes, codes = encode_keys(labels, name)
    sizes = np.bincount(codes)
    if sizes.min() < 2:
        raise ValueError(
            f"The least populated class in {name} has only 1 row, too few to be in every part: "
            f"{listing(classes[sizes < 2])}. Merge or drop such classes, or do not stratify."
        )
    return split_by(codes, np.arange(len(codes)))


def _draw(
    counts: tuple[int, ...], n_rows: int, source: np.random.RandomState, strata: list[Array] | None
) -> list[Array]:
    """Random parts with these counts of rows, stratified if there are ``strata``."""
    if strata is None:
        order = source.permutation(np.arange(n_rows))  # From a count, Windows gets int32.
        # The test rows come first in the shuffled order.
        return np.split(order, np.cumsum(counts[::-1]))[-2::-1]
    if min(counts) < len(strata):
        raise ValueError(
            f"A part of {min(counts)} row(s) cannot hold all {len(strata)} classes. "
            "Make it larger, or do not stratify."
        )
    sizes = np.array([len(rows) for rows in strata])
    shares: list[Array] = []
    for count in counts:
        shares.append(_apportion(sizes - sum(shares), count, source))
    ends = np.cumsum(shares, axis=0).T
    pieces = [np.split(source.permutation(rows), at) for rows, at in zip(strata, ends, strict=True)]
    *parts, _unused = zip(*pieces, strict=True)
    return [source.permutation(np.concatenate(part)) for part in parts]


@dataclass(frozen=True)
class _RandomSplits(Splitter):
    n_splits: Count = 10
    _: KW_ONLY
    test_size: Size | None = None
    train_size: Size | None = None
    random_state: Seed = None

    def _draws(
        self, n_items: int, default_share: float, strata: list[Array] | None = None
    ) -> Iterator[Split]:
        counts = _part_sizes(n_items, self.train_size, self.test_size, default_share)
        source = random_source(self.random_state)
        for _ in range(self.n_splits):
            train, test = _draw(counts, n_items, source, strata)
            yield train, test


class ShuffleSplit(_RandomSplits):
    """``n_splits`` independent random splits.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits.
    test_size, train_size : float or int, optional
        A share or a count of the rows. Each defaults to the rest; with neither, a tenth is for
        testing.
    random_state : int, RandomState or Generator, optional
        The seed of the draws. Pass an integer to get the same splits every time.

    Examples
    --------
    >>> [len(test) for _, test in ShuffleSplit(3, test_size=0.25).split(range(8))]
    [2, 2, 2]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        return self._draws(n_rows, 0.1)


class StratifiedShuffleSplit(_RandomSplits):
    """`ShuffleSplit` with the classes of ``y`` in the same proportions on both sides.

    Parameters
    ----------
    n_splits : int, default=10
        The number of splits.
    test_size, train_size : float or int, optional
        A share or a count of the rows. Each defaults to the rest; with neither, a tenth is for
        testing.
    random_state : int, RandomState or Generator, optional
        The seed of the draws. Pass an integer to get the same splits every time.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.array([0, 0, 0, 0, 1, 1])
    >>> [int(y[test].sum()) for _, test in StratifiedShuffleSplit(3, test_size=3).split(y, y)]
    [1, 1, 1]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        return self._draws(n_rows, 0.1, _strata(y, "y"))


@dataclass(frozen=True)
class GroupShuffleSplit(_RandomSplits):
    """`ShuffleSplit` of whole groups.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    test_size, train_size : float or int, optional
        A share or a count of the groups. Each defaults to the rest; with neither, a fifth is for
        testing.
    random_state : int, RandomState or Generator, optional
        The seed of the draws. Pass an integer to get the same splits every time.

    Examples
    --------
    >>> splits = GroupShuffleSplit(2, test_size=1).split(range(4), groups=[7, 7, 8, 8])
    >>> [len(test) for _, test in splits]
    [2, 2]
    """

    n_splits: Count = 5
    _uses_groups = True

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        names, codes = encode_keys(groups, "groups")
        for train, test in self._draws(len(names), 0.2):
            yield np.flatnonzero(np.isin(codes, train)), np.flatnonzero(np.isin(codes, test))


def _common_length(arrays: tuple[Data, ...], stratify: Data) -> int:
    if not arrays:
        raise ValueError("Pass at least one array to split.")
    others = {f"arrays[{position}]": each for position, each in enumerate(arrays) if position}
    warn_of_other_order(arrays[0], **others, stratify=stratify)
    named = {f"array {position}": array for position, array in enumerate(arrays, 1)}
    return check_same_rows(**named, stratify=stratify)


def _cut(
    arrays: tuple[Data, ...], counts: tuple[int, ...], shuffle: bool, stratify: Data, seed: Seed
) -> list[Output]:
    n_rows = count_rows(arrays[0])
    if shuffle:
        strata = None if stratify is None else _strata(stratify, "stratify")
        parts = _draw(counts, n_rows, random_source(seed), strata)
    elif stratify is None:
        parts = np.split(np.arange(n_rows), np.cumsum(counts))[:-1]
    else:
        raise ParameterError("stratify needs shuffle=True.")
    return [None if array is None else take_rows(array, rows) for array in arrays for rows in parts]


@checked
def train_test_split(
    *arrays: Data,
    test_size: Size | None = None,
    train_size: Size | None = None,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Data = None,
) -> list[Output]:
    """Split each array into training rows and test rows, the same rows for all.

    Parameters
    ----------
    *arrays : arrays, lists, DataFrames or sparse matrices with n_samples rows
        What to split, such as ``X`` and ``y``.
    test_size, train_size : float or int, optional
        A share or a count. Each defaults to the rest; with neither, a quarter is for testing.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same parts every time.
    shuffle : bool
        If False, the test rows follow the training rows.
    stratify : array of shape (n_samples,), optional
        Labels whose proportions both parts keep.

    Returns
    -------
    list
        The training part and then the test part of each array, of the same type as the array.

    Examples
    --------
    >>> train_test_split([1, 2, 3, 4], shuffle=False)
    [[1, 2, 3], [4]]
    """
    stratify, arrays = loaded(stratify)[0], loaded(*arrays)
    counts = _part_sizes(_common_length(arrays, stratify), train_size, test_size, 0.25)
    return _cut(arrays, counts, shuffle, stratify, random_state)


@checked
def train_validation_test_split(
    *arrays: Data,
    validation_size: Size = 0.2,
    test_size: Size = 0.2,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Data = "auto",
) -> list[Output]:
    """Split each array into training, validation and test rows, the same rows for all.

    Parameters
    ----------
    *arrays : arrays, lists, DataFrames or sparse matrices with n_samples rows
        What to split, such as ``X`` and ``y``.
    validation_size, test_size : float or int
        A share of all the rows, or a count. The rest are for training.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same parts every time.
    shuffle : bool
        If False, the three parts follow each other.
    stratify : "auto", None or array of shape (n_samples,)
        Labels whose proportions every part keeps. "auto" takes the second array, if the rows are
        shuffled and it holds labels that each have three rows or more and fit in every part.

    Returns
    -------
    list
        The training, validation and test parts of each array in turn.

    Examples
    --------
    >>> import numpy as np
    >>> y = ["a"] * 5 + ["b"] * 5
    >>> *_, y_val, y_test = train_validation_test_split(np.eye(10), y)
    >>> sorted(y_val), sorted(y_test)
    (['a', 'b'], ['a', 'b'])
    """
    stratify, arrays = loaded(stratify)[0], loaded(*arrays)
    is_automatic = isinstance(stratify, str) and stratify == "auto"
    n_rows = _common_length(arrays, None if is_automatic else stratify)
    n_validation = _row_count(validation_size, n_rows)
    n_test = _row_count(test_size, n_rows)
    counts = (n_rows - n_validation - n_test, n_validation, n_test)
    if counts[0] < 1:
        raise ValueError(
            f"validation_size={validation_size} and test_size={test_size} leave none of the "
            f"{n_rows} rows to train on."
        )
    if is_automatic:
        is_possible = shuffle and len(arrays) > 1 and _can_stratify(arrays[1], min(counts))
        stratify = arrays[1] if is_possible else None
    return _cut(arrays, counts, shuffle, stratify, random_state)


def _can_stratify(y: Data, smallest_part: int) -> bool:
    try:
        classes, codes = encode_keys(y, "y")
        check_labels(classes)
    except (TypeError, ValueError):
        return False
    return len(classes) <= smallest_part and bool(np.bincount(codes).min() >= 3)
