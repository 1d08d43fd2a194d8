"""How far predicted labels or clusters agree with the true ones, over all classes at once."""

from __future__ import annotations

import math

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.frames import is_sparse
from brisklearn._input.labels import LabelPair, Normalize, read_labels, refuse_multi_label
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights, encode_labels
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import checked
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning

# The row, column and size of the occupied cells of a table that may be too large to hold whole.
_Cells = tuple[Array, Array, Array]


@checked
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted correctly, or with ``normalize=False`` their number.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_labels)
        Labels, or multi-label indicators, of which a whole row must match.
    normalize : bool
        False gives the number of correct rows, or their weight, instead of the share.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> accuracy_score(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.75
    """
    pair = LabelPair(y_true, y_pred, sample_weight)
    return weighted_mean(pair.correct(), pair.weights, normalize)


def weighted_mean(values: Array, weights: Array | None, normalize: bool = True) -> float:
    """The mean over rows; without ``normalize``, the sum."""
    if weights is None:
        return float(values.sum() / (len(values) if normalize else 1))
    return float((values * weights).sum() / (weights.sum() if normalize else 1))


@checked
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in ``y_true``, so that a rare class counts fully.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    adjusted : bool
        Rescale so that guessing scores 0.

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    pair = LabelPair(y_true, y_pred, sample_weight, "balanced_accuracy_score")
    correct, predicted, actual = pair.totals()
    present = actual > 0
    if predicted[~present].any():
        strangers = listing(pair.classes[~present & (predicted > 0)])
        warn(DataWarning, f"y_pred contains classes not in y_true: {strangers}.")
    score = float(np.mean(correct[present] / actual[present]))
    if not adjusted:
        return score
    chance = 1 / int(present.sum())
    if chance == 1:
        warn(UndefinedMetricWarning, "y_true has only one class, so the adjusted score is NaN.")
        return math.nan
    return (score - chance) / (1 - chance)


@checked
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: Normalize = None,
) -> Array:
    """Count the rows of each true class (down) by predicted class (across).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    labels : array-like of shape (n_classes,), optional
        The classes to count, in order. By default all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    normalize : {"true", "pred", "all"}, optional
        Make each row, each column or the whole matrix sum to 1.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)

    Examples
    --------
    >>> confusion_matrix(["no", "no", "yes"], ["no", "yes", "yes"])
    array([[1, 1],
           [0, 1]])
    """
    pair = LabelPair(y_true, y_pred, sample_weight, "confusion_matrix")
    matrix = pair.confusion(labels, normalize)[1]
    counts_rows = sample_weight is not None and np.asarray(sample_weight).dtype.kind in "biu"
    if not counts_rows or normalize is not None:
        return matrix
    if 2**53 <= matrix.max() < 1.5 * 2**63:  # Rounded, so add again as integers.
        given = aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)[2]
        pair.weights = np.asarray(given).astype(np.uint64)
        matrix = pair.confusion(labels, None)[1]
    return matrix.astype(np.int64 if matrix.max() < 2**63 else np.float64)


def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted labels, from -1 to 1; 0 if either is constant.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> matthews_corrcoef([0, 0, 1, 1], [1, 1, 0, 0])
    -1.0
    """
    totals = LabelPair(y_true, y_pred, sample_weight, "matthews_corrcoef").totals()
    if np.count_nonzero(totals[1:], axis=1).min() < 2:
        return 0.0
    # A power of two keeps the squares in range and the counts exact.
    correct, predicted, actual = np.ldexp(totals, -math.frexp(totals.max())[1])
    whole = actual.sum()
    covariance = correct.sum() * whole - (actual * predicted).sum()
    spreads = [(side * (side.sum() - side)).sum() for side in (actual, predicted)]
    return float(covariance / math.sqrt(spreads[0] * spreads[1]))


def _cluster_codes(y: Data, name: str, n_rows: int | None = None) -> Array:
    labels = refuse_multi_label(read_labels(y, name, n_rows), "A comparison of clusterings")
    return encode_labels(labels, np.intp)[1]


def _cross(first: Data, second: Data, weights: Data) -> _Cells:
    first, second, weights = aligned(labels_true=first, labels_pred=second, sample_weight=weights)
    rows = _cluster_codes(first, "labels_true")
    columns = _cluster_codes(second, "labels_pred", len(rows))
    width = int(columns.max()) + 1
    cells, codes = encode_labels(rows * width + columns, np.intp)
    sizes = np.bincount(codes, check_weights(weights, len(rows)))
    return *np.divmod(cells[sizes > 0], width), sizes[sizes > 0]


def _read_table(contingency: Data) -> _Cells:
    from scipy import sparse

    if not is_sparse(contingency):
        contingency = check_matrix(contingency, "contingency", dtype=np.float64)
    rows, columns, sizes = sparse.find(contingency)
    check_weights(sizes, len(sizes), "contingency")
    return rows, columns, sizes.astype(np.float64)


def adjusted_rand_score(labels_true: Data, labels_pred: Data) -> float:
    """How often two clusterings agree on whether a pair of rows belongs together.

    It is 1 for the same groups under any names, and near 0 for unrelated ones.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        Two labellings of the same rows, such as known classes and clusters.

    Examples
    --------
    >>> adjusted_rand_score(["a", "a", "b"], [7, 7, 2])
    1.0
    """
    rows, columns, sizes = _cross(labels_true, labels_pred, None)

    def pairs(counts: Array) -> int:
        whole = counts.astype(np.int64)
        return int((whole * (whole - 1) // 2).sum())

    # Python's integers, since the products pass 2**63 from about 80,000 rows.
    in_both, in_all = pairs(sizes), pairs(sizes.sum(keepdims=True))
    in_first, in_second = (pairs(np.bincount(side, sizes)) for side in (rows, columns))
    room = (in_first + in_second) * in_all - 2 * in_first * in_second
    return 2 * (in_both * in_all - in_first * in_second) / room if room else 1.0


def mutual_info_score(
    labels_true: Data, labels_pred: Data, *, contingency: Data = None, sample_weight: Data = None
) -> float:
    """How much one labelling tells about another, in nats.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        Two labellings of the same rows, such as known classes and clusters.
    contingency : array-like or sparse matrix of shape (n_classes, n_clusters), optional
        Counts to use in place of the labels, which may then be None.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> round(mutual_info_score([0, 0, 1, 1], ["b", "b", "a", "a"]), 4)
    0.6931
    """
    if contingency is None:
        rows, columns, sizes = _cross(labels_true, labels_pred, sample_weight)
    elif sample_weight is None:
        rows, columns, sizes = _read_table(contingency)
    else:
        raise ValueError("sample_weight cannot apply to contingency; put the weights in its cells.")
    if np.ptp(rows) == 0 or np.ptp(columns) == 0:
        return 0.0
    shares = sizes / sizes.sum()
    row_shares, column_shares = (np.bincount(side, shares)[side] for side in (rows, columns))
    return max(0.0, float((shares * np.log(shares / row_shares / column_shares)).sum()))
