"""Trustworthiness, without scikit-learn's three matrices of all pairs."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from brisklearn._accelerate.distances.checks import (
    any_shape,
    are_sparse,
    dense_shape,
    measurable_rows,
    metric_for,
    real_rows,
)
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.trustworthiness import rank_score
from brisklearn._runtime.threads import thread_count

# Tied distances are measured directly. With more entries than this in a row, scikit-learn's product
# of sparse matrices can then be the faster.
_MOST_ENTRIES = 12
# Each neighbour is measured directly, and rounding the rows costs as much as so many more.
_NEIGHBORS_FOR_ROUNDING = 20
# The columns that we measure directly while scikit-learn sorts one distance.
_COLUMNS_PER_RANK = 24
# With more neighbours than both of these, sorting all distances is the faster.
_FEW_NEIGHBORS, _SMALL_SHARE = 30, 0.05


def trustworthiness(
    X: Any, X_embedded: Any, *, n_neighbors: int = 5, metric: Any = "euclidean"
) -> Any:
    is_given = isinstance(metric, str) and metric == "precomputed"
    measure = Metric(metric) if is_given else metric_for(metric)
    n_rows, n_columns = dense_shape(X) if is_given else any_shape(X)
    require(dense_shape(X_embedded)[0] == n_rows, "a map with another number of rows")
    require(n_neighbors < n_rows / 2, "too many neighbours")
    most = max(_FEW_NEIGHBORS, _SMALL_SHARE * n_rows)
    require_gain(n_neighbors <= most, "too many neighbours to gain")
    if are_sparse(X, X, metric) and measure.kernel == "euclidean":
        require_gain(X.nnz <= _MOST_ENTRIES * n_rows, "a product of sparse matrices is faster")
    elif measure.kernel == "euclidean":
        work = (n_neighbors + _NEIGHBORS_FOR_ROUNDING) * n_columns
        require_gain(work <= _COLUMNS_PER_RANK * n_rows, "too many columns or neighbours to gain")
    threads = thread_count(None)
    rows = measurable_rows(check_array(X, accept_sparse="csr"), measure, threads)
    if is_given:
        require(n_rows == n_columns and rows.min() >= 0, "not a matrix of distances")
    places = real_rows(check_array(X_embedded), threads)
    return np.float64(rank_score(rows, places, int(n_neighbors), measure, None))
