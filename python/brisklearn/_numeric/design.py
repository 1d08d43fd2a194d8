"""What linear models and PCA share around the native passes over a centred, scaled matrix."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Rows, Sparse

# Smaller tables take no time in float64 either.
_FEWEST_CELLS_IN_FLOAT32 = 1_000_000


def is_large_float32(X: Any) -> bool:
    return bool(X.dtype == np.float32 and X.size >= _FEWEST_CELLS_IN_FLOAT32)


def inverse_or_zero(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def dense_rows(X: Rows) -> Array:
    rows: Array = X.toarray() if is_sparse(X) else X
    return rows


def design_of(
    X: Rows, centre: Array, scale: Array, weights: Array | None, threads: int, single: bool = False
) -> _core.Design | _core.SparseDesign:
    """The native passes over (X - centre) * scale. Those over a sparse X are always in float64."""
    if is_sparse(X):
        return sparse_design_of(X, centre, scale, weights, threads)
    return _core.Design(X, centre, scale, weights, single, threads)


def sparse_design_of(
    X: Sparse, centre: Array, scale: Array, weights: Array | None, threads: int
) -> _core.SparseDesign:
    columns = X.indices.astype(np.int32, copy=False)
    return _core.SparseDesign(X.indptr, columns, X.data, centre, scale, weights, threads)


def project(X: Rows, centre: Array, directions: Array, threads: int, single: bool = False) -> Array:
    """(X - centre) directions'. A dense row's result does not depend on the other rows."""
    return design_of(X, centre, np.ones(len(centre)), None, threads, single).project(directions)


def squared_lengths(
    X: Rows, centre: Array, directions: Array, threads: int, shift: Array | float = 0.0
) -> Array:
    """The squared length of each row of ``project`` plus ``shift``, which is never held whole."""
    squares = np.zeros(X.shape[0])
    for rows in row_blocks(len(squares), len(directions), fewest=4096) if len(directions) else ():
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
    if Z.T.flags.c_contiguous:
        return _core.Design(Z.T, np.zeros(len(Z)), np.ones(len(Z)), None, False, threads).gram()
    frame = np.zeros(Z.shape[1]), np.ones(Z.shape[1]), None
    return _core.Design(np.ascontiguousarray(Z), *frame, False, threads).row_products()


def row_blocks(n_rows: int, width: int, fewest: int = 1, cells: int = 250_000) -> list[slice]:
    """Runs of at least ``fewest`` rows, or of as many as make ``cells`` values of this width."""
    step = max(cells // max(width, 1), fewest)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def triangular_factor(
    X: Rows, centre: Array, scale: Array, weights: Array | None, rest: Array | None = None
) -> Array:
    """R of the QR factorisation of √weights (X - centre - rest) scale, taken in blocks of rows."""
    from scipy.linalg.lapack import dgeqrt

    n_columns = X.shape[1]
    triangle = np.empty((0, n_columns))
    for rows in row_blocks(X.shape[0], n_columns, fewest=8 * n_columns):
        values = dense_rows(X[rows])
        stack = np.empty((len(triangle) + len(values), n_columns), order="F")
        stack[: len(triangle)] = triangle
        block = np.subtract(values, centre, out=stack[len(triangle) :])
        if rest is not None:
            block -= rest
        block *= scale
        if weights is not None:
            block *= np.sqrt(weights[rows, np.newaxis])
        triangle = np.triu(dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0][:n_columns])
    return triangle
