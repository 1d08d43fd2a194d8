"""The local outlier factor."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._numeric.search import Found
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Range, Unsupported
from brisklearn.base import OutlierMixin
from brisklearn.neighbors._duplicates import (
    neighborhood_radii,
    warn_of_near_duplicates,
    without_rounding,
)
from brisklearn.neighbors._search import NeighborSearch

_USUAL_OFFSET = -1.5
# Stands for infinity, which metrics and quantiles refuse. Sums of it stay finite.
_LARGEST_FACTOR = 1e290

_for_new_samples = available_if(
    lambda model: model.novelty,
    "Set novelty=True to score new samples. For the training samples, use fit_predict or "
    "negative_outlier_factor_.",
)


class LocalOutlierFactor(OutlierMixin, NeighborSearch):
    """Finds outliers: the samples whose local density is lower than that of their neighbours.

    A sample's factor is its neighbours' density over its own, so about 1 inside a cluster of any
    density. Where more samples are equal than there are neighbours, their density is measured to
    the nearest distinct samples, and stays finite.

    Parameters
    ----------
    n_neighbors
        How many neighbours each sample is compared with. A group of outliers that is larger than
        this counts as a cluster.
    contamination
        The share of the training samples that count as outliers. With "auto", outliers are those
        whose factor exceeds 1.5.
    novelty
        False gives ``fit_predict``, for the training samples. True gives ``predict``,
        ``decision_function`` and ``score_samples``, for new samples.
    leaf_size
        Accepted for compatibility; it has no effect.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        Minus each training sample's factor: the lower, the more unusual.
    offset_ : float
        The score below which a sample is an outlier.
    n_neighbors_ : int
        ``n_neighbors``, or the number of other samples if that is less.

    Examples
    --------
    >>> model = LocalOutlierFactor(2)
    >>> model.fit_predict([[0], [1], [2], [3], [30]]).tolist()
    [1, 1, 1, 1, -1]
    >>> model.negative_outlier_factor_.round(1).tolist()
    [-1.0, -1.0, -1.0, -1.0, -18.3]
    """

    n_neighbors: Count | Unsupported[None] = 20
    _: KW_ONLY
    leaf_size: Count = 30
    contamination: Literal["auto"] | Annotated[float, Range(0, 0.5, "(]")] = "auto"
    novelty: bool = False

    def fit(self, X: Data, y: Data = None) -> Self:
        """Store the samples of ``X``, of shape (n_samples, n_features), and score each."""
        self._store_rows(X)
        n_rows = self.n_samples_fit_
        if n_rows < 2:
            raise ValueError("X has only 1 sample, which has no neighbours to be compared with.")
        assert self.n_neighbors is not None
        if self.n_neighbors > n_rows:
            warn(
                UserWarning,
                f"n_neighbors={self.n_neighbors} is more than the {n_rows} samples, so each is "
                "compared with all others, and none will stand out. Lower n_neighbors.",
            )
        k = min(self.n_neighbors, n_rows - 1)
        found = without_rounding(self._nearest(None, k), self._metric())
        self.n_neighbors_ = k
        self._radii = neighborhood_radii(self._rows, self._metric(), found, self.n_jobs)
        self._reaches = self._mean_reaches(found)
        self.negative_outlier_factor_ = scores = self._scores(self._reaches, found[1])
        warn_of_near_duplicates(-scores, self._reaches)
        share = self.contamination
        self.offset_ = (
            _USUAL_OFFSET if isinstance(share, str) else float(np.quantile(scores, share))
        )
        return self

    def _mean_reaches(self, found: Found) -> Array:
        """The inverse densities. No row counts as nearer to another than the radius of that."""
        reaches = self._radii[found[1]]
        np.maximum(reaches, found[0], out=reaches)
        if not np.isfinite(longest := reaches.max()):
            raise ValueError("The distances between the samples overflow. Scale the features down.")
        if longest < _LARGEST_FACTOR:
            return np.asarray(reaches.mean(axis=1))
        return np.asarray((reaches / reaches.shape[1]).sum(axis=1))

    def _scores(self, reaches: Array, neighbors: Array) -> Array:
        ratios = self._reaches[neighbors]
        with np.errstate(all="ignore"):
            np.divide(reaches[:, np.newaxis], ratios, out=ratios)
            factors = ratios.mean(axis=1)
        # Only among rows that are all equal is a reach 0.
        return -np.where(np.isnan(factors), 1, np.minimum(factors, _LARGEST_FACTOR))

    @available_if(
        lambda model: not model.novelty, "Set novelty=False to label the training samples."
    )
    def fit_predict(self, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return -1 for each outlier and 1 for each other sample."""
        self.fit(X, **fit_params)
        return np.where(self.negative_outlier_factor_ < self.offset_, -1, 1)

    @_for_new_samples
    def score_samples(self, X: Data) -> Array:
        """Minus the factor of each new sample: the lower, the more unusual.

        A training sample would be its own neighbour here; see ``negative_outlier_factor_``.
        """
        check_fitted(self)
        found = without_rounding(self._nearest(X, self.n_neighbors_), self._metric())
        return self._scores(self._mean_reaches(found), found[1])

    @_for_new_samples
    def decision_function(self, X: Data) -> Array:
        """``score_samples`` minus ``offset_``, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    @_for_new_samples
    def predict(self, X: Data = None) -> Array:
        """-1 for each outlier and 1 for each other sample. ``X`` defaults to the training ones."""
        return np.where(self.decision_function(X) < 0, -1, 1)
