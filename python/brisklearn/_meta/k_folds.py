"""Splitters that deal the rows into folds.

Random numbers are drawn in the order that gives scikit-learn's rows for the same seed.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from brisklearn._input.groups import encode_keys
from brisklearn._input.targets import check_labels
from brisklearn._meta.splitter import Split, Splitter, hold_out, split_by
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed, TwoOrMore
from brisklearn.exceptions import DataWarning


@dataclass(frozen=True)
class _Folds(Splitter):
    n_splits: TwoOrMore = 5
    _: KW_ONLY
    shuffle: bool = False
    random_state: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.shuffle and self.random_state is not None:
            raise ParameterError("random_state has no effect without shuffle=True; set both.")

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        self._check_enough(n_rows, "rows")
        folds = self._deal(n_rows, y, groups)
        return (hold_out(folds == fold) for fold in range(self.n_splits))

    def _deal(self, n_rows: int, y: Data, groups: Data) -> Array:
        """The fold that tests each row."""
        raise NotImplementedError

    def _check_enough(self, count: int, things: str) -> None:
        if count < self.n_splits:
            detail = f"n_samples={count}" if things == "rows" else count
            raise ValueError(
                f"n_splits={self.n_splits} is more than the number of {things} ({detail}), "
                "so a fold would be empty. "
                + (f"Use at most {count} folds." if count > 1 else f"A split needs two {things}.")
            )

    def _order(self, count: int) -> Array:
        if self.shuffle:
            return random_source(self.random_state).permutation(count)
        return np.arange(count)

    def _runs(self, count: int) -> Array:
        """A fold for each of ``count`` items, in runs whose lengths differ by at most one."""
        each, folds = np.arange(self.n_splits), np.empty(count, np.intp)
        folds[self._order(count)] = each.repeat(count // len(each) + (each < count % len(each)))
        return folds

    def _class_codes(self, y: Data) -> Array:
        classes, codes = encode_keys(y, "y")
        try:
            check_labels(classes)
        except ValueError as error:
            raise ValueError(f"{type(self).__name__} needs class labels. {error}") from None
        counts = np.bincount(codes)
        if counts.max() < self.n_splits:
            fewer = f"at most {counts.max()} folds, or " if counts.max() > 1 else ""
            raise ValueError(
                f"Every class of y has fewer rows than n_splits={self.n_splits}; the largest has "
                f"{counts.max()}. Use {fewer}folds that are not stratified."
            )
        if counts.min() < self.n_splits:
            warn(
                DataWarning,
                f"The least populated class in y has only {counts.min()} row(s), fewer than the "
                f"{self.n_splits} folds, so some folds test no row of "
                f"{listing(classes[counts < self.n_splits])}. Merge or drop rare classes"
                + (f", or use {counts.min()} folds." if counts.min() > 1 else "."),
            )
        return codes

    def _group_codes(self, groups: Data) -> Array:
        names, codes = encode_keys(groups, "groups")
        self._check_enough(len(names), "groups")
        return codes


class KFold(_Folds):
    """``n_splits`` folds of consecutive rows or, with ``shuffle``, of random rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Shuffle the rows before they are dealt into folds.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> [test.tolist() for _, test in KFold(2).split(range(5))]
    [[0, 1, 2], [3, 4]]
    """

    def _deal(self, n_rows: int, y: Data, groups: Data) -> Array:
        return self._runs(n_rows)


class StratifiedKFold(_Folds):
    """Folds that each have the classes in the proportions of the whole.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Shuffle the rows of each class before they are dealt into folds.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> [test.tolist() for _, test in StratifiedKFold(2).split(range(4), ["a", "a", "b", "b"])]
    [[0, 2], [1, 3]]
    """

    def _deal(self, n_rows: int, y: Data, groups: Data) -> Array:
        members = split_by(self._class_codes(y), np.arange(n_rows))
        source = random_source(self.random_state)
        folds = np.empty(n_rows, np.intp)
        dealt = 0
        # Like cards round a table: each class starts at the fold where the last one stopped.
        for rows in sorted(members, key=lambda rows: int(rows[0])):
            seats = np.sort(np.arange(dealt, dealt + len(rows)) % self.n_splits)
            folds[rows] = source.permutation(seats) if self.shuffle else seats
            dealt += len(rows)
        return folds


class GroupKFold(_Folds):
    """Folds that keep all rows of a group together.

    They are as equal as may be in rows or, with ``shuffle``, in groups.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Shuffle the groups before they are dealt into folds.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> [test.tolist() for _, test in GroupKFold(2).split(range(4), groups=[7, 8, 7, 7])]
    [[0, 2, 3], [1]]
    """

    _uses_groups = True

    def _deal(self, n_rows: int, y: Data, groups: Data) -> Array:
        codes = self._group_codes(groups)
        sizes = np.bincount(codes)
        if self.shuffle:
            return self._runs(len(sizes))[codes]
        folds = np.empty(len(sizes), np.intp)
        loads = np.zeros(self.n_splits, np.intp)
        for group in np.argsort(sizes, kind="stable")[::-1]:
            folds[group] = lightest = loads.argmin()
            loads[lightest] += sizes[group]
        return folds[codes]


@dataclass(frozen=True)
class StratifiedGroupKFold(_Folds):
    """Folds that keep each group together, with the classes as evenly spread as that allows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Shuffle the groups before they are dealt into folds.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffle. Pass an integer to get the same folds every time.

    Examples
    --------
    >>> splits = StratifiedGroupKFold(2).split(range(4), [0, 1, 0, 1], groups=[7, 7, 8, 8])
    >>> [test.tolist() for _, test in splits]
    [[0, 1], [2, 3]]
    """

    # Unlike in the other folds, these may be positional.
    shuffle: bool = False
    random_state: Seed = None
    _uses_groups = True

    def _deal(self, n_rows: int, y: Data, groups: Data) -> Array:
        group_codes, class_codes = self._group_codes(groups), self._class_codes(y)
        class_sizes = np.bincount(class_codes)
        # A table of groups by classes could be far larger than the data.
        contents = split_by(group_codes, class_codes)
        count_classes = functools.partial(np.bincount, minlength=len(class_sizes))
        spreads = np.array([count_classes(classes).std() for classes in contents])
        order = self._order(len(contents))
        # The most lopsided groups go first, while there is still room to make up for them.
        order = order[np.argsort(-spreads[order], kind="stable")]

        folds, loads = np.empty(len(order), np.intp), [0] * self.n_splits
        held = np.zeros((self.n_splits, len(class_sizes)))
        placements = np.eye(self.n_splits)[:, :, None]
        for placed, group in enumerate(order.tolist()):
            counts = count_classes(contents[group])
            outcomes = (held + placements * counts) / class_sizes
            unevenness = (outcomes.std(axis=1).sum(axis=1) / len(class_sizes)).tolist()
            # The last groups are kept for any folds that are still empty.
            may_add = loads.count(0) < len(order) - placed
            choices = [fold for fold, load in enumerate(loads) if may_add or load == 0]
            folds[group] = fold = _most_even(choices, unevenness, loads)
            held[fold] += counts
            loads[fold] += len(contents[group])
        return folds[group_codes]


def _most_even(choices: list[int], unevenness: list[float], loads: list[int]) -> int:
    best = choices[0]
    for fold in choices[1:]:
        excess = unevenness[fold] - unevenness[best]
        is_tied = excess <= 1e-8 + 1e-5 * unevenness[best]
        if excess < 0 or (is_tied and loads[fold] < loads[best]):
            best = fold
    return best
