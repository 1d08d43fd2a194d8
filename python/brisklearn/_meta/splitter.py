"""What all splitters share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar, TypeAlias

import numpy as np

from brisklearn._input.frames import count_rows, is_sparse
from brisklearn._input.lazy import refuse_too_large
from brisklearn._input.sparse import with_checked_indices
from brisklearn._runtime.errors import warn
from brisklearn._runtime.requests import Requester, Requests, request_setter
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import check_parameters
from brisklearn.exceptions import DataWarning

Split: TypeAlias = tuple[Array, Array]


def loaded(*arrays: Data) -> tuple[Data, ...]:
    """The arguments, with any Dask array of unknown size, which it gives as NaN, computed.

    A sparse matrix is checked, since SciPy trusts its indices when it takes rows.
    """
    for each in filter(is_sparse, arrays):
        with_checked_indices(each)
    for each in arrays:
        refuse_too_large(each, "The data")
    return tuple(
        np.asarray(each) if float in map(type, getattr(each, "shape", ())) else each
        for each in arrays
    )


def check_same_rows(**arrays: Data) -> int:
    """The number of rows of the first argument, which all others but None must share."""
    (first, data), *others = arrays.items()
    n_rows = count_rows(data, first)
    for name, other in others:
        if other is not None and (count := count_rows(other, name)) != n_rows:
            raise ValueError(
                f"Inconsistent numbers of samples: {first} has {n_rows} rows, "
                f"but {name} has {count}."
            )
    return n_rows


def split_by(codes: Array, values: Array) -> list[Array]:
    """The values that have code 0, those that have code 1, and so on, each in their order."""
    return np.split(values[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])


def hold_out(tested: Array) -> Split:
    """The training and test rows of a mask that marks the latter."""
    return np.flatnonzero(~tested), np.flatnonzero(tested)


class Splitter(Requester):
    """The base of the splitters, which are frozen dataclasses with declared valid values."""

    _uses_groups: ClassVar[bool] = False

    def __post_init__(self) -> None:
        vars(self).update(check_parameters(self))

    def split(self, X: Data, y: Data = None, groups: Data = None) -> Iterator[Split]:
        """The positions of the training rows and of the test rows, for each split in turn.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Only its number of rows counts.
        y : array of shape (n_samples,), optional
            The class labels, which the stratified splitters need.
        groups : array of shape (n_samples,), optional
            The group of each row, such as its patient, which the splitters of groups need.
        """
        n_rows = check_same_rows(X=X, y=y, groups=groups)
        if groups is not None and not self._uses_groups:
            warn(
                DataWarning,
                f"The groups parameter is ignored by {type(self).__name__}, so a group may have "
                "rows on both sides of a split. GroupKFold keeps each group together.",
            )
        return self._splits(n_rows, y, groups)

    def get_n_splits(self: Any, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """How many splits ``split`` gives."""
        return int(self.n_splits)

    set_split_request = request_setter("split")

    def _default_requests(self, method: str) -> Requests:
        return {"groups": self._uses_groups} if method == "split" else {}

    def _metadata_names(self, method: str) -> tuple[str, ...]:
        return ("groups",) if self._uses_groups else ()

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Iterator[Split]:
        raise NotImplementedError
