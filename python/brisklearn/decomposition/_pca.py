"""Principal component analysis."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, input_names, numbered_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.centred import Centred, varying_part
from brisklearn._numeric.design import inverse_or_zero, is_large_float32
from brisklearn._numeric.moments import LARGEST_VALUE, refuse_tiny_columns
from brisklearn._numeric.sparse_centred import SparseCentred, require_components
from brisklearn._numeric.spectrum import Spectrum
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import (
    Count,
    Jobs,
    Natural,
    NonNegative,
    ProperShare,
    Seed,
    Unsupported,
)
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.decomposition._mapping import (
    checked_positions,
    in_faster_form,
    is_ready,
    mapped,
    positions_along,
    rows_to_map,
    squared_residuals,
)
from brisklearn.decomposition._rounding import (
    WORST_ROUNDING,
    input_rounding,
    variance_left,
)
from brisklearn.exceptions import UnsupportedParameterError

# Iteration seldom converges in fewer.
_FEWEST_STEPS = 10


def _keep_rounding(state: State) -> None:
    if "components_" in state:
        state["_rounding_reach"] = np.zeros(0)


def _refuse_zero(name: str, count: int) -> None:
    if count == 0:
        raise UnsupportedParameterError(f"{name}=0 is not supported; keep at least 1 component.")


def _centred(X: Array, threads: int) -> Centred:
    try:
        return Centred(*varying_part(X, threads), is_large_float32(X), threads)
    except ValueError as error:
        too_large = error
    check_matrix(X)  # It has the better message if a value is not finite.
    raise too_large


_Number = Annotated[Natural, _refuse_zero]


class PCA(TransformerMixin, BaseEstimator):
    """Principal component analysis: projects samples onto the directions of most variance.

    Columns are centred, but not scaled. Each component's largest entry is positive. A sparse ``X``
    stays sparse, but the components are dense, so set ``n_components`` if it is large.

    Parameters
    ----------
    n_components : an integer of at least 1, a number in (0, 1) or None
        How many components to keep. A number between 0 and 1 keeps enough to explain more than that
        fraction of the variance, and None keeps all.
    whiten
        Scale each output to unit variance. A component without variance, or with only the rounding
        errors of the input, gives 0.
    svd_solver
        "auto", "covariance_eigh" and "arpack" all choose an exact method by the shape of ``X``.
        "full" is slower, and also resolves tiny differences between nearly equal columns.
        "randomized" is approximate, for a few components of a large dense table.
    iterated_power
        The number of steps of "randomized" after its first; 5 for "auto".
    n_oversamples
        How many extra directions the iterative solvers track, besides the ``n_components``.
    random_state
        The seed of "randomized".
    copy, tol, power_iteration_normalizer
        Accepted for compatibility, with no effect. ``X`` is never changed.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, of length one and in float64, from the most variance to the least.
    explained_variance_ : ndarray of shape (n_components_,)
        The variance along each, with the divisor ``n_samples_ - 1``.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Its share of the total variance.
    singular_values_ : ndarray of shape (n_components_,)
        The leading singular values of the centred ``X``.
    mean_ : ndarray of shape (n_features,)
        The mean of each column.
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_ : int
        The number of components that were kept.
    n_samples_ : int
        The number of training rows.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_.round(2).tolist(), model.transform([[6, 8]]).round(2).tolist()
    ([[0.6, 0.8]], [[5.0]])
    """

    n_components: _Number | ProperShare | Unsupported[Literal["mle"]] | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: Literal["auto", "covariance_eigh", "arpack", "full", "randomized"] = "auto"
    iterated_power: Literal["auto"] | Natural = "auto"
    n_oversamples: Count = 10
    random_state: Seed = None
    copy: bool = True
    tol: NonNegative = 0.0
    power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto"
    n_jobs: Jobs = None

    _upgrades = (_keep_rounding,)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the components of ``X``, of shape (n_samples, n_features)."""
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:  # type: ignore[override]
        """Fit, and transform the same rows."""
        return self._project(self._fit(X))

    def _fit(self, X: Data) -> Rows:
        matrix: Rows
        if is_ready(X):
            # The moments show NaN and infinity, which saves a pass.
            fit_matrix(self, X[:2], min_rows=2)
            matrix = given = X
        else:
            matrix = given = fit_matrix(self, X, min_rows=2, sparse=True)
        wanted, threads = self._wanted(*matrix.shape), thread_count(self.n_jobs)
        table: Centred | SparseCentred
        if is_sparse(given):
            require_components(wanted, given.shape[1])
            matrix = in_faster_form(given)
        table = SparseCentred(matrix, threads) if is_sparse(matrix) else _centred(matrix, threads)
        mean, variances = table.mean, table.variances
        if variances.max() < LARGEST_VALUE**-2:
            refuse_tiny_columns(matrix, mean, variances)
        with single_threaded_blas():
            spectrum = self._decompose(table, wanted)
        errors = input_rounding(matrix, mean, variances, self.whiten)
        self._keep(spectrum, mean, variances, errors, matrix.shape[0])
        return given

    def _wanted(self, n_rows: int, n_columns: int) -> float:
        """A number of components, or a share below 1."""
        wanted, most = self.n_components, min(n_rows, n_columns)
        if not isinstance(wanted, (int, float)):
            return most
        if wanted > most:
            raise ValueError(
                f"n_components={wanted} is more than X can have, with n_samples={n_rows} and "
                f"n_features={n_columns}. Use at most {most}."
            )
        return wanted

    def _decompose(self, table: Centred | SparseCentred, wanted: float) -> Spectrum:
        if isinstance(table, SparseCentred):
            return table.decompose(wanted, self.whiten, self.svd_solver == "full")
        if self.svd_solver == "full":
            return table.by_svd(wanted)
        spectrum = self._iterate(table, int(wanted)) if wanted >= 1 else None
        return spectrum or table.by_products(wanted, self.whiten)

    def _iterate(self, table: Centred, count: int) -> Spectrum | None:
        """None where iteration would not be quicker than a direct route, or has failed."""
        (width, steps), seed = table.plan_iteration(count + self.n_oversamples), 0
        rough_steps = 6 if self.iterated_power == "auto" else self.iterated_power + 1
        is_rough = self.svd_solver == "randomized" and rough_steps <= steps
        if is_rough:
            steps, seed = rough_steps, draw_seed(self.random_state)
        elif steps < _FEWEST_STEPS:
            return None
        start = np.random.default_rng(seed).standard_normal((width, min(table.X.shape)))
        return table.by_iteration(count, start, steps, is_rough)

    def _keep(
        self, spectrum: Spectrum, mean: Array, by_column: Array, rounding: Array, n_rows: int
    ) -> None:
        """``by_column`` holds the columns' variances, with the divisor ``n_rows``."""
        total_variance = by_column.sum() * n_rows / (n_rows - 1)
        variances, axes = spectrum.without_rounding(rounding)
        self.components_ = _core.with_positive_leaders(axes, thread_count(self.n_jobs))
        self.mean_, self.n_samples_, self.n_components_ = mean, n_rows, len(axes)
        self.explained_variance_ = variances
        self.explained_variance_ratio_ = variances / (total_variance or 1)
        # Such components come last.
        flat, reach = axes[variances == 0], np.zeros(0)
        if len(flat):
            reach = WORST_ROUNDING * np.sqrt((flat**2 * rounding).sum(axis=1))
        self._rounding_reach = reach
        self.singular_values_ = np.sqrt(variances * (n_rows - 1))
        self.noise_variance_ = np.float64(0)
        if (n_left := min(n_rows, len(mean)) - len(axes)) and variances[-1]:
            unbiased = by_column * (n_rows / (n_rows - 1))
            rest = variance_left(total_variance, unbiased, variances, axes)
            if rest > (rounding * (1 - np.einsum("ij,ij->j", axes, axes))).sum():
                self.noise_variance_ = np.float64(max(rest, 0.0) / n_left)

    def transform(self, X: Data) -> Output:
        """Project each sample onto the components; float32 if ``X`` is."""
        return self._project(rows_to_map(self, X))

    def _project(self, matrix: Rows) -> Array:
        directions = self.components_
        if self.whiten:
            directions = directions * inverse_or_zero(np.sqrt(self.explained_variance_))[:, None]
        threads = thread_count(self.n_jobs)
        positions = mapped(matrix, self.mean_, directions, self.explained_variance_, None, threads)
        if count := len(self._rounding_reach):
            # A later step could not tell this rounding from a column in small units.
            without_variance = positions[:, -count:]
            without_variance[np.abs(without_variance) <= self._rounding_reach] = 0
        return positions

    def inverse_transform(self, X: Data) -> Array:
        """Map the output of ``transform`` back to the original features."""
        check_fitted(self)
        positions = checked_positions(X, self.n_components_, self.n_jobs)
        directions = self.components_.T
        if self.whiten:
            directions = directions * np.sqrt(self.explained_variance_)
        origin, threads = np.zeros(self.n_components_), thread_count(self.n_jobs)
        return mapped(positions, origin, directions, self.explained_variance_, self.mean_, threads)

    def get_covariance(self) -> Array:
        """The covariance of probabilistic PCA: the components', and noise in other directions."""
        check_fitted(self)
        return self._matrix_with(self.explained_variance_, self.noise_variance_)

    def get_precision(self) -> Array:
        """The inverse of ``get_covariance``."""
        variances, noise = self._positive_variances()
        return self._matrix_with(1 / variances, 1 / noise if noise else 0.0)

    def _matrix_with(self, along_axes: Array, elsewhere: float) -> Array:
        n_features = len(self.mean_)
        require_memory(
            8.0 * n_features**2,
            f"A square matrix for {n_features:,} features",
            "Use score_samples, which needs none.",
        )
        with single_threaded_blas():
            matrix: Array = (self.components_.T * (along_axes - elsewhere)) @ self.components_
        matrix[np.diag_indices_from(matrix)] += elsewhere
        return matrix

    def _positive_variances(self) -> tuple[Array, float]:
        check_fitted(self)
        is_complete = self.n_components_ == len(self.mean_)
        if not (self.explained_variance_[-1] if is_complete else self.noise_variance_):
            raise ValueError(
                "The training rows do not vary in every direction of this model, so it has no "
                "density. Keep fewer components."
            )
        return self.explained_variance_, self.noise_variance_

    def score_samples(self, X: Data) -> Array:
        """The log density of each row under a normal distribution with ``get_covariance``."""
        matrix, threads = predict_matrix(self, X, sparse=True), thread_count(self.n_jobs)
        variances, noise = self._positive_variances()
        positions = positions_along(matrix, self.mean_, self.components_, variances, threads)
        misfits: Array = (positions**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
        if noise:
            rest = squared_residuals(
                matrix, self.mean_, self.components_, variances, positions, threads
            )
            misfits += rest / noise
            misfits += (len(self.mean_) - len(variances)) * np.log(2 * np.pi * noise)
        return -misfits / 2

    def score(self, X: Data, y: Data = None) -> float:
        """The mean of ``score_samples``."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of ``transform``'s columns: pca0, pca1, ..."""
        input_names(self, input_features)
        return numbered_names("pca", self.n_components_)

    _traits = with_traits(preserves_dtypes=("float64", "float32"), sparse=True)
