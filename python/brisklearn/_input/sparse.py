"""Sparse matrices of any format, as checked CSR arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from brisklearn._input.numbers import as_floats, check_shape, describe_non_finite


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
        raise ValueError(describe_non_finite(matrix.data[at], "X", where, matrix.dtype))
    return matrix
