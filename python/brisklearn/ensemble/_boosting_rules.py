"""Boosting's parameters that speak of columns, and the rules by which the core grows a tree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.valid import LARGEST_INTEGER, check_integer
from brisklearn.ensemble._boosting_categories import added_columns

if TYPE_CHECKING:
    from brisklearn.ensemble._boosting_base import Boosting
    from brisklearn.ensemble._boosting_progress import Tally

_MOST_COMBINED = {"no_interactions": 1, "pairwise": 2}


@dataclass(frozen=True)
class Rules:
    """The core reads these by name, in its own units. The defaults give small, plain trees."""

    lightest_event: float
    baseline: Sequence[float]
    max_leaf_nodes: int = 16
    max_depth: int = LARGEST_INTEGER
    min_samples_leaf: int = 20
    max_features: float = 1.0
    subsample: float = 1.0
    l2: float = 0.0
    trends: Sequence[int] = ()
    groups: Sequence[list[int]] = ()
    most_combined: int = LARGEST_INTEGER
    tracks_loss: bool = False
    doubts_categories: bool = True


def rules_of(model: "Boosting", training: "Tally") -> Rules:
    objective, examples, allowed = training.objective, training.examples, model.interaction_cst
    added = list(enumerate(added_columns(model._category_means), model.n_features_in_))
    return Rules(
        objective.lightest_event(examples.y, examples.lightest),
        model._baseline.tolist(),
        model.max_leaf_nodes or LARGEST_INTEGER,
        model.max_depth or LARGEST_INTEGER,
        model.min_samples_leaf,
        model.max_features,
        model.subsample,
        objective.scaled_penalty(model.l2_regularization),
        _trends(model),
        [[*group, *(j for j, source in added if source in group)] for group in _groups(model)],
        _MOST_COMBINED[allowed] if isinstance(allowed, str) else LARGEST_INTEGER,
        model.do_early_stopping_,
        bool(model._is_categorical().any()) and not objective.is_ruled_by_far_targets(examples.y),
    )


def constraints_by_position(model: "Boosting") -> dict[str, Any]:
    groups = [group for group in _groups(model) if group]
    return {
        "monotonic_cst": _trends(model) or None,
        "interaction_cst": groups or model.interaction_cst,
    }


def _names(model: "Boosting") -> Any:
    return getattr(model, "feature_names_in_", range(model.n_features_in_))


def _positions(model: "Boosting", parameter: str, columns: Iterable[Any]) -> list[int]:
    """Of columns that are given by name or by position."""
    places = {name: j for j, name in enumerate(getattr(model, "feature_names_in_", ()))}
    columns, last = list(columns), model.n_features_in_ - 1
    if unknown := [name for name in columns if isinstance(name, str) and name not in places]:
        raise ParameterError(f"{parameter} names {listing(unknown)}, but X has no such column.")
    return [
        places[each] if isinstance(each, str) else check_integer(parameter, each, 0, last)
        for each in columns
    ]


def declared_categories(model: "Boosting") -> list[int]:
    """The positions of the columns that ``categorical_features`` names."""
    given, n_columns = model.categorical_features, model.n_features_in_
    if given is None or isinstance(given, str):
        return []
    items = np.asarray(given)
    if items.dtype.kind == "b" and items.shape == (n_columns,):
        return [int(index) for index in np.flatnonzero(items)]
    if items.ndim == 1 and items.dtype.kind != "b":
        return _positions(model, "categorical_features", items.tolist())
    raise ParameterError(
        "categorical_features must be 'from_dtype', None, or a list of names, of positions or "
        f"of one flag for each of the {n_columns} columns; got {given!r}."
    )


def _trends(model: "Boosting") -> list[int]:
    """1, -1 or 0 for each column; or nothing, if all are 0."""
    given, n_columns = model.monotonic_cst, model.n_features_in_
    if given is None:
        return []
    # A pandas Series with names is matched by them, as a dict is.
    if hasattr(given, "items") and (
        isinstance(given, Mapping) or all(isinstance(key, str) for key, _ in given.items())
    ):
        named = dict(given.items())
        by_place = dict(zip(_positions(model, "monotonic_cst", named), named.values(), strict=True))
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
    if not any(trends):
        return []
    if model.n_trees_per_iteration_ > 1:
        raise ParameterError(
            "monotonic_cst needs a regressor or two classes, but y has "
            f"{model.n_trees_per_iteration_} classes."
        )
    categorical = np.flatnonzero(model._is_categorical())
    if unordered := [_names(model)[j] for j in categorical if trends[j]]:
        raise ParameterError(
            f"monotonic_cst constrains {listing(unordered)}, but categories have no order. "
            "Give that column as numbers."
        )
    return [int(each) for each in trends]


def _groups(model: "Boosting") -> list[list[int]]:
    """The sets of columns that may interact. Those that none names form one more."""
    given = model.interaction_cst
    if given is None or isinstance(given, str):
        return []
    if not all(isinstance(each, Iterable) and not isinstance(each, str) for each in given):
        raise ParameterError(
            "interaction_cst must be 'pairwise', 'no_interactions' or a list of sets of columns, "
            f"such as [{{0, 1}}, {{1, 2}}]; got {given!r}."
        )
    groups = [_positions(model, "interaction_cst", each) for each in given]
    return [*groups, sorted(set(range(model.n_features_in_)).difference(*groups))]
