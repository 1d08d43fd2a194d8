"""The confusion matrix, with the classes that its rows and columns stand for."""

from __future__ import annotations

from typing import Literal

import numpy as np

from brisklearn._input.labels import LabelPair, check_label_list, positions
from brisklearn._runtime.errors import listing
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data

# A matrix of more classes takes over 3 GB, and means that the labels are really identifiers.
MOST_CLASSES = 20_000
Normalize = Literal["true", "pred", "all"] | None


def labelled_confusion(pair: LabelPair, labels: Data, normalize: Normalize) -> tuple[Array, Array]:
    """The classes, and their confusion matrix."""
    classes, true, predicted = pair.classes, pair.true, pair.predicted
    if labels is not None:
        classes = check_label_list(labels, pair.classes)
        place = positions(pair.classes, classes)
        true, predicted = place[true], place[predicted]
        if true.min() == len(classes):
            raise ValueError(f"None of labels ({listing(classes)}) occurs in y_true.")
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"A confusion matrix is limited to {MOST_CLASSES:,} classes, and these labels have "
            f"{len(classes):,}. Choose some with labels=."
        )
    require_memory(16 * len(classes) ** 2, "This confusion matrix", "Choose classes with labels=.")
    side = len(classes) + 1  # The last row and column collect the labels that were left out.
    weights = np.int64(1) if pair.weights is None else pair.weights
    cells = np.zeros(side * side, weights.dtype)
    np.add.at(cells, true * side + predicted, weights)
    matrix = cells.reshape(side, side)[:-1, :-1].copy()
    if normalize is None:
        return classes, matrix
    sums = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return classes, matrix / np.where(sums > 0, sums, 1)
