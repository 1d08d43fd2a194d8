"""TfidfVectorizer."""

from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer

from brisklearn._accelerate.fallback import Final, require
from brisklearn._accelerate.text.counting import count, count_given, learn
from brisklearn._accelerate.text.reading import require_usual
from brisklearn._accelerate.text.weighting import weighted
from brisklearn._numeric.terms import inverse_frequencies
from brisklearn._runtime.types import Output, Sparse

_SETTINGS = ("norm", "use_idf", "smooth_idf", "sublinear_tf")


def _require_floats(self: Any) -> None:
    require(self.dtype in (np.float64, np.float32), "a dtype that is not a float")


def _fit(self: Any, raw_documents: Any, *, keeps_counts: bool) -> Sparse:
    _require_floats(self)
    require_usual(self, raw_documents)
    self._validate_params()
    weights = self._tfidf = TfidfTransformer(**{name: getattr(self, name) for name in _SETTINGS})
    if self.vocabulary is not None:
        counts = count_given(self, raw_documents)
        try:
            weights.fit(counts)
        except ValueError as error:
            raise Final(error) from None
        return counts
    learning = learn(self, raw_documents, keeps_counts=keeps_counts)
    frequencies = learning.document_frequencies
    weights.n_features_in_ = len(frequencies)
    if self.use_idf:
        n_documents = learning.n_documents
        weights.idf_ = inverse_frequencies(frequencies, n_documents, self.smooth_idf, self.dtype)
    return learning.counts(self.dtype) if keeps_counts else None


def _weighted(self: Any, counts: Sparse) -> Output:
    """The documents have been read, and perhaps cannot be read again."""
    try:
        return weighted(self._tfidf, counts)
    except ValueError as error:
        raise Final(error) from None


def fit(self: Any, raw_documents: Any, y: Any = None) -> Any:
    _fit(self, raw_documents, keeps_counts=False)
    return self


def fit_transform(self: Any, raw_documents: Any, y: Any = None) -> Output:
    return _weighted(self, _fit(self, raw_documents, keeps_counts=True))


def transform(self: Any, raw_documents: Any) -> Output:
    weights = getattr(self, "_tfidf", None)
    is_fitted = hasattr(weights, "idf_") or hasattr(weights, "n_features_in_")
    require(type(weights) is TfidfTransformer and is_fitted, "not fitted")
    require(hasattr(self, "vocabulary_"), "not fitted")
    _require_floats(self)
    return _weighted(self, count(self, raw_documents))
