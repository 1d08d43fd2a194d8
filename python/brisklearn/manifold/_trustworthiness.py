"""How many of a map's neighbours are true ones."""

from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.distances import Metric, MetricName, check_precomputed
from brisklearn._numeric.trustworthiness import rank_score
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Count, Jobs, checked


@checked
def trustworthiness(
    X: Data,
    X_embedded: Data,
    *,
    n_neighbors: Count = 5,
    metric: MetricName = "euclidean",
    n_jobs: Jobs = None,
) -> float:
    """From 0 to 1, how far the rows that are neighbours on a map are also neighbours in ``X``.

    A neighbour on the map is penalised by how far its rank in ``X`` exceeds ``n_neighbors``.
    A random map scores about 0.5. Ranks are exact, with ties in the order of the rows. The time
    grows with the square of the number of rows, and the memory only in proportion.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows; with ``metric="precomputed"``, a dense matrix of their distances.
    X_embedded : array-like of shape (n_samples, n_components)
        Their coordinates on the map.
    n_neighbors : int
        How many neighbours of each row count. It must be less than half the number of rows.
    metric : str
        The distance between rows of ``X``. On the map it is the Euclidean.
    n_jobs : int, optional
        The number of threads; by default all usable cores.

    Examples
    --------
    >>> X = [[0, 0], [1, 0], [3, 0], [6, 1], [10, 0]]
    >>> trustworthiness(X, [[0], [1], [3], [6], [10]], n_neighbors=1)
    1.0
    """
    measure = Metric.parse(metric)
    is_precomputed = measure.name == "precomputed"
    rows = check_matrix(X, sparse=not is_precomputed, n_jobs=n_jobs)
    places = check_matrix(X_embedded, "X_embedded", sparse=True, n_jobs=n_jobs)
    if is_precomputed:
        check_precomputed(rows, square=True)
    if (n_samples := rows.shape[0]) != places.shape[0]:
        raise ValueError(f"X has {n_samples} rows, but X_embedded has {places.shape[0]}.")
    if n_neighbors >= n_samples / 2:
        raise ValueError(
            f"n_neighbors ({n_neighbors}) should be less than n_samples / 2 ({n_samples / 2})."
        )
    return rank_score(rows, places, n_neighbors, measure, n_jobs)
