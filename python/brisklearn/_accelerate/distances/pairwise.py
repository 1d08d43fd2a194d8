"""Matrices of distances, and each row's nearest in another table."""

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.metrics import pairwise as theirs
from sklearn.metrics.pairwise import check_pairwise_arrays

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.distances.checks import (
    any_shape,
    are_sparse,
    dense_shape,
    measurable_rows,
    metric_for,
    require_partners,
    require_search_gain,
    require_sparse_search_gain,
)
from brisklearn._accelerate.distances.ties import has_ties
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.distances import Metric, of_one_kind
from brisklearn._numeric.search import Found, RowSearch
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

_EUCLIDEAN, _MANHATTAN, _COSINE = map(Metric, ("euclidean", "manhattan", "cosine"))
# scikit-learn gets these two from a matrix product, which is the faster on wider tables.
_MOST_COLUMNS = {"euclidean": 48, "cosine": 16}
_FEWEST_PARTNERS, _FEWEST_COSINE_PARTNERS, _FEWEST_SPARSE_PARTNERS = 2, 100, 20
# Among fewer rows, a Euclidean search spends its time on the queries' own upkeep.
_FEWEST_ROWS_SEARCHED, _FEWEST_SPARSE_ROWS_SEARCHED = 100, 1000
_DISTANCES_AT_ONCE = 1 << 21


def require_matrix_gain(X: Any, Y: Any, metric: Metric) -> None:
    if are_sparse(X, Y := X if Y is None else Y, metric.name):
        # Even if forced: tied neighbours are searched again through these, for their rounding.
        require(metric == _MANHATTAN, "a product of sparse matrices is faster")
        (n_partners, _), larger = sorted(map(any_shape, (X, Y)))
        require_partners(larger, n_partners, _FEWEST_SPARSE_PARTNERS)
        return
    (n_partners, n_columns), larger = sorted(map(dense_shape, (X, Y)))
    fewest = _FEWEST_COSINE_PARTNERS if metric == _COSINE else _FEWEST_PARTNERS
    require_partners(larger, n_partners, fewest)
    require_gain(n_columns <= _MOST_COLUMNS.get(metric.name, n_columns), "too many columns to gain")


def matrix_keeps_float32(name: str, n_jobs: int | None) -> bool:
    """SciPy measures the others, in float64, which only scikit-learn's threads narrow again."""
    return name in ("euclidean", "l2", "cosine") or effective_n_jobs(n_jobs) > 1


def distance_matrix(
    X: Any,
    Y: Any,
    metric: Metric,
    n_jobs: int | None = None,
    squared: bool = False,
    keeps_float32: bool = True,
) -> Array:
    threads = thread_count(n_jobs)
    is_square = Y is None or X is Y
    # Gaps are for scikit-learn to refuse or allow, and fall back below.
    X, Y = check_pairwise_arrays(X, Y, ensure_all_finite=False)
    rows = metric.prepare(measurable_rows(Y, metric, threads), is_query=False)
    queries = (
        metric.as_queries(rows)
        if is_square
        else metric.prepare(measurable_rows(X, metric, threads), is_query=True)
    )
    queries, rows = of_one_kind(queries, rows)

    def measure(block: Rows) -> Array:
        return metric.finish(
            _core.pairwise_distances(block, rows, metric.kernel, metric.p, threads, not squared)
        )

    if X.dtype == np.float32 and keeps_float32:
        distances = np.empty((X.shape[0], Y.shape[0]), np.float32)
        for block in row_blocks(X.shape[0], Y.shape[0], fewest=16, cells=_DISTANCES_AT_ONCE):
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
    return distance_matrix(X, Y, _MANHATTAN, keeps_float32=False)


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
    are_sparse(X, X if Y is None else Y, metric)  # It refuses "minkowski", whatever the power.
    require_matrix_gain(X, Y, measure)
    return distance_matrix(X, Y, measure, n_jobs, squared, matrix_keeps_float32(metric, n_jobs))


def _nearest(X: Any, Y: Any, axis: int, name: Any, options: dict[str, Any] | None) -> Found:
    metric, threads = metric_for(name, options), thread_count(None)
    if are_sparse(X, Y, name):
        return _nearest_sparse(*((X, Y) if axis else (Y, X)), metric, name)
    asking, searched = map(dense_shape, (X, Y) if axis else (Y, X))
    require_search_gain(searched, asking[0], metric)
    if metric in (_EUCLIDEAN, _COSINE):
        require_partners(asking, searched[0], _FEWEST_ROWS_SEARCHED)
    tables = check_pairwise_arrays(X, Y)
    queries, rows = (
        measurable_rows(table, metric, threads) for table in (tables if axis else tables[::-1])
    )
    index = RowSearch(metric.prepare(rows, is_query=False).view(), metric)
    distances, indices = index.nearest(queries, 1, threads)
    is_from_matrix = metric == _COSINE or not all(table.flags.c_contiguous for table in tables)
    dtype = queries.dtype if is_from_matrix and matrix_keeps_float32(name, None) else np.float64
    return distances.ravel().astype(dtype, copy=False), indices.ravel()


def _nearest_sparse(X: Any, Y: Any, metric: Metric, name: str) -> Found:
    threads = thread_count(None)
    require_sparse_search_gain(Y, X, metric)
    require_gain(Y.shape[0] >= _FEWEST_SPARSE_ROWS_SEARCHED, "too few rows on one side to gain")
    X, Y = check_pairwise_arrays(X, Y)
    queries, rows = (measurable_rows(table, metric, threads) for table in (X, Y))
    found = RowSearch(metric.prepare(rows, is_query=False), metric).nearest(queries, 2, threads)
    distances, indices = (each[:, 0].copy() for each in found)
    if (tied := has_ties(found[0])).any():
        their_search = original(theirs.pairwise_distances_argmin_min)
        indices[tied], distances[tied] = their_search(X[tied], Y, metric=name)
    return distances.astype(np.float64 if metric == _MANHATTAN else X.dtype, copy=False), indices


def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs)[::-1]


def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: Any = None
) -> Any:
    return _nearest(X, Y, axis, metric, metric_kwargs)[1]
