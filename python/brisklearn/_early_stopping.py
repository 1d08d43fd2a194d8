"""The validation rows by which networks and boosting decide when to stop."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from brisklearn._typing import Array, Data


def hold_out(
    rows: Array, codes: Array | None, fraction: float, seed: int, groups: Array | None = None
) -> tuple[Array, Array]:
    """Training and validation rows, each sorted. Every class keeps a row to train on.

    ``codes`` and ``groups``, which ``group_codes`` makes, are indexed by ``rows``.
    """
    if groups is not None:
        return _hold_out_groups(rows, codes, fraction, seed, groups)
    order = np.random.default_rng([seed, len(rows)]).permutation(rows)
    may_leave = np.ones(len(rows), bool)
    may_leave[0] = False
    if codes is not None:
        order = order[np.argsort(codes[order], kind="stable")]
        may_leave[1:] = np.diff(codes[order]) == 0
    candidates = np.flatnonzero(may_leave)
    count = math.ceil(fraction * len(rows))
    if not 2 <= count <= len(candidates):
        raise ValueError(
            f"validation_fraction={fraction} of {len(rows)} sample(s) leaves too few rows to "
            f"{'validate' if count < 2 else 'train'} on. Change it, pass X_val and y_val, or turn "
            "early_stopping off."
        )
    # Even steps through rows that are sorted by class give each class its share.
    leaves = np.zeros(len(rows), bool)
    leaves[candidates[(2 * np.arange(count) + 1) * len(candidates) // (2 * count)]] = True
    return np.sort(order[~leaves]), np.sort(order[leaves])


def _hold_out_groups(
    rows: Array, codes: Array | None, fraction: float, seed: int, groups: Array
) -> tuple[Array, Array]:
    """Whole groups, drawn so that each class gives about its share of rows."""
    _, first, group, sizes = np.unique(
        groups[rows], return_index=True, return_inverse=True, return_counts=True
    )
    label = np.zeros(len(rows), np.intp) if codes is None else codes[rows]
    turn = np.random.default_rng([seed, len(rows)]).permutation(len(sizes))
    # Of the groups that hold a class, the one whose turn comes last stays.
    last_turn = np.full(label.max() + 1, -1)
    np.maximum.at(last_turn, label, turn[group])
    order = np.lexsort((turn, label[first]))
    order = order[~np.isin(turn[order], last_turn)]
    wanted = max(2, math.ceil(fraction * len(rows)))
    if sizes[order].sum() < 2:
        raise ValueError(
            f"The {len(sizes)} group(s) leave none to validate on, since every class must keep a "
            "group to train on. Pass X_val and y_val, or turn early_stopping off."
        )
    count = min(len(order), math.ceil(wanted / sizes[order].mean()))
    leaves = np.isin(group, order[(2 * np.arange(count) + 1) * len(order) // (2 * count)])
    return np.sort(rows[~leaves]), np.sort(rows[leaves])


def has_validation_rows(X_val: Data, y_val: Data, weights: Data, early_stopping: object) -> bool:
    """Whether ``fit`` was given rows to validate on, and may use them."""
    if X_val is None and y_val is None and weights is None:
        return False
    if X_val is None or y_val is None:
        raise ValueError("X_val and y_val must be given together.")
    if not early_stopping:
        raise ValueError("X_val serves early stopping, which is off. Set early_stopping=True.")
    return True


@contextmanager
def blaming_validation_rows() -> Iterator[None]:
    """The doors of a fitted model call whatever they are given X."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"X_val does not suit this fit. {error}") from None
