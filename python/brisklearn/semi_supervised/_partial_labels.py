"""Labels of which some are unknown."""

from typing import Any

import numpy as np

from brisklearn._input.gaps import are_missing
from brisklearn._input.numbers import as_cells
from brisklearn._input.targets import check_labels, flatten_column, learn_classes
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array, Data
from brisklearn.base import ClassifierMixin

UNLABELLED = -1


class PartialLabelsMixin(ClassifierMixin):
    """Marks a classifier whose ``y`` may hold unlabelled rows, which no score counts."""

    def _labelled_rows(self, y: Data) -> Array:
        return _are_labels(as_cells(y, "y").ravel())

    def score(self: Any, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of the labelled rows whose label is predicted correctly."""
        from brisklearn.metrics import get_scorer

        return float(get_scorer("accuracy")(self, X, y, sample_weight))


def _are_labels(cells: Array) -> Array:
    if cells.dtype.kind in "biuf":
        return np.asarray((cells != UNLABELLED) & ~np.isnan(cells))
    # Among words, NumPy and read_csv turn the marker into a word too.
    cells = cells.astype(object)
    known = ~are_missing(cells)
    known[known] = (cells[known] != UNLABELLED) & (cells[known] != str(UNLABELLED))
    return known


def encode_partial_labels(y: Data, n_rows: int) -> tuple[Array, Array]:
    """The classes, and each row's position among them: UNLABELLED where ``y`` is -1 or a gap."""
    if n_rows == 0:
        raise ValueError("X is empty; it needs at least one row.")
    cells = flatten_column(as_cells(y, "y"))
    if cells.shape != (n_rows,):
        check_labels(y, n_rows)  # Says what is wrong with the shape.
    known = _are_labels(cells)
    if not known.any():
        raise ValueError("y has no labelled row: every value is -1 or NaN. Label a few.")
    classes, known_codes = learn_classes(check_labels(cells[known]))
    if len(classes) == 1 and not known.all():
        raise ValueError(
            f"The labelled rows of y hold only one class, {listing(classes)}. Label rows of "
            "another; and since -1 marks an unlabelled row, rename any class called -1."
        )
    codes = np.full(n_rows, UNLABELLED)
    codes[known] = known_codes
    return classes, codes


def decode_partial_labels(classes: Array, codes: Array) -> Array:
    """The labels, with -1 for the unlabelled rows, in a type that holds both."""
    labels: Array = classes[codes]
    unknown = codes == UNLABELLED
    if unknown.any():
        labels = labels if classes.dtype.kind in "if" else labels.astype(object)
        labels[unknown] = UNLABELLED
    return labels
