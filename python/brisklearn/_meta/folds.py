"""What the ``cv`` argument means."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._input.groups import encode_keys
from brisklearn._input.numbers import as_cells
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_labels
from brisklearn._meta.k_folds import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from brisklearn._meta.splitter import Split, check_same_rows
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Folds
from brisklearn._scoring.labelled import labelled_rows
from brisklearn.base import is_classifier
from brisklearn.exceptions import DataWarning

N_FOLDS = 5
# True during a fit on a split's training rows, which may have fewer groups than its cv asks for.
inside_a_split = ContextVar("inside_a_split", default=False)


@dataclass(frozen=True)
class Splits:
    """Checked splits, made one at a time: all those of leave-one-out would take n² memory."""

    pairs: Iterable[Any]
    count: int | None
    n_rows: int

    def __iter__(self) -> Iterator[Split]:
        number = 0
        for number, (train, test) in enumerate(self.pairs, 1):
            yield self._rows(train, "training", number), self._rows(test, "test", number)
        if number == 0:
            raise ValueError("cv gave no splits. If it is a generator, it may have been used up.")

    def _rows(self, given: Data, side: str, number: int) -> Array:
        rows = np.asarray(given)
        if rows.dtype.kind == "b" and rows.shape == (self.n_rows,):
            rows = np.flatnonzero(rows)
        if rows.size == 0:
            raise ValueError(f"Split {number} of cv has no {side} rows.")
        is_positions = rows.ndim == 1 and rows.dtype.kind in "iu"
        if not is_positions or rows.min() < 0 or rows.max() >= self.n_rows:
            raise ValueError(
                f"The {side} rows in split {number} of cv must be positions from 0 to "
                f"{self.n_rows - 1}, or a mask of all rows."
            )
        return rows


def splits_for(
    cv: Folds, estimator: Estimator, X: Data, y: Data, groups: Data, **fold_options: Any
) -> Splits:
    """The splits that a number of folds, a splitter or a list of (train, test) stands for.

    ``fold_options``, such as ``shuffle``, are for the splitter that a number stands for.
    """
    n_rows = check_same_rows(X=X, y=y, groups=groups)
    warn_of_other_order(X, y=y, groups=groups)
    y = strata_of(estimator, y)
    is_stratified = y is not None and is_classifier(estimator) and _has_one_label_per_row(y, n_rows)
    if cv is None or isinstance(cv, int):
        if groups is None:
            kind: Any = StratifiedKFold if is_stratified else KFold
        else:
            kind = StratifiedGroupKFold if is_stratified else GroupKFold
        n_folds = N_FOLDS if cv is None else cv
        if groups is not None and (cv is None or inside_a_split.get()):
            n_folds = max(2, min(n_folds, len(encode_keys(groups, "groups")[0])))
        cv = kind(n_folds, **fold_options)
    if isinstance(cv, type):
        raise ParameterError(f"cv is a class; pass an instance: {cv.__name__}().")
    if not hasattr(cv, "split"):
        pairs = list(cv)
        splits = Splits(pairs, len(pairs), n_rows)
        if groups is not None:
            _warn_of_parted_groups(splits, encode_keys(groups, "groups")[1])
        return splits
    count = cv.get_n_splits(X, y, groups) if hasattr(cv, "get_n_splits") else None
    return Splits(cv.split(X, y, groups), count, n_rows)


def strata_of(estimator: Estimator, y: Data) -> Data:
    """``y``, in which the rows that a semi-supervised model leaves unlabelled are a class, -1."""
    known = labelled_rows(estimator, y)
    if known is None:
        return y
    cells = as_cells(y, "y").ravel()
    if cells.dtype.kind in "if":
        return np.where(known, cells, -1)
    return np.where(known, cells.astype(str), "-1")


def _warn_of_parted_groups(splits: Splits, codes: Array) -> None:
    if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
        warn(
            DataWarning,
            "The splits listed in cv put rows of one group on both sides. With a number as cv, "
            "each group stays together.",
        )


def _has_one_label_per_row(y: Any, n_rows: int) -> bool:
    """Also refuses bad labels here, where the message can give their row in the whole table."""
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
        return False
    return check_labels(y, n_rows, two_d=True).size == n_rows
