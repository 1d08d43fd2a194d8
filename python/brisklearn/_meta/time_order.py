"""Noticing that rows are sorted by date, and splitting them so that tests come after training."""

import datetime
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame
from brisklearn._input.gaps import are_missing, is_missing
from brisklearn._meta.folds import N_FOLDS
from brisklearn._meta.splitter import Split
from brisklearn._runtime.types import Array, Data

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|(1[89]|20)\d\d-\d\d$")
# Whether the day or the month comes first shows in which reading is sorted.
_TYPED_DATES = ("%Y %m %d", "%m %d %Y", "%d %m %Y", "%d %b %Y", "%b %d %Y", "%b %Y")
_TIME_OF_DAY = re.compile(r"\s+\d\d?:\d\d.*")


def splits_in_time(X: Data, y: Data) -> tuple[str, list[Split]] | None:
    """The first index or column of three dates or more that sorts the rows, and splits by it."""
    readings = ((name, each) for name, values in _candidates(X, y) for each in _as_times(values))
    for source, times in readings:
        # A row without a date goes with the row above it.
        dated = np.flatnonzero(~np.isnat(times))
        known = times[dated]
        rises, falls = known[1:] > known[:-1], known[1:] < known[:-1]
        starts = dated[1:][rises | falls]
        if len(starts) >= 2 and 2 * len(dated) >= len(times) and rises.any() != falls.any():
            rows = np.arange(len(times))
            if falls.any():
                rows, starts = rows[::-1], len(rows) - starts[::-1]
            return source, _splits(rows, starts)
    return None


def with_groups_apart(splits: list[Split], groups: Array | None) -> list[Split]:
    """Without the training rows whose group is tested; or none, if those are over half."""
    if groups is None:
        return splits
    apart = [(train[~np.isin(groups[train], groups[test])], test) for train, test in splits]
    is_spent = any(2 * len(a) < len(b) for (a, _), (b, _) in zip(apart, splits, strict=True))
    return [] if is_spent else apart


def _splits(rows: Array, cuts: Array) -> list[Split]:
    """Those of `TimeSeriesSplit` on rows in order of time, cut at the nearest changes of date."""
    if len(cuts) > N_FOLDS:
        wanted = len(rows) - len(rows) // (N_FOLDS + 1) * np.arange(N_FOLDS, 0, -1)
        nearest = np.unique([np.abs(cuts - cut).argmin() for cut in wanted])
        if len(nearest) < 2:  # One date holds most rows.
            nearest = np.linspace(0, len(cuts) - 1, N_FOLDS).astype(np.intp)
        cuts = cuts[nearest]
    blocks = itertools.pairwise([*cuts, len(rows)])
    return [(np.sort(rows[:start]), np.sort(rows[start:stop])) for start, stop in blocks]


def _candidates(X: Data, y: Data) -> Iterator[tuple[str, Array]]:
    pandas = sys.modules.get("pandas")
    for name, data in (("X", X), ("y", y)):
        if pandas is not None and isinstance(data, (pandas.DataFrame, pandas.Series)):
            for level in range(data.index.nlevels):
                index = data.index.get_level_values(level)
                if getattr(index, "tz", None) is not None:
                    index = index.tz_convert(None)
                yield f"the index of {name}", np.asarray(index)
    if (frame := as_frame(X)) is not None:
        import narwhals as nw

        for column in frame.iter_columns():
            label, dtype = column.name, column.dtype
            if dtype.is_numeric() or dtype.is_nested() or dtype == nw.Boolean:
                continue
            if dtype == nw.Datetime:
                yield f"column {label!r}", column.to_numpy()
            elif len(first := column.drop_nulls().head(1)) and _is_date(first.to_list()[0]):
                yield f"column {label!r}", np.array(column.to_list(), dtype=object)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "MOU":
        yield from ((f"column {number}", column) for number, column in enumerate(X.T))


def _is_date(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_ISO_DATE.match(value) or any(_typed_date(value, f) for f in _TYPED_DATES))
    return isinstance(value, (datetime.date, np.datetime64)) or hasattr(value, "start_time")


def _typed_date(text: Any, form: str) -> datetime.datetime | None:
    """The day of text such as "3/1/2024 9:30" or "March 1, 2024", if it has this form."""
    parts = re.split(r"[-/., ]+", _TIME_OF_DAY.sub("", str(text)[:60]).strip())
    shortened = " ".join(part[:3] if part.isalpha() else part for part in parts)
    try:
        return datetime.datetime.strptime(shortened, form)
    except ValueError:
        return None


def _as_times(values: Array) -> Iterator[Array]:
    """Each way to read the values as datetime64: none, unless they are dates, periods or text."""
    if values.dtype.kind == "M":
        yield values
    if values.dtype.kind not in "OU":
        return
    first = next(itertools.filterfalse(is_missing, values), None)
    if not _is_date(first):
        return
    if hasattr(first, "start_time"):
        yield np.asarray(sys.modules["pandas"].PeriodIndex(values).to_timestamp())
        return
    gaps = are_missing(values.astype(object, copy=False))
    cells = np.where(gaps, np.array(None), values)
    if isinstance(first, str) and not _ISO_DATE.match(first):
        texts, places = np.unique(cells.astype(str), return_inverse=True)
        for form in (form for form in _TYPED_DATES if _typed_date(first, form)):
            times = np.array([_typed_date(text, form) for text in texts], "datetime64[D]")[places]
            if np.array_equal(np.isnat(times), gaps):
                yield times
        return
    try:
        # NumPy warns that it turns zoned times into UTC, which keeps their order.
        with warnings.catch_warnings(action="ignore"):
            times = cells.astype("datetime64[us]")
    except (TypeError, ValueError):
        return
    yield times
