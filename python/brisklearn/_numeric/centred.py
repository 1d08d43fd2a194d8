"""The routes to the spectrum of a dense table. BLAS is to be held to one thread."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._numeric.design import inverse_or_zero, require_square
from brisklearn._numeric.lanczos import block_lanczos, completed, few_eigenpairs
from brisklearn._numeric.lattice import lattice_covariance
from brisklearn._numeric.moments import centres_and_variances
from brisklearn._numeric.rounding import EPSILON, column_rounding, without_rounding
from brisklearn._numeric.spectrum import (
    FLOAT32_SHARE,
    TRUSTED_SHARE,
    Spectrum,
    has_cancelled,
    leading_eigenpairs,
    orthonormal,
    spectrum_by_svd,
    spectrum_of_covariance,
)
from brisklearn._runtime.types import Array

# An eigendecomposition of side m takes as long as this many times m³ operations of our products.
_EIGH_COST = 15
# Narrower blocks are no faster, since a pass then waits for memory.
_NARROWEST_BLOCK = 16


def varying_part(X: Array, threads: int) -> tuple[Array, Array, Array]:
    """X with the columns made constant that vary in their last bits only, and its moments.

    Those bits must not take the place of a column in smaller units.
    """
    mean, variances = centres_and_variances(X, None, threads)
    rounding = column_rounding(X, mean, np.sqrt(variances))
    varying = without_rounding(X, mean.astype(X.dtype), rounding)
    if varying is not X:
        mean, variances = centres_and_variances(varying, None, threads)
    return varying, mean, variances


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
        if self.is_single or self.X.dtype == np.float64:
            found = lattice_covariance(self.X, self.mean, self.variances, self.threads)
            if found is not None:
                return found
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
        covariance = self.covariance()
        spectrum = few_eigenpairs(covariance, wanted, self.threads, self.is_single)
        spectrum = spectrum or spectrum_of_covariance(covariance, wanted, self.is_single)
        # float32 blurs a variance that is the small remainder of columns that nearly cancel.
        most = spectrum.variances + 100 * EPSILON * spectrum.variances[0]
        if self.is_single and (most < FLOAT32_SHARE * spectrum.along_axes(self.variances)).any():
            return self._replace(is_single=False).by_products(wanted, is_whitened)
        is_blurred = is_whitened and has_cancelled(spectrum, self.variances)
        return self.by_svd(wanted) if is_blurred else spectrum

    def _by_rows(self, wanted: float) -> Spectrum:
        n_rows, n_columns = self.X.shape
        require_square(n_rows, "rows")
        design = self._replace(is_single=False)._design(np.ones(n_columns))
        products = _core.row_gram(design)
        of_rows = few_eigenpairs(products, wanted, self.threads)
        of_rows = of_rows or leading_eigenpairs(products, wanted)
        # Centred rows sum to zero, so the last of all directions has no variance.
        squares = of_rows.variances[: n_rows - 1]
        if squares[-1] <= TRUSTED_SHARE * squares[0]:
            return self.by_svd(wanted)
        axes = design.combine_rows(of_rows.axes[: len(squares)].T / np.sqrt(squares))
        return completed(Spectrum(squares / (n_rows - 1), axes), len(of_rows.variances))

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

        None if rounding hides a variance, or if the steps did not converge and must.
        """
        X, is_single, unit = self.X, self.is_single, np.sqrt(self.variances.max()) or 1.0
        design, is_wide = self._design(np.full(X.shape[1], 1 / unit)), X.shape[1] > len(X)
        tolerance = 1e-5 if is_single else 1e-10
        smallest = FLOAT32_SHARE / 10 if is_single else TRUSTED_SHARE

        def multiply(block: Array) -> Array:
            if is_wide:
                return design.project(design.combine_rows(block.T)).T
            return design.combine_rows(design.project(block))

        found, has_converged = block_lanczos(
            multiply,
            start,
            count,
            lambda sizes: tolerance * sizes,
            most_steps,
            most_steps * len(start),
            self.threads,
        )
        is_trusted = found.variances[-1] > smallest * found.variances[0]
        if is_rough and is_single and not is_trusted:
            return self._replace(is_single=False).by_iteration(count, start, most_steps, True)
        if not (is_trusted and (has_converged or is_rough)):
            return None
        axes = orthonormal(design.combine_rows(found.axes.T)) if is_wide else found.axes
        return Spectrum(found.variances * unit**2 / (len(X) - 1), axes)
