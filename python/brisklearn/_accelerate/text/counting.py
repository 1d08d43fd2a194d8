"""CountVectorizer. Even the order of its dict, and of the entries in a row, is scikit-learn's."""

from collections.abc import Sized
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Final, require, require_gain
from brisklearn._accelerate.text.reading import reading, require_usual
from brisklearn._numeric.terms import Learning, count_terms
from brisklearn._runtime.interop import as_sparse_output
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Output, Sparse

# Indexing a term costs about as much as asking the dict for an n-gram or two.
_GRAMS_WORTH_INDEXING_A_TERM = 1.5
_CHARACTERS_PER_WORD = 7
# Looking at the type of each term must cost less than the documents will save.
_TERMS_PER_DOCUMENT = 500


def _columns_of(self: Any, documents: _core.Documents) -> _core.TermColumns:
    vocabulary, (shortest, longest) = self.vocabulary_, self.ngram_range
    n_grams = documents.n_characters() * (longest - shortest + 1)
    n_grams /= 1 if self.analyzer in ("char", "char_wb") else _CHARACTERS_PER_WORD
    if n_grams > _GRAMS_WORTH_INDEXING_A_TERM * len(vocabulary) and _are_strings(vocabulary):
        return _core.Lexicon(*_core.pack_terms(tuple(vocabulary)), list(vocabulary.values()))
    return _core.DictColumns(vocabulary)


def _are_strings(vocabulary: dict[Any, Any]) -> bool:
    return all(issubclass(kind, str) for kind in set(map(type, vocabulary)))


def count(self: Any, raw_documents: Any) -> Sparse:
    require_usual(self, raw_documents)
    self._check_vocabulary()
    require(type(self.vocabulary_) is dict, "vocabulary_ is not a dict")
    if callable(self.analyzer) or self.tokenizer is not None:
        is_few = isinstance(raw_documents, Sized) and (
            len(raw_documents) * _TERMS_PER_DOCUMENT < len(self.vocabulary_)
        )
        require_gain(not is_few)
        require(_are_strings(self.vocabulary_), "terms that are not strings")
    with reading(self, raw_documents) as (reader, documents):
        read = reader.read(documents)
        return count_terms(
            read, _columns_of(self, read), self.dtype, self.binary, thread_count(None)
        )


def _check_terms_remain(learning: Learning) -> None:
    if not learning.has_grams:
        raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
    if learning.most < learning.least:
        raise ValueError("max_df corresponds to < documents than min_df")
    if len(learning.document_frequencies) == 0:
        raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")


def learn(self: Any, raw_documents: Any, *, keeps_counts: bool) -> Learning:
    self._warn_for_unused_params()
    self.fixed_vocabulary_ = False
    with reading(self, raw_documents) as (reader, documents):
        learning = Learning(
            self,
            reader,
            documents,
            thread_count(None),
            keeps_counts=keeps_counts,
            as_they_appear=True,
        )
    try:
        _check_terms_remain(learning)
    except ValueError as error:
        raise Final(error) from None
    order = learning.columns_as_they_appear()
    # Their pruning leaves NumPy's integers, where their sorting does not follow it.
    columns = order.tolist() if self.max_features is None else list(order)
    self.vocabulary_ = dict(zip(learning.terms().tolist(order), columns, strict=True))
    return learning


def count_given(self: Any, raw_documents: Any) -> Sparse:
    """A fit with a given vocabulary. Their own body, run on no documents, checks and sets it."""
    require(isinstance(self.vocabulary, Sized), "a vocabulary that can be read only once")
    require(_are_strings(self.vocabulary), "terms that are not strings")
    original(CountVectorizer.fit_transform)(self, [])
    return count(self, raw_documents)


def fit(self: Any, raw_documents: Any, y: Any = None) -> Any:
    require_usual(self, raw_documents)
    self._validate_params()
    if self.vocabulary is None:
        learn(self, raw_documents, keeps_counts=False)
    else:
        count_given(self, raw_documents)
    return self


def fit_transform(self: Any, raw_documents: Any, y: Any = None) -> Output:
    require_usual(self, raw_documents)
    if self.vocabulary is not None:
        return as_sparse_output(count_given(self, raw_documents))
    return as_sparse_output(learn(self, raw_documents, keeps_counts=True).counts(self.dtype))


def transform(self: Any, raw_documents: Any) -> Output:
    return as_sparse_output(count(self, raw_documents))
