"""Holding out a random share of the rows.

Random numbers are drawn in the order that gives scikit-learn's rows for the same seed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np

from brisklearn._input.frames import take_rows
from brisklearn._input.groups import encode_keys
from brisklearn._input.numbers import as_array
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_labels
from brisklearn._meta.splitter import Split, Splitter, check_same_rows, loaded
from brisklearn._runtime.checks import ParameterError, check_flag, check_integer, check_real
from brisklearn._runtime.errors import listing
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed


def _row_count(name: str, size: float, n_rows: int, round_up: bool = True) -> int:
    """A size given as a count or as a share."""
    if isinstance(size, Integral):
        return check_integer(name, size, 1)
    exact = check_real(name, size, 0, 1, "()") * n_rows
    return math.ceil(exact) if round_up else math.floor(exact)


def _part_sizes(
    n_rows: int, train_size: float | None, test_size: float | None, default: float
) -> tuple[int, int]:
    if train_size is None:
        n_test = _row_count("test_size", default if test_size is None else test_size, n_rows)
        n_train = n_rows - n_test
    else:
        n_train = _row_count("train_size", train_size, n_rows, round_up=False)
        rest = n_rows - n_train
        n_test = rest if test_size is None else _row_count("test_size", test_size, n_rows)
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
    return np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])


def _draw_stratified(
    strata: list[Array], counts: tuple[int, ...], source: np.random.RandomState
) -> list[Array]:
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
    return [
        source.permutation(np.concatenate([piece[part] for piece in pieces]))
        for part in range(len(counts))
    ]


def _draw(n_rows: int, counts: tuple[int, ...], source: np.random.RandomState) -> list[Array]:
    # The test rows come first in the shuffled order.
    return np.split(source.permutation(n_rows), np.cumsum(counts[::-1]))[-2::-1]


@dataclass(frozen=True)
class _RandomSplits(Splitter):
    n_splits: int = 10
    _: KW_ONLY
    test_size: float | None = None
    train_size: float | None = None
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_integer("n_splits", self.n_splits, 1)


class ShuffleSplit(_RandomSplits):
    """``n_splits`` independent random splits.

    ``test_size`` (by default 0.1) and ``train_size`` are shares or counts of rows.

    Examples
    --------
    >>> [len(test) for _, test in ShuffleSplit(3, test_size=0.25).split(range(8))]
    [2, 2, 2]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        counts = _part_sizes(n_rows, self.train_size, self.test_size, 0.1)
        source = random_source(self.random_state)
        for _ in range(self.n_splits):
            train, test = _draw(n_rows, counts, source)
            yield train, test


class StratifiedShuffleSplit(_RandomSplits):
    """`ShuffleSplit` with the classes of ``y`` in the same proportions on both sides.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.array([0, 0, 0, 0, 1, 1])
    >>> [int(y[test].sum()) for _, test in StratifiedShuffleSplit(3, test_size=3).split(y, y)]
    [1, 1, 1]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        counts = _part_sizes(n_rows, self.train_size, self.test_size, 0.1)
        strata = _strata(y, "y")
        source = random_source(self.random_state)
        for _ in range(self.n_splits):
            train, test = _draw_stratified(strata, counts, source)
            yield train, test


@dataclass(frozen=True)
class GroupShuffleSplit(_RandomSplits):
    """`ShuffleSplit` of whole groups; the sizes count groups, and ``test_size`` defaults to 0.2.

    Examples
    --------
    >>> splits = GroupShuffleSplit(2, test_size=1).split(range(4), groups=[7, 7, 8, 8])
    >>> [len(test) for _, test in splits]
    [2, 2]
    """

    n_splits: int = 5
    _uses_groups = True

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        names, codes = encode_keys(groups, "groups")
        counts = _part_sizes(len(names), self.train_size, self.test_size, 0.2)
        source = random_source(self.random_state)
        for _ in range(self.n_splits):
            train, test = _draw(len(names), counts, source)
            yield np.flatnonzero(np.isin(codes, train)), np.flatnonzero(np.isin(codes, test))


def _common_length(arrays: tuple[Data, ...], stratify: Data) -> int:
    if not arrays:
        raise ValueError("Pass at least one array to split.")
    others = {f"arrays[{position}]": each for position, each in enumerate(arrays) if position}
    warn_of_other_order(arrays[0], **others, stratify=stratify)
    named = {f"array {position}": array for position, array in enumerate(arrays, 1)}
    return check_same_rows(**named, stratify=stratify)


def _cut(
    arrays: tuple[Data, ...],
    n_rows: int,
    counts: tuple[int, ...],
    shuffle: bool,
    stratify: Data,
    random_state: Seed,
) -> list[Data]:
    source = random_source(random_state)
    if not check_flag("shuffle", shuffle):
        if stratify is not None:
            raise ParameterError("stratify needs shuffle=True.")
        parts = np.split(np.arange(n_rows), np.cumsum(counts))[:-1]
    elif stratify is None:
        parts = _draw(n_rows, counts, source)
    else:
        parts = _draw_stratified(_strata(stratify, "stratify"), counts, source)
    return [None if array is None else take_rows(array, rows) for array in arrays for rows in parts]


def train_test_split(
    *arrays: Data,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Data = None,
) -> list[Data]:
    """Split each array into training rows and test rows, the same rows for all.

    Parameters
    ----------
    *arrays : arrays, lists, DataFrames or sparse matrices with n_samples rows
    test_size, train_size : float or int, optional
        A share or a count. Each defaults to the rest; with neither, a quarter is for testing.
    random_state : int, RandomState or Generator, optional
    shuffle : bool
        If False, the test rows follow the training rows.
    stratify : array of shape (n_samples,), optional
        Labels whose proportions both parts keep.

    Returns
    -------
    list
        The training part and then the test part of each array, in its own kind of container.

    Examples
    --------
    >>> train_test_split([1, 2, 3, 4], shuffle=False)
    [[1, 2, 3], [4]]
    """
    stratify, arrays = loaded(stratify)[0], loaded(*arrays)
    n_rows = _common_length(arrays, stratify)
    counts = _part_sizes(n_rows, train_size, test_size, 0.25)
    return _cut(arrays, n_rows, counts, shuffle, stratify, random_state)


def train_validation_test_split(
    *arrays: Data,
    validation_size: float = 0.2,
    test_size: float = 0.2,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Data = "auto",
) -> list[Data]:
    """Split each array into training, validation and test rows, the same rows for all.

    Parameters
    ----------
    *arrays : arrays, lists, DataFrames or sparse matrices with n_samples rows
    validation_size, test_size : float or int
        A share of all the rows, or a count. The rest are for training.
    random_state : int, RandomState or Generator, optional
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
    n_validation = _row_count("validation_size", validation_size, n_rows)
    n_test = _row_count("test_size", test_size, n_rows)
    counts = (n_rows - n_validation - n_test, n_validation, n_test)
    if counts[0] < 1:
        raise ValueError(
            f"validation_size={validation_size} and test_size={test_size} leave none of the "
            f"{n_rows} rows to train on."
        )
    if is_automatic:
        is_possible = shuffle and len(arrays) > 1 and _can_stratify(arrays[1], min(counts))
        stratify = arrays[1] if is_possible else None
    return _cut(arrays, n_rows, counts, shuffle, stratify, random_state)


def _can_stratify(y: Data, smallest_part: int) -> bool:
    try:
        classes, codes = encode_keys(y, "y")
        check_labels(classes)
    except (TypeError, ValueError):
        return False
    return len(classes) <= smallest_part and bool(np.bincount(codes).min() >= 3)
