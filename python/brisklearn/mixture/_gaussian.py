"""The Gaussian mixture."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, field
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._numeric.gaussians import (
    Mixture,
    factors_from_precisions,
    precisions_of,
    public_attributes,
    stacked,
)
from brisklearn._numeric.mixing import Estimate, Problem, Run
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import random_source
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import (
    Count,
    Jobs,
    Natural,
    NonNegative,
    Seed,
    Values,
    Verbose,
    check_integer,
)
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.mixture._settings import automatic_floor, given_start

# A component whose shares add up to less than this much of a row describes nothing.
_LEAST_TOTAL = 1e-6


class GaussianMixture(BaseEstimator):
    """Models the samples as draws from several normal distributions, fitted by EM.

    It gives soft clusters of any elliptical shape, a density, and new samples. All arithmetic is in
    float64. The same ``random_state`` gives the same initialisation as in scikit-learn.

    Parameters
    ----------
    n_components
        The number of normal distributions. ``bic`` helps to choose it.
    covariance_type
        Each component has a covariance matrix ("full"), a variance for each feature ("diag") or
        one variance ("spherical"); or all share one matrix ("tied").
    tol
        Stop once an iteration changes the mean log-likelihood by less than this.
    reg_covar
        Added to every variance, so that no component shrinks to a point. "auto" adds 1e-6, but for
        a feature whose own variance is less than that, 1e-6 times its variance. It also widens a
        covariance that would be singular in float64.
    max_iter
        The maximum number of iterations for each start. With 0, the start itself is the result.
    n_init
        The number of starts, of which the likeliest is kept.
    init_params
        Start from the clusters of k-means, from random membership probabilities, or from single
        samples: spread out ("k-means++") or drawn uniformly ("random_from_data").
    weights_init : array of shape (n_components,) or None
        The starting weights, in place of those of ``init_params``.
    means_init : array of shape (n_components, n_features) or None
        The starting means.
    precisions_init : array of the shape of ``covariances_``, or None
        The inverses of the starting covariances.
    warm_start
        Go on from the last fit, and ignore ``n_init``.
    verbose_interval
        Accepted for compatibility, with no effect.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        Each component's share of the samples.
    means_ : ndarray of shape (n_components, n_features)
        The components' centres.
    covariances_ : ndarray
        With k components and d features, its shape is (k, d, d) for "full", (d, d) for "tied",
        (k, d) for "diag" and (k,) for "spherical".
    precisions_ : ndarray
        The inverses of the covariances, in the same shape.
    precisions_cholesky_ : ndarray
        Factors U with ``U @ U.T`` the precision, in the same shape. Predictions use these.
    converged_ : bool
        Whether the start that was kept met ``tol``.
    n_iter_ : int
        The number of its iterations.
    lower_bound_ : float
        Its mean log-likelihood before the last iteration.
    lower_bounds_ : list of float
        The same before each iteration.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [2], [100], [104]])
    >>> sorted(model.means_.round(3).ravel().tolist()), model.weights_.round(3).tolist()
    ([1.0, 102.0], [0.5, 0.5])
    """

    n_components: Count = 1
    _: KW_ONLY
    covariance_type: Literal["full", "tied", "diag", "spherical"] = "full"
    tol: NonNegative = 1e-3
    reg_covar: Literal["auto"] | NonNegative = "auto"
    max_iter: Natural = 100
    n_init: Count = 1
    init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans"
    weights_init: Values | None = None
    means_init: Values | None = None
    precisions_init: Values | None = None
    random_state: Seed = None
    warm_start: bool = False
    verbose: Verbose = 0
    verbose_interval: Count = 10
    n_jobs: Jobs = None

    if TYPE_CHECKING:
        weights_: Array = field(init=False)
        means_: Array = field(init=False)
        covariances_: Array = field(init=False)
        precisions_: Array = field(init=False)
        precisions_cholesky_: Array = field(init=False)

    _traits = with_traits(kind="density_estimator")

    def fit(self, X: Data, y: Data = None) -> Self:
        """Fit the mixture to ``X``, of shape (n_samples, n_features)."""
        is_warm = self.warm_start and hasattr(self, "converged_")
        if is_warm:
            self._check_same_components()
        rows = (predict_matrix if is_warm else fit_matrix)(self, X, for_distances=True, min_rows=2)
        if len(rows) < self.n_components:
            raise ValueError(
                f"n_components={self.n_components} is more than the rows to fit, "
                f"n_samples={len(rows)}. Lower n_components."
            )
        with single_threaded_blas():
            run = self._best_run(rows, is_warm)
            mixture, covariances = run.estimate
            if not run.lower_bounds:
                mixture = mixture._replace(weights=mixture.weights / mixture.weights.sum())
            arrays = public_attributes(self.covariance_type, mixture, covariances)
        for name, array in arrays.items():
            setattr(self, name, array)
        self._kind: str = self.covariance_type
        self.converged_, self.n_iter_ = run.has_converged, len(run.lower_bounds)
        self.lower_bound_: float = run.lower_bound
        self.lower_bounds_ = run.lower_bounds
        if self.max_iter > 0:
            self._warn_of_shortfalls(len(rows))
        return self

    def _check_same_components(self) -> None:
        if (self.covariance_type, self.n_components) != (self._kind, len(self.means_)):
            raise ValueError(
                f"warm_start cannot go on from {len(self.means_)} {self._kind!r} components to "
                f"{self.n_components} {self.covariance_type!r} ones. Set warm_start=False."
            )

    def _best_run(self, rows: Array, is_warm: bool) -> Run:
        kind, threads = self.covariance_type, thread_count(self.n_jobs)
        floor = automatic_floor(rows, kind) if self.reg_covar == "auto" else self.reg_covar
        mends = self.reg_covar == "auto"
        problem = Problem(rows, self.n_components, kind, floor, threads, mends=mends)
        starts: Iterable[Estimate]
        if is_warm:
            n_starts, starts, earlier = 1, [Estimate(self._mixture())], self.lower_bound_
        else:
            given, source = given_start(self), random_source(self.random_state)
            # A start that is wholly given would only repeat the same run.
            n_starts = self.n_init if any(part is None for part in given) else 1
            width = automatic_floor(rows, kind) if self.reg_covar == 0 else floor
            draw = partial(problem.start, self.init_params, source, width)
            earlier, starts = -math.inf, (given.completed(draw) for _ in range(n_starts))
        with progress_bar(self.verbose, n_starts * self.max_iter, "EM", "iteration") as bar:

            def watch(mixture: Mixture, bound: float) -> None:
                bar.set_postfix(log_likelihood=bound, refresh=False)
                bar.update()

            return problem.best_run(starts, self.max_iter, self.tol, watch, earlier)

    def _warn_of_shortfalls(self, n_rows: int) -> None:
        if not self.converged_:
            warn(
                ConvergenceWarning,
                f"GaussianMixture did not converge in max_iter={self.max_iter} iterations. Raise "
                "max_iter or tol, or try other starts with n_init.",
            )
        if n_empty := np.count_nonzero(self.weights_ * n_rows < _LEAST_TOTAL):
            warn(
                ConvergenceWarning,
                f"{n_empty} of the {self.n_components} components hold no samples: X has too few "
                "distinct rows, or their start was far from all. Lower n_components.",
            )

    def fit_predict(self, X: Data, y: Data = None) -> Array:
        """Fit, and return the likeliest component of each row."""
        return self.fit(X).predict(X)

    def _mixture(self) -> Mixture:
        # Users do assign and edit these arrays, so they are read anew, and the core checks them.
        factors = stacked(self._kind, self.precisions_cholesky_, self.n_features_in_)
        if factors.ndim == 3 and not _core.are_upper_triangular(factors):
            with single_threaded_blas():
                factors = factors_from_precisions(precisions_of(factors))
        weights, means = (np.asarray(each, np.float64) for each in (self.weights_, self.means_))
        return Mixture(weights, means, factors)

    def _adopt_assigned_arrays(self) -> None:
        """Programs rebuild a mixture by assigning saved arrays to one that was never fitted."""
        if "_kind" not in vars(self) and "means_" in vars(self):
            self.n_features_in_, self._kind = np.shape(self.means_)[-1], self.covariance_type

    def _query(self, X: Data) -> tuple[Array, Mixture, int]:
        self._adopt_assigned_arrays()
        rows = predict_matrix(self, X, for_distances=True, allow_tiny=True)
        return rows, self._mixture(), thread_count(self.n_jobs)

    def predict(self, X: Data) -> Array:
        """The index of each row's likeliest component."""
        return _core.likeliest_components(*self._query(X))

    def predict_proba(self, X: Data) -> Array:
        """The probability of each component for each row, of shape (n_samples, n_components)."""
        rows, mixture, threads = self._query(X)
        n_bytes = 8.0 * len(rows) * mixture.weights.size
        require_memory(n_bytes, "These probabilities", "Pass fewer rows at a time.")
        return _core.mixture_probabilities(rows, mixture, threads)

    def score_samples(self, X: Data) -> Array:
        """The log of the density at each row. The lowest mark the most unusual rows."""
        return _core.mixture_log_densities(*self._query(X))

    def score(self, X: Data, y: Data = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Data) -> float:
        """The Bayesian information criterion on the rows of the fit. Lower is better."""
        densities = self.score_samples(X)
        return float(self._count_parameters() * math.log(len(densities)) - 2 * densities.sum())

    def aic(self, X: Data) -> float:
        """Akaike's information criterion. Lower is better; it favours more components than BIC."""
        return float(-2 * self.score_samples(X).sum() + 2 * self._count_parameters())

    def _count_parameters(self) -> int:
        k, d = np.shape(self.means_)
        matrix = d * (d + 1) // 2
        spreads = {"full": k * matrix, "tied": matrix, "diag": k * d, "spherical": k}[self._kind]
        return int(spreads + k * d + k - 1)

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """New rows drawn by ``random_state``, and the component of each, sorted by component."""
        self._adopt_assigned_arrays()
        check_fitted(self)
        count, d = check_integer("n_samples", n_samples, 1), self.n_features_in_
        require_memory(16.0 * count * d, f"{count:,} samples", "Lower n_samples.")
        source = random_source(self.random_state)
        spreads = stacked(self._kind, self.covariances_, d)
        counts = source.multinomial(count, self.weights_)
        rows = source.standard_normal((count, d))
        with single_threaded_blas():
            roots = np.sqrt(spreads) if spreads.ndim == 2 else np.linalg.cholesky(spreads)
            for index, part in enumerate(np.split(rows, counts.cumsum()[:-1])):
                root = roots[index % len(roots)]
                part[:] = self.means_[index] + (part * root if root.ndim == 1 else part @ root.T)
        return rows, np.repeat(np.arange(len(counts)), counts)
