"""JSON has no dates, so records spell them as ISO 8601 text."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brisklearn._input.column import Column, column_from_array

# Python drops the digits after the sixth, which pandas and polars keep.
_NANOSECONDS = re.compile(r"[.,]\d{6}(\d{1,3})")


def read_dates(cells: Sequence[Any], title: str, is_zoned: bool | None) -> Column:
    """A record's field that ``fit`` saw as dates, with or without a time zone."""
    texts = {row: cell for row, cell in enumerate(cells) if isinstance(cell, str)}
    moments = np.fromiter(cells, object, len(cells))
    moments[list(texts)] = [_parsed(text, row, title, is_zoned) for row, text in texts.items()]
    column = column_from_array(moments, title)
    finer = {row: found[1] for row, text in texts.items() if (found := _NANOSECONDS.search(text))}
    if column.kind != "date" or not any(map(int, finer.values())):
        return column
    rest = np.zeros(len(cells), "m8[ns]")
    rest[list(finer)] = [int(digits.ljust(3, "0")) for digits in finer.values()]
    fine = column.entries.astype("M8[ns]")
    # Nanoseconds reach only from 1678 to 2262, and NumPy wraps around beyond.
    is_in_range = np.array_equal(fine.astype(column.entries.dtype), column.entries)
    return replace(column, entries=fine + rest[~column.gaps]) if is_in_range else column


def _parsed(text: str, row: int, title: str, is_zoned: bool | None) -> dt.datetime:
    try:
        moment = dt.datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(
            f"{title} holds {text!r:.40} in record {row}, but fit was given dates. Write them as "
            "ISO text, such as '2024-03-01' or '2024-03-01T14:30:00', and a missing one as None."
        ) from None
    if is_zoned is not None and is_zoned != (moment.tzinfo is not None):
        now, before, mend = (
            ("without", "with", "End it with its offset, such as 'Z' or '+01:00'")
            if is_zoned
            else ("with", "without", "Give it in the same local time as those, without an offset")
        )
        raise ValueError(
            f"{title} holds {text!r:.40} in record {row}, a time {now} a time zone, but fit was "
            f"given times {before} one. {mend}."
        )
    return moment
