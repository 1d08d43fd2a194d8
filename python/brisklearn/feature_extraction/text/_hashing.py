"""Counting terms in columns that their hashes choose."""

from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.documents import check_documents
from brisklearn._numeric.terms import count_terms, weighted_entries
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Data, Output
from brisklearn._runtime.valid import Range
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.feature_extraction.text._analysis import Norm, Vectorizer

# Each n-gram is hashed whole, so the time for a word grows with the square of this.
_LONGEST_GRAM = 100


class HashingVectorizer(Vectorizer):
    """Turns texts into a sparse matrix without a vocabulary: a term's hash chooses its column.

    It needs no ``fit`` and holds no terms, which suits streams and ``partial_fit``. Several terms
    may share a column, and a column cannot be traced back to them.

    Parameters
    ----------
    n_features
        The number of columns. With more, fewer terms share one.
    norm
        Scale each row so that its squares ("l2") or its absolute values ("l1") sum to 1.
    alternate_sign
        Count half of the terms as -1, so that those which share a column tend to cancel. Turn it
        off for naive Bayes, which takes no negative values.

    Examples
    --------
    >>> HashingVectorizer(n_features=8, norm=None).transform(["win win now"]).toarray()
    array([[ 0.,  0.,  0.,  1.,  0.,  0., -2.,  0.]])
    """

    _: KW_ONLY
    n_features: Annotated[int, Range(1, 2**31 - 1)] = 2**20
    norm: Norm = "l2"
    alternate_sign: bool = True

    _traits = with_traits(requires_fit=False)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the parameters. There is nothing to learn, so the documents are not read."""
        check_documents(X)
        self._warn_of_idle_settings()
        return self

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Does nothing, since there is nothing to learn."""
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:
        """The same as ``transform``."""
        self._warn_of_idle_settings()
        return self.transform(X)

    def transform(self, X: Data) -> Output:
        """A sparse matrix of shape (n_documents, n_features), from any iterable of texts."""
        reader = self._native(self._reader)
        if self.ngram_range[1] > _LONGEST_GRAM:
            raise UnsupportedParameterError(
                f"HashingVectorizer takes n-grams of up to {_LONGEST_GRAM} words or characters, "
                f"got ngram_range={self.ngram_range}. Shorten them, or use CountVectorizer."
            )
        documents = reader.read(check_documents(X), takes_bytes=True)
        if documents.has_other_objects:
            raise TypeError("Only strings and bytes can be hashed; have the analyzer return those.")
        columns = _core.HashedColumns(self.n_features, bool(self.alternate_sign))
        dtype, threads = np.dtype(self.dtype), thread_count(self.n_jobs)
        if self.norm is None:
            return as_sparse_output(count_terms(documents, columns, dtype, self.binary, threads))
        floats = dtype if dtype == np.float32 else np.float64
        counts = count_terms(documents, columns, floats, self.binary, threads)
        weighted_entries(counts, None, self.norm, False, threads, in_place=True)
        return as_sparse_output(counts)
