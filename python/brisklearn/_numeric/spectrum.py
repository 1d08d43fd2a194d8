"""Principal axes from a covariance, from the rows' products, or from the rows themselves.

Products are fast, but squaring hides a variance that is tiny beside the largest. So each route
checks what it found, and hands over to a more careful one if need be. Everything here is to be
called with BLAS held to one thread.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import (
    inverse_or_zero,
    require_square,
    row_products,
    triangular_factor,
)
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array

# An eigenvalue down to this share of the largest has at least seven correct digits.
SMALLEST_TRUSTED_SHARE = 1e-8
# In float32 products, a variance down to this share of its columns' has about four.
SMALLEST_FLOAT32_SHARE = 1e-3
# The least deviation that counts, as a share of that of the columns in which it lies.
_FINEST_SHARE = 1e-12
# The offset, in deviations, that a shifted column is taken to have had. float64 has the digits to
# spare for timestamps.
_LOST_OFFSET_IN_SINGLE, _LOST_OFFSET_IN_DOUBLE = 1e3, 1e7


class Centred(NamedTuple):
    """A table, its columns' moments, and how to pass over it."""

    X: Array
    mean: Array
    variances: Array
    is_single: bool  # whether products are taken in float32
    threads: int

    def design(self, scale: Array) -> _core.Design:
        return _core.Design(self.X, self.mean, scale, None, self.is_single, self.threads)


@dataclass(frozen=True)
class Spectrum:
    """The leading variances, falling, and their axes as rows. What rounding hides is exactly 0."""

    variances: Array
    axes: Array


def leading_eigenpairs(matrix: Array, wanted: float) -> Spectrum:
    from scipy.linalg import eigh

    side = len(matrix)
    if 1 <= wanted <= side / 5:
        values, vectors = eigh(
            matrix, subset_by_index=(side - wanted, side - 1), check_finite=False
        )
        # LAPACK may return too few if the range ends amid equal eigenvalues.
        if len(values) == wanted:
            return _leading(values[::-1], vectors.T[::-1], wanted)
    values, vectors = eigh(matrix, driver="evd", check_finite=False)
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


def without_rounding_axes(spectrum: Spectrum, rounding: Array) -> Spectrum:
    """Directions that vary no more than the inputs' rounding have no variance, and come last."""
    is_signal = spectrum.variances > _along_axes(spectrum, rounding)
    order = np.argsort(~is_signal, kind="stable")
    return Spectrum((spectrum.variances * is_signal)[order], spectrum.axes[order])


def _without_noise(spectrum: Spectrum, share: float) -> Spectrum:
    variances = spectrum.variances
    return Spectrum(variances * (variances > share * variances[0]), spectrum.axes)


def _eigenpairs_by_float32(matrix: Array, wanted: float) -> Spectrum:
    """For a matrix no more precise than that: their span in float32, the rest in float64."""
    from scipy.linalg import qr

    if 1 <= wanted <= len(matrix) / 5:
        rough = leading_eigenpairs((matrix / (matrix.trace() or 1)).astype(np.float32), wanted)
        if rough.variances[-1] > SMALLEST_FLOAT32_SHARE * rough.variances[0]:
            basis = qr(rough.axes.T.astype(np.float64), mode="economic", check_finite=False)[0].T
            within = leading_eigenpairs(basis @ matrix @ basis.T, wanted)
            return Spectrum(within.variances, within.axes @ basis)
    return leading_eigenpairs(matrix, wanted)


def spectrum_of_covariance(covariance: Array, wanted: float, is_single: bool = False) -> Spectrum:
    from scipy.linalg import svd
    from scipy.linalg.lapack import dpstrf

    spectrum = (_eigenpairs_by_float32 if is_single else leading_eigenpairs)(covariance, wanted)
    trusted = SMALLEST_TRUSTED_SHARE * (SMALLEST_FLOAT32_SHARE if is_single else 1)
    noise = 8 * EPSILON * np.sqrt(len(covariance))
    deviations = np.sqrt(covariance.diagonal())
    is_graded = ((deviations > 0) & (deviations < 1e-3 * deviations.max())).any()
    if not is_graded or spectrum.variances[-1] > trusted * spectrum.variances[0]:
        return _without_noise(spectrum, noise)
    # Correlations do not suffer from unlike units, and their root spans half as many digits.
    scale = inverse_or_zero(deviations)
    triangle, pivots, rank, _ = dpstrf(covariance * scale * scale[:, np.newaxis], tol=8 * noise)
    root = np.triu(triangle[:rank])[:, np.argsort(pivots)] * deviations
    order = np.argsort(-deviations, kind="stable")
    _, sizes, axes = svd(root[:, order], check_finite=False)
    return _leading(np.pad(sizes**2, (0, len(axes) - rank)), axes[:, np.argsort(order)], wanted)


def spectrum_by_columns(table: Centred, wanted: float) -> Spectrum:
    X, variances = table.X, table.variances
    require_square(X.shape[1], "columns")
    covariance = table.design(inverse_or_zero(np.sqrt(variances))).gram()
    deviations = np.sqrt(variances / (len(X) - 1))
    covariance *= deviations
    covariance *= deviations[:, np.newaxis]
    spectrum = spectrum_of_covariance(covariance, wanted, table.is_single)
    if table.is_single and not _suits_float32(spectrum, variances):
        return spectrum_by_columns(table._replace(is_single=False), wanted)
    return spectrum


def has_cancelled(spectrum: Spectrum, column_variances: Array) -> bool:
    """Whether a variance is so small a remainder of its columns' that products blur it."""
    uncancelled = _along_axes(spectrum, column_variances)
    # The axis of a constant column has no more of the others than rounding.
    is_real = uncancelled > EPSILON * column_variances.min(
        initial=np.inf, where=column_variances > 0
    )
    return bool((is_real & (spectrum.variances < SMALLEST_TRUSTED_SHARE * uncancelled)).any())


def _along_axes(spectrum: Spectrum, column_variances: Array) -> Array:
    """The variance that independent columns would give each axis."""
    return np.asarray(np.einsum("ij,ij,j->i", spectrum.axes, spectrum.axes, column_variances))


def _suits_float32(spectrum: Spectrum, column_variances: Array) -> bool:
    """Whether no variance is the small remainder of columns that nearly cancel."""
    uncancelled = spectrum.axes**2 @ column_variances
    slack = 100 * EPSILON * spectrum.variances[0]
    return bool((spectrum.variances + slack >= SMALLEST_FLOAT32_SHARE * uncancelled).all())


def spectrum_by_rows(table: Centred, wanted: float) -> Spectrum:
    """For more columns than rows."""
    X, mean, threads = table.X, table.mean, table.threads
    n_rows, n_columns = X.shape
    centred = X - mean
    of_rows = leading_eigenpairs(row_products(centred, threads), wanted)
    # Centred rows sum to zero, so the last of all directions has no variance.
    squares = of_rows.variances[: n_rows - 1]
    if squares[-1] <= SMALLEST_TRUSTED_SHARE * squares[0]:
        return spectrum_by_svd(X, mean, wanted)
    design = _core.Design(centred, np.zeros(n_columns), np.ones(n_columns), None, False, threads)
    axes = design.combine_rows(of_rows.axes[: len(squares)].T / np.sqrt(squares))
    if len(of_rows.variances) > len(squares):
        squares, axes = np.append(squares, 0), np.vstack([axes, _perpendicular_to(axes)])
    return Spectrum(squares / (n_rows - 1), axes)


def _perpendicular_to(axes: Array) -> Array:
    vector = np.zeros(axes.shape[1])
    vector[np.einsum("ij,ij->j", axes, axes).argmin()] = 1
    vector -= (axes @ vector) @ axes
    unit: Array = vector / np.linalg.norm(vector)
    return unit


def spectrum_by_svd(X: Array, mean: Array, wanted: float) -> Spectrum:
    """The slowest route, which squares nothing."""
    from scipy.linalg import svd

    n_rows, n_columns = X.shape
    rows = triangular_factor(X, mean, np.ones(n_columns), None) if n_rows > n_columns else X - mean
    axes, sizes, _ = svd(rows.T, full_matrices=False, overwrite_a=True, check_finite=False)
    sizes[n_rows - 1 :] = 0
    spectrum = _leading(sizes**2 / (n_rows - 1), axes.T, wanted)
    return _without_noise(spectrum, max(X.shape) * (4 * EPSILON) ** 2)
