"""Principal axes from a covariance, the rows' products, iteration, or the rows themselves.

Products are fast, but squaring hides a variance that is tiny beside the largest. So each route
checks what it found, and hands over to a more careful one if need be. Everything here is to be
called with BLAS held to one thread.
"""

from __future__ import annotations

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
_TRUSTED_SHARE = 1e-8
# In float32 products, a variance down to this share of its columns' has about four.
_FLOAT32_SHARE = 1e-3
# The least deviation that counts, as a share of that of the columns in which it lies.
_FINEST_SHARE = 1e-12
# The offset, in deviations, that a shifted column is taken to have had. float64 has the digits to
# spare for timestamps.
_LOST_OFFSET_IN_SINGLE, _LOST_OFFSET_IN_DOUBLE = 1e3, 1e7
# An eigendecomposition of side m takes as long as this many times m³ operations of our products.
_EIGH_COST = 15
# Narrower blocks are no faster, since a pass then waits for memory.
_NARROWEST_BLOCK = 16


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
        order = np.argsort(~is_signal, kind="stable")
        return Spectrum((self.variances * is_signal)[order], self.axes[order])


def leading_eigenpairs(matrix: Array, wanted: float) -> Spectrum:
    from scipy.linalg import eigh

    side = len(matrix)
    if 1 <= wanted <= side / 5:
        subset = side - wanted, side - 1
        values, vectors = eigh(matrix, subset_by_index=subset, check_finite=False)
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


def _eigenpairs_by_float32(matrix: Array, wanted: float) -> Spectrum:
    """For a matrix no more precise than that: their span in float32, the rest in float64."""
    if 1 <= wanted <= len(matrix) / 5:
        rough = leading_eigenpairs((matrix / (matrix.trace() or 1)).astype(np.float32), wanted)
        if rough.variances[-1] > _FLOAT32_SHARE * rough.variances[0]:
            basis = _orthonormal(rough.axes.astype(np.float64))
            within = leading_eigenpairs(basis @ matrix @ basis.T, wanted)
            return Spectrum(within.variances, within.axes @ basis)
    return leading_eigenpairs(matrix, wanted)


def spectrum_of_covariance(covariance: Array, wanted: float, is_single: bool = False) -> Spectrum:
    from scipy.linalg import svd
    from scipy.linalg.lapack import dpstrf

    spectrum = (_eigenpairs_by_float32 if is_single else leading_eigenpairs)(covariance, wanted)
    trusted = _TRUSTED_SHARE * (_FLOAT32_SHARE if is_single else 1)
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
    return bool((is_real & (spectrum.variances < _TRUSTED_SHARE * uncancelled)).any())


def spectrum_by_svd(X: Array, mean: Array, wanted: float) -> Spectrum:
    """The slowest route, which squares nothing."""
    from scipy.linalg import svd

    n_rows, n_columns = X.shape
    rows = triangular_factor(X, mean, np.ones(n_columns), None) if n_rows > n_columns else X - mean
    axes, sizes, _ = svd(rows.T, full_matrices=False, overwrite_a=True, check_finite=False)
    sizes[n_rows - 1 :] = 0
    spectrum = _leading(sizes**2 / (n_rows - 1), axes.T, wanted)
    return spectrum.without_noise(max(X.shape) * (4 * EPSILON) ** 2)


class Centred(NamedTuple):
    """A table, its columns' moments, and the routes to its spectrum."""

    X: Array
    mean: Array
    variances: Array
    is_single: bool  # whether products are taken in float32
    threads: int

    @classmethod
    def of(cls, X: Array, is_single: bool, threads: int) -> Centred:
        return cls(X, *_core.column_moments(X, None, threads), is_single, threads)

    def _design(self, scale: Array) -> _core.Design:
        return _core.Design(self.X, self.mean, scale, None, self.is_single, self.threads)

    def covariance(self) -> Array:
        require_square(self.X.shape[1], "columns")
        covariance = self._design(inverse_or_zero(np.sqrt(self.variances))).gram()
        deviations = np.sqrt(self.variances / (len(self.X) - 1))
        covariance *= deviations
        covariance *= deviations[:, np.newaxis]
        return covariance

    def by_svd(self, wanted: float) -> Spectrum:
        return spectrum_by_svd(self.X, self.mean, wanted)

    def by_products(self, wanted: float, is_whitened: bool) -> Spectrum:
        """Of the columns or of the rows, whichever are fewer."""
        if self.X.shape[1] > len(self.X):
            return self._by_rows(wanted)
        spectrum = spectrum_of_covariance(self.covariance(), wanted, self.is_single)
        # float32 blurs a variance that is the small remainder of columns that nearly cancel.
        most = spectrum.variances + 100 * EPSILON * spectrum.variances[0]
        if self.is_single and (most < _FLOAT32_SHARE * spectrum.along_axes(self.variances)).any():
            return self._replace(is_single=False).by_products(wanted, is_whitened)
        is_blurred = is_whitened and has_cancelled(spectrum, self.variances)
        return self.by_svd(wanted) if is_blurred else spectrum

    def _by_rows(self, wanted: float) -> Spectrum:
        centred, (n_rows, n_columns) = self.X - self.mean, self.X.shape
        of_rows = leading_eigenpairs(row_products(centred, self.threads), wanted)
        # Centred rows sum to zero, so the last of all directions has no variance.
        squares = of_rows.variances[: n_rows - 1]
        if squares[-1] <= _TRUSTED_SHARE * squares[0]:
            return self.by_svd(wanted)
        design = self._replace(X=centred, mean=np.zeros(n_columns))._design(np.ones(n_columns))
        axes = design.combine_rows(of_rows.axes[: len(squares)].T / np.sqrt(squares))
        if len(of_rows.variances) > len(squares):
            # Any direction at right angles to the others will do for that one.
            last = np.zeros(n_columns)
            last[np.einsum("ij,ij->j", axes, axes).argmin()] = 1
            last -= (axes @ last) @ axes
            squares, axes = np.append(squares, 0), np.vstack([axes, last / np.linalg.norm(last)])
        return Spectrum(squares / (n_rows - 1), axes)

    def plan_iteration(self, n_vectors: int) -> tuple[int, int]:
        """The width of a block, and how many of its steps take as long as ``by_products``."""
        width = max(n_vectors, _NARROWEST_BLOCK)
        side, cells = min(self.X.shape), self.X.size
        steps = (cells * side + _EIGH_COST * side**3) // (4 * cells * (width + _NARROWEST_BLOCK))
        return width, min(steps, side // (2 * width))

    def by_iteration(
        self, count: int, start: Array, most_steps: int, is_rough: bool
    ) -> Spectrum | None:
        """A few axes by block Lanczos, from ``start``: random rows as long as X's shorter side.

        Each step multiplies a block of vectors by the covariance, in two native passes, and adds
        the result to an orthonormal basis. The best axes within that basis approach the true ones
        much faster than repeated multiplication alone would bring them.

        None if rounding hides a variance, or if the steps did not converge and must.
        """
        X, is_single, unit = self.X, self.is_single, np.sqrt(self.variances.max()) or 1.0
        design, is_wide = self._design(np.full(X.shape[1], 1 / unit)), X.shape[1] > len(X)
        tolerance = 1e-5 if is_single else 1e-10
        smallest = _FLOAT32_SHARE / 10 if is_single else _TRUSTED_SHARE
        basis, width = _orthonormal(start), len(start)
        block, reduced, next_check = basis, np.empty((0, 0)), 2
        for step in range(1, most_steps + 1):
            if is_wide:
                image = design.project(design.combine_rows(block.T)).T
            else:
                image = design.combine_rows(design.project(block))
            overlaps = image @ basis.T
            reduced = np.pad(reduced, (0, width))
            reduced[-width:] = overlaps  # Only the lower triangle is read.
            remainder = image - overlaps @ basis
            if step in (next_check, most_steps):
                next_check += 1 + step // 5
                found = leading_eigenpairs(reduced, count)
                errors = np.linalg.norm(found.axes[:, -width:] @ remainder, axis=1)
                has_converged = bool((errors <= tolerance * found.variances).all())
                if has_converged or step == most_steps:
                    break
            # Where the remainder is mere rounding, normalising it brings the basis back in.
            block = _orthonormal(remainder)
            block = _orthonormal(block - (block @ basis.T) @ basis)
            basis = np.vstack([basis, block])

        is_trusted = found.variances[-1] > smallest * found.variances[0]
        if is_rough and is_single and not is_trusted:
            return self._replace(is_single=False).by_iteration(count, start, most_steps, True)
        if not (is_trusted and (has_converged or is_rough)):
            return None
        axes = found.axes @ basis
        if is_wide:
            axes = _orthonormal(design.combine_rows(axes.T))
        return Spectrum(found.variances * unit**2 / (len(X) - 1), axes)


def _orthonormal(rows: Array) -> Array:
    from scipy.linalg import qr

    return np.ascontiguousarray(qr(rows.T, mode="economic", check_finite=False)[0].T)
