"""Vocabularies, matrices of counts and their TF-IDF, for our vectorizers and the accelerator."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.documents import Reader, first_token
from brisklearn._input.sparse import with_values
from brisklearn._runtime.fitted import frozen
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Sparse

NATIVE_TYPES = tuple(map(np.dtype, ("int64", "float64", "float32", "int32")))


def _stand_in(number: int) -> str:
    """A text for a term that is none. These sort like their numbers, and no encoding holds them."""
    return f"\udfff\ud800{number:010}"


@stored_as("feature_extraction.text.Terms")
@dataclass(frozen=True, eq=False)
class Terms:
    """A vocabulary in the order of its columns, without a Python object for each term."""

    utf8: Array
    ends: Array
    # By column, the terms that are not strings, such as an analyzer's tuples or numbers.
    others: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, terms: Sequence[Any]) -> Terms:
        others = {}
        if not all(issubclass(kind, str) for kind in set(map(type, terms))):
            others = {j: term for j, term in enumerate(terms) if not isinstance(term, str)}
            terms = [_stand_in(j) if j in others else term for j, term in enumerate(terms)]
        utf8, ends = _core.pack_terms(tuple(terms))
        return cls(frozen(utf8), frozen(ends), others)

    def __len__(self) -> int:
        return len(self.ends)

    def tolist(self, order: Array | None = None) -> list[Any]:
        terms = _core.unpack_terms(self.utf8, self.ends, order)
        if self.others:
            columns = range(len(terms)) if order is None else order.tolist()
            return list(map(self.others.get, columns, terms))
        return terms


class TermIndex:
    """Finds the columns of a vocabulary's terms."""

    def __init__(self, terms: Terms) -> None:
        self.columns = _core.Lexicon(terms.utf8, terms.ends, None)
        self._stand_ins = {term: _stand_in(j) for j, term in terms.others.items()}

    def read(self, reader: Reader, documents: Iterable[Any]) -> _core.Documents:
        if not (self._stand_ins and reader.gives_tokens):
            return reader.read(documents)
        find = self._stand_ins.get
        lists = ([find(each, each) for each in tokens] for tokens in reader.prepared(documents))
        return reader.read_tokens(lists)


def _as_matrix(parts: tuple[Array, Array, Array], n_columns: int, dtype: np.dtype[Any]) -> Sparse:
    from scipy.sparse import csr_matrix

    counts, columns, starts = parts
    if counts.dtype != dtype:
        narrow = counts.astype(dtype)
        if dtype.kind in "iu" and not np.array_equal(narrow, counts):
            raise ValueError(
                f"The counts range from {counts.min()} to {counts.max()}, which dtype={dtype} "
                "cannot hold. Use a wider dtype, or binary=True."
            )
        counts = narrow
    index_type = np.int32 if len(counts) < 2**31 else np.int64
    parts = counts, columns.astype(index_type, copy=False), starts.astype(index_type)
    return csr_matrix(parts, (len(starts) - 1, n_columns))


def _written_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype in NATIVE_TYPES else NATIVE_TYPES[0]


def count_terms(
    documents: _core.Documents, columns: _core.TermColumns, dtype: Any, binary: bool, threads: int
) -> Sparse:
    dtype = np.dtype(dtype)
    parts = documents.count(columns, _written_as(dtype), bool(binary), threads)
    counts = _as_matrix(parts, columns.size, dtype)
    counts.has_canonical_format = True
    return counts


def _read_for_learning(reader: Reader, data: Iterable[Any]) -> tuple[_core.Documents, list[Any]]:
    """The documents; and, if their tokens are not strings, the distinct ones in sorted order."""
    if not reader.gives_tokens:
        return reader.read(data), []
    first, lists = first_token(reader.prepared(data))
    others = []
    if not isinstance(first, str) and reader.longest == 1:
        held = [[each for each in tokens if each not in reader.stop_words] for tokens in lists]
        others = sorted(set(itertools.chain.from_iterable(held)))
        stand_ins = dict(zip(others, map(_stand_in, itertools.count()), strict=False))
        lists = (map(stand_ins.get, tokens) for tokens in held)
    documents = reader.read_tokens(lists)
    if documents.has_other_objects:
        raise TypeError(
            "Some tokens are not strings, so they cannot be joined or sorted with the rest. "
            "Have the tokenizer or analyzer return strings."
        )
    return documents, others


def _in_documents(limit: Any, n_documents: int) -> float:
    """An integer is a count, and any other number a share."""
    return min(int(limit), 2**62) if isinstance(limit, Integral) else float(limit * n_documents)


class Learning:
    """The terms of some documents that a vectorizer's min_df, max_df and max_features keep.

    With ``as_they_appear``, each row lists its terms in the order of their first appearance in the
    corpus, as scikit-learn's ``fit_transform`` does, and not in that of the columns.
    """

    def __init__(
        self,
        vectorizer: Any,
        reader: Reader,
        data: Iterable[Any],
        threads: int,
        *,
        keeps_counts: bool = True,
        as_they_appear: bool = False,
    ) -> None:
        v = vectorizer
        documents, self._others = _read_for_learning(reader, data)
        self.n_documents = len(documents)
        self.least = _in_documents(v.min_df, self.n_documents)
        self.most = _in_documents(v.max_df, self.n_documents)
        least, most = math.ceil(self.least), math.floor(self.most)
        self._learned = documents.learn(least, most, keeps_counts, as_they_appear, threads)
        self._binary, self._threads, self._is_sorted = bool(v.binary), threads, not as_they_appear
        self.has_grams = self._learned.has_grams
        frequencies, totals = self._learned.frequencies(threads)
        self._kept = np.ones(len(totals), bool)
        if v.max_features is not None and len(totals) > v.max_features:
            # Ties fall as NumPy's unstable sort has them, which depends on the type that it sorts.
            dtype = np.dtype(v.dtype)
            totals = frequencies if v.binary or dtype.kind == "b" else totals
            totals = totals.astype(np.zeros(1, dtype).sum().dtype)
            self._kept[np.argsort(-totals)[v.max_features :]] = False
            frequencies = frequencies[self._kept]
        self.document_frequencies = frequencies

    def terms(self) -> Terms:
        utf8, ends = self._learned.packed(self._kept, self._threads)
        if self._others:
            return Terms.of([self._others[int(text[2:])] for text in Terms(utf8, ends).tolist()])
        return Terms(frozen(utf8), frozen(ends))

    def columns_as_they_appear(self) -> Array:
        ranks = self._learned.appearance()[self._kept]
        columns = np.full(len(self._kept), -1)
        columns[ranks] = np.arange(len(ranks))
        return columns[columns >= 0]

    def counts(self, dtype: Any) -> Sparse:
        dtype = np.dtype(dtype)
        parts = self._learned.matrix(self._kept, _written_as(dtype), self._binary, self._threads)
        counts = _as_matrix(parts, len(self.document_frequencies), dtype)
        if self._is_sorted:
            counts.has_canonical_format = True
        return counts


def document_frequencies(counts: Sparse) -> Array:
    return _core.count_columns(counts.indices.astype(np.int32, copy=False), counts.shape[1])


def inverse_frequencies(frequencies: Array, n_documents: int, smooth: bool, dtype: Any) -> Array:
    """log(n / frequency) + 1, each step in ``dtype``."""
    idf: Array = frequencies.astype(dtype)
    idf += int(smooth)
    np.divide(idf.dtype.type(n_documents + int(smooth)), idf, out=idf)
    np.log(idf, out=idf)
    idf += 1
    return idf


def weighted_entries(
    counts: Sparse,
    idf: Array | None,
    norm: str | None,
    sublinear: bool,
    threads: int,
    *,
    in_place: bool,
) -> Array:
    """The TF-IDF of each entry of a CSR matrix of floats."""
    out: Array = counts.data if in_place else np.empty(counts.data.shape, counts.dtype)
    source = counts.data
    if sublinear:
        source = np.log(source, out=out)
        source += 1
    if idf is not None and idf.dtype != np.float64 and len(out) < len(idf):
        # Converting all the weights would cost more than these few entries do.
        source, idf = np.multiply(source, idf[counts.indices], out=out), None
    rows = counts if source is counts.data else with_values(counts, source)
    _core.weigh_entries(rows, idf, norm or "", out, threads)
    return out
