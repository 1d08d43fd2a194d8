"""The leading singular vectors of a table that is not centred, by the cheapest route.

Each gives the squared singular values and the axes. BLAS is to be held to one thread.
"""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import with_values
from brisklearn._numeric.design import require_square
from brisklearn._numeric.lanczos import block_lanczos
from brisklearn._numeric.sparse_centred import SparseCentred, count_without_gaps, direct_cycles
from brisklearn._numeric.spectrum import Spectrum, leading_eigenpairs, spectrum_by_svd
from brisklearn._numeric.subspace import LEAST_SHARE, TallForm, by_careful_subspace, by_subspace
from brisklearn._runtime.types import Array, Rows

# Up to this power of two, either way, float32 holds the sums of the values' squares.
_WIDEST_EXPONENT = 30
# A narrow block converges with the fewest vectors, and the basis holds so many beside those wanted.
_LANCZOS_WIDTH, _SPARE_BLOCKS, _TOLERANCE = 4, 20, 1e-11
# In the time of a cell's product with one vector among many: a pass that waits for memory, by the
# cell, and eigenvectors, by the cube of the side.
_PASS_COST, _EIGH_COST = 16, 4
# A dense SVD takes as long as careful iteration on a block that is this many times narrower.
_SVD_WIDTHS = 6


def in_usual_units(X: Rows, threads: int) -> tuple[Rows, float]:
    """X or, if its values are extreme, a copy in a unit that is a power of two; and that unit."""
    values = X.data if is_sparse(X) else X
    largest = _core.largest_magnitude(values.reshape(1, -1), threads) if values.size else 0.0
    if abs(exponent := int(np.frexp(largest)[1]) - 1) <= _WIDEST_EXPONENT:
        return X, 1.0
    values = np.ldexp(values, -exponent, dtype=np.float64)
    return with_values(X, values) if is_sparse(X) else values, 2.0**exponent


def exactly(table: TallForm, count: int) -> Spectrum:
    if is_sparse(X := table.X):
        whole = SparseCentred(X, table.threads, is_centred=False)
        found = whole.decompose(count, is_whitened=True, squares_nothing=False)
        return found._replace(variances=found.variances * X.shape[0])
    return _by_lanczos(table, count) or _by_gram(table, count) or _by_svd(table, count)


def _gram_passes(table: TallForm) -> float:
    """How many passes over a dense table, for a few vectors, take as long as ``_by_gram``."""
    return float(table.side + _EIGH_COST * table.side**3 / table.X.size) / _PASS_COST


def _by_lanczos(table: TallForm, count: int) -> Spectrum | None:
    """None where products would be quicker, or the result is not sure."""
    capacity = 2 * count + _SPARE_BLOCKS * _LANCZOS_WIDTH
    steps = int(_gram_passes(table) / 2)
    if 2 * capacity > table.side or steps * _LANCZOS_WIDTH < 2 * capacity:
        return None
    found, has_converged = block_lanczos(
        lambda block: np.ascontiguousarray(table.gram_times(block.T, 0, is_rough=False).T),
        np.random.default_rng(0).standard_normal((_LANCZOS_WIDTH, table.side)),
        count,
        lambda squares: _TOLERANCE * np.maximum(squares, LEAST_SHARE * squares[0]),
        steps,
        capacity,
        table.threads,
    )
    is_whole = count_without_gaps(found.variances, _LANCZOS_WIDTH) == count
    return _with_axes(table, found) if has_converged and is_whole else None


def _by_gram(table: TallForm, count: int) -> Spectrum | None:
    require_square(table.side, "rows" if table.is_wide else "columns")
    return _with_axes(table, leading_eigenpairs(table.gram(), count))


def _with_axes(table: TallForm, of_gram: Spectrum) -> Spectrum | None:
    squares, axes = of_gram
    if not squares[-1] > LEAST_SHARE * squares[0]:
        return None
    if table.is_wide:
        axes = np.ascontiguousarray(table.times(axes.T / np.sqrt(squares)).T)
    return Spectrum(squares, axes)


def _by_svd(table: TallForm, count: int) -> Spectrum:
    found = spectrum_by_svd(table.X, np.zeros(table.X.shape[1]), count, is_centred=False)
    return found._replace(variances=found.variances * len(table.X))


def roughly(table: TallForm, count: int, width: int, n_steps: int, seed: int) -> Spectrum:
    """By iteration on ``width`` vectors, unless the exact result is as cheap."""

    def start() -> Array:
        draws = np.random.default_rng(seed).random((table.side, width), np.float32)
        draws -= 0.5
        return draws if table.suits_single(width) else draws.astype(np.float64)

    if 2 * width > table.side:
        return exactly(table, count)
    if is_sparse(X := table.X):
        cycles = (n_steps + 1) * (width * (X.nnz + table.side * width / 2) + 1e6)
        if direct_cycles(X) < cycles:
            return exactly(table, count)
        return by_subspace(table, count, start(), n_steps, True) or exactly(table, count)
    if _gram_passes(table) < 2 * (n_steps + 1) * (1 + 2 * width / _PASS_COST):
        found = _by_gram(table, count)
    else:
        found = by_subspace(table, count, start(), n_steps, True)
    if found or table.side <= _SVD_WIDTHS * width:
        return found or _by_svd(table, count)
    return by_careful_subspace(table, count, start(), n_steps)
