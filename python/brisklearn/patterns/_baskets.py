"""Baskets or a table of flags, as the rows in which each item occurs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count
from operator import length_hint
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, is_sparse
from brisklearn._input.gaps import are_missing, is_missing
from brisklearn._input.numbers import as_array, check_shape
from brisklearn._runtime.types import Array, Data


def read_baskets(baskets: Data) -> tuple[int, dict[Any, Array]]:
    """The number of baskets, and those that hold each item: as a mask, or as positions."""
    frame = as_frame(baskets, "baskets")
    if frame is not None:
        check_shape(frame.shape, "baskets")
        # One conversion is quickest, but it blurs columns of different types into one.
        whole = frame.to_numpy()
        columns = whole.T if whole.dtype == bool else [s.to_numpy() for s in frame.iter_columns()]
        named = zip(frame.columns, columns, strict=True)
        return len(frame), {item: _flagged(flags, item) for item, flags in named}
    if is_sparse(baskets) or isinstance(baskets, np.ndarray):
        table = as_array(baskets, "baskets")
        if table.dtype.kind in "biuf":
            check_shape(table.shape, "baskets")
            return len(table), {item: _flagged(flags, item) for item, flags in enumerate(table.T)}
        baskets = table.tolist()
    elif not isinstance(baskets, (list, tuple)):
        import narwhals as nw

        series = nw.from_native(baskets, allow_series=True, pass_through=True)
        baskets = series.to_list() if isinstance(series, nw.Series) else baskets
    return _from_collections(_as_lists(baskets))


def _flagged(flags: Array, item: Any) -> Array:
    if flags.dtype != bool:
        values: Iterable[Any] = (np.unique(flags) if flags.dtype.kind in "iuf" else flags).tolist()
        with suppress(TypeError):  # A cell that cannot be hashed is refused below.
            values = dict.fromkeys(values)
        for value in values:
            if is_missing(value):
                raise ValueError(
                    f"Column {item!r} of baskets has a missing value. Fill such values with False "
                    "if they mean that the item is absent."
                )
            if value not in (0, 1):
                raise ValueError(
                    f"Column {item!r} of baskets holds {value!r:.40}, not True or False. One-hot "
                    "encode the table or, if its cells are the items, pass its rows as lists."
                )
    return flags.astype(bool, copy=False)


def _check_collection(value: Any, name: str, of: str) -> None:
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of {of}, got {value!r:.60}.")


def _as_lists(baskets: Any) -> list[list[Any]]:
    _check_collection(baskets, "baskets", "baskets, or a boolean DataFrame")
    given = list(baskets)
    if not given:
        raise ValueError("baskets is empty; it needs at least one basket.")
    types = list(map(type, given))
    for row in map(types.index, dict.fromkeys(types)):  # The first basket of each type.
        _check_collection(given[row], f"Basket {row}", "items")
    if set(types) == {list}:
        return given
    return [each.tolist() if isinstance(each, np.ndarray) else list(each) for each in given]


def _from_collections(baskets: list[list[Any]]) -> tuple[int, dict[Any, Array]]:
    sizes = np.fromiter(map(len, baskets), np.intp, len(baskets))
    rows = np.repeat(np.arange(len(baskets)), sizes)
    # Items are numbered as they first appear.
    numbers: dict[Any, int] = defaultdict(count().__next__)
    entries = iter(list(chain.from_iterable(baskets)))
    try:
        codes = np.fromiter(map(numbers.__getitem__, entries), np.intp, len(rows))
    except TypeError as error:
        raise TypeError(
            f"The items of basket {rows[-1 - length_hint(entries)]} must be hashable, like words "
            f"or numbers: {error}."
        ) from None
    if (gaps := are_missing(np.fromiter(numbers, object, len(numbers)))).any():
        row = rows[gaps[codes].argmax()]
        raise ValueError(f"Basket {row} holds a missing value. Leave such values out.")
    has_booleans = not {bool, np.bool_}.isdisjoint(map(type, numbers))
    if numbers.keys() <= {0, 1} and (has_booleans or sizes.min() == sizes.max() > 2):
        raise ValueError(
            "baskets holds only 0 and 1, so its lists look like rows of flags and not like items. "
            "Pass a table of flags as an array or a DataFrame."
        )
    # By item and then by basket, and each pair once.
    pairs = np.sort(codes * len(baskets) + rows)
    codes, rows = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(baskets))
    by_item = np.split(rows, np.bincount(codes).cumsum()[:-1])
    return len(baskets), dict(zip(numbers, by_item, strict=False))
