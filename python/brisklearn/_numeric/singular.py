"""The leading singular vectors of a table that is not centred, by the cheapest route.

Each gives the squared singular values and the axes. BLAS is to be held to one thread.
"""

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import with_values
from brisklearn._numeric.design import require_square
from brisklearn._numeric.lanczos import by_narrow_blocks, few_eigenpairs
from brisklearn._numeric.sparse_centred import SparseCentred, direct_cycles
from brisklearn._numeric.spectrum import Spectrum, leading_eigenpairs, spectrum_by_svd
from brisklearn._numeric.subspace import LEAST_SHARE, TallForm, by_careful_subspace, by_subspace
from brisklearn._runtime.types import Array, Rows

# Up to this power of two, either way, float32 holds the sums of the values' squares.
_WIDEST_EXPONENT = 30
# Iteration ends at this residual, as a share of the eigenvalue. On noise that takes so many steps.
_TOLERANCE, _USUAL_STEPS = 1e-11, 100
# In the time of a cell's product with one vector among many: a pass that waits for memory, by the
# cell; eigenvectors, by the cube of the side; and a step of iteration on G, by its square.
_PASS_COST, _EIGH_COST, _STEP_COST = 16, 4, 14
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


def _gram_passes(table: TallForm, count: int) -> float:
    """How many passes over a dense table, for a few vectors, take as long as ``_by_gram``."""
    direct = _EIGH_COST * table.side
    solving = min(direct, _STEP_COST * (_USUAL_STEPS + 2 * count))
    return float(table.side + solving * table.side**2 / table.X.size) / _PASS_COST


def _by_lanczos(table: TallForm, count: int) -> Spectrum | None:
    """None where products would be quicker, or the result is not sure."""
    steps, everywhere = int(_gram_passes(table, count)), np.ones(table.side, bool)
    if steps < _USUAL_STEPS + count:
        steps //= 4  # Worth a try, since values that stand out from the noise are found at once.
    found = by_narrow_blocks(table.times_gram, everywhere, count, _TOLERANCE, steps, table.threads)
    return found and _with_axes(table, found)


def _by_gram(table: TallForm, count: int) -> Spectrum | None:
    require_square(table.side, "rows" if table.is_wide else "columns")
    gram = table.gram()
    found = few_eigenpairs(gram, count, table.threads) or leading_eigenpairs(gram, count)
    return _with_axes(table, found)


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
        draws = _core.uniform_block(table.side, width, seed, table.threads)
        return draws if table.suits_single(width) else draws.astype(np.float64)

    if 2 * width > table.side:
        return exactly(table, count)
    if is_sparse(X := table.X):
        cycles = (n_steps + 1) * (width * (X.nnz + table.side * width / 2) + 1e6)
        if direct_cycles(X) < cycles:
            return exactly(table, count)
        return by_subspace(table, count, start(), n_steps, True) or exactly(table, count)
    if _gram_passes(table, count) < 2 * (n_steps + 1) * (1 + 2 * width / _PASS_COST):
        found = _by_gram(table, count)
    else:
        found = by_subspace(table, count, start(), n_steps, True)
    if found or table.side <= _SVD_WIDTHS * width:
        return found or _by_svd(table, count)
    return by_careful_subspace(table, count, start(), n_steps)
