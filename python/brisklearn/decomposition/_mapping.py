"""Taking dense or sparse rows to their positions along some axes, and back."""

import math
from typing import TypeGuard

import numpy as np

from brisklearn import _core
from brisklearn._input.features import predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import dense_rows, project, row_blocks
from brisklearn._numeric.sparse_positions import far_columns, project_sparse, squared_distances
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Estimator, Rows

# A difference of sums of squares down to this share of them keeps about twelve digits.
_LEAST_REMAINDER = 1e-4
# From this share of cells that are not zero, or on fewer cells, the dense routes are faster.
_FULLEST_SPARSE, _FEWEST_SPARSE_CELLS = 0.25, 20_000
# Searching fewer cells for NaN takes less time than avoiding it.
_FEWEST_CELLS_UNSEARCHED = 50_000


def in_faster_form(X: Rows) -> Rows:
    """For a decomposition."""
    return dense_if_fuller(X, 0 if math.prod(X.shape) < _FEWEST_SPARSE_CELLS else _FULLEST_SPARSE)


def is_ready(X: Data) -> TypeGuard[Array]:
    """Whether ``X`` is a large matrix that the door would only search for NaN and infinity."""
    return (
        type(X) is np.ndarray
        and X.size >= _FEWEST_CELLS_UNSEARCHED
        and X.ndim == 2
        and X.dtype in (np.float32, np.float64)
        and X.flags.c_contiguous
        and X.flags.aligned
    )


def rows_to_map(model: Estimator, X: Data) -> Rows:
    """The door for ``mapped``, whose result shows NaN and infinity without a pass over ``X``."""
    if not is_ready(X):
        return predict_matrix(model, X, sparse=True)
    predict_matrix(model, X[:1])
    return X


def checked_positions(X: Data, n_components: int, n_jobs: int | None) -> Rows:
    positions = check_matrix(X, sparse=True, n_jobs=n_jobs)
    if positions.shape[1] != n_components:
        raise ValueError(
            f"X has {positions.shape[1]} columns, but inverse_transform needs one for each of "
            f"the {n_components} components."
        )
    return positions


def positions_along(
    X: Rows, centre: Array, axes: Array, variances: Array, threads: int, single: bool = False
) -> Array:
    """(X - centre) axes'. The ``variances`` along them tell which means need care."""
    if not is_sparse(X):
        return _core.dense_positions(X, centre, axes, single, threads)
    if not centre.any():
        return _core.sparse_positions(X, axes, single and X.dtype == np.float32, threads)
    with np.errstate(over="ignore", invalid="ignore"):
        if (is_far := far_columns(centre, variances)).any():
            positions = project_sparse(X, centre, axes, is_far, threads)
        else:
            positions = _core.sparse_positions(X, axes, False, threads)
            positions -= np.einsum("ij,j->i", axes, centre)
        return positions.astype(X.dtype if single else np.float64, copy=False)


def mapped(
    X: Rows, centre: Array, axes: Array, variances: Array, shift: Array | None, threads: int
) -> Array:
    """(X - centre) axes' + shift, in the type of ``X``."""
    n_bytes = float(X.dtype.itemsize) * X.shape[0] * len(axes)
    require_memory(n_bytes, "The result, which is dense,", "Pass fewer rows at a time.")
    result = positions_along(X, centre, axes, variances, threads, single=True)
    if shift is not None:
        with np.errstate(over="ignore"):
            result += shift
    if math.isfinite(_core.largest_magnitude(result, threads if result.size > 1e6 else 1)):
        return result
    check_matrix(X, sparse=True)
    with np.errstate(over="ignore", invalid="ignore"):
        # A step on the way may overflow where the result does not.
        rows = ~np.isfinite(result).all(axis=1)
        unit = 2.0**100
        shrunk = X[rows].astype(np.float64) / unit
        small = positions_along(shrunk, centre / unit, axes, variances / unit**2, threads)
        result[rows] = small * unit + (0 if shift is None else shift)
    if not np.isfinite(result).all():
        raise ValueError(
            f"Row {np.isfinite(result).all(axis=1).argmin()} of X maps to values beyond the range "
            f"of {result.dtype}. Rescale the data."
        )
    return result


def squared_residuals(
    X: Rows, centre: Array, axes: Array, variances: Array, positions: Array, threads: int
) -> Array:
    """How far each row lies from the point at its ``positions``."""
    squares, unsure = np.empty(X.shape[0]), np.arange(X.shape[0])
    if is_sparse(X):
        with np.errstate(over="ignore", invalid="ignore"):
            squares, terms = squared_distances(X, centre, far_columns(centre, variances))
            squares -= np.einsum("ij,ij->i", positions, positions)
        unsure = np.flatnonzero(~(squares >= _LEAST_REMAINDER * terms))
    for block in row_blocks(len(unsure), len(centre), fewest=len(axes)):
        rows = unsure[block]
        rest = dense_rows(X[rows]) - centre
        rest -= project(positions[rows], np.zeros(len(axes)), axes.T, threads)
        squares[rows] = np.einsum("ij,ij->i", rest, rest)
    return squares
