"""Counting each row's votes, which are the codes of classes."""

import numpy as np

from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.types import Array

_VOTES_AT_ONCE = 1 << 16
# Up to this many classes for each vote, a box for every class is faster than sorting the votes.
_FEW_CLASSES = 16


def count_votes(codes: Array, weights: Array | None, n_classes: int) -> Array:
    cells = codes + n_classes * np.arange(len(codes))[:, None]
    flat = None if weights is None else weights.ravel()
    return np.bincount(cells.ravel(), flat, len(codes) * n_classes).reshape(-1, n_classes)


def ballot_boxes(codes: Array, n_classes: int) -> tuple[Array, int]:
    """A box for each vote, and the number of boxes, which does not grow with the classes.

    Within a row, boxes are in the order of the classes, and equal only for the same class.
    """
    if n_classes <= _FEW_CLASSES * codes.shape[1]:
        return codes, n_classes
    order = np.argsort(codes, axis=1)
    rising = np.take_along_axis(codes, order, axis=1)
    boxes = np.zeros_like(order)
    np.put_along_axis(boxes, order[:, 1:], (rising[:, 1:] > rising[:, :-1]).cumsum(axis=1), axis=1)
    return boxes, codes.shape[1]


def winning_codes(codes: Array, weights: Array | None, n_classes: int) -> Array:
    """Of equals, the lowest."""
    best = np.empty(len(codes), np.intp)
    for block in row_blocks(len(codes), codes.shape[1], cells=_VOTES_AT_ONCE):
        voted = codes[block]
        boxes, n_boxes = ballot_boxes(voted, n_classes)
        fullest = count_votes(boxes, None if weights is None else weights[block], n_boxes).argmax(
            axis=1
        )
        if boxes is not voted:
            fullest = voted[np.arange(len(voted)), (boxes == fullest[:, None]).argmax(axis=1)]
        best[block] = fullest
    return best
