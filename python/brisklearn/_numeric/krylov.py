"""A few principal axes of a table that is both long and wide, by block Lanczos iteration.

Each step multiplies a block of vectors by the covariance, in two native passes, and adds the result
to an orthonormal basis. The best axes within that basis approach the true ones much faster than
repeated multiplication alone would bring them.
"""

from __future__ import annotations

import numpy as np

from brisklearn._numeric.spectrum import (
    SMALLEST_FLOAT32_SHARE,
    SMALLEST_TRUSTED_SHARE,
    Centred,
    Spectrum,
    leading_eigenpairs,
)
from brisklearn._runtime.types import Array

# An eigendecomposition of side m takes as long as this many times m³ operations of our products.
_EIGH_COST = 15
# Narrower blocks are no faster, since a pass then waits for memory.
_NARROWEST_BLOCK = 16


def block_width(count: int, extra: int) -> int:
    return max(count + extra, _NARROWEST_BLOCK)


def affordable_steps(shape: tuple[int, ...], width: int) -> int:
    """How many steps take as long as the direct route."""
    side, cells = min(shape), shape[0] * shape[1]
    steps = (cells * side + _EIGH_COST * side**3) // (4 * cells * (width + _NARROWEST_BLOCK))
    return min(steps, side // (2 * width))


def spectrum_by_iteration(
    table: Centred, count: int, start: Array, most_steps: int, is_rough: bool
) -> Spectrum | None:
    """From ``start``, random rows as long as X's shorter side.

    None if rounding hides a variance, or if the steps did not converge and must.
    """
    X, is_single = table.X, table.is_single
    unit = np.sqrt(table.variances.max()) or 1.0
    design = table.design(np.full(X.shape[1], 1 / unit))
    is_wide = X.shape[1] > len(X)
    tolerance = 1e-5 if is_single else 1e-10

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
            smallest = SMALLEST_FLOAT32_SHARE / 10 if is_single else SMALLEST_TRUSTED_SHARE
            is_trusted = found.variances[-1] > smallest * found.variances[0]
            if has_converged or step == most_steps:
                break
        # Where the remainder is mere rounding, normalising it brings the basis back in.
        block = _orthonormal(remainder)
        block = _orthonormal(block - (block @ basis.T) @ basis)
        basis = np.vstack([basis, block])

    if is_rough and is_single and not is_trusted:
        return spectrum_by_iteration(
            table._replace(is_single=False), count, start, most_steps, True
        )
    if not (is_trusted and (has_converged or is_rough)):
        return None
    axes = found.axes @ basis
    if is_wide:
        axes = _orthonormal(design.combine_rows(axes.T))
    return Spectrum(found.variances * unit**2 / (len(X) - 1), axes)


def _orthonormal(rows: Array) -> Array:
    from scipy.linalg import qr

    columns: Array = qr(rows.T, mode="economic", check_finite=False)[0]
    return np.ascontiguousarray(columns.T)
