"""Rows that carry their own names: dicts as parsed from JSON, Series and named tuples."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import attrgetter, itemgetter, methodcaller, ne
from typing import Any

import numpy as np

from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Data

Record = dict[Any, Any]
Columns = list[Sequence[Any]]


def is_column(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and not isinstance(value, (str, bytes, Mapping))
    return is_sized and getattr(value, "ndim", 1) == 1


def as_records(data: Data) -> Sequence[Record] | None:
    """A dict or a list of dicts, as plain dicts; None for all else, such as a dict of columns."""
    if type(data) is np.ndarray:
        return None
    if isinstance(data, (list, tuple)):
        if not (data and isinstance(data[0], Mapping)):
            return None
        # A subclass may invent a value for an absent key.
        return data if set(map(type, data)) == {dict} else list(map(_as_record, data))
    # One of SciPy's sparse formats is a dict.
    if type(data) is not dict and (not isinstance(data, Mapping) or hasattr(data, "tocsr")):
        return None
    if data and all(map(is_column, data.values())):
        return None
    return [data if type(data) is dict else dict(data)]


def fields_of(records: Sequence[Record], labels: list[Any]) -> Columns:
    """The columns that ``fit`` saw under these labels. A number and its text are one label."""
    try:
        if type(labels[0]) is str:
            return _transposed(records, labels)
        texts = list(map(str, labels))
        keys, others = (texts, labels) if texts[0] in records[0] else (labels, texts)
        if all(map(frozenset(others).isdisjoint, records)):
            return _transposed(records, keys)
    except KeyError:
        pass
    respelled = [_with_text_keys(record, row, labels) for row, record in enumerate(records)]
    return _transposed(respelled, list(map(str, labels)))


def _transposed(records: Sequence[Record], keys: list[Any]) -> Columns:
    if len(records) == 1:
        return list(zip(map(records[0].__getitem__, keys)))
    if len(keys) == 1:
        return [list(map(itemgetter(*keys), records))]
    # Each record is visited once, and no tuple of it lives long enough to start the collector.
    cells = list(chain.from_iterable(map(itemgetter(*keys), records)))
    return [cells[start :: len(keys)] for start in range(len(keys))]


def _with_text_keys(record: Record, row: int, labels: list[Any]) -> Record:
    texts = list(map(str, record))
    respelled = dict(zip(texts, record.values(), strict=True))
    if missing := [label for label in labels if str(label) not in respelled]:
        raise ValueError(
            f"Record {row} of X lacks {listing(missing)}. Give every record a key for each column "
            "that fit saw, with None for a missing value."
        )
    if len(respelled) < len(record):
        for text in map(str, labels):
            if texts.count(text) > 1:
                twins = [key for key in record if str(key) == text]
                raise ValueError(
                    f"The keys {listing(twins)} of record {row} of X name one column. Keep one."
                )
    return respelled


def named_rows(rows: Sequence[Any], name: str) -> tuple[list[Any], Columns] | None:
    """The labels and columns of dicts, Series or named tuples that all have the same labels."""
    first = _as_record(rows[0])
    if not first:
        return None
    labels, is_one_type = list(first), len(set(map(type, rows))) == 1
    if is_one_type and isinstance(rows[0], tuple):
        return labels, list(zip(*rows, strict=True))
    if is_one_type and _is_series(rows[0]):
        indexes = list(map(attrgetter("index"), rows))
        if all(map(indexes[0].equals, dict(zip(map(id, indexes), indexes, strict=True)).values())):
            return labels, list(zip(*map(type(rows[0]).tolist, rows), strict=True))
    records = rows if is_one_type and type(rows[0]) is dict else list(map(_as_record, rows))
    differs = list(map(ne, map(methodcaller("keys"), records), repeat(first.keys())))
    if not any(differs):
        return labels, _transposed(records, labels)
    # Series that are numbered differently are stretches of one series, and have no names.
    if not any(isinstance(label, str) for label in first):
        return None
    row = differs.index(True)
    raise ValueError(
        f"Row {row} of {name} and row 0 differ in {listing(records[row].keys() ^ first.keys())}. "
        "Give every row the same names, with None for a missing value."
    )


def _is_series(row: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(row, pandas.Series)


def _as_record(row: Any) -> Record:
    """A row's values by their labels; empty if it has none."""
    if isinstance(row, Mapping):
        return dict(row)
    if _is_series(row):
        is_labelled = row.index.is_unique and row.index.dtype.kind in "Oiu"
        return dict(zip(row.index.tolist(), row.tolist(), strict=True)) if is_labelled else {}
    fields = getattr(row, "_fields", ())
    # A named tuple puts "_1" in place of a name that is no identifier.
    is_named = fields and not any(field.startswith("_") for field in fields)
    return dict(zip(fields, row, strict=True)) if is_named else {}
