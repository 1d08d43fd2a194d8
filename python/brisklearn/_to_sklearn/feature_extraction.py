"""Vectorizers and TF-IDF."""

from typing import Any

import numpy as np
from sklearn.feature_extraction import text as theirs

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)


def _template(model: Any) -> Any:
    twin = counterpart(model, getattr(theirs, type(model).__name__))
    if hasattr(twin, "ngram_range"):
        twin.ngram_range = tuple(twin.ngram_range)
        if not isinstance(twin.stop_words, (str, list, type(None))):
            twin.stop_words = sorted(twin.stop_words)
    return twin


def _vectorizer(model: Any) -> Any:
    if model.whole_words:
        refuse(model, "it has no whole_words, and would tokenise the texts differently")
    return _template(model)


def _counter(model: CountVectorizer) -> Any:
    twin = _vectorizer(model)
    twin.vocabulary_ = dict(model.vocabulary_)
    twin.fixed_vocabulary_ = model.vocabulary is not None
    return twin


def _with_weights(twin: Any, model: Any) -> Any:
    if model.use_idf:
        twin.idf_ = np.array(model.idf_)
    return twin


def _tfidf_transformer(model: TfidfTransformer) -> Any:
    return _with_weights(_template(model), model)


def _tfidf_vectorizer(model: TfidfVectorizer) -> Any:
    twin = _counter(model)
    twin._tfidf = _with_weights(counterpart(model, theirs.TfidfTransformer), model)
    twin._tfidf.n_features_in_ = len(twin.vocabulary_)
    return twin


CONVERTERS = {
    CountVectorizer: _counter,
    HashingVectorizer: _vectorizer,
    TfidfTransformer: _tfidf_transformer,
    TfidfVectorizer: _tfidf_vectorizer,
}
TEMPLATES = dict.fromkeys(CONVERTERS, _template)
