"""TfidfTransformer.transform, in one pass."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.validation import check_is_fitted, validate_data

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._numeric.terms import weighted_entries
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Output, Sparse


def _has_usual_settings(self: Any, n_terms: int) -> bool:
    idf = getattr(self, "idf_", None)
    is_usual = type(idf) is np.ndarray and idf.shape == (n_terms,) and idf.dtype.char in "fd"
    return (is_usual or not hasattr(self, "idf_")) and self.norm in ("l1", "l2", None)


def weighted(self: Any, counts: Sparse) -> Output:
    """The TF-IDF of floats that may be overwritten. Their own code takes all that is unusual."""
    n_documents, n_terms = counts.shape
    is_fitted = getattr(self, "n_features_in_", n_terms) == n_terms
    if n_documents and is_fitted and _has_usual_settings(self, n_terms):
        settings = getattr(self, "idf_", None), self.norm, self.sublinear_tf
        with np.errstate(all="ignore"):
            values = weighted_entries(counts, *settings, thread_count(None), in_place=False)
            is_finite = np.isfinite(values.sum())
        if is_finite:
            counts.data[:] = values
            return as_sparse_output(counts)
    return original(TfidfTransformer.transform)(self, counts, copy=False)


def transform(self: Any, X: Any, copy: bool = True) -> Output:
    require(sparse.issparse(X), "dense input")
    require(not hasattr(self, "feature_names_in_"), "fitted on a DataFrame")
    check_is_fitted(self)
    floats = [np.float64, np.float32]
    counts = validate_data(self, X, accept_sparse="csr", dtype=floats, copy=copy, reset=False)
    is_array = isinstance(counts, sparse.sparray)
    return weighted(self, sparse.csr_matrix(counts) if is_array else counts)
