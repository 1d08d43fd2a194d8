"""Sparse matrices in the one form that the engines read: CSR, sorted, distinct and not zero."""

from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._runtime.types import Array, Rows, Sparse


def with_checked_indices(X: Any) -> Any:
    """``X`` in a new wrapper, since SciPy's loops trust the indices and its checks may assign."""
    if X.format == "coo":
        return type(X)((X.data, X.coords), X.shape)
    if X.format not in ("csr", "csc", "bsr"):
        return X
    checked = type(X)((X.data, X.indices, X.indptr), X.shape)
    checked.check_format()
    # SciPy skips this if the last value says that there are no entries.
    if checked.indptr[-1] <= 0 and checked.indptr.any():
        raise ValueError(
            "The sparse matrix is damaged: its indptr must rise from 0 to the number of entries."
        )
    return checked


def canonical_rows(X: Any) -> Sparse:
    """A copy of any sparse matrix, with duplicates summed in its own type, as ``toarray`` does."""
    from scipy.sparse import csr_array

    rows = csr_array(with_checked_indices(X).tocsr(copy=True))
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
