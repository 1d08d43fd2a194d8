"""Mini-batch k-means."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._input.targets import check_weights, is_weightless
from brisklearn._numeric.kmeans import as_centres, in_units, largest_offset
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import Count, Natural, NonNegative
from brisklearn.cluster._nearest_centre import CentreClusterer, RowsInMemory, check_range
from brisklearn.exceptions import ConvergenceWarning

# Small clusters are looked for once this many rows for each cluster have come since the last look.
_ROWS_PER_REVIEW = 10


def _take(rows: Rows, picks: Array) -> Rows:
    return rows.take(picks, 0) if type(rows) is np.ndarray else rows[picks]


def _batch(rows: Rows, picks: Array) -> tuple[Rows, Array | None]:
    """The picked rows, and their weights. A batch as large as the table needs no copy."""
    if len(picks) < rows.shape[0]:
        return _take(rows, picks), None
    return rows, np.bincount(picks, minlength=len(picks)).astype(np.float64)


def _sampler(n_rows: int, weights: Array | None, seed: int) -> Callable[[int], Array]:
    """Draws rows with replacement, in proportion to their weights."""
    stream = np.random.default_rng([seed, 0, 1])
    if weights is None:
        return lambda count: stream.integers(n_rows, size=count)
    totals = np.cumsum(weights)
    totals /= totals[-1]
    # Sorted draws search faster, and read the rows in order.
    return lambda count: totals.searchsorted(np.sort(stream.random(count)), "right")


class _Trend:
    """The batches' inertia per row, smoothed over about a pass."""

    def __init__(self, batch_size: int, n_rows: int):
        self._rate, self._least = min(1.0, 2 * batch_size / (n_rows + 1)), math.inf
        self.level, self.steps_without_gain = math.nan, 0

    def add(self, inertia: float, step: int) -> None:
        # The first batch measures only the start, so the second begins anew.
        self.level = inertia if step <= 2 else self.level + self._rate * (inertia - self.level)
        if step <= 2 or self.level < self._least:
            self._least, self.steps_without_gain = self.level, 0
        else:
            self.steps_without_gain += 1


class MiniBatchKMeans(CentreClusterer):
    """k-means from small random batches, for very many rows or for rows that come in a stream.

    Each centre is the mean of all rows that were ever nearest to it. The inertia is usually a few
    percent above that of ``KMeans``. Every label is the exact nearest centre, and a tie goes to the
    first.

    Parameters
    ----------
    n_init
        The number of starts that ``fit`` compares on a sample; only the best is run. "auto" means
        3 for "random" or a function, and otherwise 1.
    max_iter
        The maximum number of passes over the data.
    batch_size
        The number of rows that ``fit`` draws for each step, in proportion to their weights.
    compute_labels
        Whether to label all rows at the end. If not, ``inertia_`` is estimated from the batches.
    tol
        Stop once a step's summed squared movement of the centres is at most this times the
        columns' mean variance. 0 turns this off.
    max_no_improvement
        Stop after this many steps in a row that did not lower the smoothed inertia.
    init_size
        The number of rows from which a start is chosen. None means three batches. If that is below
        ``n_clusters``, it is three times ``n_clusters``.
    reassignment_ratio
        A centre whose weight is below this share of the greatest moves to a random row.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centre of each cluster, in float64.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row of the last call. It needs ``compute_labels``.
    inertia_ : float
        The weighted sum of those rows' squared distances to their centres.
    n_iter_ : int
        The number of passes that ``fit`` began.
    n_steps_ : int
        The number of batches learned.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [5]])
    >>> model = model.partial_fit([[1], [10]]).partial_fit([[2], [12]])
    >>> model.cluster_centers_.ravel().tolist(), model.predict([[3], [9]]).tolist()
    ([1.5, 11.0], [0, 1])
    """

    _: KW_ONLY
    max_iter: Count = 100
    batch_size: Count = 1024
    compute_labels: bool = True
    tol: NonNegative = 0.0
    max_no_improvement: Natural | None = 10
    init_size: Count | None = None
    reassignment_ratio: NonNegative = 0.01

    _random_starts, _output_prefix, _is_spherical = 3, "minibatchkmeans", False
    _counts: Array  # the weight that each centre has been given
    n_steps_: int

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of ``X``, dense or sparse, of shape (n_samples, n_features)."""
        rows, threads = self._fit_rows(X), thread_count(self.n_jobs)
        n_rows = rows.shape[0]
        weights, unit = in_units(check_weights(sample_weight, n_rows))
        draw = self._start(rows, weights, self._count_starts(), threads)
        size = min(self.batch_size, n_rows)
        n_steps, trend = self.max_iter * n_rows // size, _Trend(size, n_rows)
        least_move = self.tol * _core.mean_variance(rows, threads) if self.tol else 0
        patience = math.inf if self.max_no_improvement is None else self.max_no_improvement
        with progress_bar(self.verbose, n_steps, "mini-batch k-means", "batch") as bar:
            for step in range(1, n_steps + 1):
                before = self.cluster_centers_.copy() if self.tol else None
                trend.add(self._learn(*_batch(rows, draw(size)), threads) / size, step)
                bar.update()
                is_still = before is not None and self._movement_from(before) <= least_move
                if step > 1 and (is_still or trend.steps_without_gain >= patience):
                    break
        self.n_iter_ = -(-self.n_steps_ * size // n_rows)
        total = n_rows if weights is None else float(weights.sum())
        # A draw stands for a row of the mean weight, which a later partial_fit must know.
        self._counts *= total / n_rows * unit
        if self.compute_labels:
            self._label(rows, weights, unit, threads)
            self._warn_of_empty_clusters()
        else:
            self._set_inertia(trend.level * total, rows, weights, unit, threads)
        return self

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """One step, with these rows as its batch. The first needs at least ``n_clusters`` rows."""
        is_first, threads = not is_fitted(self), thread_count(self.n_jobs)
        rows = self._fit_rows(X) if is_first else self._queries(X)
        if not is_first and is_weightless(sample_weight, rows.shape[0]):
            weights: Array | None = np.zeros(rows.shape[0])
        else:
            weights = check_weights(sample_weight, rows.shape[0])
        scaled, unit = in_units(weights)
        if is_first:
            self._start(rows, scaled, 1, threads)
        else:
            self.cluster_centers_ = self._centres().copy()
            self._counts = np.array(self._counts, np.float64)
        self._learn(rows, weights, threads)
        if self.compute_labels:
            self._label(rows, scaled, unit, threads)
        return self

    def _start(
        self, rows: Rows, weights: Array | None, n_starts: int, threads: int
    ) -> Callable[[int], Array]:
        """Choose the first centres. Returns the way to draw more rows."""
        n_rows, k = rows.shape[0], self.n_clusters
        self._require_room(n_rows)
        self._seed = draw_seed(self.random_state)
        draw, size = _sampler(n_rows, weights, self._seed), self.init_size or 3 * self.batch_size
        if (size := size if size >= k else 3 * k) < n_rows:
            sample, shares = _take(rows, draw(size)), None
        else:
            sample, shares = rows, weights
        starts = self._starts(RowsInMemory(sample, shares, False, threads), n_starts)
        cost = partial(_core.inertia, sample, shares)
        best = next(starts) if n_starts == 1 else min(starts, key=lambda each: cost(each, threads))
        self.cluster_centers_, self._counts = best.copy(), np.zeros(k)
        self.n_steps_ = self._rows_since_review = 0
        vars(self).pop("labels_", None)
        return draw

    def _learn(self, batch: Rows, weights: Array | None, threads: int) -> float:
        """One step, in place. Returns the batch's inertia before it."""
        self._rows_since_review += batch.shape[0]
        is_due = self._rows_since_review >= _ROWS_PER_REVIEW * len(self._counts)
        is_due = is_due or not self._counts.all()
        inertia = _core.learn_batch(batch, weights, self.cluster_centers_, self._counts, threads)
        self.n_steps_ += 1
        if is_due:
            self._rows_since_review = 0
            self._move_small_clusters(batch, weights)
        return inertia

    def _move_small_clusters(self, batch: Rows, weights: Array | None) -> None:
        counts = self._counts
        small = np.flatnonzero(counts < min(self.reassignment_ratio, 1) * counts.max())
        if len(small) == 0:
            return
        candidates = np.arange(batch.shape[0]) if weights is None else np.flatnonzero(weights)
        small = small[np.argsort(counts[small], kind="stable")][: len(candidates) // 2]
        stream = np.random.default_rng([self._seed, self.n_steps_, 2])
        picks = stream.choice(candidates, len(small), replace=False)
        self.cluster_centers_[small] = as_centres(_take(batch, picks))
        # With its own count, a centre would be moved again at the next look.
        counts[small] = np.delete(counts, small).min()

    def _movement_from(self, before: Array) -> float:
        steps = np.subtract(self.cluster_centers_, before, out=before)
        return float(np.einsum("ij,ij->", steps, steps))

    def _label(self, rows: Rows, weights: Array | None, unit: float, threads: int) -> None:
        self.labels_, cost = _core.labels_and_inertia(rows, weights, self.cluster_centers_, threads)
        self._set_inertia(cost, rows, weights, unit, threads)

    def _set_inertia(
        self, cost: float, rows: Rows, weights: Array | None, unit: float, threads: int
    ) -> None:
        offset_of = partial(largest_offset, rows, weights, threads=threads)
        check_range(cost, self.cluster_centers_, offset_of)
        self.inertia_ = cost * unit

    def _warn_of_empty_clusters(self) -> None:
        if self.inertia_ != 0:
            return
        if (n_found := np.count_nonzero(np.bincount(self.labels_))) < self.n_clusters:
            warn(
                ConvergenceWarning,
                f"MiniBatchKMeans found {n_found} distinct clusters, fewer than "
                f"n_clusters={self.n_clusters}: X has too few distinct rows.",
            )
