"""Rows that carry their columns' names, outside a DataFrame."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Data

if TYPE_CHECKING:
    import narwhals as nw


def frame_of_records(data: Data, name: str) -> nw.DataFrame[Any] | None:
    """A dict, a structured array, or a list of dicts, Series or named tuples, as a frame."""
    columns = _columns_of(data, name)
    if not columns:
        return None
    for library in ("pandas", "polars", "pyarrow"):
        if importlib.util.find_spec(library):
            import narwhals as nw

            return nw.from_dict(columns, backend=importlib.import_module(library))
    return None


def _columns_of(data: Data, name: str) -> dict[Any, Any] | None:
    if isinstance(data, np.ndarray):
        names = data.dtype.names if data.ndim == 1 else None
        return {field: data[field] for field in names or ()}
    if isinstance(data, Mapping):
        if data and all(np.ndim(value) == 1 for value in data.values()):
            return dict(data)
        data = [data]
    if not (isinstance(data, (list, tuple)) and data and (first := _as_record(data[0]))):
        return None
    records = list(map(_as_record, data))
    for row, record in enumerate(records):
        if record.keys() == first.keys():
            continue
        # Series that are numbered differently are stretches of one series, and have no names.
        if not any(isinstance(label, str) for label in first):
            return None
        raise ValueError(
            f"Row {row} of {name} and row 0 differ in {listing(record.keys() ^ first.keys())}. "
            "Give every row the same names, with None for a missing value."
        )
    return {label: list(map(itemgetter(label), records)) for label in first}


def _as_record(row: Any) -> Mapping[Any, Any]:
    """A row's values by their labels; empty if it has none."""
    if isinstance(row, Mapping):
        return row
    if (pandas := sys.modules.get("pandas")) and isinstance(row, pandas.Series):
        is_labelled = row.index.is_unique and row.index.dtype.kind in "Oiu"
        return dict(zip(row.index.tolist(), row.tolist(), strict=True)) if is_labelled else {}
    fields = getattr(row, "_fields", ())
    # A named tuple puts "_1" in place of a name that is no identifier.
    is_named = fields and not any(field.startswith("_") for field in fields)
    return dict(zip(fields, row, strict=True)) if is_named else {}
