"""Naive Bayes for measurements."""

from dataclasses import KW_ONLY

import numpy as np

from brisklearn import _core
from brisklearn._numeric.bayes import Answer, Scorer, merged_moments
from brisklearn._numeric.rounding import EPSILON, rounding_between
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.types import Array, Rows
from brisklearn._runtime.valid import NonNegative, Values
from brisklearn.naive_bayes._base import Batch, NaiveBayes, checked_answer, one_for_each, shares_of

# The squares of smaller differences underflow.
_NARROWEST_RANGE = 1e-153
_LEAST_VARIANCE = float(np.finfo(np.float64).tiny)


class GaussianNB(NaiveBayes):
    """Models each feature as a normal distribution within each class.

    The units and offsets of the features do not change the predictions.

    Parameters
    ----------
    priors
        The probability of each class, in the order of ``classes_``. None means their frequencies.
    var_smoothing
        The share of each feature's own variance that is added to its variance in every class.
        Unless it is 0, the variance of a count or a flag in each class is also raised to at least
        1/12, or to the mean of the classes' variances if that is smaller.

    Attributes
    ----------
    theta_ : ndarray of shape (n_classes, n_features)
        The mean of each feature in each class.
    var_ : ndarray of shape (n_classes, n_features)
        Its variance, smoothed.
    epsilon_ : ndarray of shape (n_features,)
        What ``var_smoothing`` added to each feature's variances.
    class_prior_ : ndarray of shape (n_classes,)
        The probability of each class.

    Examples
    --------
    >>> model = GaussianNB().fit([[1.0], [1.2], [3.0], [3.4]], ["a", "a", "b", "b"])
    >>> model.predict([[1.3], [2.5]]).tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    priors: Values | None = None
    var_smoothing: NonNegative = 1e-9

    _N_TABLES = 20

    def _learn(self, batch: Batch, earlier: Array | None) -> None:
        self.class_prior_ = self._priors()
        rows, codes, weights, totals, threads = batch
        # Only the ratios count, and their products with squares must stay in range.
        if weights is not None and totals.any():
            weights = np.ldexp(weights, -np.frexp(totals.max())[1])
        found = _core.class_statistics(rows, codes, weights, len(totals), threads)
        with np.errstate(over="ignore", invalid="ignore"):
            if earlier is not None:
                found = _merged(self._statistics, earlier, found, totals)
            self._statistics: Array = found
            self._smooth(rows.dtype == np.float32)
        if not (fits := np.isfinite(self.var_).all(axis=0)).all():
            fits = fits if (own := np.isfinite(found[1]).all(axis=0)).all() else own
            raise ValueError(f"The variance of column {fits.argmin()} of X overflows. Rescale it.")

    def _priors(self) -> Array:
        if self.priors is None:
            return shares_of(self.class_count_)
        priors = one_for_each(self.priors, "priors", len(self.classes_), "classes")
        if not np.isclose(priors.sum(), 1):
            raise ParameterError(f"The sum of the priors should be 1; got {priors.sum():g}.")
        return priors

    def _smooth(self, is_single: bool) -> None:
        means, variances, lowest, second, highest = self._statistics
        low, high = lowest.min(axis=0), highest.max(axis=0)
        is_constant = high <= low
        if (~is_constant & (high - low < 1e-5 * np.abs(high))).any():
            is_constant |= rounding_between(low, high, is_single) > 0
        if (is_tiny := ~is_constant & (high - low < _NARROWEST_RANGE)).any():
            raise ValueError(
                f"Column {is_tiny.argmax()} of X varies by less than {_NARROWEST_RANGE:g}, too "
                "little for its squares to be told from zero. Rescale it."
            )
        shares = shares_of(self.class_count_)
        scale = _total_variances(means, variances, shares)
        largest = scale[~is_constant].max(initial=0) or 1.0
        # A pixel that is seldom lit has a tiny variance, but the range of any other.
        scale = np.where((lowest == highest).any(axis=0), ((high - low) / 2) ** 2, scale)
        scale[is_constant] = largest
        self.epsilon_ = self.var_smoothing * scale
        least = np.maximum(EPSILON**2 * scale, _LEAST_VARIANCE)
        if self.var_smoothing:
            # Without this limit, a flag that marks a rare class could not outweigh the prior.
            pooled = (shares[:, np.newaxis] * variances).sum(axis=0)
            floors = np.minimum(_steps(lowest, second, highest) ** 2 / 12, pooled)
            variances = np.maximum(variances, floors)
        self.theta_, self.var_ = means.copy(), np.maximum(variances + self.epsilon_, least)
        self._is_constant = is_constant

    def _scorer(self, is_ignored: Array | bool) -> Scorer:
        priors = frozen(self.class_prior_)
        # A class without samples has no density.
        if (possible := priors * (self.class_count_ > 0)).any():
            priors = possible
        return Scorer.normal(frozen(self.theta_), frozen(self.var_), priors, is_ignored)

    def _score_rows(self, rows: Rows, kind: Answer, threads: int) -> Array:
        scorers: dict[bool, Scorer] = self._native(dict)
        # A constant column adds the same to each class, which could drown all other terms.
        if (is_joint := kind == "joint") not in scorers:
            scorers[is_joint] = self._scorer(False if is_joint else self._is_constant)
        return checked_answer(scorers[is_joint], rows, kind, threads)


def _steps(lowest: Array, second: Array, highest: Array) -> Array:
    """Each column's least gap between the low values of classes; 0 if it does not go in steps.

    Measurements do not tie, so the sign of steps is that two classes reach the very same end.
    """
    at_ends = lowest == lowest.min(axis=0), highest == highest.max(axis=0)
    has_steps = (np.sum(at_ends, axis=1) > 1).any(axis=0)
    within = np.where(second < np.inf, second - lowest, np.inf).min(axis=0)
    above = lowest - lowest.min(axis=0)
    between = np.where(above > 0, above, np.inf).min(axis=0)
    return np.where(has_steps & (within < np.inf), np.minimum(within, between), 0)


def _total_variances(means: Array, variances: Array, shares: Array) -> Array:
    shares = shares[:, np.newaxis]
    offsets = np.where(shares > 0, means - means[shares.argmax()], 0)
    offsets -= (shares * offsets).sum(axis=0)
    return np.asarray((shares * (variances + offsets**2)).sum(axis=0))


def _merged(ours: Array, our_totals: Array, theirs: Array, their_totals: Array) -> Array:
    """The ``class_statistics`` of two sets of rows together."""
    mean, variance, lowest, second, highest = ours
    runner_up = np.where(lowest == theirs[2], np.inf, np.maximum(lowest, theirs[2]))
    return np.array(
        [
            *merged_moments(mean, variance, our_totals, theirs[0], theirs[1], their_totals),
            np.minimum(lowest, theirs[2]),
            np.minimum(runner_up, np.minimum(second, theirs[3])),
            np.maximum(highest, theirs[4]),
        ]
    )
