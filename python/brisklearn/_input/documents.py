"""The door for text: any collection of documents, and how a vectorizer's settings read them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse, read_frame
from brisklearn._input.gaps import is_missing
from brisklearn._input.letters import Folding, alphabet_of, shortest_word
from brisklearn._runtime.errors import listing

_ONE_COLUMN = (
    "In a ColumnTransformer, give the column by itself and not in a list: "
    "(vectorizer, 'text'), not (vectorizer, ['text'])."
)


def check_documents(data: Any) -> Iterable[Any]:
    """The documents. An iterator is left to be read one at a time, since it may open files."""
    if type(data) in (list, tuple):
        return tuple(data)
    if isinstance(data, (str, bytes)):
        raise ValueError(
            "Iterable over raw text documents expected, string object received. "
            "For one document, pass a list of one: [text]."
        )
    if is_sparse(data):
        raise TypeError("Expected texts, got a sparse matrix. For counts, use TfidfTransformer.")
    if isinstance(data, Mapping):
        raise TypeError(
            f"Expected a list of texts, got a dict with the keys {listing(data, 3)}. "
            "Pass its values, or its column of text."
        )
    if (frame := read_frame(data)) is not None:
        raise ValueError(
            f"Expected one column of text, got a table with the columns {listing(frame.labels)}. "
            f"Pass the column itself, as in table['text']. {_ONE_COLUMN}"
        )
    if isinstance(data, np.ndarray):
        if data.ndim == 0:
            return check_documents(data.item())
        return tuple(data.tolist() if data.ndim == 1 and data.dtype.kind in "OSUT" else data)
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(type(data), method):
            return tuple(getattr(data, method)())
    if not np.iterable(data):
        raise TypeError(f"Expected a list or a column of texts, got {data!r:.60}.")
    return iter(data)


def _refusal(place: int, document: Any) -> Exception:
    if is_missing(document):
        return ValueError(
            f"Document {place} is a missing value: {'np.nan' if document is np.nan else document} "
            "is an invalid document, expected byte or unicode string. Drop it, or fill it with an "
            "empty text, as in texts.fillna('')."
        )
    mend = "Convert it with str."
    if isinstance(document, (list, tuple, np.ndarray)):
        mend = (
            f"Pass one string for each document. {_ONE_COLUMN} For documents that are lists of "
            "tokens, use analyzer=list."
        )
    elif hasattr(document, "read") or hasattr(document, "__fspath__"):
        mend = f"To read it, use input={'file' if hasattr(document, 'read') else 'filename'!r}."
    return TypeError(f"Document {place} is not text: it is {document!r:.60}. {mend}")


class Reader:
    """Hands documents to the core, after whichever of a vectorizer's steps must run in Python.

    The vectorizer is ours or scikit-learn's. ``overridden`` names the methods that a subclass has
    replaced. With ``explains``, an error that a document causes says which, and how to mend it.
    """

    def __init__(
        self, vectorizer: Any, overridden: Collection[str] = (), *, explains: bool = True
    ) -> None:
        v = vectorizer
        self._explains = explains
        self._decode = v.decode
        self._reads_content = v.input == "content" and "decode" not in overridden
        self._steps: list[Callable[[Any], Any]] = []
        self.stop_words: Collection[Any] = ()
        self.gives_tokens = callable(v.analyzer) or "build_analyzer" in overridden
        folding, unit, lengths, shortest = Folding(), "word", (1, 1), None
        if self.gives_tokens:
            self._decode = v.build_analyzer()
        else:
            unit, lengths = v.analyzer, v.ngram_range
            if unit == "word":
                self.stop_words = v.get_stop_words() or ()
                if v.tokenizer is None and "build_tokenizer" not in overridden:
                    shortest = shortest_word(v.token_pattern or "")
                self.gives_tokens = shortest is None
            is_custom = v.preprocessor is not None or callable(v.strip_accents)
            if is_custom or self.gives_tokens or "build_preprocessor" in overridden:
                self._steps.append(v.build_preprocessor())
            if self.gives_tokens:
                self._steps.append(v.build_tokenizer())
            else:
                lowers, strips = (False, None) if self._steps else (v.lowercase, v.strip_accents)
                folding = Folding(bool(lowers), strips, bool(getattr(v, "whole_words", False)))
        self.longest = lengths[1]
        stop = _core.pack_terms(tuple(word for word in self.stop_words if isinstance(word, str)))
        self._rules = _core.CuttingRules(alphabet_of(folding), unit, shortest or 1, *stop, *lengths)

    def read(self, documents: Iterable[Any], *, takes_bytes: bool = False) -> _core.Documents:
        if self.gives_tokens:
            return self.read_tokens(self.prepared(documents), takes_bytes)
        if self._reads_content and not self._steps:
            documents = tuple(documents)
            with suppress(TypeError):  # Some are not strings.
                return _core.Documents(self._rules, documents)
        return _core.Documents(self._rules, tuple(self.prepared(documents)))

    def read_tokens(self, lists: Iterable[Any], takes_bytes: bool = False) -> _core.Documents:
        return _core.Documents(self._rules, lists, takes_bytes)

    def prepared(self, documents: Iterable[Any]) -> Iterator[Any]:
        """Each document after the steps in Python: its tokens, or else its text."""
        for place, document in enumerate(documents):
            try:
                result = self._decode(document)
                for step in self._steps:
                    result = step(result)
            except Exception as error:
                if self._explains:
                    self._explain(error, place, document)
                raise
            if not (self.gives_tokens or isinstance(result, str)):
                if self._steps and result is not document:
                    raise TypeError(f"The preprocessor must return a string, not {result!r:.60}.")
                raise _refusal(place, result)
            yield result

    def _explain(self, error: Exception, place: int, document: Any) -> None:
        if isinstance(error, UnicodeDecodeError):
            error.reason += (
                f". Document {place} is not in this encoding. Pass its own, such as "
                "encoding='latin-1', or decode_error='replace'"
            )
        elif is_missing(document):
            raise _refusal(place, document) from None
        elif isinstance(error, AttributeError) and error.obj is document and self._reads_content:
            raise _refusal(place, document) from error
        else:
            error.add_note(f"While reading document {place}: {document!r:.60}")


def first_token(lists: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """The first token in any list, or an empty text; and the lists, still to be read."""
    seen: list[list[Any]] = []
    for tokens in lists:
        seen.append(list(tokens))
        if seen[-1]:
            return seen[-1][0], itertools.chain(seen, lists)
    return "", iter(seen)
