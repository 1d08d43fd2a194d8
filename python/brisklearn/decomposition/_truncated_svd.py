"""The truncated singular value decomposition, or latent semantic analysis."""

import math
from dataclasses import KW_ONLY
from typing import Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, input_names, numbered_names
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.singular import exactly, in_usual_units, roughly
from brisklearn._numeric.sparse_centred import require_components
from brisklearn._numeric.subspace import TallForm
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import Count, Jobs, Natural, NonNegative, Seed
from brisklearn.base import BaseEstimator, TransformerMixin
from brisklearn.decomposition._mapping import checked_positions, in_faster_form, mapped, rows_to_map

_LARGEST_SPREAD = 1e153


class TruncatedSVD(TransformerMixin, BaseEstimator):
    """Reduces dimensionality by projecting onto the leading right singular vectors of ``X``.

    Unlike ``PCA``, it does not centre the columns. On TF-IDF features, this is latent semantic
    analysis (LSA). Each component's largest entry is positive.

    Parameters
    ----------
    n_components
        How many to keep: at most the number of features. With fewer samples, one for each sample.
    algorithm
        "randomized" is approximate, unless the exact result costs no more. "arpack" is exact up to
        rounding error, and uses no seed.
    n_iter
        The number of steps of "randomized". More are slower, and more accurate.
    n_oversamples
        How many extra directions "randomized" tracks, besides the ``n_components``.
    random_state
        The seed of "randomized".
    tol, power_iteration_normalizer
        Accepted for compatibility, with no effect.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The directions, of length one and in float64, from the largest singular value to the least.
    singular_values_ : ndarray of shape (n_components,)
        Those singular values.
    explained_variance_ : ndarray of shape (n_components,)
        How much the rows of ``X`` vary along each. The first, which mostly follows their mean,
        need not be the largest.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Its share of the total variance.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = TruncatedSVD(1).fit([[3, 4], [6, 8]])
    >>> model.components_.round(2).tolist(), model.transform([[6, 8]]).round(2).tolist()
    ([[0.6, 0.8]], [[10.0]])
    """

    n_components: Count = 2
    _: KW_ONLY
    algorithm: Literal["randomized", "arpack"] = "randomized"
    n_iter: Natural = 5
    n_oversamples: Count = 10
    power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto"
    random_state: Seed = None
    tol: NonNegative = 0.0
    n_jobs: Jobs = None

    _traits = with_traits(preserves_dtypes=("float64", "float32"), sparse=True)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the components of ``X``, of shape (n_samples, n_features), dense or sparse."""
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:  # type: ignore[override]
        """Fit, and transform the same rows."""
        return self._fit(X)

    def _fit(self, X: Data) -> Array:
        given, threads = fit_matrix(self, X, sparse=True), thread_count(self.n_jobs)
        n_rows, n_columns = given.shape
        if self.n_components > n_columns:
            raise ValueError(
                f"n_components={self.n_components} is more than X can have, with "
                f"n_features={n_columns}. Use at most {n_columns}."
            )
        count = min(self.n_components, n_rows)
        if is_sparse(given):
            require_components(count, n_columns)
        matrix, unit = in_usual_units(given, threads)
        total = _core.column_moments(matrix, None, threads)[1].sum()
        squares, axes = self._decompose(TallForm(in_faster_form(matrix), threads), count)
        self.components_ = _core.with_positive_leaders(axes, threads)
        if math.sqrt(squares[0] / n_rows) * unit > _LARGEST_SPREAD:
            raise ValueError(
                f"The rows of X are longer than {_LARGEST_SPREAD:g}, so their variances overflow. "
                "Rescale the data."
            )
        self.singular_values_ = np.sqrt(squares) * unit
        positions = self._times(given, self.components_)
        scaled = positions if unit == 1 else np.divide(positions, unit, dtype=np.float64)
        variances = _core.column_moments(scaled, None, threads)[1]
        self.explained_variance_ = variances * unit * unit
        self.explained_variance_ratio_ = variances / total if total else np.zeros(count)
        return positions

    def _decompose(self, table: TallForm, count: int) -> tuple[Array, Array]:
        with single_threaded_blas():
            if self.algorithm == "arpack":
                return exactly(table, count)
            width, seed = count + self.n_oversamples, draw_seed(self.random_state)
            return roughly(table, count, width, self.n_iter, seed)

    def transform(self, X: Data) -> Output:
        """Project each sample onto the components; float32 if ``X`` is."""
        return self._times(rows_to_map(self, X), self.components_)

    def _times(self, matrix: Rows, axes: Array) -> Array:
        origin, threads = np.zeros(matrix.shape[1]), thread_count(self.n_jobs)
        return mapped(matrix, origin, axes, self.singular_values_, None, threads)

    def inverse_transform(self, X: Data) -> Array:
        """Map the output of ``transform`` back to the original features, as a dense array."""
        check_fitted(self)
        positions = checked_positions(X, len(self.components_), self.n_jobs)
        return self._times(positions, self.components_.T)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of ``transform``'s columns: truncatedsvd0, truncatedsvd1, ..."""
        input_names(self, input_features)
        return numbered_names("truncatedsvd", len(self.components_))
