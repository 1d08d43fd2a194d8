"""What all vectorizers share: the settings that turn a document into terms.

The core follows those settings itself. The ``build_`` methods do the same in Python, for users who
want to see the terms, and for subclasses that change a step.
"""

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.documents import Reader
from brisklearn._input.letters import WORD_PATTERN, Folding, shortest_word, whole_word_pattern
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.valid import (
    Count,
    Function,
    Jobs,
    Kind,
    Values,
    ascending_pair,
    check_parameters,
    parameter,
)
from brisklearn.base import BaseEstimator


def _english_stop_words() -> frozenset[str]:
    with open(os.path.join(os.path.dirname(__file__), "english_stop_words.txt"), "rb") as file:
        return frozenset(re.sub("#.*", "", file.read().decode()).split())


ENGLISH_STOP_WORDS = _english_stop_words()
_STEPS = ("decode", "build_preprocessor", "build_tokenizer", "build_analyzer")


def _is_number_type(value: Any) -> bool:
    with suppress(TypeError, ValueError):
        dtype = np.dtype(value)
        return value is not None and dtype.kind in "biuf" and dtype != np.float16
    return False


def _check_encoding(name: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise ParameterError(f"{name}={encoding!r} is no text encoding; try 'utf-8'.") from None


def _check_pattern(name: str, pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ParameterError(f"{name} is no regular expression: {error}.") from None
    if groups > 1:
        raise ParameterError(
            f"More than 1 capturing group in {name}. Write the others as (?:...), or have none."
        )


NumberType = Annotated[Any, Kind("a NumPy type of numbers, but not float16", _is_number_type)]
Norm = Literal["l1", "l2"] | None


class Vectorizer(BaseEstimator):
    r"""The base of the vectorizers.

    Parameters
    ----------
    input
        What each document is: its text as a string or bytes ("content"), the path of a file
        ("filename"), or an open file ("file").
    encoding
        How bytes and files are decoded.
    decode_error
        Whether bytes that are not in ``encoding`` raise an error, are dropped, or become U+FFFD.
    strip_accents
        "unicode" removes accents and spells out ligatures and the like. "ascii" then also drops
        every character outside ASCII.
    lowercase
        Convert the text to lower case first.
    preprocessor
        A function from text to text, in the place of ``lowercase`` and ``strip_accents``.
    tokenizer
        A function from text to a list of words, in the place of ``token_pattern``.
    stop_words
        Words to leave out before n-grams are formed.
    token_pattern
        The regular expression of a word. The default takes two or more letters, digits or
        underscores; ``r"\w+"`` takes single ones too. With a group, the word is what that captures.
    ngram_range : tuple (min_n, max_n)
        The lengths of the terms, in words or characters: (1, 2) gives single ones and pairs.
    analyzer
        Whether terms are made of words, of characters, or of the characters within one word and
        the spaces around it ("char_wb"). A function gets each document and returns its terms.
    whole_words
        Keep combining marks in their words, such as the vowel signs of Hindi, Tamil or Thai, where
        words are otherwise split. ``strip_accents`` then keeps the marks that spell a word, keeps
        the result in lower case, and makes a sign such as "™" a word of its own.
    binary
        Count each term at most once in a document.
    dtype
        The type of the matrix.
    """

    _: KW_ONLY
    input: Literal["content", "filename", "file"] = "content"
    encoding: Annotated[str, _check_encoding] = "utf-8"
    decode_error: Literal["strict", "ignore", "replace"] = "strict"
    strip_accents: Literal["ascii", "unicode"] | Function | None = None
    lowercase: bool = True
    preprocessor: Function | None = None
    tokenizer: Function | None = None
    stop_words: Literal["english"] | Values | None = None
    token_pattern: Annotated[str, _check_pattern] | None = WORD_PATTERN
    ngram_range: Annotated[Values, ascending_pair(Count)] = (1, 1)
    analyzer: Literal["word", "char", "char_wb"] | Function = "word"
    whole_words: bool = False
    binary: bool = False
    dtype: NumberType = np.float64
    n_jobs: Jobs = None

    _traits = with_traits(transformer=True, text=True, takes_table=False, preserves_dtypes=())

    def decode(self, doc: Any) -> Any:
        """The text of one document, read and decoded as ``input`` and ``encoding`` say."""
        if doc is np.nan:
            raise ValueError("The document is a missing value. Drop it, or use an empty text.")
        if self.input == "filename":
            with open(os.fspath(doc), "rb") as file:
                content = file.read()
        else:
            content = doc.read() if self.input == "file" else doc
        is_encoded = isinstance(content, bytes)
        return str(content, self.encoding, self.decode_error) if is_encoded else content

    def build_preprocessor(self) -> Callable[[str], str]:
        """The function that lowers a text's case and strips its accents."""
        if self.preprocessor is not None:
            return self.preprocessor
        return Folding(self.lowercase, parameter(self, "strip_accents"), self.whole_words)

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """The function that splits a text into words."""
        if self.tokenizer is not None:
            return self.tokenizer
        if (pattern := parameter(self, "token_pattern")) is None:
            raise ParameterError("token_pattern may be None only if there is a tokenizer.")
        if self.whole_words and (shortest := shortest_word(pattern)):
            return whole_word_pattern(shortest).findall
        return re.compile(pattern).findall

    def get_stop_words(self) -> frozenset[str] | None:
        """The words that are left out, or None."""
        words = parameter(self, "stop_words")
        if isinstance(words, str):
            return ENGLISH_STOP_WORDS
        return None if words is None else frozenset(words)

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """The function that gives the terms of one document."""
        if callable(analyzer := parameter(self, "analyzer")):
            return functools.partial(_in_turn, [self.decode, analyzer])
        lengths = parameter(self, "ngram_range")
        steps: list[Function] = [self.decode, self.build_preprocessor()]
        if analyzer == "word":
            words = functools.partial(_word_grams, lengths, self.get_stop_words() or frozenset())
            steps += [self.build_tokenizer(), words]
        else:
            grams = _character_grams if analyzer == "char" else _grams_within_words
            steps.append(functools.partial(grams, lengths))
        return functools.partial(_in_turn, steps)

    def _reader(self) -> Reader:
        check_parameters(self)
        overridden = [
            name
            for name in _STEPS
            if name in vars(self) or getattr(type(self), name) is not getattr(Vectorizer, name)
        ]
        return Reader(self, overridden)

    def _warn_of_idle_settings(self) -> None:
        if self.analyzer == "word":
            self._warn_of_missed_stop_words()
            return
        is_set = {
            "stop_words": self.stop_words is not None,
            "tokenizer": self.tokenizer is not None,
            "token_pattern": self.token_pattern not in (None, WORD_PATTERN),
            "preprocessor": callable(self.analyzer) and self.preprocessor is not None,
            "ngram_range": callable(self.analyzer) and tuple(self.ngram_range) != (1, 1),
        }
        reason = "is callable" if callable(self.analyzer) else "!= 'word'"
        for name in filter(is_set.get, is_set):
            warn(UserWarning, f"The parameter {name!r} will not be used since 'analyzer' {reason}.")

    def _warn_of_missed_stop_words(self) -> None:
        if not (words := self.get_stop_words()):
            return
        missed: set[str] = set()
        # A user's steps may expect documents that are not plain text.
        with suppress(Exception):
            preprocess, tokenize = self.build_preprocessor(), self.build_tokenizer()
            missed = {token for word in words for token in tokenize(preprocess(word))} - words
        if missed:
            warn(
                UserWarning,
                "Your stop_words may be inconsistent with your preprocessing: in a document they "
                f"become {listing(sorted(missed))}, which are not removed. Add those to the list.",
            )


def _in_turn(steps: list[Function], document: Any) -> Any:
    for step in steps:
        document = step(document)
    return document


def _stretches(lengths: tuple[int, int], units: Any) -> list[Any]:
    sizes = range(lengths[0], min(lengths[1], len(units)) + 1)
    return [units[i : i + n] for n in sizes for i in range(len(units) - n + 1)]


def _word_grams(lengths: tuple[int, int], stop_words: frozenset[str], words: Any) -> list[Any]:
    kept = [word for word in words if word not in stop_words]
    return kept if lengths[1] == 1 else list(map(" ".join, _stretches(lengths, kept)))


def _character_grams(lengths: tuple[int, int], text: str) -> list[str]:
    return _stretches(lengths, re.sub(r"\s{2,}", " ", text))


def _grams_within_words(lengths: tuple[int, int], text: str) -> list[str]:
    padded = (f" {word} " for word in text.split())
    return [gram for word in padded for gram in _stretches(lengths, word) or [word]]
