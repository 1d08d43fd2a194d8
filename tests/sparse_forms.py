"""One matrix in every sparse form that SciPy allows."""

import numpy as np
from scipy import sparse


def with_wide_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def untidy(X, kind=sparse.csr_array):
    """Each value as two halves in shuffled places, among stored zeros."""
    rng = np.random.default_rng(0)
    by_columns = "csc" in kind.__name__
    lines = X.T if by_columns else X
    major, minor = np.tile(np.nonzero((lines != 0) | (rng.random(lines.shape) < 0.2)), 2)
    order = np.lexsort((rng.random(len(major)), major))
    starts = np.searchsorted(major[order], np.arange(len(lines) + 1))
    return kind((lines[major, minor][order] / 2, minor[order], starts), X.shape)


def read_only(matrix):
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


def sparse_forms(X):
    return {
        "CSR array": read_only(sparse.csr_array(X)),
        "CSC matrix": read_only(sparse.csc_matrix(X)),
        "64-bit indices": read_only(with_wide_indices(sparse.csr_matrix(X))),
        "untidy CSR": read_only(untidy(X)),
        "untidy CSC": read_only(with_wide_indices(untidy(X, sparse.csc_array))),
        "COO": sparse.coo_array(X),
    }
