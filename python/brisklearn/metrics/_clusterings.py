"""Agreement between two ways of grouping the same rows."""

from __future__ import annotations

import numpy as np

from brisklearn._input.alignment import aligned
from brisklearn._input.frames import is_sparse
from brisklearn._input.labels import encode, read_labels, refuse_multi_label
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._runtime.types import Array, Data

# The row, column and size of the occupied cells of a table that may be too large to hold whole.
_Cells = tuple[Array, Array, Array]


def _cross(labels_true: Data, labels_pred: Data, sample_weight: Data) -> _Cells:
    labels_true, labels_pred, sample_weight = aligned(
        labels_true=labels_true, labels_pred=labels_pred, sample_weight=sample_weight
    )
    first = read_labels(labels_true, "labels_true")
    second = read_labels(labels_pred, "labels_pred", len(first))
    rows, columns = (
        encode(refuse_multi_label(labels, "A comparison of clusterings"))[1]
        for labels in (first, second)
    )
    weights = check_weights(sample_weight, len(first))
    width = int(columns.max()) + 1
    cells, codes = encode(rows * width + columns)
    sizes = np.bincount(codes, weights)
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
