"""Principal components from two passes: the means, and then the products about them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from brisklearn import _core, decomposition
from brisklearn._input.features import record_columns
from brisklearn._input.lazy import is_dask
from brisklearn._numeric.design import require_square, triangular_factor
from brisklearn._numeric.moments import LARGEST_VALUE, centres_and_variances, refuse_tiny_columns
from brisklearn._numeric.rounding import EPSILON, SINGLE_EPSILON, rounding_between
from brisklearn._numeric.spectrum import (
    Spectrum,
    has_cancelled,
    rounding_variances,
    spectrum_by_svd,
    spectrum_of_covariance,
)
from brisklearn._numeric.spread import Block
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.dask._blocks import Table, added
from brisklearn.dask._predict import BlockwiseTransform, predict


class PCA(BlockwiseTransform, decomposition.PCA):
    """``decomposition.PCA``, with its parameters and attributes, for a tall table on Dask.

    Each block is reduced to one square matrix with a side of ``n_features``. Every ``svd_solver``
    is exact here, and "full" also resolves tiny differences between nearly equal columns.
    ``n_jobs`` is the number of threads for each block, by default one.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array([[0, 0], [3, 4], [6, 8]], chunks=2)
    >>> PCA(1).fit_transform(X).compute().round(2).tolist()
    [[-5.0], [0.0], [5.0]]
    """

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the components of ``X``, of shape (n_samples, n_features)."""
        if not is_dask(X):
            return super().fit(X)
        table = Table(X, self.n_jobs, min_rows=2)
        columns = table.columns()
        record_columns(self, table.blocks.header, len(columns.moments.mean))
        mean, n_rows = columns.moments.mean, table.n_rows
        wanted = self._wanted(n_rows, len(mean))
        require_square(len(mean), "columns")
        centres_and_variances(columns.extremes, None, 1)  # Refuses values that are too large.
        if columns.moments.variance.max() < LARGEST_VALUE**-2:
            refuse_tiny_columns(columns.extremes, mean, columns.moments.variance)

        low, high = columns.extremes
        varies = 1.0 * (rounding_between(low, high, columns.precision == SINGLE_EPSILON) == 0)
        variances, spectrum = columns.moments.variance * varies, None
        if self.svd_solver != "full" and n_rows > len(mean):
            products = table.summarize("products", _products, added, mean, varies)
            with single_threaded_blas():
                spectrum = spectrum_of_covariance(products / (n_rows - 1), wanted)
        if spectrum is None or (self.whiten and has_cancelled(spectrum, variances)):
            triangle = table.summarize("triangle", _triangle, _stacked, mean, varies)
            spectrum = _spectrum_of(triangle, n_rows, wanted)
        starts_at_zero = self.whiten and low == 0
        errors = rounding_variances(mean, variances, columns.precision, starts_at_zero, n_rows)
        self._keep(spectrum, mean, variances, errors, n_rows)
        return self

    def inverse_transform(self, X: Data) -> Output:
        """Map the output of ``transform`` back to the original features; lazy if ``X`` is."""
        if is_dask(X):
            return predict(self, X, method="inverse_transform")
        return super().inverse_transform(X)

    def score_samples(self, X: Data) -> Output:
        """The log density of each row under ``get_covariance``; lazy if ``X`` is."""
        return predict(self, X, method="score_samples") if is_dask(X) else super().score_samples(X)


def _products(block: Block, mean: Array, scale: Array) -> Array:
    return _core.Design(block.rows, mean, scale, None, False, block.threads).gram()


def _triangle(block: Block, mean: Array, scale: Array) -> Array:
    with single_threaded_blas():
        return triangular_factor(block.rows, mean, scale, None)


def _stacked(triangles: Sequence[Array]) -> Array:
    rows = np.concatenate(triangles)
    with single_threaded_blas():
        return triangular_factor(rows, np.zeros(rows.shape[1]), np.ones(rows.shape[1]), None)


def _spectrum_of(triangle: Array, n_rows: int, wanted: float) -> Spectrum:
    """The spectrum of ``n_rows`` centred rows, from the R of their QR factorisation."""
    origin = np.zeros(triangle.shape[1])
    # Centred rows are taken to span one direction fewer than their number.
    rows = np.vstack([triangle, origin]) if n_rows > len(triangle) else triangle
    with single_threaded_blas():
        spectrum = spectrum_by_svd(rows, origin, wanted)
    variances = spectrum.variances * ((len(rows) - 1) / (n_rows - 1))
    is_signal = variances > n_rows * (4 * EPSILON) ** 2 * variances[0]
    return Spectrum(variances * is_signal, spectrum.axes)
