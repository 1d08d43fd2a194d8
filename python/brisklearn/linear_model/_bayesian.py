"""A linear classifier that averages over all the boundaries that the data allows."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn._base.linear import read_classes
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._numeric.design import dense_rows
from brisklearn._numeric.links import sigmoid
from brisklearn._numeric.moments import column_moments
from brisklearn._numeric.rounding import constant_columns
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Range, Seed, Verbose
from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import _boundary_sampler as sampling
from brisklearn.linear_model._columns import FAR, middles, typical_spreads

_DEFAULT_DRAWS = {"mcmc": 4000, "prior": 200_000}
# With this many, a probability's standard error from sampling is at most 0.05.
_FEWEST_EFFECTIVE = 100
# In deviations from the mean.
_FARTHEST = 1e100


class BayesianLinearClassifier(ClassifierMixin, BaseEstimator):
    """A Bayesian classifier for two classes, which averages over linear boundaries w·x + b.

    The prior is a normal distribution on ``w`` and ``b`` for standardised columns, so offsets and
    units do not matter. Extreme outliers are ignored when standardising. A constant feature gets
    the coefficient 0. A sparse ``X`` is accepted, and made dense for the fit.

    Parameters
    ----------
    likelihood
        "hard" gives a boundary likelihood 1 if it separates the classes, and 0 if not.
    prior_scale
        The prior's standard deviation. Under the hard likelihood it changes no prediction.
    sampler
        Markov chains, or draws from the prior weighted by their likelihood. The latter works only
        with few rows and columns.
    n_draws
        By default 4,000 from the chains after their warm-up, or 200,000 from the prior.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        A boundary is positive on the side of the second.
    coef_samples_ : ndarray of shape (n_kept, n_features)
        The sampled boundaries' ``w``, in the units of ``X``. Draws without weight are not kept.
    intercept_samples_ : ndarray of shape (n_kept,)
        Their ``b``.
    posterior_weights_ : ndarray of shape (n_kept,)
        Their weights, which sum to 1 and differ only for logistic draws from the prior.
    effective_sample_size_ : float
        How many independent draws the samples are worth. Below 100, ``fit`` warns.
    coef_ : ndarray of shape (1, n_features)
        The posterior mean of ``w``.
    intercept_ : ndarray of shape (1,)
        The posterior mean of ``b``.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = BayesianLinearClassifier(likelihood="hard", random_state=0)
    >>> model = model.fit([[0], [1], [5], [6]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[1], [3], [5]])[:, 0].round(1).tolist()
    [0.0, 0.5, 1.0]
    """

    _: KW_ONLY
    likelihood: Literal["logistic", "hard"] = "logistic"
    prior_scale: Annotated[float, Range(1e-6, 1e6, "[]")] = 2.5
    sampler: Literal["mcmc", "prior"] = "mcmc"
    n_draws: Count | None = None
    random_state: Seed = None
    verbose: Verbose = False

    def fit(self, X: Data, y: Data) -> Self:
        """Sample boundaries given ``X``, (n_samples, n_features), and ``y``, of two classes."""
        self._hard, prior_scale = self.likelihood == "hard", self.prior_scale
        n_draws = self.n_draws or _DEFAULT_DRAWS[self.sampler]
        matrix = fit_matrix(self, X, dtype=np.float64, sparse=True)
        self.classes_, codes = read_classes(y, matrix.shape[0])
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes: "
                f"{listing(self.classes_)}. Pass y == label to set one against the rest."
            )
        n_rows, n_columns = matrix.shape
        margins = sampling.N_CHAINS * n_rows * self._hard
        require_memory(
            40 * ((n_columns + 1) * (n_rows + n_columns + n_draws) + margins),
            f"{n_draws:,} draws for {n_rows:,} rows of {n_columns:,} columns",
            "Lower n_draws, or use fewer rows or columns.",
        )

        matrix = dense_rows(matrix)
        self._columns, self._centre, self._scale = _standardisation(matrix)
        sides = self._standardised(matrix) * (prior_scale * (2 * codes - 1))[:, np.newaxis]
        with single_threaded_blas():
            draws, weights, self.effective_sample_size_ = self._sample(sides, n_draws)
            self._boundaries, self.posterior_weights_ = prior_scale * draws, weights
            slopes = self._boundaries[:, :-1] / self._scale
            self.coef_samples_ = np.zeros((len(slopes), n_columns))
            self.coef_samples_[:, self._columns] = slopes
            self.intercept_samples_ = self._boundaries[:, -1] - slopes @ self._centre
            self.coef_ = weights[np.newaxis] @ self.coef_samples_
            self.intercept_ = weights[np.newaxis] @ self.intercept_samples_
        if self.effective_sample_size_ < _FEWEST_EFFECTIVE:
            warn(
                ConvergenceWarning,
                f"The {n_draws:,} draws are worth only {self.effective_sample_size_:.0f} "
                "independent ones, so the probabilities are rough. Raise n_draws"
                + (", or use sampler='mcmc'." if self.sampler == "prior" else "."),
            )
        return self

    def predict_proba(self, X: Data) -> Array:
        """The posterior probability of each class, (n_samples, 2)."""
        matrix = predict_matrix(self, X, dtype=np.float64, sparse=True)
        second = np.empty(matrix.shape[0])
        with single_threaded_blas():
            for part in sampling.blocks(len(second), len(self._boundaries)):
                margins = self._standardised(dense_rows(matrix[part])) @ self._boundaries.T
                votes = margins > 0 if self._hard else sigmoid(margins)
                second[part] = (votes * self.posterior_weights_).sum(axis=1)
        # The same sum as for a unanimous vote, which thus gives exactly 1.
        second /= self.posterior_weights_.sum()
        return np.column_stack([1 - second, second])

    def predict(self, X: Data) -> Array:
        """The more probable class of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likelier]
        return labels

    def _standardised(self, matrix: Array) -> Array:
        """The columns that vary, and a last one of ones for the intercept."""
        with np.errstate(over="ignore"):
            standard = (matrix[:, self._columns] - self._centre) / self._scale
        if not np.abs(standard).max(initial=0) < _FARTHEST:
            raise ValueError(
                "X holds values so large, or so far from the rest, that sums of them overflow. "
                "Rescale the columns, or replace those values."
            )
        return np.column_stack([standard, np.ones(len(matrix))])

    def _sample(self, sides: Array, n_draws: int) -> tuple[Array, Array, float]:
        """Boundaries, their weights, and how many independent draws they are worth."""
        posterior = (sampling.HardPosterior if self._hard else sampling.LogisticPosterior)(sides)
        random = np.random.default_rng(draw_seed(self.random_state))
        if self.sampler == "mcmc":
            draws, effective = sampling.sample_chains(posterior, n_draws, random, self.verbose)
            return draws, np.full(n_draws, 1 / n_draws), effective
        draws, weights = sampling.sample_prior(posterior, n_draws, random, self.verbose)
        return draws, weights, float(1 / np.square(weights).sum())

    _traits = with_traits(multi_class=False, sparse=True)


def _standardisation(matrix: Array) -> tuple[Array, Array, Array]:
    """The columns that vary, with their means and deviations, outliers aside."""
    moments = column_moments(matrix)
    centre, scale = moments.mean, moments.deviation
    varies = ~constant_columns(matrix, None, centre, scale)
    with np.errstate(over="ignore"):
        spreads = typical_spreads(matrix, varies)
    # The prior would otherwise forbid any slope that ordinary rows could show.
    if len(far := np.flatnonzero(varies & (scale / FAR > spreads))):
        values = matrix[:, far]
        is_near = np.abs(values - middles(values)) / FAR**2 <= spreads[far]
        near = column_moments(np.where(is_near, values, np.nan))
        centre[far], scale[far] = near.mean, np.maximum(near.deviation, spreads[far])
    return np.flatnonzero(varies), centre[varies], scale[varies]
