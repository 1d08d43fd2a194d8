"""Sparse matrices in the one form that the engines read: CSR, sorted, distinct and not zero."""

from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._runtime.types import Array, Rows, Sparse


def canonical_rows(X: Any) -> Sparse:
    """A copy of any sparse matrix, with duplicates summed in its own type, as ``toarray`` does."""
    from scipy.sparse import csr_array

    if X.format in ("csr", "csc", "bsr"):
        # SciPy's own loops trust the indices. The check may assign, so it gets a new wrapper.
        X = type(X)((X.data, X.indices, X.indptr), X.shape)
        X.check_format()
    elif X.format == "coo":
        X = type(X)((X.data, X.coords), X.shape)
    rows = csr_array(X.tocsr(copy=True))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def with_values(X: Sparse, values: Array) -> Sparse:
    """A CSR array with other values in the places of ``X``'s."""
    from scipy.sparse import csr_array

    return csr_array((values, X.indices, X.indptr), X.shape)


def place_of_entry(X: Sparse, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(X.indptr, entry, "right")) - 1, int(X.indices[entry])


def dense_if_fuller(X: Rows, share: float) -> Rows:
    """A checked matrix as a dense one, if at least this share of its cells is not zero.

    Each engine measures the share from which its dense loops are the faster. Memory stays
    proportional to the entries.
    """
    is_full = is_sparse(X) and X.nnz >= share * X.shape[0] * X.shape[1]
    return X.toarray() if is_full else X
