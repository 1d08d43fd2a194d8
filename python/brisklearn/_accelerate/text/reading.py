"""What the vectorizers' adapters share: which calls they take, and reading the documents once."""

import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn._accelerate.fallback import Final, require
from brisklearn._input.documents import Reader
from brisklearn._numeric.terms import NATIVE_TYPES

_STEPS = ("decode", "build_preprocessor", "build_tokenizer", "build_analyzer", "get_stop_words")
_FUNCTIONS = ("analyzer", "preprocessor", "strip_accents", "tokenizer")


def _is_theirs(self: Any, name: str) -> bool:
    home = getattr(getattr(self, name), "__globals__", {}).get("__name__")
    return name not in vars(self) and home == "sklearn.feature_extraction.text"


def require_usual(self: Any, documents: Any) -> None:
    require(not isinstance(documents, str), "a single string")
    require(all(_is_theirs(self, name) for name in _STEPS), "the program has replaced a step")
    lengths = self.ngram_range
    is_pair = isinstance(lengths, (tuple, list)) and len(lengths) == 2
    is_range = is_pair and all(isinstance(n, (int, Integral)) for n in lengths)
    require(is_range and 1 <= lengths[0] <= lengths[1] < 2**62, "an unusual ngram_range")
    require(
        self.strip_accents in (None, "ascii", "unicode") or callable(self.strip_accents),
        "an unusual strip_accents",
    )
    is_native = self.dtype is not None and np.dtype(self.dtype) in (*NATIVE_TYPES, np.bool_)
    require(is_native, "an unusual dtype")


def _listed(documents: Any) -> Any:
    """A column's own method is much quicker than iterating over it."""
    pandas = sys.modules.get("pandas")
    return documents.tolist() if pandas and type(documents) is pandas.Series else documents


def _calls_back(self: Any) -> bool:
    return any(callable(getattr(self, name)) for name in _FUNCTIONS)


def is_repeatable(self: Any, documents: Any) -> bool:
    """Whether scikit-learn can read the documents after us, with no effect that anyone sees."""
    return isinstance(documents, Sized) and self.input == "content" and not _calls_back(self)


@contextmanager
def reading(self: Any, documents: Any) -> Iterator[tuple[Reader, Any]]:
    """A reader and the documents. Where they cannot be read a second time, any error is final."""
    self.build_analyzer()  # For its errors and warnings.
    reader = Reader(self, explains=False)
    may_repeat = is_repeatable(self, documents)
    try:
        if self.input == "content" and not _calls_back(self):
            documents = tuple(_listed(documents))
            if not all(issubclass(kind, (str, bytes)) for kind in set(map(type, documents))):
                # Their own analyzer says what is wrong with these.
                reader = Reader(self, ["build_analyzer"], explains=False)
        yield reader, documents
    except Exception as error:
        if may_repeat:
            raise
        raise Final(error) from None
