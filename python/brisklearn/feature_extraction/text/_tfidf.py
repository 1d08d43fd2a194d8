"""Weighting counts by how rare their terms are."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._input.documents import check_documents
from brisklearn._input.features import fit_matrix, input_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.sparse import place_of_entry
from brisklearn._numeric.terms import (
    Learning,
    document_frequencies,
    inverse_frequencies,
    weighted_entries,
)
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.interop import as_sparse_output, compatible
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows, Sparse
from brisklearn._runtime.valid import Jobs, parameter
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.feature_extraction.text._analysis import Norm, NumberType
from brisklearn.feature_extraction.text._counting import CountVectorizer


class _Weighting(BaseEstimator):
    """What the two TF-IDF classes share.

    Parameters
    ----------
    norm
        Scale each row so that its squares ("l2") or its absolute values ("l1") sum to 1.
    use_idf
        Multiply each count by its term's inverse document frequency.
    smooth_idf
        Count as if one more document held every term, so that no weight is infinite.
    sublinear_tf
        Replace each count by 1 + log(count), so that repeating a word adds less.

    Attributes
    ----------
    idf_ : ndarray of shape (n_terms,)
        Each term's weight, log(n_documents / n_documents_with_the_term) + 1, with 1 added to both
        numbers if ``smooth_idf``. Only with ``use_idf``.
    """

    _: KW_ONLY
    norm: Norm = "l2"
    use_idf: bool = True
    smooth_idf: bool = True
    sublinear_tf: bool = False
    n_jobs: Jobs = None

    def _learn_idf(self, frequencies: Array, n_documents: int, dtype: Any) -> None:
        if not self.use_idf:
            forget(self, "idf_")
            return
        if not (self.smooth_idf or frequencies.all()):
            warn(
                DataWarning,
                f"The term of column {frequencies.argmin()} is in no document, so its idf_ is "
                "infinite, and a document that has it will get NaN. Use smooth_idf=True.",
            )
        with np.errstate(divide="ignore"):
            self.idf_ = inverse_frequencies(frequencies, n_documents, self.smooth_idf, dtype)

    def _idf_for(self, n_terms: int) -> Array | None:
        if not self.use_idf:
            return None
        if "idf_" not in vars(self):
            raise compatible(NotFittedError)(
                f"This {type(self).__name__} is not fitted with use_idf=True; call fit first."
            )
        if (idf := np.asarray(self.idf_)).shape != (n_terms,):
            raise ValueError(f"idf_ has the shape {idf.shape}, but there are {n_terms} terms.")
        return idf

    def _weighted(self, counts: Sparse, *, in_place: bool = True) -> Output:
        """The TF-IDF of a matrix that is ours to change; with ``in_place``, so are its values."""
        idf, threads = self._idf_for(counts.shape[1]), thread_count(self.n_jobs)
        settings = idf, parameter(self, "norm"), self.sublinear_tf
        counts.data = weighted_entries(counts, *settings, threads, in_place=in_place)
        return as_sparse_output(counts)


class TfidfTransformer(_Weighting):
    """Turns a matrix of counts into TF-IDF, in which a term that few documents have weighs more.

    Attributes
    ----------
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> TfidfTransformer().fit_transform([[3, 0], [1, 1]]).toarray().round(2)
    array([[1.  , 0.  ],
           [0.58, 0.81]])
    """

    _traits = with_traits(transformer=True, sparse=True, preserves_dtypes=("float64", "float32"))

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the terms' weights from counts of shape (n_documents, n_terms)."""
        self._fit(X)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Output:
        """Fit, and transform the same counts."""
        return self._transformed(self._fit(X))

    def transform(self, X: Data, copy: bool = True) -> Output:
        """The TF-IDF, as a sparse matrix. ``X`` is never changed, whatever ``copy`` says."""
        if "idf_" in vars(self) and "n_features_in_" not in vars(self):  # Assigned, not fitted.
            counts = check_matrix(X, sparse=True, n_jobs=self.n_jobs)
        else:
            counts = predict_matrix(self, X, sparse=True)
        return self._transformed(counts)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns, which are those of the input."""
        return input_names(self, input_features)

    def _fit(self, X: Data) -> Rows:
        counts: Rows = fit_matrix(self, X, sparse=True)
        found = document_frequencies(counts) if is_sparse(counts) else (counts != 0).sum(axis=0)
        self._learn_idf(found, counts.shape[0], counts.dtype)
        return counts

    def _transformed(self, rows: Rows) -> Output:
        from scipy.sparse import csr_matrix

        counts = csr_matrix(rows)
        if self.sublinear_tf and counts.data.min(initial=0) < 0:
            row, column = place_of_entry(counts, counts.data.argmin())
            raise ValueError(
                f"sublinear_tf takes the logarithm of each count, but X[{row}, {column}] is "
                "negative. After a HashingVectorizer, give that alternate_sign=False."
            )
        if is_sparse(rows):
            counts.indices, counts.indptr = counts.indices.copy(), counts.indptr.copy()
        return self._weighted(counts, in_place=not is_sparse(rows))


class TfidfVectorizer(_Weighting, CountVectorizer):
    """Turns texts into a sparse matrix of TF-IDF: ``CountVectorizer``, then ``TfidfTransformer``.

    Parameters
    ----------
    dtype
        The type of the matrix: float32, or else float64.

    Examples
    --------
    >>> vectorizer = TfidfVectorizer().fit(["Win a prize, win now!", "See you now"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['now', 'prize', 'see', 'win', 'you']
    >>> vectorizer.transform(["Win now"]).toarray().round(2)
    array([[0.58, 0.  , 0.  , 0.81, 0.  ]])
    """

    _: KW_ONLY
    dtype: NumberType = np.float64

    def fit(self, raw_documents: Data, y: Data = None) -> Self:
        """Learn the vocabulary and its weights from a list, a column or an iterable of texts."""
        self._fit(raw_documents, keeps_counts=False)
        return self

    def fit_transform(self, raw_documents: Data, y: Data = None) -> Output:
        """Fit, and return the documents' TF-IDF, in one pass."""
        found = self._fit(raw_documents, keeps_counts=True)
        return self._weighted(
            found.counts(self._floats()) if isinstance(found, Learning) else found
        )

    def transform(self, raw_documents: Data) -> Output:
        """The TF-IDF, as a sparse matrix of shape (n_documents, n_terms)."""
        check_fitted(self)
        return self._weighted(self._count(check_documents(raw_documents), self._floats()))

    def __sklearn_is_fitted__(self) -> bool:
        has_weights = "idf_" in vars(self) or "_terms" in vars(self) or not self.use_idf
        return has_weights and super().__sklearn_is_fitted__()

    def _floats(self) -> Any:
        return np.float32 if np.dtype(self.dtype) == np.float32 else np.float64

    def _fit(self, raw_documents: Data, *, keeps_counts: bool) -> Learning | Sparse:
        """What was learned or, if the vocabulary is given, the counts."""
        documents, dtype = check_documents(raw_documents), self._floats()
        if np.dtype(self.dtype) != dtype:
            warn(
                UserWarning, f"TF-IDF needs floats, so dtype={np.dtype(self.dtype)} gives float64."
            )
        if (learning := self._learn(documents, keeps_counts=keeps_counts)) is not None:
            self._learn_idf(learning.document_frequencies, learning.n_documents, dtype)
            return learning
        counts = self._count(documents, dtype)
        if counts.shape[0] == 0:
            raise ValueError("There are no documents to learn from. Is an iterator used up?")
        self._learn_idf(document_frequencies(counts), counts.shape[0], dtype)
        return counts
