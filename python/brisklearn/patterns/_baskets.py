"""Baskets or a table of flags, as the rows in which each item occurs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from brisklearn._input.frames import as_frame, is_sparse
from brisklearn._input.gaps import is_missing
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
    return _from_collections(baskets)


def _flagged(flags: Array, item: Any) -> Array:
    if flags.dtype != bool:
        for value in flags.tolist() if flags.dtype.kind not in "iuf" else np.unique(flags).tolist():
            if is_missing(value):
                raise ValueError(
                    f"Column {item!r} of baskets has a missing value. Fill the gaps with False "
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


def _from_collections(baskets: Any) -> tuple[int, dict[Any, Array]]:
    _check_collection(baskets, "baskets", "baskets, or a boolean DataFrame")
    rows: dict[Any, list[int]] = defaultdict(list)
    sizes = []
    for row, basket in enumerate(baskets):
        if type(basket) is not list:
            _check_collection(basket, f"Basket {row}", "items")
            basket = basket.tolist() if isinstance(basket, np.ndarray) else list(basket)
        sizes.append(len(basket))
        try:
            for item in dict.fromkeys(basket):
                rows[item].append(row)
        except TypeError as error:
            raise TypeError(
                f"The items of basket {row} must be hashable, like words or numbers: {error}."
            ) from None
    if not sizes:
        raise ValueError("baskets is empty; it needs at least one basket.")
    for item, found in rows.items():
        if is_missing(item):
            raise ValueError(f"Basket {found[0]} holds a missing value. Leave the gaps out.")
    has_booleans = any(isinstance(item, (bool, np.bool_)) for item in rows)
    if rows.keys() <= {0, 1} and (has_booleans or min(sizes) == max(sizes) > 2):
        raise ValueError(
            "baskets holds only 0 and 1, so its lists look like rows of flags and not like items. "
            "Pass a table of flags as an array or a DataFrame."
        )
    return len(sizes), {item: np.array(found) for item, found in rows.items()}
