"""The doors of estimators that take sparse matrices as well as dense ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._input.features import (
    check_column_count,
    fit_matrix,
    match_columns,
    predict_matrix,
    record_columns,
)
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import _describe_non_finite, as_floats, check_shape
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Data, Estimator


def check_sparse(X: Any) -> Any:
    """A finite float64 CSR array with sorted, distinct entries. It may share memory with ``X``."""
    from scipy.sparse import csr_array

    check_shape(X.shape, "X")
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns, and the limit is {2**31 - 1:,}.")
    if X.format in ("csr", "csc"):
        # SciPy's own loops trust the indices. The check may assign, so it gets a new wrapper.
        X = type(X)((X.data, X.indices, X.indptr), X.shape)
        X.check_format()
    rows = X.tocsr()
    values = np.ascontiguousarray(as_floats(rows.data, "X"), np.float64)
    matrix = csr_array((values, rows.indices, rows.indptr), rows.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    finite = np.isfinite(matrix.data)
    if not finite.all():
        at = finite.argmin()
        row = np.searchsorted(matrix.indptr, at, "right") - 1
        where = f"in column {matrix.indices[at]} (first at row {row})"
        raise ValueError(_describe_non_finite(matrix.data[at], "X", where, matrix.dtype))
    return matrix


def fit_dense_or_sparse(estimator: Estimator, X: Data) -> Any:
    """``fit_matrix``, or ``check_sparse`` and a record of the columns."""
    if not is_sparse(X):
        return fit_matrix(estimator, X)
    matrix = check_sparse(X)
    record_columns(estimator, X, matrix.shape[1])
    return matrix


def predict_dense_or_sparse(estimator: Estimator, X: Data) -> Any:
    if not is_sparse(X):
        return predict_matrix(estimator, X)
    check_fitted(estimator)
    matrix = check_sparse(match_columns(estimator, X))
    check_column_count(estimator, matrix.shape[1])
    return matrix
