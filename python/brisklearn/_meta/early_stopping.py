"""The validation rows by which networks and boosting decide when to stop."""

import math
from collections.abc import Callable

import numpy as np

from brisklearn._runtime.types import Array, Data


class NothingToHoldOut(ValueError):
    """The rows cannot be divided into training and validation rows."""


def hold_out(
    rows: Array,
    codes: Array | None,
    fraction: float,
    seed: int,
    groups: Array | None = None,
    weights: Array | None = None,
    mend: str = "pass X_val and y_val, or turn early_stopping off",
) -> tuple[Array, Array]:
    """Training rows and at least two validation rows, each sorted.

    Every class keeps a row to train on, and the validation rows have two classes if they can.
    ``codes``, ``weights`` and ``groups``, which ``group_codes`` makes, are indexed by ``rows``.
    ``mend`` ends the advice of a ``NothingToHoldOut``.
    """
    labels = np.zeros(len(rows), np.intp) if codes is None else codes[rows]
    # A row that outweighs the whole hold-out would decide alone when to stop.
    is_heavy = np.zeros(len(rows), bool)
    if weights is not None:
        is_heavy = weights[rows] / weights[rows].sum() > max(fraction, 10 / len(rows))
    order = np.random.default_rng([seed, len(rows)]).permutation(len(rows))
    if groups is None:
        leaves = _draw_rows(order, labels, is_heavy, fraction, mend)
    else:
        group = np.unique(groups[rows], return_inverse=True)[1]
        leaves = _draw_groups(order[order <= group.max()][group], labels, is_heavy, fraction, mend)
    return np.sort(rows[~leaves]), np.sort(rows[leaves])


def _draw_rows(order: Array, labels: Array, is_heavy: Array, fraction: float, mend: str) -> Array:
    order = order[np.argsort(labels[order], kind="stable")]
    candidates = order[1:][(np.diff(labels[order]) == 0) & ~is_heavy[order[1:]]]
    count = math.ceil(fraction * len(order))
    if not 2 <= count <= len(candidates):
        raise NothingToHoldOut(
            f"validation_fraction={fraction} of {len(order)} sample(s) leaves too few rows to "
            f"{'validate' if count < 2 else 'train'} on. Change it, {mend}."
        )
    # Even steps through rows that are sorted by class give each class its share.
    drawn = candidates[(2 * np.arange(count) + 1) * len(candidates) // (2 * count)]
    others = candidates[labels[candidates] != labels[drawn[0]]]
    if labels[drawn[0]] == labels[drawn[-1]] and len(others):
        drawn[-1] = others[0]
    leaves = np.zeros(len(order), bool)
    leaves[drawn] = True
    return leaves


def _draw_groups(group: Array, labels: Array, is_heavy: Array, fraction: float, mend: str) -> Array:
    """``group`` numbers the groups in a random order."""
    sizes, class_sizes = np.bincount(group), np.bincount(labels)
    wanted = max(2, math.ceil(fraction * len(group)))
    # Groups that fit come first, and then the others from the smallest up.
    queue = np.argsort(np.maximum(sizes, wanted), kind="stable")
    turn, sizes = np.argsort(queue)[group], sizes[queue]
    last_turn = np.zeros(len(class_sizes), np.intp)
    np.maximum.at(last_turn, labels, turn)
    may_leave = np.ones(len(sizes), bool)
    may_leave[last_turn[labels]] = may_leave[turn[is_heavy]] = False
    candidates = np.flatnonzero(may_leave)
    if sizes[candidates].sum() < 2:
        raise NothingToHoldOut(
            f"The {len(sizes)} group(s) leave too few rows to validate on, since every class must "
            f"keep a group to train on. Give finer groups, {mend}."
        )
    fitting = candidates[sizes[candidates] <= wanted]
    if sizes[fitting].sum() >= wanted:
        # A group stands for its rarest class.
        rarity = np.argsort(np.argsort(class_sizes, kind="stable"))
        kinds = np.full(len(sizes), len(rarity))
        np.minimum.at(kinds, turn, rarity[labels])
        candidates = fitting[_mixed(kinds[fitting], sizes[fitting])]
    totals = np.cumsum(sizes[candidates])
    count = 1 + np.where(totals < 2, np.inf, np.abs(totals - wanted)).argmin()
    leaves = np.isin(turn, candidates[:count])
    others = may_leave[turn] & (labels != labels[leaves][0])
    if np.ptp(labels[leaves]) == 0 and others.any():
        leaves |= turn == turn[others].min()
    return leaves


def _mixed(kinds: Array, sizes: Array) -> Array:
    """An order of groups in which every leading run has about the same share of each kind."""
    order = np.argsort(kinds, kind="stable")
    kinds, sizes, totals = kinds[order], sizes[order], np.bincount(kinds, sizes)
    middles = np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[kinds]
    mixed: Array = order[np.argsort(middles / totals[kinds], kind="stable")]
    return mixed


def given_rows(
    door: Callable[[Data], Array], X_val: Data, y_val: Data, weights: Data, stops_early: bool
) -> Array | None:
    """``X_val`` as the model's ``door`` reads it, or None if ``fit`` got no rows to validate on."""
    if X_val is None and y_val is None and weights is None:
        return None
    if X_val is None or y_val is None:
        raise ValueError("X_val and y_val must be given together.")
    if not stops_early:
        raise ValueError("X_val is only for early stopping, which is off. Set early_stopping=True.")
    try:
        return door(X_val)
    except ValueError as error:  # A door calls whatever it is given X.
        raise ValueError(f"X_val does not suit this fit. {error}") from None
