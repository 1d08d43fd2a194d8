"""Counting positive and negative rows in order of score.

NumPy sorts values with vector instructions, several times faster than it finds their order. So
without weights nothing here calls argsort. Counts are integers or float64, never the scores' type.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn._runtime.types import Array


class Sweep(NamedTuple):
    """For each distinct score, from the highest down, the weight of the rows at or above it."""

    thresholds: Array
    true_positives: Array
    false_positives: Array


def sweep(positive: Array, scores: Array, weights: Array | None) -> Sweep:
    """Of one ranking of shape (n,), or of each row of unweighted ones of shape (n_rankings, n)."""
    if scores.ndim == 2:
        return _sweep_each(positive, scores)
    if weights is None:
        ordered = np.sort(scores)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        thresholds = ordered[starts]
        of_positives = np.sort(scores.compress(positive))
        hits = len(of_positives) - np.searchsorted(of_positives, thresholds)
        alarms = len(scores) - starts - hits
        return Sweep(thresholds[::-1], hits[::-1].astype(float), alarms[::-1].astype(float))
    if not weights.all():
        positive, scores, weights = (part[weights > 0] for part in (positive, scores, weights))
    order = np.argsort(scores)[::-1]
    ordered, positive, weights = scores[order], positive[order], weights[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    hits, alarms = (np.cumsum(weights * marked)[ends] for marked in (positive, ~positive))
    return Sweep(ordered[ends], hits, alarms)


def _sweep_each(positive: Array, scores: Array) -> Sweep:
    """Tied scores repeat their counts, so that all rankings keep the same length."""
    order = np.argsort(scores)[:, ::-1]
    ordered, positive = (np.take_along_axis(part, order, 1) for part in (scores, positive))
    last = scores.shape[1] - 1
    ends = np.where(ordered != np.roll(ordered, -1, 1), np.arange(last + 1), last)
    ends = np.minimum.accumulate(ends[:, ::-1], 1)[:, ::-1]
    hits = np.take_along_axis(positive.cumsum(1, float), ends, 1)
    return Sweep(ordered, hits, ends + 1 - hits)


def share_in_order(positive: Array, scores: Array) -> float:
    """The share of (positive, negative) pairs whose positive scores higher, a tie being half.

    Both classes must occur, and the scores must be floats.
    """
    n_positive = int(np.count_nonzero(positive))
    # The bits of a float sort like its magnitude. Shifting the sign out makes room for the label.
    keys = scores.view(f"u{scores.itemsize}") << 1
    keys |= positive
    below_zero = scores < 0
    if below_zero.any():
        upper, upper_positives, _ = _pairs_by_magnitude(keys.compress(~below_zero))
        lower, lower_positives, lower_negatives = _pairs_by_magnitude(keys.compress(below_zero))
        # Below zero the greater magnitude is the lower score.
        half_pairs = upper + 2 * (upper_positives + lower_positives) * lower_negatives - lower
    else:
        half_pairs = _pairs_by_magnitude(keys)[0]
    return half_pairs / (2 * n_positive * (len(scores) - n_positive))


def _pairs_by_magnitude(keys: Array) -> tuple[int, int, int]:
    """Twice the pairs in order plus the tied ones; then the numbers of positives and negatives."""
    keys.sort()
    ranks = np.flatnonzero((keys.astype(np.uint8) & 1).view(bool))
    in_order_or_tied = int(ranks.sum()) - len(ranks) * (len(ranks) - 1) // 2
    # Among equal scores the negatives come first: find where they give way to the positives.
    seams = np.flatnonzero(keys[1:] ^ keys[:-1] == 1) + 1
    tied_negatives = seams - np.searchsorted(keys, keys[seams - 1])
    tied_positives = np.searchsorted(keys, keys[seams], side="right") - seams
    tied = int((tied_negatives * tied_positives).sum())
    return 2 * in_order_or_tied - tied, len(ranks), len(keys) - len(ranks)
