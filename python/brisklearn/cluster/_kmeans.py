"""k-means."""

from dataclasses import KW_ONLY
from typing import Literal, Self

import numpy as np

from brisklearn._input.targets import check_weights
from brisklearn._numeric.kmeans import (
    Problem,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import (
    Count,
    NonNegative,
)
from brisklearn.cluster._nearest_centre import CentreClusterer, RowsInMemory, check_range
from brisklearn.exceptions import ConvergenceWarning


class KMeans(CentreClusterer):
    """k-means clustering: each centre is the mean of the samples nearest to it.

    Every label is the exact nearest centre, and a tie goes to the first. A cluster that becomes
    empty restarts at the sample that is farthest from its own centre.

    Parameters
    ----------
    n_init
        The number of starts, of which the best is kept. "auto" means 10 for "random" or a
        function, and otherwise 1.
    max_iter
        The maximum number of iterations of one start.
    tol
        Stop once the centres' summed squared movement is at most this times the columns' mean
        variance, and is also small compared with the distances between the centres. The second test
        keeps outliers from ending the fit early.
    metric
        With "cosine", only the rows' directions count, and centres have length one.
    algorithm, copy_x
        Accepted for compatibility, with no effect. ``X`` is never changed.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centre of each cluster, in float64.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row.
    inertia_ : float
        The weighted sum of squared distances, or of cosine distances, to the centres.
    n_iter_ : int
        The number of iterations of the start that was kept.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [5]]).fit([[1], [2], [10], [12]])
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.tolist(), model.inertia_
    ([1.5, 11.0], [0, 0, 1, 1], 2.5)
    """

    _: KW_ONLY
    max_iter: Count = 300
    tol: NonNegative = 1e-4
    metric: Literal["euclidean", "cosine"] = "euclidean"
    copy_x: bool = True
    algorithm: Literal["lloyd", "elkan"] = "lloyd"

    _random_starts, _output_prefix = 10, "kmeans"

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``, dense or sparse, of shape (n_samples, n_features)."""
        self._is_spherical = self.metric == "cosine"
        problem, n_starts = self._problem(X, sample_weight), self._count_starts()
        self._require_room(problem.n_rows)
        with progress_bar(self.verbose, n_starts * self.max_iter, "k-means", "iteration") as bar:
            starts = self._starts(problem, n_starts)
            runs = (problem.run(start, self.max_iter, self.tol, bar.update) for start in starts)
            best = min(runs, key=lambda run: run.inertia)
        check_range(best.inertia, best.centres, problem.largest_offset)
        self.cluster_centers_, self.n_iter_ = best.centres, best.n_iter
        self.inertia_ = self._in_metric(best.inertia * problem.weight_unit)
        self.labels_ = self.predict(X) if best.labels is None else best.labels

        if (n_found := np.count_nonzero(best.occupancy)) < self.n_clusters:
            is_cut_short = best.n_iter == self.max_iter
            warn(
                ConvergenceWarning,
                f"KMeans found {n_found} distinct clusters, fewer than n_clusters={self.n_clusters}"
                f": {'it reached max_iter' if is_cut_short else 'X has too few distinct rows'}.",
            )
        return self

    def _problem(self, X: Data, sample_weight: Data) -> Problem:
        """The door of ``fit``, and all that differs for rows that are not in memory."""
        rows = self._fit_rows(X)
        weights = check_weights(sample_weight, rows.shape[0])
        return RowsInMemory(rows, weights, self._is_spherical, thread_count(self.n_jobs))
