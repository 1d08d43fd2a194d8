"""The Gaussian-process regressor."""

import math
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.numbers import as_array
from brisklearn._input.targets import check_targets
from brisklearn._numeric.columnwise import apply_steps
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.moments import exact_moments
from brisklearn._numeric.rounding import column_rounding, divisor_for, without_rounding
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import memory_limit, require_memory
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import (
    Count,
    Function,
    Natural,
    NonNegative,
    ProperShare,
    Seed,
    Unsupported,
    Values,
    checked,
)
from brisklearn.base import BaseEstimator, RegressorMixin, clone
from brisklearn.gaussian_process._algebra import ConstantKernel, Kernel, OwnKernel, WhiteKernel
from brisklearn.gaussian_process._likelihood import Observations, best_kernel
from brisklearn.gaussian_process._radial import Matern

# Without normalize_y, variances and their bounds must stay within float64.
_WIDEST_TARGET = 1e100
_FEWEST_DEGREES_OF_FREEDOM = 2


def _take_kernel_as_known(state: State) -> None:
    if "X_train_" in state:
        state["_rounding"] = np.zeros(state["X_train_"].shape[1])
        state["_widening"], state["_degrees_of_freedom"] = 1.0, math.inf


class GaussianProcessRegressor(RegressorMixin, BaseEstimator):
    """Fits a smooth function to scattered points, and gives the uncertainty of its predictions.

    Time grows with the cube of the number of rows and memory with its square, so it suits up to
    a few thousand. If the fit would run out of memory, it is refused at once.

    Parameters
    ----------
    kernel
        The covariance function, built from ``brisklearn.gaussian_process.kernels``. By default
        ``ConstantKernel * Matern + WhiteKernel``, with a length scale for each column.
    alpha : a number of at least 0, or an array of shape (n_samples,)
        A known noise variance. Like the kernel's variances, it is in units of the variance of
        ``y`` if ``normalize_y`` is set.
    optimizer
        How the hyperparameters are fitted. None keeps the kernel as given. With many of them,
        Newton steps come before L-BFGS-B.
    n_restarts_optimizer
        Further searches, from random hyperparameters.
    normalize_y
        Model each target after giving it mean 0 and variance 1. Predictions are in its own units.
    copy_X_train
        Has no effect: ``X`` is always copied.
    n_targets
        If given, ``y`` must have this many columns.
    random_state
        The seed of the restarts.

    Attributes
    ----------
    kernel_ : Kernel
        With the hyperparameters of greatest marginal likelihood.
    log_marginal_likelihood_value_ : float
        The logarithm of that likelihood.
    X_train_ : ndarray of shape (n_samples, n_features)
        A copy of the training rows.
    y_train_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        Their targets, normalised if ``normalize_y`` is set.
    L_ : ndarray of shape (n_samples, n_samples)
        The lower Cholesky factor of the training rows' covariance.
    alpha_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The weight of each training row in a prediction.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 6, 20).reshape(-1, 1)
    >>> model = GaussianProcessRegressor().fit(X, 100 + np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2).tolist()
    [101.0]
    """

    kernel: OwnKernel | None = None
    _: KW_ONLY
    alpha: NonNegative | Values = 1e-10
    optimizer: Literal["fmin_l_bfgs_b"] | Unsupported[Function] | None = "fmin_l_bfgs_b"
    n_restarts_optimizer: Natural = 0
    normalize_y: bool = True
    copy_X_train: bool = True
    n_targets: Count | None = None
    random_state: Seed = None

    _upgrades = (_take_kernel_as_known,)

    def fit(self, X: Data, y: Data) -> Self:
        """Learn from ``X``, (n_samples, n_features), and ``y``, (n_samples,) or with columns."""
        n_restarts = self.n_restarts_optimizer
        seed = draw_seed(self.random_state) if n_restarts else 0
        rows, self._rounding = _flattened(fit_matrix(self, X, for_distances=True))
        self.X_train_ = np.array(rows, np.float64)
        targets = check_targets(y, len(rows), two_d=True)
        is_single = as_array(y, "y").dtype == np.float32
        self.y_train_ = self._normalised(targets.astype(np.float32) if is_single else targets)
        self._noise = _check_noise(self.alpha, len(self.X_train_))
        data = self._observations()

        kernel = self._first_kernel(data)
        _refuse_too_many_rows(len(data.X), kernel)
        self._widening, self._degrees_of_freedom = 1.0, math.inf
        if kernel.theta.size and self.optimizer is not None:
            evidence = data.evidence_for(kernel)
            kernel = best_kernel(kernel, evidence, n_restarts, seed, from_given=bool(self.kernel))
            self._widening, self._degrees_of_freedom = _allowance(evidence, kernel.theta.size)
        try:
            self.L_, dual, self.log_marginal_likelihood_value_ = data.solve(kernel._within(data.X))
        except np.linalg.LinAlgError:
            raise np.linalg.LinAlgError(
                f"Under {kernel!r}, some rows of X are too alike to be told apart. Allow for "
                "noise: add a WhiteKernel to the kernel, or raise alpha."
            ) from None
        self.alpha_ = dual.reshape(self.y_train_.shape)
        self.kernel_ = kernel
        return self

    @checked
    def predict(self, X: Data, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean at each row; on request also the standard deviations or the covariance.

        Both are those of ``kernel_``, with the noise of a ``WhiteKernel`` but not ``alpha``. For
        ranges, use ``predict_interval``. With several targets, each result has a last axis for
        them.
        """
        if return_std and return_cov:
            raise ParameterError("Ask for return_std or return_cov, not both.")
        rows = self._queries(X)
        mean, variance = self._marginals(rows, with_variance=return_std)
        if return_std:
            return _squeezed(mean), _squeezed(np.sqrt(variance) * self._y_scale)
        if return_cov:
            covariance = self._covariance(rows)[..., np.newaxis] * self._y_scale**2
            return _squeezed(mean), _squeezed(covariance)
        return _squeezed(mean)

    @checked
    def predict_interval(self, X: Data, *, level: ProperShare = 0.95) -> tuple[Array, Array]:
        """``(lower, upper)``: where a new observation at each row falls with probability ``level``.

        It allows for the noise of a ``WhiteKernel``, and for ``alpha`` if that is one number, and
        for the error of the hyperparameters that were fitted.
        """
        from scipy.special import stdtrit

        rows = self._queries(X)
        mean, variance = self._marginals(rows, with_variance=True)
        noise = 0 if np.ndim(self._noise) else self._noise
        quantile = -stdtrit(self._degrees_of_freedom, (1 - level) / 2)
        margin = quantile * np.sqrt(self._widening * (variance + noise)) * self._y_scale
        return _squeezed(mean - margin), _squeezed(mean + margin)

    @checked
    def sample_y(self, X: Data, n_samples: Count = 1, random_state: Seed = 0) -> Array:
        """Joint draws at the rows: (n_rows, n_samples), or (n_rows, n_targets, n_samples)."""
        rows = self._queries(X)
        mean = self._marginals(rows, with_variance=False)[0]
        require_memory(24 * mean.size * n_samples, "These draws", "Lower n_samples.")
        variances, axes = np.linalg.eigh(self._covariance(rows))
        random = np.random.default_rng(draw_seed(random_state))
        normal = random.standard_normal((*mean.shape, n_samples))
        deviations = np.tensordot(axes * np.sqrt(variances.clip(0)), normal, 1)
        draws: Array = mean[..., np.newaxis] + deviations * self._y_scale[:, np.newaxis]
        return draws[:, 0] if mean.shape[1] == 1 else draws

    def log_marginal_likelihood(
        self, theta: Data = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """The log-likelihood of ``y_train_`` at ``theta``, by default that of ``kernel_``.

        With ``eval_gradient``, also its gradient. ``kernel_`` is never changed.
        """
        check_fitted(self)
        if theta is None and not eval_gradient:
            return self.log_marginal_likelihood_value_
        kernel = self.kernel_ if theta is None else self.kernel_.clone_with_theta(theta)
        kernel._check()
        data = self._observations()
        return (data.log_likelihood_and_gradient if eval_gradient else data.log_likelihood)(kernel)

    def _queries(self, X: Data) -> Array:
        rows = predict_matrix(self, X, dtype=np.float64)
        return without_rounding(rows, self.X_train_[0], 2 * self._rounding)

    def _normalised(self, y: Array) -> Array:
        columns = _flattened(y.reshape(len(y), -1))[0].astype(np.float64)
        count, largest = columns.shape[1], np.abs(columns).max()
        if self.n_targets not in (None, count):
            raise ValueError(f"n_targets is {self.n_targets}, but y has {count} column(s).")
        if self.normalize_y:
            moments = exact_moments(columns)
            self._y_mean, self._y_scale = moments.mean, divisor_for(moments.deviation, moments.mean)
        elif largest > _WIDEST_TARGET or 0 < largest < 1 / _WIDEST_TARGET:
            raise ValueError(f"y is of the order of {largest:.3g}, which needs normalize_y=True.")
        else:
            self._y_mean, self._y_scale = np.zeros(count), np.ones(count)
        steps = [(np.subtract, self._y_mean), (np.divide, self._y_scale)]
        return apply_steps(columns, steps).reshape(y.shape)

    def _observations(self) -> Observations:
        targets = self.y_train_.reshape(len(self.X_train_), -1)
        return Observations(self.X_train_, targets, self._noise)

    def _first_kernel(self, data: Observations) -> Kernel:
        if self.kernel is not None:
            return clone(self.kernel)
        form = ConstantKernel() * Matern(np.ones(data.X.shape[1])) + WhiteKernel()
        return form.clone_with_theta(data.typical_theta(form))

    def _marginals(self, rows: Array, *, with_variance: bool) -> tuple[Array, Array]:
        """The means, (n_rows, n_targets), and the variances in normalised units, (n_rows, 1)."""
        dual = self.alpha_.reshape(len(self.X_train_), -1)
        mean = np.empty((len(rows), dual.shape[1]))
        variance = np.array(self.kernel_.diag(rows), np.float64)
        for block in row_blocks(len(rows), len(dual), fewest=256, cells=2**20):
            links = self.kernel_._matrix_between(rows[block], self.X_train_)
            mean[block] = np.einsum("ij,jk->ik", links, dual)
            if with_variance:
                variance[block] -= np.square(self._whitened(links)).sum(axis=0)
        mean = apply_steps(mean, [(np.multiply, self._y_scale), (np.add, self._y_mean)])
        return mean, variance.clip(0)[:, np.newaxis]

    def _covariance(self, rows: Array) -> Array:
        require_memory(
            8 * len(rows) * ((4 + len(self._y_scale)) * len(rows) + 4 * len(self.X_train_)),
            f"The covariance of {len(rows):,} rows",
            "Pass fewer rows, or ask for return_std.",
        )
        explained = self._whitened(self.kernel_(rows, self.X_train_))
        covariance: Array = self.kernel_(rows) - explained.T @ explained
        return covariance

    def _whitened(self, links: Array) -> Any:
        from scipy.linalg import solve_triangular

        return solve_triangular(self.L_, links.T, lower=True, check_finite=False)

    _traits = with_traits(multi_output=True)


def _flattened(matrix: Array) -> tuple[Array, Array]:
    """The matrix without the last bits of columns that are otherwise constant, and their reach."""
    moments = exact_moments(matrix)
    rounding = column_rounding(matrix, moments.mean, moments.deviation)
    return without_rounding(matrix, moments.mean, rounding), rounding


def _allowance(data: Observations, n_fitted: int) -> tuple[float, float]:
    """A factor for the variance, and degrees of freedom, as in a regression with that many terms.

    Fitting p numbers to n hides p / n of the error and adds as much to that of a new row, which is
    Akaike's final prediction error.
    """
    count = data.targets.size
    left = max(count - n_fitted, _FEWEST_DEGREES_OF_FREEDOM)
    return (count + n_fitted) / left, float(left)


def _squeezed(per_target: Array) -> Array:
    return per_target[..., 0] if per_target.shape[-1] == 1 else per_target


def _check_noise(alpha: Any, n_rows: int) -> float | Array:
    """One variance for all rows, which may have come in an array, or one for each."""
    variances = check_targets(np.atleast_1d(alpha), n_rows if np.size(alpha) > 1 else 1, "alpha")
    if (variances < 0).any():
        raise ParameterError(f"alpha must not be negative, but row {variances.argmin()} is.")
    return variances.copy() if len(variances) > 1 else float(variances[0])


def _refuse_too_many_rows(n_rows: int, kernel: Kernel) -> None:
    # The matrix and its workspace, and the distances and values that each radial kernel keeps.
    bytes_per_cell = 24 + 16 * sum(not leaf._is_variance for leaf in kernel._leaves())
    most = math.isqrt(memory_limit() // bytes_per_cell)
    require_memory(
        bytes_per_cell * n_rows**2,
        f"A Gaussian process on {n_rows:,} rows",
        f"The limit here is {most:,} rows; fit a random sample of a few thousand.",
    )
