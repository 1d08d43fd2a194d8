"""Naive Bayes for counts and flags, such as the words of texts."""

from dataclasses import KW_ONLY

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import place_of_entry
from brisklearn._numeric.bayes import Answer, threshold_for
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Rows
from brisklearn._runtime.valid import NonNegative, Values, parameter
from brisklearn.naive_bayes._base import Batch, NaiveBayes, one_for_each, shares_of
from brisklearn.naive_bayes._limits import CountScorer, with_orders

_LEAST_UNFORCED_ALPHA = 1e-10


class _Counting(NaiveBayes):
    """Learns from the sums of each class's features.

    Parameters
    ----------
    alpha
        The count that is added to every feature in every class, or one for each feature. With 0,
        predictions are those of a vanishingly small ``alpha``.
    force_alpha
        If False, an ``alpha`` below 1e-10 is raised to that, with a warning.
    fit_prior
        Whether the classes' prior probabilities are their frequencies, rather than equal.
    class_prior
        Those probabilities, in the order of ``classes_``. They take the place of ``fit_prior``.

    Attributes
    ----------
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weighted sum of each feature in each class.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    """

    _: KW_ONLY
    alpha: NonNegative | Values = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Values | None = None

    _traits = with_traits(poor_score=True)

    def _learn(self, batch: Batch, earlier: Array | None) -> None:
        alphas = self._alphas()
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = np.log(self._priors())
        rows, codes, weights, totals, threads = batch
        counts, has_negative = _core.class_counts(
            rows, codes, weights, len(totals), threshold_for(rows, self._threshold()), threads
        )
        if has_negative:
            self._refuse_negative(rows)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if earlier is not None:
                counts += self.feature_count_
            self.feature_count_: Array = counts
            self.feature_log_prob_ = self._log_probabilities(alphas, threads)

    def _threshold(self) -> float | None:
        return None

    def _alphas(self) -> Array:
        if isinstance(self.alpha, float):
            alphas = np.full(self.n_features_in_, self.alpha)
        else:
            alphas = one_for_each(self.alpha, "alpha", self.n_features_in_, "features")
        if not self.force_alpha and alphas.min() < _LEAST_UNFORCED_ALPHA:
            warn(
                UserWarning, "alpha was raised to 1e-10. Pass force_alpha=True to keep it as given."
            )
            alphas = np.maximum(alphas, _LEAST_UNFORCED_ALPHA)
        return alphas

    def _priors(self) -> Array:
        if self.class_prior is None:
            return shares_of(self.class_count_ * self.fit_prior)
        priors = one_for_each(self.class_prior, "class_prior", len(self.classes_), "classes")
        if not priors.any():
            raise ParameterError("class_prior is 0 for every class; at least one must be positive.")
        return priors

    def _refuse_negative(self, rows: Rows) -> None:
        if is_sparse(rows):
            row, column = place_of_entry(rows, int((rows.data < 0).argmax()))
        else:
            row, column = divmod(int((rows < 0).argmax()), rows.shape[1])
        label = getattr(self, "feature_names_in_", range(rows.shape[1]))[column]
        raise ValueError(
            f"Negative values in data passed to {type(self).__name__}, which needs counts: X has "
            f"{rows[row, column]:g} in column {label!r} (first at row {row}). Use GaussianNB for "
            "measurements, and give a HashingVectorizer alternate_sign=False."
        )

    def _log_probabilities(self, alphas: Array, threads: int) -> Array:
        raise NotImplementedError

    def _scorer(self) -> CountScorer:
        raise NotImplementedError

    def _linear_scorer(self, totals: Array, log_priors: Array) -> CountScorer:
        weights = frozen(self.feature_log_prob_)
        if np.isinf(weights).any():
            weights = with_orders(weights, totals)
        return CountScorer.of(weights, np.zeros(len(weights)), log_priors, None)

    def _score_rows(self, rows: Rows, kind: Answer, threads: int) -> Array:
        return self._native(self._scorer).answer(rows, kind, threads)


def _log_shares(
    counts: Array, alphas: Array, totals: Array, n_outcomes: int, threads: int
) -> Array:
    """Where there is neither a count nor an alpha, all outcomes are alike."""
    if not np.isfinite(totals).all():
        raise ValueError("The sums of X overflow. Rescale X, or sample_weight.")
    logs = _core.log_shares(counts, alphas, totals, threads)
    logs[totals == 0] = -np.log(n_outcomes)
    return logs


def _log_frequencies(counts: Array, alphas: Array, threads: int) -> Array:
    return _log_shares(counts, alphas, counts.sum(axis=1) + alphas.sum(), len(alphas), threads)


class MultinomialNB(_Counting):
    """Models each class by the frequencies of its features: word counts, or TF-IDF weights.

    Attributes
    ----------
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of each feature's smoothed frequency in each class.

    Examples
    --------
    >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict_proba([[0, 1]]).round(2).tolist()
    [[0.2, 0.8]]
    """

    _traits = with_traits(positive_only=True)

    def _log_probabilities(self, alphas: Array, threads: int) -> Array:
        return _log_frequencies(self.feature_count_, alphas, threads)

    def _scorer(self) -> CountScorer:
        return self._linear_scorer(self.feature_count_.sum(axis=1), frozen(self.class_log_prior_))


class ComplementNB(_Counting):
    """Picks the class whose complement, all other classes together, fits a row worst.

    It suits word counts whose classes differ in size. The priors do not affect predictions,
    unless there is only one class.

    Parameters
    ----------
    norm
        Scale the weights of each class to a sum of 1.

    Attributes
    ----------
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The weights: minus the logarithm of each feature's smoothed frequency in the other classes.
    feature_all_ : ndarray of shape (n_features,)
        The weighted sum of each feature.

    Examples
    --------
    >>> model = ComplementNB().fit([[3, 0], [2, 1], [0, 3]], ["ham", "ham", "spam"])
    >>> model.predict([[1, 2]]).tolist()
    ['spam']
    """

    _: KW_ONLY
    norm: bool = False

    _traits = with_traits(positive_only=True)

    def _log_probabilities(self, alphas: Array, threads: int) -> Array:
        self.feature_all_ = self.feature_count_.sum(axis=0)
        weights = _log_frequencies(self.feature_all_ - self.feature_count_, alphas, threads)
        np.negative(weights, out=weights)
        if self.norm:
            sums = weights.sum(axis=1)
            # In the limit, infinite weights share the sum. A lone feature has it all.
            is_odd = np.isinf(sums) | (sums == 0)
            weights[is_odd] = weights[is_odd] == sums[is_odd, np.newaxis]
            weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _scorer(self) -> CountScorer:
        totals, log_priors = self.feature_count_.sum(axis=1), frozen(self.class_log_prior_)
        used = log_priors if len(totals) == 1 else np.zeros(len(totals))
        return self._linear_scorer(totals.sum() - totals, used)


class BernoulliNB(_Counting):
    """Models whether each feature is present. Unlike in ``MultinomialNB``, absence counts too.

    Parameters
    ----------
    binarize
        A feature is present if its value exceeds this. With None, ``X`` must hold 0 and 1, or
        probabilities.

    Attributes
    ----------
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of the smoothed probability that each feature is present in each class.

    Examples
    --------
    >>> model = BernoulliNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict_proba([[0, 7]]).round(2).tolist()
    [[0.2, 0.8]]
    """

    _: KW_ONLY
    binarize: NonNegative | None = 0.0

    def _threshold(self) -> float | None:
        threshold: float | None = parameter(self, "binarize")
        return threshold

    def _log_probabilities(self, alphas: Array, threads: int) -> Array:
        counts, totals = self.feature_count_, self.class_count_[:, np.newaxis]
        # The two are summed in different orders.
        if self.binarize is None and (is_over := counts > (1 + 1e-9) * totals).any():
            raise ValueError(
                f"With binarize=None, X must be between 0 and 1, but column "
                f"{is_over.any(axis=0).argmax()} is not. Set binarize to a threshold."
            )
        if alphas.min() == alphas.max():
            logs = _log_shares(counts, alphas, totals[:, 0] + 2 * alphas[0], 2, threads)
        else:
            smoothed = totals + 2 * alphas
            logs = np.log(np.where(smoothed > 0, (counts + alphas) / smoothed, 0.5))
        return np.asarray(np.minimum(logs, 0, out=logs))

    def _scorer(self) -> CountScorer:
        present = frozen(self.feature_log_prob_)
        with np.errstate(divide="ignore"):
            absent = np.log(-np.expm1(present))
        if np.isinf(present).any() or np.isinf(absent).any():
            present, absent = (with_orders(each, self.class_count_) for each in (present, absent))
        log_priors = frozen(self.class_log_prior_)
        return CountScorer.of(present - absent, absent.sum(axis=1), log_priors, self._threshold())
