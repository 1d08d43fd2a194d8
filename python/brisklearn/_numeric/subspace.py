"""Leading singular vectors by randomised subspace iteration. BLAS is to be held to one thread.

Let M be the table or its transpose, whichever is tall, and G = M'M. The result is the SVD of M
within the span of M Gⁿ Ω, for a random Ω. Only the short side needs to be kept orthonormal on the
way, and nothing as long as the other is stored. Vectors are columns.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import is_large_float32, row_blocks
from brisklearn._numeric.rounding import EPSILON
from brisklearn._numeric.spectrum import Spectrum, leading_eigenpairs, orthonormal
from brisklearn._runtime.types import Array, Rows

# The iteration squares the eigenvalues of G, so it keeps none below this share of the largest.
LEAST_SHARE = 1e-6
# A direction below this share is rounding, which normalising it would blow up.
_NOISE_SHARE = 1e-13
# float32 products make a block orthonormal to two digits if its squares span no more than this.
_LEAST_SHARE_IN_SINGLE = 1e-5
# Sums in float32 stall at 2²⁴ terms, and a short block is no faster in it.
_MOST_TERMS_IN_SINGLE, _FEWEST_CELLS_IN_SINGLE = 2**22, 100_000


def _plain(table: Array, threads: int, is_single: bool = False, unit: float = 1.0) -> _core.Design:
    width = table.shape[1]
    return _core.Design(table, np.zeros(width), np.full(width, 1 / unit), None, is_single, threads)


def _transposed(tall: Array) -> Array:
    result = np.empty(tall.shape[::-1])
    for rows in row_blocks(len(tall), tall.shape[1], cells=30_000):
        result[:, rows] = tall[rows].T
    return result


def _combined(factors: Array, block: Array, threads: int) -> Array:
    """factors block'"""
    return _core.dense_positions(factors, np.zeros(block.shape[1]), block, False, threads)


class TallForm:
    """Products with M. The fourth powers of X's values must be well within float64's range."""

    def __init__(self, X: Rows, threads: int) -> None:
        self.X, self.threads = X, threads
        self.is_wide, self.side = X.shape[1] > X.shape[0], min(X.shape)
        self._formed: _core.Design | None = None

    @cached_property
    def _lines(self) -> Rows:
        return self.X.T.tocsr() if self.is_wide else self.X

    def gram(self) -> Array:
        """G, of a dense table."""
        if self.is_wide:
            return _core.row_gram(_plain(self.X, self.threads))
        return _plain(self.X, self.threads).gram()

    def keep_gram(self) -> None:
        """For when forming G is cheaper than the passes that it saves."""
        self._formed = _plain(self.gram(), self.threads)

    def times(self, block: Array, is_rough: bool = False) -> Array:
        """M block. A rough product may be in float32."""
        if is_sparse(self.X):
            return _core.sparse_positions(self._lines, block.T, False, self.threads)
        return self._dense_times(block, self.is_wide, is_rough)

    def transposed_times(self, block: Array, is_rough: bool = False) -> Array:
        """M' block, of a dense table."""
        return self._dense_times(block, not self.is_wide, is_rough)

    def _dense_times(self, block: Array, is_transposed: bool, is_rough: bool) -> Array:
        design = _plain(self.X, self.threads, is_rough and is_large_float32(self.X))
        return design.combine_rows(block).T if is_transposed else design.project(block.T)

    def suits_single(self, width: int) -> bool:
        """Whether a block of this width gains from being kept in float32."""
        is_long = self.side * width >= _FEWEST_CELLS_IN_SINGLE
        return is_sparse(self.X) and is_long and max(self.X.shape) <= _MOST_TERMS_IN_SINGLE

    def times_gram(self, rows: Array) -> Array:
        """rows G, for a few rows and a dense table."""
        if self.X.dtype != np.float64:
            return np.ascontiguousarray(self.gram_times(rows.T, 0, is_rough=False).T)
        if self.is_wide:
            return _core.times_transpose(self.times(rows.T).T, self.X, self.threads)
        return _core.times_gram(rows, self.X, self.threads)

    def gram_times(self, block: Array, shift: float, is_rough: bool) -> Array:
        """(G - shift I) block"""
        if is_sparse(self.X):
            return _core.shifted_gram_times(self._lines, block, shift, self.threads)
        if self._formed is None:
            image = self.transposed_times(self.times(block, is_rough), is_rough)
        else:
            image = self._formed.project(block.T)
        return np.ascontiguousarray(image - shift * block)


def by_subspace(
    table: TallForm, count: int, basis: Array, n_steps: int, is_shifted: bool
) -> Spectrum | None:
    """Squared singular values and the axes of X's rows, from the random ``basis``.

    None if rounding hides one. Without shifts, this is scikit-learn's result for the same draws.
    A float32 basis stays so for as long as that is precise enough, but for the last product.
    """
    threads, width, shift = table.threads, basis.shape[1], 0.0
    for step in range(n_steps):
        image = table.gram_times(basis, shift, is_rough=True)
        del basis
        unit = _core.largest_magnitude(image, threads) or 1.0
        design = _plain(image, threads, image.dtype == np.float32, unit)
        squares, turn = leading_eigenpairs(design.gram(), width)
        if image.dtype == np.float32 and squares[-1] <= _LEAST_SHARE_IN_SINGLE * squares[0]:
            design = _plain(image, threads, False, unit)
            squares, turn = leading_eigenpairs(design.gram(), width)
        if not squares[count - 1] > LEAST_SHARE**2 / 100 * squares[0]:
            return None
        sizes = np.sqrt(np.maximum(squares, width * EPSILON * squares[0]))
        if step == n_steps - 1:
            design = _plain(image, threads, False, unit)
        basis = design.project(turn / sizes[:, np.newaxis])
        del image, design
        # Taking up to half its least eigenvalue from G damps all beyond the block the more
        # beside the wanted ones. An orthonormal basis bounds that from below.
        if is_shifted and step > 0 and squares[-1] > LEAST_SHARE**2 * squares[0]:
            shift = max(shift, (sizes[-1] * unit + shift) / 2)
    basis = basis.astype(np.float64, copy=False)
    return _within(table, count, basis)


def _within(table: TallForm, count: int, basis: Array) -> Spectrum | None:
    image = table.gram_times(basis, 0, is_rough=False)
    design = _plain(image, table.threads)
    squares, turn = leading_eigenpairs(design.combine_rows(basis), basis.shape[1])
    if not squares[count - 1] > LEAST_SHARE * squares[0]:
        return None
    is_real = squares > _NOISE_SHARE * squares[0]
    # M basis turn' is orthonormal, and image turn' is the transpose of M in those coordinates.
    turn = turn[is_real] / np.sqrt(squares[is_real, np.newaxis])
    squares, inner = leading_eigenpairs(turn @ design.gram() @ turn.T, count)
    if not table.is_wide:
        factors = inner @ turn / np.sqrt(squares[:, np.newaxis])
        return Spectrum(squares, _combined(factors, image, table.threads))
    del image, design
    return Spectrum(
        squares, _transposed(table.times(_combined(inner @ turn, basis, table.threads).T))
    )


def by_careful_subspace(table: TallForm, count: int, basis: Array, n_steps: int) -> Spectrum:
    """The same for a dense table, several times slower, and with nothing squared."""
    from scipy.linalg import svd

    for _ in range(n_steps + 1):
        long = orthonormal(table.times(orthonormal(basis.T).T).T)
        basis = table.transposed_times(long.T)
    short, sizes, inner = svd(basis, full_matrices=False, check_finite=False)
    axes = inner[:count] @ long if table.is_wide else _transposed(short[:, :count])
    return Spectrum(sizes[:count] ** 2, axes)
