"""One column of a mixed table, in a form that no longer tells where it came from.

A column's kind follows from its values and not from how a library stored them, since the storage
changes under the user's hands: integers with a gap become floats, booleans become objects, and a
column of gaps alone may have any type.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import repeat
from numbers import Complex, Integral
from typing import Any, Literal

import numpy as np

from brisklearn import _core
from brisklearn._input.gaps import are_missing, pandas_gap
from brisklearn._input.lookup import lookup_of
from brisklearn._input.numbers import as_floats, check_finite, is_exact_as_float, warn_of_merged
from brisklearn._runtime.types import Array

# "category" is what the user declared as such; "empty" holds only gaps, and stands in for any kind.
Kind = Literal["number", "boolean", "date", "duration", "text", "category", "empty"]
GAP = -1
UNSEEN = -2

_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "duration"}
_PLURALS = {"M": "dates", "m": "durations", "O": "text"}


@dataclass(frozen=True)
class Column:
    title: str  # for messages: "Column 'age' of X"
    kind: Kind
    gaps: Array  # one flag per row
    # One entry per row that is no gap: its value or, if there are levels, its place among them.
    entries: Array
    levels: Array | None = None  # sorted and distinct
    is_zoned: bool | None = None  # for dates: whether they came with a time zone

    def values(self) -> Array:
        """The values of the rows that are no gaps. Dates are in UTC."""
        return self.entries if self.levels is None else self.levels[self.entries]

    def numbers(self) -> Array:
        """Every row as float64, with NaN for gaps. Dates and durations are in seconds."""
        values = self.values()
        if values.dtype.kind in "Mm":
            values = _in_seconds(values, self.title)
        return self._spread(as_floats(values, self.title).astype(np.float64, copy=False), np.nan)

    def count_categories(self) -> tuple[Array, Array]:
        """The sorted distinct values, gaps aside, and how many rows hold each."""
        if self.levels is None and (repeats := _as_repeats(self.entries)):
            values, codes = repeats
            distinct, places = np.unique(values, return_inverse=True)  # 0.0 and -0.0 are one.
            return distinct, np.bincount(places, np.bincount(codes)).astype(np.intp)
        if self.levels is None:
            return np.unique(self.entries, return_counts=True)
        return self.levels, np.bincount(self.entries, minlength=len(self.levels))

    def codes(self, categories: Array) -> Array:
        """Each row's position in ``categories``, or GAP, or UNSEEN."""
        return self.per_row(self.find(categories), GAP)

    def per_row(self, found: Array, for_gap: float) -> Array:
        """What ``find`` gave, or any other value for each of its answers, as one for each row."""
        return self._spread(found if self.levels is None else found.take(self.entries), for_gap)

    def find(self, categories: Array) -> Array:
        """The position in ``categories``, or UNSEEN, of each level or else of each entry."""
        if categories is self.levels:
            return np.arange(len(categories))
        wanted = self.entries if self.levels is None else self.levels
        if len(wanted) == 0 or len(categories) == 0:
            return np.full(len(wanted), UNSEEN)
        are_signed = wanted.dtype.kind == categories.dtype.kind == "i"
        if are_signed and (by_offset := lookup_of(categories).by_offset):
            least, table = by_offset
            # As unsigned, an offset that is negative or has wrapped around lies beyond the table.
            offsets = np.subtract(wanted, least, dtype=np.int64).view(np.uint64)
            found: Array = table.take(np.minimum(offsets, len(table) - 1).view(np.int64))
            return np.where(found < 0, UNSEEN, found)
        if self.levels is None and (repeats := _as_repeats(wanted)):
            return replace(self, entries=repeats[0]).find(categories).take(repeats[1])
        # NumPy compares int64 with uint64 or floats as floats, where large values fall together.
        is_exact = wanted.dtype == categories.dtype or all(map(_fits_float, (wanted, categories)))
        if is_exact and describe(wanted) == describe(categories) != "text":
            order, ascending = lookup_of(categories).ascending
            found = order.take(np.searchsorted(ascending, wanted), mode="clip")
            found[categories[found] != wanted] = UNSEEN
        else:
            places = map(lookup_of(categories).places.get, wanted.tolist(), repeat(UNSEEN))
            found = np.fromiter(places, np.intp, len(wanted))
            if (found == UNSEEN).any() and _is_interval(categories[0]):
                alike = _places(with_plain_ends(wanted), with_plain_ends(categories), UNSEEN)
                found = np.where(found == UNSEEN, alike, found)
            # "7" and 7 may or may not be one category, and calling them all unseen would hide that.
            if describe(wanted) != describe(categories) and (found == UNSEEN).all():
                mixed = wanted if wanted.dtype == object else categories
                if mixed.dtype != object or all(isinstance(value, str) for value in mixed):
                    raise self.changed_error(describe(categories))
        return found

    def changed_error(self, before: str) -> ValueError:
        values = self.values()
        return ValueError(
            f"{self.title} holds {describe(values)} such as {_telling_example(values)!r:.40}, but "
            f"fit was given {before}. Convert the column, or read both tables with the same types."
        )

    def _spread(self, present: Array, filler: float) -> Array:
        if len(present) == len(self.gaps):
            return present
        whole = np.full(len(self.gaps), filler, present.dtype)
        whole[~self.gaps] = present
        return whole


def _as_repeats(values: Array) -> tuple[Array, Array] | None:
    """A few values and each cell's place among them, where hashing is quicker than sorting."""
    if len(values) < 1000 or values.dtype.kind not in "iufMm":
        return None
    firsts, codes = _core.number_values(values, len(values) // 16)
    return (values[firsts], codes) if len(firsts) else None


def _is_interval(category: Any) -> bool:
    return isinstance(category, str) and category.startswith(("(", "["))


def with_plain_ends(intervals: Iterable[Any]) -> list[str]:
    """pandas writes (0, 10] as (0.0, 10.0] in a column that has a gap."""
    return [re.sub(r"\.0(?=[,)\]])", "", str(interval)) for interval in intervals]


def describe(values: Array) -> str:
    return _PLURALS.get(values.dtype.kind, "numbers")


def _telling_example(values: Array) -> Any:
    """A word if there is one, since a stray "?" is what usually turns numbers into text."""
    words = (v for v in values if isinstance(v, str) and not any(map(str.isdigit, v)))
    return next(words, values[:1].tolist()[0])


def _fits_float(values: Array) -> bool:
    return values.dtype.kind not in "iu" or is_exact_as_float(values)


def with_gap(values: Array) -> Array:
    """``values`` followed by NaN or NaT, in a type that holds them all exactly."""
    kind = values.dtype.kind
    if kind in "Mm":
        return np.append(values, np.array("NaT", values.dtype))
    if kind in "iuf" and _fits_float(values):
        return np.append(values, [np.nan])
    return np.append(values.astype(object), np.nan)


def join_columns(columns: list[Array]) -> Array:
    """Columns or blocks side by side: as objects, unless one type holds them all exactly."""
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) > 1 and not (kinds <= set("iuf") and all(map(_fits_float, columns))):
        columns = list(map(as_objects, columns))
    return np.column_stack(columns)


def as_objects(values: Array) -> Array:
    """Python's objects, but NumPy's for nanoseconds, which ``astype`` would turn into integers."""
    values = _in_usual_unit(values)
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        return np.fromiter(values.flat, object, values.size).reshape(values.shape)
    return values.astype(object)


def _in_usual_unit(values: Array) -> Array:
    """Dates and durations in microseconds, or nanoseconds if they need them; all else as it is."""
    code = values.dtype.kind
    if code not in "Mm":
        return values
    usual = values.astype(f"{code}8[us]", copy=False)
    is_finer = np.datetime_data(values.dtype)[0] in ("ns", "ps", "fs", "as")
    if is_finer and ((usual != values) & ~np.isnat(values)).any():
        return values.astype(f"{code}8[ns]", copy=False)
    return usual


def _in_seconds(values: Array, title: str) -> Array:
    counts = values.view(np.int64)
    if np.datetime_data(values.dtype)[0] != "ns":
        return counts / 1e6
    # In two parts, so that whole microseconds give the same bits in either unit.
    microseconds, rest = np.divmod(np.abs(counts), 1000)
    seconds: Array = np.copysign(microseconds / 1e6 + rest / 1e9, counts)
    warn_of_merged(counts, seconds, title)
    return seconds


def column_from_texts(title: str, kind: Kind, levels: list[str], codes: Array) -> Column:
    gaps = codes < 0
    if not levels:
        return Column(title, "empty", gaps, np.empty(0, object))
    entries = codes[~gaps] if gaps.any() else codes
    return Column(title, kind, gaps, entries, np.fromiter(levels, object, len(levels)))


def column_from_array(values: Array, title: str) -> Column:
    code = values.dtype.kind
    if code in "OUST":
        texts = _core.rank_texts(values.astype(object, copy=False), pandas_gap())
        if texts and texts[0]:
            return column_from_texts(title, "text", *texts)
        return column_from_objects(values.tolist(), title)
    if code not in "biuMm":
        values = as_floats(values, title)
        if np.isinf(values).any():
            check_finite(np.where(np.isnan(values), 0, values), title)
    values = _in_usual_unit(values)
    gaps = np.isnan(values)
    present = values[~gaps] if gaps.any() else values
    kind = _KINDS.get(code, "number") if len(present) else "empty"
    return Column(title, kind, gaps, present, is_zoned=False if kind == "date" else None)


def column_from_objects(items: list[Any], title: str) -> Column:
    # Hashing runs in C; Python then looks only at the distinct values.
    try:
        distinct = dict.fromkeys(items)
    except TypeError:
        nested = (item for item in items if not isinstance(item, Hashable) or type(item) is tuple)
        raise nested_error(title, type(next(nested)).__name__) from None
    cells = np.fromiter(distinct, object, len(distinct))
    present = cells[~are_missing(cells)].tolist()
    if is_text := set(map(type, present)) == {str}:
        present.sort()
    places = _places(items, present, GAP)
    gaps = places == GAP
    if is_text:
        return Column(title, "text", gaps, places[~gaps], np.array(present, dtype=object))
    typed = _typed(present, title)
    if typed is None:
        levels, rank = _sorted_levels(present)
        return Column(title, "text", gaps, rank[places[~gaps]], levels)
    if typed.dtype.kind == "f":
        return column_from_array(with_gap(typed)[places], title)
    column = column_from_array(typed[places[~gaps]], title)
    is_zoned = _are_zoned(present, title) if column.kind == "date" else None
    return replace(column, gaps=gaps, is_zoned=is_zoned)


def _places(items: list[Any], distinct: list[Any], absent: int) -> Array:
    place = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(place.get, items, repeat(absent)), np.intp, len(items))


def _typed(items: list[Any], title: str) -> Array | None:
    """The items as a NumPy type, if they are all numbers, booleans, dates or durations."""
    types = set(map(type, items))

    def all_are(*kinds: type) -> bool:
        return all(issubclass(found, kinds) for found in types)

    if not items:
        return np.empty(0)
    if all_are(bool, np.bool_):
        return np.array(items, dtype=bool)
    if all_are(dt.date, np.datetime64):
        return np.array([_in_utc(item) for item in items], dtype="M8")
    if all_are(dt.timedelta, np.timedelta64):
        # pandas' own durations have nanoseconds, which NumPy would not look for.
        return np.array([getattr(item, "asm8", item) for item in items], dtype="m8")
    if all_are(dt.time):
        moments = [dt.datetime.combine(dt.date.min, time, None) for time in items]
        return np.array([moment - dt.datetime.min for moment in moments], dtype="m8[us]")
    if all_are(Integral, np.bool_):
        whole = list(map(int, items))
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                return np.array(whole, dtype=dtype)
    if all_are(Complex, Decimal, np.bool_):
        return as_floats(np.array(items, dtype=object), title)
    return None


def _has_zone(moment: Any) -> bool:
    return getattr(moment, "tzinfo", None) is not None


def _are_zoned(moments: list[Any], title: str) -> bool:
    if len(found := set(map(_has_zone, moments))) > 1:
        raise ValueError(f"{title} mixes times with and without a time zone. Give them all one.")
    return found.pop()


def _in_utc(moment: Any) -> Any:
    if hasattr(moment, "asm8"):
        return moment.asm8
    if not _has_zone(moment):
        return moment
    # In NumPy, since Python's dates cannot go back from the year 1, which often means "not set".
    return np.datetime64(moment.replace(tzinfo=None)) - np.timedelta64(moment.utcoffset())


def _sorted_levels(items: list[Any]) -> tuple[Array, Array]:
    """The items as sorted, distinct, plain values, and each item's place among those."""
    plain = [item if type(item) is str else _plain(item) for item in items]
    try:
        # By the originals, so that intervals and periods keep their natural order.
        ordered = [plain[index] for index in sorted(range(len(items)), key=items.__getitem__)]
    except TypeError:
        ordered = sorted(plain, key=lambda value: (isinstance(value, str), value))
    rank = {value: index for index, value in enumerate(dict.fromkeys(ordered))}
    return np.array(list(rank), dtype=object), np.array([rank[value] for value in plain])


def _plain(item: Any) -> Any:
    """A value that can be stored without pickle: a number as it is, anything else as its text."""
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    return item if isinstance(item, (int, float)) else str(item)


def nested_error(title: str, found: str) -> TypeError:
    return TypeError(
        f"{title} is nested: it holds a {found}, but each argument must be a string, a number or "
        "a date. Spread it over several columns, or leave it out."
    )
