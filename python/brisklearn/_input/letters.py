"""Case, accents and word characters, all from Python's own tables.

Apart from a final sigma, what a character turns into does not depend on its neighbours. So the
core asks about each character that it meets once, and never holds a table of Unicode.
"""

from __future__ import annotations

import functools
import re
import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from brisklearn import _core

WORD_PATTERN = r"(?u)\b\w\w+\b"
_RUN_OF_LETTERS = re.compile(r"(?:\(\?u\))?(?:\\b)?((?:\\w)+)(?:\+|\{([1-9]\d?),\})(?:\\b)?")
_JOINERS = "\u200c\u200d"
# The combining classes of marks that spell a word and are no accents: nuktas, the voicing of kana,
# viramas, and the vowels and tones of Telugu, Thai, Lao and Tibetan.
_SPELLING_MARKS = frozenset({7, 8, 9, 84, 91, 103, 107, 118, 122, 129, 130, 132})


def shortest_word(pattern: str) -> int | None:
    """The k of a pattern that just finds each run of k or more word characters."""
    found = _RUN_OF_LETTERS.fullmatch(pattern)
    return found and len(found[1]) // 2 + int(found[2] or 1) - 1


def _continues_word(character: str) -> bool:
    return character in _JOINERS or unicodedata.category(character)[0] == "M"


@functools.cache
def whole_word_pattern(shortest: int) -> re.Pattern[str]:
    marks = "".join(filter(_continues_word, map(chr, range(sys.maxunicode + 1))))
    return re.compile(rf"\w[\w{marks}]{{{shortest - 1},}}")


@dataclass(frozen=True)
class Folding:
    """Lowers the case of a text, and then strips its accents."""

    lowercase: bool = False
    strip_accents: str | Callable[[str], str] | None = None
    whole_words: bool = False

    def __call__(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        if callable(self.strip_accents):
            return self.strip_accents(text)
        if self.strip_accents is None or text.isascii():
            return text
        return text.translate({ord(each): self._stripped(each) for each in set(text)})

    def _stripped(self, character: str) -> str:
        parts = unicodedata.normalize("NFKD", character)
        if self.strip_accents == "ascii":
            kept = "".join(filter(str.isascii, parts))
        else:
            classes = {0, *_SPELLING_MARKS} if self.whole_words else {0}
            kept = "".join(part for part in parts if unicodedata.combining(part) in classes)
        if not self.whole_words or kept == character:
            return kept
        # A sign such as ™ is spelt in capitals, and is no part of the word before it.
        is_sign = len(kept) > 1 and unicodedata.category(character)[0] == "S"
        kept = "".join(map(str.lower, kept)) if self.lowercase else kept
        return f" {kept} " if is_sign else kept

    def describe(self, code: int) -> list[tuple[int, bool, bool, bool]]:
        """What a character turns into: code points, each in a word, a space, or a word's mark."""
        return [
            (
                ord(each),
                each.isalnum() or each == "_",
                each.isspace(),
                self.whole_words and _continues_word(each),
            )
            for each in self(chr(code))
        ]


@functools.cache
def alphabet_of(folding: Folding) -> _core.Alphabet:
    return _core.Alphabet(folding.describe, folding.lowercase)
