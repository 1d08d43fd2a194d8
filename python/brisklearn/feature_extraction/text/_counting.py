"""Counting terms."""

import functools
from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._input.documents import Reader, check_documents
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.terms import Learning, TermIndex, Terms, count_terms
from brisklearn._runtime.errors import listing, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data, Output, Sparse
from brisklearn._runtime.valid import Count, Probability, Values, parameter
from brisklearn.feature_extraction.text._analysis import NumberType, Vectorizer
from brisklearn.feature_extraction.text._vocabulary import ReadOnlyVocabulary, terms_of


class _Views:
    """What is made from a vocabulary, each part when it is first needed."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.reader: Reader | None = None

    @functools.cached_property
    def index(self) -> TermIndex:
        return TermIndex(self.terms)

    @functools.cached_property
    def names(self) -> Array:
        return np.fromiter(self.terms.tolist(), object, len(self.terms))

    @functools.cached_property
    def columns(self) -> dict[Any, int]:
        return ReadOnlyVocabulary(zip(self.names.tolist(), range(len(self.terms)), strict=True))


class CountVectorizer(Vectorizer):
    """Turns texts into a sparse matrix with the count of each word or n-gram: a bag of words.

    The columns are the terms in sorted order. Terms that ``fit`` did not see are ignored.

    Parameters
    ----------
    max_df
        Leave out terms that are in more documents than this: a count if it is an integer, and
        otherwise a share of the documents.
    min_df
        Leave out terms that are in fewer documents than this count or share.
    max_features
        Keep only this many of the remaining terms, those that occur most often.
    vocabulary
        The terms to count, as a list or as a dict from term to column. Nothing is then learned,
        and ``max_df``, ``min_df`` and ``max_features`` have no effect.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each term. To change it, assign a new dict.
    fixed_vocabulary_ : bool
        Whether the vocabulary was given and not learned.

    Examples
    --------
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["Win a prize, win now!", "See you now"]).toarray()
    array([[1, 1, 0, 2, 0],
           [1, 0, 1, 0, 1]])
    >>> vectorizer.get_feature_names_out().tolist()
    ['now', 'prize', 'see', 'win', 'you']
    """

    _: KW_ONLY
    max_df: Count | Probability = 1.0
    min_df: Count | Probability = 1
    max_features: Count | None = None
    vocabulary: dict[Any, int] | Values | None = None
    dtype: NumberType = np.int64

    def fit(self, raw_documents: Data, y: Data = None) -> Self:
        """Learn the vocabulary of a list, a column or any other iterable of texts."""
        self._learn(check_documents(raw_documents), keeps_counts=False)
        return self

    def fit_transform(self, raw_documents: Data, y: Data = None) -> Output:
        """Learn the vocabulary, and return the documents' counts, in one pass."""
        documents = check_documents(raw_documents)
        learning = self._learn(documents, keeps_counts=True)
        return as_sparse_output(self._counts_after(learning, documents, self.dtype))

    def transform(self, raw_documents: Data) -> Output:
        """The counts, as a sparse matrix of shape (n_documents, n_terms)."""
        return as_sparse_output(self._count(check_documents(raw_documents), self.dtype))

    def inverse_transform(self, X: Data) -> list[Array]:
        """For each row of ``X``, an array of the terms that it holds."""
        from scipy.sparse import csr_array

        names = self._views().names
        rows: Sparse = check_matrix(X, sparse=True)
        rows = rows if is_sparse(rows) else csr_array(rows)
        if rows.shape[1] != len(names):
            raise ValueError(f"X has {rows.shape[1]} features, but there are {len(names)} terms.")
        return np.split(names[rows.indices], rows.indptr[1:-1])

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The term of each column."""
        return self._views().names.copy()

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """The column of each term."""
        return self._views().columns

    @vocabulary_.setter
    def vocabulary_(self, vocabulary: dict[Any, int]) -> None:
        self._terms = terms_of(vocabulary)
        vars(self).setdefault("fixed_vocabulary_", True)

    def __sklearn_is_fitted__(self) -> bool:
        return "_terms" in vars(self) or self.vocabulary is not None

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if isinstance(self.vocabulary, ReadOnlyVocabulary):
            state["vocabulary"] = dict(self.vocabulary)
        return state

    def _views(self) -> _Views:
        return self._native(self._new_views)

    def _new_views(self) -> _Views:
        if "_terms" in vars(self):
            return _Views(self._terms)
        if self.vocabulary is None:
            check_fitted(self)
        return _Views(terms_of(parameter(self, "vocabulary")))

    def _count(self, documents: Iterable[Any], dtype: Any) -> Sparse:
        views = self._views()
        reader = views.reader = views.reader or self._reader()
        read = views.index.read(reader, documents)
        return count_terms(read, views.index.columns, dtype, self.binary, thread_count(self.n_jobs))

    def _counts_after(self, learned: Learning | None, texts: Iterable[Any], dtype: Any) -> Sparse:
        return self._count(texts, dtype) if learned is None else learned.counts(dtype)

    def _learn(self, documents: Iterable[Any], *, keeps_counts: bool) -> Learning | None:
        """Set the vocabulary. If that is given, the documents are not read."""
        reader = self._reader()
        self._warn_of_idle_settings()
        self.fixed_vocabulary_ = self.vocabulary is not None
        if self.fixed_vocabulary_:
            self._terms = terms_of(self.vocabulary)
            self._warn_of_capitals()
            return None
        threads = thread_count(self.n_jobs)
        learning = Learning(self, reader, documents, threads, keeps_counts=keeps_counts)
        if len(learning.document_frequencies) == 0:
            raise ValueError(self._why_no_terms(learning))
        self._terms = learning.terms()
        return learning

    def _why_no_terms(self, learning: Learning) -> str:
        if learning.n_documents == 0:
            return (
                "There are no documents, which gives an empty vocabulary. Is an iterator used up?"
            )
        if not learning.has_grams:
            return (
                "The documents give an empty vocabulary; perhaps they are empty, are shorter than "
                "ngram_range, or only contain stop words. Words of one character count only with "
                r"token_pattern=r'\w+', and words with combining marks need whole_words=True."
            )
        limits = (
            f"Of the {learning.n_documents} documents, a term must be in at least "
            f"{learning.least:g} and at most {learning.most:g}. "
            "Try a lower min_df or a higher max_df."
        )
        if learning.most < learning.least:
            return f"max_df corresponds to < documents than min_df. {limits}"
        return f"After pruning, no terms remain. {limits}"

    def _warn_of_capitals(self) -> None:
        if not self.lowercase or self.preprocessor is not None or callable(self.analyzer):
            return
        texts = (term for term in self._terms.tolist() if isinstance(term, str))
        if capitals := [term for term in texts if term != term.lower()]:
            warn(
                UserWarning,
                "Upper case characters found in vocabulary while 'lowercase' is True, so "
                f"{listing(capitals, 3)} will never be counted. Lower them or set lowercase=False.",
            )
