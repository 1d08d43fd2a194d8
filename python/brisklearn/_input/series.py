"""A time series: its values, and the spacing of its index."""

import re
import sys
from datetime import date
from typing import Any

import numpy as np

from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn.exceptions import DataWarning

_ISO_MONTH = re.compile(r"\d{4}-\d\d(-|$)")


def check_series(series: Data) -> Array:
    """The values, (n_steps,), refusing gaps among them or among their dates.

    They stay float32 if they are, since that tells how they were rounded.
    """
    values = as_array(series, "series")
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or values.size == 0:
        raise ValueError(
            f"series must hold one number per time step, got shape {values.shape}. "
            "Pass only the column of values."
        )
    values = as_floats(values, "series")
    if (gaps := np.isnan(values)).any():
        raise ValueError(
            f"series has {gaps.sum()} missing value(s), the first at position "
            f"{gaps.argmax()}. Fill them, for example by interpolation, or use a stretch without "
            "any. Dropping them would put the later values at the wrong times."
        )
    if (index := index_of(series)) is not None and len(index) > 1:
        _check_spacing(index)
    return check_finite(values, "series")


def index_of(series: Data) -> Any:
    """The index of a series or frame that has one, else None."""
    if isinstance(series, (np.ndarray, list, tuple)):
        return None
    import narwhals as nw

    wrapped = nw.from_native(series, allow_series=True, pass_through=True)
    index = nw.maybe_get_index(wrapped) if isinstance(wrapped, (nw.Series, nw.DataFrame)) else None
    return _as_dates(index) if index is not None and len(index) else index


def _as_dates(index: Any) -> Any:
    """Date objects and text such as "1949-01" as an index of dates; any other index as it is."""
    first = index[0]
    is_date = isinstance(first, date) or (isinstance(first, str) and _ISO_MONTH.match(first))
    if not is_date or index.dtype.kind == "M" or "pandas" not in sys.modules:
        return index
    try:
        dates = sys.modules["pandas"].to_datetime(np.asarray(index), format="ISO8601")
    except ValueError:
        return index
    return dates.rename(index.name)


def _check_spacing(index: Any) -> None:
    # Dates, periods and durations count their ticks in asi8.
    dated = getattr(index, "asi8", None) is not None
    if not (dated or index.dtype.kind in "iuf"):
        return
    steps = np.diff(index.asi8 if dated else np.asarray(index, dtype=np.float64))
    if steps.min() <= 0:
        if dated:
            raise ValueError(
                f"The dates of series repeat or run backwards after {index[(steps <= 0).argmax()]}."
                " Sort it, oldest first, with one value per date."
            )
        return
    # Months differ in length, and so do days when the clocks change.
    long = steps > 1.5 * steps.min()
    if index.dtype.kind == "M":
        if index.freq is not None:
            return
        days = index.tz_localize(None).to_numpy().astype("datetime64[D]")
        if np.is_busday(days).all() and (days[1:] > days[:-1]).all():
            long &= np.busday_count(days[:-1], days[1:]) > 1  # Working days skip weekends.
    if not long.any():
        return
    message = (
        f"series has a gap: its index jumps from {index[long.argmax()]} to "
        f"{index[long.argmax() + 1]}. Add and fill the missing steps, or pass series.to_numpy() "
        "if each row is one step."
    )
    if dated:
        raise ValueError(message)
    # Numbers may be years, or merely the row numbers of a larger table.
    warn(DataWarning, message)
