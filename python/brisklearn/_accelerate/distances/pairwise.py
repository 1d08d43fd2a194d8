"""Matrices of distances, and each row's nearest in another table."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import check_pairwise_arrays

from brisklearn import _core
from brisklearn._accelerate.distances.checks import dense_shape, metric_for, real_rows
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.search import Found, RowSearch
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

_EUCLIDEAN, _MANHATTAN, _COSINE = map(Metric, ("euclidean", "manhattan", "cosine"))
# scikit-learn gets these two from a matrix product, which is the faster on wider tables.
_MOST_COLUMNS = {"euclidean": 48, "cosine": 16}
_FEWEST_ROWS = 1
_FEWEST_PAIRS = 1
_DISTANCES_AT_ONCE = 1 << 21


def require_matrix_gain(X: Any, Y: Any, metric: Metric) -> None:
    n_x, n_columns = dense_shape(X)
    n_y = n_x if Y is None else dense_shape(Y)[0]
    require_gain(min(n_x, n_y) >= _FEWEST_ROWS and n_x * n_y >= _FEWEST_PAIRS)
    require_gain(n_columns <= _MOST_COLUMNS.get(metric.name, n_columns), "too many columns to gain")


def distance_matrix(
    X: Any, Y: Any, metric: Metric, n_jobs: int | None = None, squared: bool = False
) -> Array:
    threads = thread_count(n_jobs)
    X, Y = check_pairwise_arrays(X, Y)
    is_square = X is Y
    rows = metric.prepare(real_rows(Y, threads), is_query=False)
    queries = (
        metric.as_queries(rows)
        if is_square
        else metric.prepare(real_rows(X, threads), is_query=True)
    )

    def measure(block: Array) -> Array:
        return metric.finish(
            _core.pairwise_distances(block, rows, metric.kernel, metric.p, threads, not squared)
        )

    if X.dtype == np.float32 and metric in (_EUCLIDEAN, _COSINE):
        distances = np.empty((len(X), len(Y)), np.float32)
        for block in row_blocks(len(X), len(Y), fewest=16, cells=_DISTANCES_AT_ONCE):
            distances[block] = measure(queries[block])
    else:
        distances = measure(queries)
    if is_square:
        np.fill_diagonal(distances, 0)
    return distances


def euclidean_distances(
    X: Any,
    Y: Any = None,
    *,
    Y_norm_squared: Any = None,
    squared: bool = False,
    X_norm_squared: Any = None,
) -> Any:
    require(X_norm_squared is None and Y_norm_squared is None, "precomputed norms")
    require_matrix_gain(X, Y, _EUCLIDEAN)
    return distance_matrix(X, Y, _EUCLIDEAN, squared=squared)


def manhattan_distances(X: Any, Y: Any = None) -> Any:
    require_matrix_gain(X, Y, _MANHATTAN)
    return distance_matrix(X, Y, _MANHATTAN)


def cosine_distances(X: Any, Y: Any = None) -> Any:
    require_matrix_gain(X, Y, _COSINE)
    return distance_matrix(X, Y, _COSINE)


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: Any = True,
    **kwds: Any,
) -> Any:
    squared = metric in ("euclidean", "l2") and bool(kwds.pop("squared", False))
    measure = metric_for(metric, kwds)
    require_matrix_gain(X, Y, measure)
    return distance_matrix(X, Y, measure, n_jobs, squared)


def _nearest(X: Any, Y: Any, axis: int, name: Any, options: dict[str, Any] | None) -> Found:
    metric, threads = metric_for(name, options), thread_count(None)
    dense_shape(X), dense_shape(Y)
    tables = check_pairwise_arrays(X, Y)
    queries, rows = (real_rows(table, threads) for table in (tables if axis else tables[::-1]))
    index = RowSearch(metric.prepare(rows, is_query=False).view(), metric)
    distances, indices = index.nearest(queries, 1, threads)
    dtype = queries.dtype if metric == _COSINE else np.float64
    return distances.ravel().astype(dtype, copy=False), indices.ravel()


def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs)[::-1]


def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs)[1]
