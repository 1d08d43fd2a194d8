"""Distance matrices, and the silhouette, on the native kernels."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from brisklearn._input.alignment import column_names
from brisklearn._input.features import match_columns, record_columns
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._numeric.distances import Metric, check_precomputed, with_stored_zeros
from brisklearn._numeric.silhouette import silhouettes
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Seed, check_integer


def pairwise_distances(
    X: Data, Y: Data = None, metric: str = "euclidean", *, p: float = 2, n_jobs: int | None = None
) -> Array:
    """The distance from each row of ``X`` to each row of ``Y``, computed directly in float64.

    Parameters
    ----------
    X, Y : array-like or sparse matrices of shapes (n_x, n_features) and (n_y, n_features)
        ``Y=None`` means ``X``.
    metric : "euclidean", "manhattan", "chebyshev", "minkowski", "cosine" or "hamming"
        The kind of distance. With "precomputed", ``X`` holds the distances already.
        "haversine" takes latitude and longitude in radians, and gives radians.
    p : float
        The power of the Minkowski distance.
    n_jobs : int, optional
        The number of threads. None and -1 mean all usable cores.

    Returns
    -------
    array of shape (n_x, n_y)

    Examples
    --------
    >>> pairwise_distances([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    """
    measure = Metric.parse(metric, p)
    threads = thread_count(n_jobs)
    first = check_matrix(X, sparse=True)
    if measure.name == "precomputed":
        given: Array = with_stored_zeros(check_precomputed(first, square=Y is None), X)
        return given
    if Y is None:
        rows = measure.prepare(first, is_query=False)
        distances = measure.between(measure.as_queries(rows), rows, threads)
        np.fill_diagonal(distances, 0)
        return distances

    # Holds the columns of X, as an estimator would, so that those of Y are matched to them.
    columns: Any = SimpleNamespace()
    record_columns(columns, X, first.shape[1])
    try:
        Y = match_columns(columns, Y, expects_names=False)
    except ValueError:
        names = f"{column_names(X)} and {column_names(Y)}"
        raise ValueError(f"X and Y must have the same columns, got {names}.") from None
    second = check_matrix(Y, "Y", sparse=True)
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"X has {first.shape[1]} columns, but Y has {second.shape[1]}.")
    queries, rows = measure.prepare(first, is_query=True), measure.prepare(second, is_query=False)
    return measure.between(queries, rows, threads)


def _silhouette_input(X: Data, labels: Data, measure: Metric) -> tuple[Rows, Array]:
    matrix = check_matrix(X, sparse=True)
    if measure.name == "precomputed":
        own = check_precomputed(matrix, square=True).diagonal().max()
        if own > 100 * np.finfo(matrix.dtype).eps * matrix.max():  # More than rounding.
            raise ValueError("With metric='precomputed', the diagonal of X must be zero.")
    warn_of_other_order(X, labels=labels)
    return matrix, check_labels(labels, matrix.shape[0], "labels")


def _silhouettes(matrix: Rows, labels: Array, measure: Metric, threads: int) -> Array:
    clusters, codes = encode_labels(labels)
    n_rows = matrix.shape[0]
    if not 1 < len(clusters) < n_rows:
        raise ValueError(
            f"The silhouette needs from 2 to n_samples - 1 = {n_rows - 1} clusters, "
            f"but labels has {len(clusters)}."
        )
    return silhouettes(matrix, codes, measure, threads)


def _among(distances: Rows, kept: Array) -> Rows:
    return distances[kept][:, kept] if is_sparse(distances) else distances[np.ix_(kept, kept)]


def silhouette_samples(
    X: Data, labels: Data, *, metric: str = "euclidean", p: float = 2, n_jobs: int | None = None
) -> Array:
    """Each row's silhouette: (b − a) / max(a, b), from −1 to 1.

    Here a is the row's mean distance to the rest of its cluster, and b that to the nearest other
    cluster. A row alone in its cluster scores 0. Time grows with the square of the number of
    rows; memory does not.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, or with ``metric="precomputed"`` the square matrix of their distances.
    labels : array-like of shape (n_samples,)
        The cluster of each row.
    metric, p, n_jobs
        As in ``pairwise_distances``.

    Examples
    --------
    >>> silhouette_samples([[0], [1], [5]], ["a", "a", "b"])
    array([0.8 , 0.75, 0.  ])
    """
    measure = Metric.parse(metric, p)
    return _silhouettes(*_silhouette_input(X, labels, measure), measure, thread_count(n_jobs))


def silhouette_score(
    X: Data,
    labels: Data,
    *,
    metric: str = "euclidean",
    p: float = 2,
    sample_size: int | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of ``silhouette_samples``, over all rows or a random ``sample_size`` of them.

    Parameters
    ----------
    X, labels, metric, p, n_jobs
        As in ``silhouette_samples``.
    sample_size : int, optional
        Use only this many rows, which saves time on large data.
    random_state : int, RandomState, Generator or None
        The seed of the choice of those rows.

    Examples
    --------
    >>> round(silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 3)
    0.9
    """
    measure = Metric.parse(metric, p)
    matrix, labels = _silhouette_input(X, labels, measure)
    if sample_size is not None:
        count = check_integer("sample_size", sample_size, 1)
        kept = random_source(random_state).permutation(matrix.shape[0])[:count]
        matrix = _among(matrix, kept) if measure.name == "precomputed" else matrix[kept]
        labels = labels[kept]
    return float(_silhouettes(matrix, labels, measure, thread_count(n_jobs)).mean())
