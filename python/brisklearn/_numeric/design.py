"""What linear models and PCA share around the native passes over a centred, scaled matrix."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array

# Smaller tables take no time in float64 either.
_FEWEST_CELLS_IN_FLOAT32 = 1_000_000


def is_large_float32(X: Any) -> bool:
    return bool(X.dtype == np.float32 and X.size >= _FEWEST_CELLS_IN_FLOAT32)


def inverse_or_zero(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def project(
    X: Array, centre: Array, directions: Array, threads: int, single: bool = False
) -> Array:
    """(X - centre) directions'. A row's result does not depend on the other rows."""
    return _core.Design(X, centre, np.ones(len(centre)), None, single, threads).project(directions)


def squared_lengths(
    X: Array, centre: Array, directions: Array, threads: int, shift: Array | float = 0.0
) -> Array:
    """The squared length of each row of ``project`` plus ``shift``, which is never held whole."""
    squares = np.zeros(len(X))
    for rows in row_blocks(len(X), len(directions), fewest=4096) if len(directions) else ():
        along = project(X[rows], centre, directions, threads) + shift
        squares[rows] = np.einsum("ij,ij->i", along, along)
    return squares


def require_square(side: int, what: str) -> None:
    require_memory(
        32 * side**2, f"The products of {side:,} {what} with each other", f"Use fewer {what}."
    )


def row_products(Z: Array, threads: int) -> Array:
    """Z Z'."""
    require_square(len(Z), "rows")
    columns = np.ascontiguousarray(Z.T)
    return _core.Design(columns, np.zeros(len(Z)), np.ones(len(Z)), None, False, threads).gram()


def row_blocks(n_rows: int, width: int, fewest: int = 1, cells: int = 250_000) -> list[slice]:
    """Runs of at least ``fewest`` rows, or of as many as make ``cells`` values of this width."""
    step = max(cells // max(width, 1), fewest)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def triangular_factor(X: Array, centre: Array, scale: Array, weights: Array | None) -> Array:
    """R of the QR factorisation of √weights (X - centre) scale, taken in blocks of rows."""
    from scipy.linalg.lapack import dgeqrt

    n_columns = X.shape[1]
    triangle = np.empty((0, n_columns))
    for rows in row_blocks(len(X), n_columns, fewest=8 * n_columns):
        stack = np.empty((len(triangle) + len(X[rows]), n_columns), order="F")
        stack[: len(triangle)] = triangle
        block = np.subtract(X[rows], centre, out=stack[len(triangle) :])
        block *= scale
        if weights is not None:
            block *= np.sqrt(weights[rows, np.newaxis])
        triangle = np.triu(dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0][:n_columns])
    return triangle
