"""The Gaussian-process latent variable model.

Each column of the data is a noisy Gaussian process over unknown latent points, with the kernel
signal × exp(-distance² / 2). The points, under a standard normal prior, and the two variances are
moved to their most probable values. The kernel needs no length scale: the points spread instead.
"""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._input.features import fit_matrix, input_names, numbered_names, predict_matrix
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.moments import column_moments
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted, frozen
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, NonNegative, Verbose
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.decomposition._pca import PCA
from brisklearn.exceptions import ConvergenceWarning

_MOST_ROWS = 5000
# Shares of the data's variance. The bounds keep the kernel matrix safely positive definite.
_FIRST_VARIANCES = (1.0, 0.5)
_VARIANCE_BOUNDS = (1e-5, 1e3)
# The variances touch every row. In these units they are as easy to move as one row's point.
_LOG_UNIT = 0.1


def _kernel(first: Array, second: Array, signal: float) -> Array:
    from scipy.spatial.distance import cdist

    # The floor keeps denormal numbers, which are very slow, out of the factorisation.
    values: Array = signal * np.exp(np.maximum(-0.5 * cdist(first, second, "sqeuclidean"), -60))
    return values


def _inverse(kernel: Array, noise: float) -> tuple[Array, float]:
    """The inverse of the kernel matrix with its noise, and that matrix's log-determinant."""
    from scipy.linalg import cholesky, lapack

    covariance = kernel.copy()
    covariance.flat[:: len(kernel) + 1] += noise
    factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, log_determinant


def _unpack(parameters: Array, n_rows: int) -> tuple[float, float, Array]:
    signal, noise = np.exp(_LOG_UNIT * parameters[:2]).tolist()
    return signal, noise, parameters[2:].reshape(n_rows, -1)


def _map_loss(parameters: Array, rows: Array) -> tuple[float, Array]:
    """The negative log-posterior, up to a constant, and its gradient."""
    signal, noise, points = _unpack(parameters, len(rows))
    kernel = _kernel(points, points, signal)
    inverse, log_determinant = _inverse(kernel, noise)
    weights = inverse @ rows
    loss = (rows.shape[1] * log_determinant + np.vdot(weights, rows) + np.vdot(points, points)) / 2
    by_covariance = 0.5 * (rows.shape[1] * inverse - weights @ weights.T)
    pulls = by_covariance * kernel
    by_points = 2 * (pulls @ points - pulls.sum(axis=1, keepdims=True) * points) + points
    by_variances = _LOG_UNIT * np.array([pulls.sum(), noise * np.trace(by_covariance)])
    return loss, np.concatenate([by_variances, by_points.ravel()])


class _Posterior:
    """What the fitted process says of the row at a latent point."""

    def __init__(self, rows: Array, points: Array, signal: float, noise: float) -> None:
        self.points, self.signal, self.noise = points, signal, noise
        self.inverse = _inverse(_kernel(points, points, signal), noise)[0]
        self.weights = self.inverse @ rows
        # The predictions at the fitted points, from which a new row's search starts.
        self.means = rows - noise * self.weights
        self.variances = noise * (2 - noise * self.inverse.diagonal())

    def loss(self, point: Array, row: Array) -> tuple[float, Array]:
        """The negative log-posterior of one new row's point, and its gradient."""
        offsets = self.points - point
        kernel = self.signal * np.exp(-0.5 * (offsets**2).sum(axis=1))
        solved = self.inverse @ kernel
        variance = max(self.signal - kernel @ solved, 0) + self.noise
        residual = row - kernel @ self.weights
        misfit = residual @ residual / variance
        by_kernel = ((misfit - len(row)) * solved - self.weights @ residual) / variance
        loss = 0.5 * (len(row) * np.log(variance) + misfit + point @ point)
        return loss, (by_kernel * kernel) @ offsets + point

    def locate(self, row: Array) -> Array:
        from scipy.optimize import minimize

        misfits = ((self.means - row) ** 2).sum(axis=1) / self.variances
        losses = len(row) * np.log(self.variances) + misfits + (self.points**2).sum(axis=1)
        start = self.points[losses.argmin()]
        point: Array = minimize(self.loss, start, (row,), "L-BFGS-B", jac=True).x
        return point


def _principal_start(rows: Array, n_components: int) -> Array:
    """The leading principal components at unit variance; zero where the data has no more."""
    scores = PCA(n_components, whiten=True).set_output(transform="default").fit_transform(rows)
    start: Array = scores.astype(np.float64) * np.sqrt(len(rows) / (len(rows) - 1))
    return start


class GPLVM(TransformerMixin, BaseEstimator):
    """A non-linear map to few dimensions: Lawrence's Gaussian-process latent variable model.

    It starts from PCA and uses no random numbers. Columns are centred, and keep their relative
    scales. Each step takes time in n_samples³, so more than 5,000 rows are refused: fit on a
    sample, and ``transform`` the rest.

    Parameters
    ----------
    n_components
        The number of latent dimensions.
    max_iter
        The maximum number of L-BFGS iterations.
    tol
        Stop once a step gains less than this share of the log-posterior.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The training rows' points. ``transform`` places the same rows close to them.
    mean_ : ndarray of shape (n_features,)
        The mean of each column.
    signal_variance_ : float
        The variance of the smooth part of each column, in the squared units of ``X``.
    noise_variance_ : float
        The variance of the noise, in the same units.
    n_iter_ : int
        The number of steps.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> angles = np.linspace(0, 3, 30)
    >>> model = GPLVM(1).fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    >>> model.inverse_transform(model.transform([[0.6, 0.8]])).round(2)
    array([[0.6, 0.8]])
    """

    n_components: Count = 2
    _: KW_ONLY
    max_iter: Count = 1000
    tol: NonNegative = 1e-5
    verbose: Verbose = False

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the map of ``X``, of shape (n_samples, n_features)."""
        matrix = fit_matrix(self, X, min_rows=2, for_distances=True)
        if len(matrix) > _MOST_ROWS:
            raise ValueError(
                f"X has {len(matrix):,} rows, and GPLVM takes at most {_MOST_ROWS:,}. "
                "Fit on a sample, and transform the rest."
            )
        if self.n_components > min(matrix.shape):
            raise ValueError(
                f"n_components={self.n_components} must not exceed n_samples = {len(matrix)} or "
                f"n_features = {matrix.shape[1]}."
            )
        moments = column_moments(matrix)
        self.mean_ = moments.mean
        self._scale = math.hypot(*moments.deviation) / math.sqrt(matrix.shape[1]) or 1.0
        self._rows = frozen((matrix - self.mean_) * (moments.deviation > 0) / self._scale)
        with single_threaded_blas():
            # The rows with their offsets and type, by which PCA tells what is rounding.
            varying = np.ldexp(matrix * (moments.deviation > 0), -math.frexp(self._scale)[1])
            result = self._optimise(_principal_start(varying, self.n_components))
        if result.status == 1:
            warn(ConvergenceWarning, f"The map was still improving at max_iter={self.max_iter}.")
        signal, noise, points = _unpack(result.x, len(matrix))
        usual = np.median(((self._rows - np.median(self._rows, axis=0)) ** 2).mean(axis=1))
        if 0 < usual < 100 * noise and noise < 2 * _VARIANCE_BOUNDS[0]:
            warn(
                ConvergenceWarning,
                "Some rows of X lie so far out that the fitted noise stays too large for the "
                "others, whose map is therefore blurred. Drop the far rows.",
            )
        self.embedding_ = frozen(points.copy())
        self.signal_variance_ = signal * self._scale**2
        self.noise_variance_ = noise * self._scale**2
        self.n_iter_ = int(result.nit)
        return self

    def _optimise(self, start: Array) -> Any:
        from scipy.optimize import minimize

        with progress_bar(self.verbose, self.max_iter, "GPLVM", "step") as bar:
            return minimize(
                _map_loss,
                np.concatenate([np.log(_FIRST_VARIANCES) / _LOG_UNIT, start.ravel()]),
                (self._rows,),
                "L-BFGS-B",
                jac=True,
                bounds=[np.log(_VARIANCE_BOUNDS) / _LOG_UNIT] * 2 + [(None, None)] * start.size,
                callback=lambda _: bar.update(),
                options={"maxiter": self.max_iter, "maxfun": 20 * self.max_iter, "ftol": self.tol},
            )

    def _posterior(self) -> _Posterior:
        signal, noise = (v / self._scale**2 for v in (self.signal_variance_, self.noise_variance_))
        return self._native(lambda: _Posterior(self._rows, self.embedding_, signal, noise))

    def transform(self, X: Data) -> Output:
        """The most probable latent point of each row, of shape (n_samples, n_components)."""
        matrix = predict_matrix(self, X, for_distances=True, allow_tiny=True)
        points = np.empty((len(matrix), self.embedding_.shape[1]))
        with single_threaded_blas(), progress_bar(self.verbose, len(matrix), "GPLVM", "row") as bar:
            posterior = self._posterior()
            for point, row in zip(points, matrix, strict=True):
                point[:] = posterior.locate((row - self.mean_) / self._scale)
                bar.update()
        return points

    def inverse_transform(self, X: Data) -> Array:
        """The expected row at each latent point, of shape (n_samples, n_features)."""
        check_fitted(self)
        points = check_matrix(X, dtype=np.float64)
        if points.shape[1] != self.embedding_.shape[1]:
            raise ValueError(
                f"X has {points.shape[1]} columns, but the map has {self.embedding_.shape[1]}."
            )
        with single_threaded_blas():
            posterior = self._posterior()
            rows = [
                _kernel(points[block], posterior.points, posterior.signal) @ posterior.weights
                for block in row_blocks(len(points), len(posterior.points), fewest=1024)
            ]
        restored: Array = np.vstack(rows) * self._scale + self.mean_
        return restored

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the output columns: gplvm0, gplvm1, ..."""
        input_names(self, input_features)
        return numbered_names("gplvm", self.embedding_.shape[1])
