"""Boosting's parameters that speak of columns, and the rules by which the core grows a tree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.valid import LARGEST_INTEGER
from brisklearn._trees.constraints import column_positions, monotonic_trends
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


def declared_categories(model: "Boosting") -> list[int]:
    """The positions of the columns that ``categorical_features`` names."""
    given, n_columns = model.categorical_features, model.n_features_in_
    if given is None or isinstance(given, str):
        return []
    items = np.asarray(given)
    if items.dtype.kind == "b" and items.shape == (n_columns,):
        return [int(index) for index in np.flatnonzero(items)]
    if items.ndim == 1 and items.dtype.kind != "b":
        return column_positions(model, "categorical_features", items.tolist())
    raise ParameterError(
        "categorical_features must be 'from_dtype', None, or a list of names, of positions or "
        f"of one flag for each of the {n_columns} columns; got {given!r}."
    )


def _trends(model: "Boosting") -> list[int]:
    return monotonic_trends(model, model.monotonic_cst, model.n_trees_per_iteration_)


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
    groups = [column_positions(model, "interaction_cst", each) for each in given]
    return [*groups, sorted(set(range(model.n_features_in_)).difference(*groups))]
