"""Parameters that speak of a model's columns, such as ``monotonic_cst``."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.valid import check_integer
from brisklearn._trees.model import TreeModel


def column_names(model: TreeModel) -> Any:
    return getattr(model, "feature_names_in_", range(model.n_features_in_))


def column_positions(model: TreeModel, parameter: str, columns: Iterable[Any]) -> list[int]:
    """Of columns that are given by name or by position."""
    places = {name: j for j, name in enumerate(getattr(model, "feature_names_in_", ()))}
    columns, last = list(columns), model.n_features_in_ - 1
    if unknown := [name for name in columns if isinstance(name, str) and name not in places]:
        raise ParameterError(f"{parameter} names {listing(unknown)}, but X has no such column.")
    return [
        places[each] if isinstance(each, str) else check_integer(parameter, each, 0, last)
        for each in columns
    ]


def monotonic_trends(model: TreeModel, given: Any, n_classes: int = 0) -> list[int]:
    """From ``monotonic_cst``: 1, -1 or 0 for each column; or nothing, if all are 0."""
    if given is None:
        return []
    trends = _by_position(model, given)
    if not any(trends):
        return []
    if n_classes > 2:
        raise ParameterError(
            f"monotonic_cst needs a regressor or two classes, but y has {n_classes} classes."
        )
    categorical = np.flatnonzero(model._is_categorical()).tolist()
    if unordered := [column_names(model)[j] for j in categorical if trends[j]]:
        raise ParameterError(
            f"monotonic_cst constrains {listing(unordered)}, but categories have no order. "
            "Give that column as numbers."
        )
    return trends


def _by_position(model: TreeModel, given: Any) -> list[int]:
    n_columns = model.n_features_in_
    # A pandas Series with names is matched by them, as a dict is.
    if hasattr(given, "items") and (
        isinstance(given, Mapping) or all(isinstance(key, str) for key, _ in given.items())
    ):
        named = dict(given.items())
        places = column_positions(model, "monotonic_cst", named)
        by_place = dict(zip(places, named.values(), strict=True))
        trends = [by_place.get(index, 0) for index in range(n_columns)]
    else:
        trends = np.atleast_1d(np.asarray(given, object)).tolist()
    if wrong := [each for each in trends if not isinstance(each, Real) or each not in (-1, 0, 1)]:
        raise ParameterError(
            "monotonic_cst takes 1 (increasing), -1 (decreasing) or 0 (free) for a column; "
            f"got {wrong[0]!r}."
        )
    if len(trends) != n_columns:
        raise ParameterError(
            f"monotonic_cst has {len(trends)} values, but X has {n_columns} columns. Give one for "
            "each column, or a dict by name."
        )
    return [int(each) for each in trends]
