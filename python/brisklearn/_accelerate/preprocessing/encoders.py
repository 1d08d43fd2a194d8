"""What the encoders of categories share. scikit-learn's code sees only each column's levels."""

from contextvars import ContextVar
from typing import Any

import numpy as np
from sklearn.preprocessing._encoders import _BaseEncoder

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.checks import INFINITE, call_with, check_names
from brisklearn._accelerate.preprocessing.few_rows import UNKNOWN, places_in_few_rows
from brisklearn._accelerate.preprocessing.levels import (
    Coded,
    coded,
    is_from,
    is_polars_text,
    places_among,
    sorted_levels,
)
from brisklearn._runtime.types import Array

# Within fit_transform: its X, and the columns once fit has read them.
_shared: ContextVar[tuple[Any, list[Coded]] | None] = ContextVar("shared", default=None)


def _read(encoder: Any, X: Any) -> list[Coded]:
    shared = _shared.get()
    columns = shared[1] if shared is not None and shared[0] is X else []
    if not columns:
        columns += _coded_columns(encoder, X)
    require(columns and len(columns[0].codes), "empty input")
    require(
        not any(c.levels.dtype.kind == "f" and np.isinf(c.levels).any() for c in columns), INFINITE
    )
    return columns


def _coded_columns(encoder: Any, X: Any) -> list[Coded]:
    if is_from("pandas", "DataFrame", X):
        return [coded(column) for _, column in X.items()]
    if type(X) is np.ndarray and X.ndim == 2:
        return list(map(coded, X.T))
    if is_from("polars", "DataFrame", X):
        others = [column for column in X.get_columns() if not is_polars_text(column)]
        if len(others) < X.width and all(column.dtype.is_integer() for column in others):
            # scikit-learn makes one array of the frame, which beside text holds objects.
            columns = map(coded, X.get_columns())
            return [column._replace(levels=column.levels.astype(object)) for column in columns]
    return list(map(coded, encoder._check_X(X, ensure_all_finite="allow-nan")[0]))


def fit_transform(self: Any, X: Any, y: Any = None, **fit_params: Any) -> Any:
    require(not fit_params, "parameters for fit")
    token = _shared.set((X, []))
    try:
        return self.fit(X, y).transform(X)
    finally:
        _shared.reset(token)


def _fit(
    self: Any,
    X: Any,
    handle_unknown: str = "error",
    ensure_all_finite: bool | str = True,
    return_counts: bool = False,
    return_and_ignore_missing_for_infrequent: bool = False,
) -> Any:
    require(ensure_all_finite == "allow-nan" and not return_counts, "a private call")
    columns = _read(self, X)
    shown = [column.levels for column in columns], len(columns[0].codes), len(columns)

    # Counts of levels are no counts of rows, so infrequent categories are grouped afterwards.
    groupings: list[Any] = []
    body = original(
        _BaseEncoder._fit,
        validate_data=lambda encoder, X, reset, **_: check_names(encoder, X, reset),
        _unique=lambda levels, return_counts=False: (
            (sorted_levels(levels), None) if return_counts else sorted_levels(levels)
        ),
        _get_counts=lambda *_: None,
    )
    output = call_with(
        body,
        self,
        *(X, handle_unknown, "allow-nan", False, return_and_ignore_missing_for_infrequent),
        _check_X=lambda *_, **__: shown,
        _fit_infrequent_category_mapping=lambda *arguments: groupings.append(arguments),
    )
    for n_samples, _, missing_indices in groupings:
        counts = list(map(_count, columns, self.categories_))
        self._fit_infrequent_category_mapping(n_samples, counts, missing_indices)
    return output


def _count(column: Coded, categories: Array) -> Array:
    places = places_among(column.levels, categories)
    return np.bincount(places + 1, column.counts(), len(categories) + 1)[1:].astype(np.int64)


def encode_levels(
    encoder: Any, X: Any, handle_unknown: str, warns: bool, ungrouped: Any = None
) -> list[tuple[Array, Array, Array]]:
    """For each column: its levels' numbers, which of those are valid, and its rows' codes.

    This is where the names are checked and warnings given, so nothing may fall back after it.
    """
    columns = _read(encoder, X)
    require(len(columns) == len(encoder.categories_), "another number of columns than in fit")
    places = [
        places_among(c.levels, known) for c, known in zip(columns, encoder.categories_, strict=True)
    ]
    has_unknown = (warns or handle_unknown == "error") and min(map(np.min, places)) < 0
    require(not (has_unknown and handle_unknown == "error"), "unknown categories")
    if has_unknown:
        # One row with the unknown values draws scikit-learn's own warning.
        row = [c.levels[[found.argmin()]] for c, found in zip(columns, places, strict=True)]
        body, shown = original(_BaseEncoder._transform), (row, 1, len(row))
        call_with(
            body,
            encoder,
            X,
            handle_unknown,
            False,
            True,
            ungrouped,
            _check_X=lambda *_, **__: shown,
        )
    else:
        check_names(encoder, X, reset=False)
    if not encoder._infrequent_enabled:
        return [(np.maximum(p, 0), p >= 0, c.codes) for p, c in zip(places, columns, strict=True)]
    # Side by side, padded with first categories, the levels pass for rows.
    padded = np.zeros((max(map(len, places)), len(places)), np.intp, order="F")
    for index, found in enumerate(places):
        padded[: len(found), index] = found
    numbers, is_valid = np.maximum(padded, 0), padded >= 0
    encoder._map_infrequent_categories(numbers, is_valid, ungrouped)
    return list(zip(numbers.T, is_valid.T, (column.codes for column in columns), strict=True))


def _transform(
    self: Any,
    X: Any,
    handle_unknown: str = "error",
    ensure_all_finite: bool | str = True,
    warn_on_unknown: bool = False,
    ignore_category_indices: Any = None,
) -> tuple[Array, Array]:
    require(ensure_all_finite == "allow-nan", "a private call")
    allows_unknown = handle_unknown != "error" and not warn_on_unknown
    if (places := places_in_few_rows(self, X, allows_unknown)) is not None:
        return np.maximum(places, 0), places != UNKNOWN
    encoded = encode_levels(self, X, handle_unknown, warn_on_unknown, ignore_category_indices)
    shape = len(encoded[0][2]), len(encoded)
    numbers, mask = np.empty(shape, int), np.ones(shape, bool)
    for index, (level_numbers, is_valid, codes) in enumerate(encoded):
        numbers[:, index] = level_numbers[codes]
        if not is_valid.all():
            mask[:, index] = is_valid[codes]
    return numbers, mask
