"""Principal axes from a matrix of products, or from the rows themselves.

Products are fast, but squaring hides a variance that is tiny beside the largest. So each route
checks what it found, and hands over to a more careful one if need be. Everything here is to be
called with BLAS held to one thread.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn._numeric.design import (
    inverse_or_zero,
    triangular_factor,
)
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array, Rows

# An eigenvalue down to this share of the largest has at least seven correct digits.
TRUSTED_SHARE = 1e-8
# In float32 products, a variance down to this share of its columns' has about four.
FLOAT32_SHARE = 1e-3
# The least deviation that counts, as a share of that of the columns in which it lies.
_FINEST_SHARE = 1e-12
# The offset, in deviations, that a shifted column is taken to have had. float64 has the digits to
# spare for timestamps.
_LOST_OFFSET_IN_SINGLE, _LOST_OFFSET_IN_DOUBLE = 1e3, 1e7


class Spectrum(NamedTuple):
    """The leading variances, falling, and their axes as rows. What rounding hides is exactly 0."""

    variances: Array
    axes: Array

    def along_axes(self, column_variances: Array) -> Array:
        """The variance that independent columns would give each axis."""
        return np.asarray(np.einsum("ij,ij,j->i", self.axes, self.axes, column_variances))

    def without_noise(self, share: float) -> Spectrum:
        return Spectrum(self.variances * (self.variances > share * self.variances[0]), self.axes)

    def without_rounding(self, rounding: Array) -> Spectrum:
        """Directions that vary no more than the inputs' rounding have no variance, and go last."""
        is_signal = self.variances > self.along_axes(rounding)
        if is_signal.all():
            return self
        order = np.argsort(~is_signal, kind="stable")
        return Spectrum((self.variances * is_signal)[order], self.axes[order])


def leading_eigenpairs(matrix: Array, wanted: float) -> Spectrum:
    from scipy.linalg import eigh, lapack

    side = len(matrix)
    if 1 <= wanted <= side / 5:
        subset = side - wanted, side - 1
        values, vectors = eigh(matrix, subset_by_index=subset, check_finite=False)
        # LAPACK may return too few if the range ends amid equal eigenvalues.
        if len(values) == wanted:
            return _leading(values[::-1], vectors.T[::-1], wanted)
    # On a small matrix, the checks of `eigh` take as long as LAPACK.
    solve = lapack.ssyevd if matrix.dtype == np.float32 else lapack.dsyevd
    values, vectors, has_failed = solve(matrix, lower=True)
    if has_failed:
        raise np.linalg.LinAlgError("The eigenvectors of X's products did not converge.")
    return _leading(values[::-1], vectors.T[::-1], wanted)


def _leading(values: Array, axes: Array, wanted: float) -> Spectrum:
    """The first ``wanted``, or if that is below 1 the fewest that exceed that share of all."""
    values, count = np.maximum(values, 0), int(wanted)
    if wanted < 1:
        sums = np.cumsum(values)
        count = int(np.searchsorted(sums, wanted * sums[-1], "right")) + 1
    return Spectrum(values[:count], np.ascontiguousarray(axes[:count]))


def rounding_variances(
    mean: Array, variances: Array, precision: Array, starts_at_zero: Array | bool, n_rows: int
) -> Array:
    """For each column, more than the variance that rounding its values gives any direction."""
    own = np.maximum(precision**2 * (mean**2 + variances), _FINEST_SHARE**2 * variances)
    # A column that a scaler has shifted has lost the offset at which its values were rounded.
    lost = precision * np.where(precision > EPSILON, _LOST_OFFSET_IN_SINGLE, _LOST_OFFSET_IN_DOUBLE)
    was_shifted = starts_at_zero | (mean**2 <= lost**2 * variances)
    own = np.maximum(own, was_shifted * lost**2 * variances)
    # Independent errors line up by chance, the more so the wider the table.
    return np.asarray(own * (1 + np.sqrt(len(mean) / n_rows)) ** 2)


def _eigenpairs_by_float32(matrix: Array, wanted: float) -> Spectrum:
    """For a matrix no more precise than that: their span in float32, the rest in float64."""
    if 1 <= wanted <= len(matrix) / 5:
        rough = leading_eigenpairs((matrix / (matrix.trace() or 1)).astype(np.float32), wanted)
        if rough.variances[-1] > FLOAT32_SHARE * rough.variances[0]:
            basis = orthonormal(rough.axes.astype(np.float64))
            within = leading_eigenpairs(basis @ matrix @ basis.T, wanted)
            return Spectrum(within.variances, within.axes @ basis)
    return leading_eigenpairs(matrix, wanted)


def spectrum_of_covariance(covariance: Array, wanted: float, is_single: bool = False) -> Spectrum:
    from scipy.linalg import svd
    from scipy.linalg.lapack import dpstrf

    spectrum = (_eigenpairs_by_float32 if is_single else leading_eigenpairs)(covariance, wanted)
    trusted = TRUSTED_SHARE * (FLOAT32_SHARE if is_single else 1)
    noise = 8 * EPSILON * np.sqrt(len(covariance))
    deviations = np.sqrt(covariance.diagonal())
    is_graded = ((deviations > 0) & (deviations < 1e-3 * deviations.max())).any()
    if not is_graded or spectrum.variances[-1] > trusted * spectrum.variances[0]:
        return spectrum.without_noise(noise)
    # Correlations do not suffer from unlike units, and their root spans half as many digits.
    scale = inverse_or_zero(deviations)
    triangle, pivots, rank, _ = dpstrf(covariance * scale * scale[:, np.newaxis], tol=8 * noise)
    root = np.triu(triangle[:rank])[:, np.argsort(pivots)] * deviations
    order = np.argsort(-deviations, kind="stable")
    _, sizes, axes = svd(root[:, order], check_finite=False)
    return _leading(np.pad(sizes**2, (0, len(axes) - rank)), axes[:, np.argsort(order)], wanted)


def has_cancelled(spectrum: Spectrum, column_variances: Array) -> bool:
    """Whether a variance is so small a remainder of its columns' that products blur it."""
    uncancelled = spectrum.along_axes(column_variances)
    # The axis of a constant column has no more of the others than rounding.
    is_real = uncancelled > EPSILON * column_variances[column_variances > 0].min(initial=np.inf)
    return bool((is_real & (spectrum.variances < TRUSTED_SHARE * uncancelled)).any())


def spectrum_by_svd(X: Rows, mean: Array, wanted: float, is_centred: bool = True) -> Spectrum:
    """The slowest route, which squares nothing. Only a tall X may be sparse.

    Rows that are not centred keep one more degree of freedom.
    """
    from scipy.linalg import svd

    n_rows, n_columns = X.shape
    rows = triangular_factor(X, mean, np.ones(n_columns), None) if n_rows > n_columns else X - mean
    axes, sizes, _ = svd(rows.T, full_matrices=False, overwrite_a=True, check_finite=False)
    sizes[n_rows - is_centred :] = 0
    spectrum = _leading(sizes**2 / (n_rows - is_centred), axes.T, wanted)
    return spectrum.without_noise(max(X.shape) * (4 * EPSILON) ** 2)


def orthonormal(rows: Array) -> Array:
    from scipy.linalg import qr

    return np.ascontiguousarray(qr(rows.T, mode="economic", check_finite=False)[0].T)
