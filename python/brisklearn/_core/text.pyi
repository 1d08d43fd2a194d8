from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np

from brisklearn._runtime.types import Array, Sparse

def pack_terms(terms: tuple[str, ...], /) -> tuple[Array, Array]: ...
def unpack_terms(utf8: Array, ends: Array, order: Array | None, /) -> list[str]: ...
def count_columns(columns: Array, n_columns: int, /) -> Array: ...
def weigh_entries(
    X: Sparse, weights: Array | None, norm: str, out: Array, threads: int, /
) -> None: ...

class Alphabet:
    def __init__(
        self, describe: Callable[[int], list[tuple[int, bool, bool, bool]]], lowers: bool, /
    ) -> None: ...

class CuttingRules:
    def __init__(
        self,
        alphabet: Alphabet,
        unit: str,
        shortest_word: int,
        stop_utf8: Array,
        stop_ends: Array,
        shortest: int,
        longest: int,
        /,
    ) -> None: ...

class TermColumns:
    @property
    def size(self) -> int: ...

class HashedColumns(TermColumns):
    def __init__(self, size: int, has_signs: bool, /) -> None: ...

class DictColumns(TermColumns):
    def __init__(self, columns: dict[Any, Any], /) -> None: ...

class Lexicon(TermColumns):
    def __init__(self, utf8: Array, ends: Array, columns: list[int] | None, /) -> None: ...

class LearnedTerms:
    @property
    def has_grams(self) -> bool: ...
    def appearance(self) -> Array: ...
    def frequencies(self, threads: int, /) -> tuple[Array, Array]: ...
    def packed(self, kept: Array, threads: int, /) -> tuple[Array, Array]: ...
    def matrix(
        self, kept: Array, dtype: np.dtype[Any], is_binary: bool, threads: int, /
    ) -> tuple[Array, Array, Array]: ...

class Documents:
    has_surrogate: bool
    has_other_objects: bool
    @overload
    def __init__(self, rules: CuttingRules, texts: tuple[str, ...], /) -> None: ...
    @overload
    def __init__(self, rules: CuttingRules, lists: Iterable[Any], takes_bytes: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def n_characters(self) -> int: ...
    def count(
        self, columns: TermColumns, dtype: np.dtype[Any], is_binary: bool, threads: int, /
    ) -> tuple[Array, Array, Array]: ...
    def learn(
        self, least: int, most: int, matrix: bool, appearance: bool, threads: int, /
    ) -> LearnedTerms: ...
