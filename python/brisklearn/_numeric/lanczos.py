"""A few leading eigenvectors of a matrix that is known only by its products.

Each step multiplies a block of vectors by the matrix, and adds the result to an orthonormal basis.
The best axes within that basis approach the true ones much faster than repeated multiplication
alone would bring them. Vectors are rows, and BLAS is to be held to one thread.
"""

from collections.abc import Callable

import numpy as np

from brisklearn import _core
from brisklearn._numeric.rounding import EPSILON
from brisklearn._numeric.spectrum import Spectrum, leading_eigenpairs, orthonormal
from brisklearn._runtime.types import Array

# Down to this ratio of squared lengths, the rows' products make them orthonormal to 8 digits.
_LEAST_EVENNESS = 1e-8
# Two rounds bring even pure rounding at right angles to a basis.
_MOST_ROUNDS = 5
# For a wider block, BLAS repays the copies that it makes.
_WIDEST_NATIVE_BLOCK = 8
# A narrow block converges with the fewest vectors, and the basis holds so many beside those wanted.
_NARROW_WIDTH, _SPARE_BLOCKS = 4, 24
# Iteration seldom converges in fewer, and one more for each eigenvalue.
_FEWEST_STEPS = 12
# Narrow blocks trust eigenvalues down to this share of the largest. Those that differ by less than
# the second are taken for copies.
_SURE_SHARE, _TWIN_SHARE = 1e-6, 1e-8
# Residuals, as shares of their eigenvalues, as small as LAPACK leaves in each precision.
_TOLERANCE_IN_SINGLE, _TOLERANCE_IN_DOUBLE = 1e-7, 1e-13
# LAPACK takes as long as one step on a matrix for every so many of its rows. With time for
# fewer steps than the second, it is the safer choice.
_ROWS_PER_STEP, _FEWEST_STEPS_ON_MATRIX = 9, 70


def block_lanczos(
    multiply: Callable[[Array], Array],
    start: Array,
    count: int,
    allowance: Callable[[Array], Array],
    most_steps: int,
    capacity: int,
    threads: int,
) -> tuple[Spectrum, bool]:
    """``count`` eigenpairs, and whether each residual is within ``allowance(eigenvalues)``.

    A basis of ``capacity`` rows is cut back to its best axes. Of an eigenvalue that is repeated
    more often than ``start`` has rows, some copies may be missed.
    """
    width, side = start.shape
    basis, reduced = np.empty((capacity, side)), np.zeros((capacity, capacity))
    block, size, coupled, next_check = orthonormal(start), 0, 0, max(2, -(-count // width))
    for step in range(1, most_steps + 1):
        newest = slice(size, size := size + width)
        basis[newest] = block
        image = multiply(block)
        # With earlier rows the overlaps are rounding. Only the lower triangle is read.
        remainder, overlaps = _without_overlaps(image, basis[coupled:size], threads)
        reduced[newest, coupled:size] = overlaps.T
        block = _normalised(remainder)[0]
        is_full, coupled = step < most_steps and size + width > capacity, newest.start
        if is_full or step in (next_check, most_steps):
            next_check = step + 1 + step // 5
            n_kept = count + (size - count) // 3 if is_full else count
            values, turn = leading_eigenpairs(reduced[:size, :size], n_kept)
            errors = np.linalg.norm(turn[:count, -width:] @ (remainder @ block.T), axis=1)
            has_converged = bool((errors <= allowance(values[:count])).all())
            if has_converged or step == most_steps:
                break
        block = _perpendicular(block, basis[:size], threads)
        if is_full:
            basis[:n_kept] = turn @ basis[:size]
            reduced[:] = 0
            reduced[:n_kept, :n_kept] = np.diag(values)
            size, coupled = n_kept, 0
    return Spectrum(values[:count], turn[:count] @ basis[:size]), has_converged


def count_without_gaps(variances: Array, width: int) -> int:
    """How many come before the first place at which a block this wide may have missed a copy."""
    ends = 1 + np.flatnonzero(variances[1:] < (1 - _TWIN_SHARE) * variances[:-1])
    return int(ends[np.diff(ends, prepend=0) >= width].min(initial=len(variances)))


def by_narrow_blocks(
    multiply: Callable[[Array], Array],
    is_used: Array,
    count: int,
    tolerance: float,
    most_steps: int,
    threads: int,
) -> Spectrum | None:
    """None if so many steps are unlikely to do, or have not given a sure result.

    The matrix is zero outside the rows and columns that ``is_used`` marks.
    """
    capacity = 2 * count + _SPARE_BLOCKS * _NARROW_WIDTH
    if 2 * capacity > is_used.sum() or most_steps < _FEWEST_STEPS + count:
        return None
    found, has_converged = block_lanczos(
        multiply,
        np.random.default_rng(0).standard_normal((_NARROW_WIDTH, len(is_used))) * is_used,
        count,
        lambda values: np.where(values[-1] > _SURE_SHARE * values[0], tolerance * values, np.inf),
        most_steps,
        capacity,
        threads,
    )
    is_sure = has_converged and found.variances[-1] > _SURE_SHARE * found.variances[0]
    return (
        found if is_sure and count_without_gaps(found.variances, _NARROW_WIDTH) == count else None
    )


def few_eigenpairs(
    products: Array, wanted: float, threads: int, is_single: bool = False
) -> Spectrum | None:
    """Those of ``leading_eigenpairs``; None where that is quicker, or this is not sure."""
    steps = len(products) // _ROWS_PER_STEP
    if wanted < 1 or steps < _FEWEST_STEPS_ON_MATRIX:
        return None
    unit = products.trace()
    found = by_narrow_blocks(
        lambda block: _core.times_transpose(block, products, threads) / unit,
        products.diagonal() > 0,
        int(wanted),
        _TOLERANCE_IN_SINGLE if is_single else _TOLERANCE_IN_DOUBLE,
        steps,
        threads,
    )
    return found and found._replace(variances=found.variances * unit)


def _perpendicular(block: Array, basis: Array, threads: int = 1) -> Array:
    """Orthonormal rows at right angles to ``basis``, from orthonormal ones that may not be."""
    for seed in range(_MOST_ROUNDS):
        block = _without_overlaps(block, basis, threads)[0]
        normalised, least = _normalised(block)
        if least > 0.5:
            return normalised
        # Of a row within the basis only rounding is left, or not even that.
        noise = np.random.default_rng(seed).uniform(-EPSILON, EPSILON, block.shape)
        block = orthonormal(block + noise / np.sqrt(block.shape[1]))
    return block


def completed(found: Spectrum, count: int) -> Spectrum:
    """With further axes that have no variance. Any at right angles to the others will do."""
    n_missing = count - len(found.axes)
    if n_missing <= 0:
        return found
    least_used = np.argsort(np.einsum("ij,ij->j", found.axes, found.axes), kind="stable")
    extra = np.zeros((n_missing, len(least_used)))
    extra[np.arange(n_missing), least_used[:n_missing]] = 1
    axes = np.vstack([found.axes, _perpendicular(extra, found.axes)])
    return Spectrum(np.pad(found.variances, (0, n_missing)), axes)


def _without_overlaps(block: Array, basis: Array, threads: int) -> tuple[Array, Array]:
    if len(block) <= _WIDEST_NATIVE_BLOCK:
        return _core.without_overlaps(block, basis, threads)
    overlaps = block @ basis.T
    return block - overlaps @ basis, overlaps.T


def _normalised(rows: Array) -> tuple[Array, float]:
    """Orthonormal rows with the same span, and the least squared singular value of those given."""
    from scipy.linalg.lapack import dsyev  # A step is short enough to feel NumPy's wrappers.

    squares, turn, has_failed = dsyev(rows @ rows.T)
    if has_failed or squares[0] <= max(_LEAST_EVENNESS * squares[-1], EPSILON**8):
        return orthonormal(rows), 0.0
    return ((turn / np.sqrt(squares)) @ turn.T) @ rows, squares[0]
