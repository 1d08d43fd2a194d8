"""Tables in which some rows hold missing or infinite values."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import canonical_rows
from brisklearn._runtime.types import Array, Data, Rows

INFINITE, MISSING = -2, -3


def check_any_floats(X: Data, n_jobs: int | None, allow_nan: bool = True) -> Rows:
    """``check_matrix``, but infinity passes."""
    try:
        return check_matrix(X, allow_nan=allow_nan, sparse=True, n_jobs=n_jobs)
    except ValueError as error:
        # That is the last of its checks, so X is a table of numbers.
        if not str(error).startswith("X contains infinity"):
            raise
    matrix = canonical_rows(X).astype(np.float64) if is_sparse(X) else _dense_floats(X)
    if not allow_nan:
        values = matrix.data[np.newaxis] if is_sparse(matrix) else matrix
        check_matrix(np.where(np.isinf(values), 0, values))
    return matrix


def _dense_floats(X: Any) -> Array:
    if type(X).__module__.startswith("pandas"):
        X = X.to_numpy(np.float64, na_value=np.nan)
    return np.array(X, np.float64, order="C")


def non_finite_labels(matrix: Rows) -> Array:
    """MISSING for each row with NaN, INFINITE for any other with infinity, and else 0."""
    labels = np.zeros(matrix.shape[0], np.int64)
    values = matrix.data[np.newaxis] if is_sparse(matrix) else matrix
    if np.isfinite(_core.largest_magnitude(values, 1)):
        return labels
    for label, is_odd in ((INFINITE, np.isinf(values)), (MISSING, np.isnan(values))):
        if is_sparse(matrix):
            labels[np.searchsorted(matrix.indptr, np.flatnonzero(is_odd), "right") - 1] = label
        else:
            labels[is_odd.any(axis=1)] = label
    return labels
