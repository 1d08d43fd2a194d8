"""Metrics of each row's probabilities, read at its true class instead of through an indicator."""

from typing import Any

import numpy as np

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.metrics.reading import (
    averaged,
    read_classes,
    read_numbers,
    read_weights,
)
from brisklearn._runtime.types import Array

_COLUMNS = "columns of scores that do not match the classes"


def _read_probabilities(y_proba: Any, n_rows: int, n_classes: int) -> Array:
    """A column for each class, or for two classes perhaps a vector."""
    found = read_numbers(y_proba, n_rows, ndim=None)
    # scikit-learn keeps float32 only where it sees that type before converting.
    is_narrow = isinstance(getattr(y_proba, "dtype", None), np.dtypes.Float32DType)
    found = found if is_narrow else found.astype(np.float64, copy=False)
    require(found.min() >= 0 and found.max() <= 1, "values that are no probabilities")
    require(n_classes == (2 if found.ndim == 1 else found.shape[1]) > 1, _COLUMNS)
    if found.ndim == 2:
        # Half of scikit-learn's tolerance, so that the order of adding cannot matter.
        error = np.abs(np.einsum("ij->i", found) - 1).max()
        require(2 * error < np.finfo(found.dtype).eps ** 0.5, "probabilities that do not sum to 1")
    return found


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    **deprecated: Any,
) -> float:
    require(not deprecated, "y_pred, which is now y_proba")
    classes, codes = read_classes(y_true, labels)
    found = _read_probabilities(y_proba, len(codes), len(classes))
    weights = read_weights(sample_weight, len(codes))
    if found.ndim == 1:
        chances = np.where(codes, found, 1 - found)
    else:
        chances = found[np.arange(len(codes)), codes]
    least = np.finfo(found.dtype).eps
    return averaged(-np.log(chances.clip(least, 1 - least)), weights, normalize)


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    is_vector = np.ndim(y_proba) == 1
    classes, codes = read_classes(y_true, None if is_vector else labels)
    found = _read_probabilities(y_proba, len(codes), len(classes))
    if is_vector:
        if pos_label is None and not isinstance(classes[1], str):
            pos_label = classes[1]
        require(pos_label in classes, "pos_label is not one of two classes")
        truth = (codes == classes.index(pos_label)).astype(found.dtype)
        squares = ((1 - truth) - (1 - found)) ** 2 + (truth - found) ** 2
    else:
        errors = found.copy()
        errors[np.arange(len(codes)), codes] -= 1
        squares = np.square(errors, out=errors).sum(axis=1)
    score = averaged(squares, read_weights(sample_weight, len(codes)))
    halves = len(classes) == 2 if scale_by_half == "auto" else scale_by_half
    return score / 2 if halves else score


def top_k_accuracy_score(
    y_true: Any,
    y_score: Any,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    classes, codes = read_classes(y_true, labels)
    scores = read_numbers(y_score, len(codes), ndim=2)
    require(scores.shape[1] == len(classes), _COLUMNS)
    require(max(k, 2) < len(classes), "two classes, or no more than k")
    own = scores[np.arange(len(codes)), codes][:, np.newaxis]
    # Among equal scores, the later class ranks first.
    is_later = np.arange(len(classes)) > codes[:, np.newaxis]
    ranks = np.count_nonzero((scores > own) | ((scores == own) & is_later), axis=1)
    return averaged(ranks < k, read_weights(sample_weight, len(codes)), normalize)
