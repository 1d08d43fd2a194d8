"""Finding the splits that an estimator makes of its own rows, and whether groups reach them."""

from typing import Any

from brisklearn._meta.routing import group_arguments, is_sklearn_search
from brisklearn._runtime.interop import is_routing_enabled
from brisklearn._runtime.requests import GROUPS, Requester
from brisklearn._runtime.types import Estimator


def part_that_drops_groups(estimator: Estimator) -> Estimator | None:
    """Another library's estimator, here or inside, that keeps groups from a split of its rows."""
    for each in _nested(estimator):
        if isinstance(each, Requester) or hasattr(each, "steps"):
            continue
        keywords = list(group_arguments(each, groups=()))
        if _makes_a_split(each) and GROUPS not in keywords:
            return each
        if is_sklearn_search(each) and not is_routing_enabled():
            keywords = [key for key in keywords if key != GROUPS]  # That one is its splitter's.
        if not keywords and any(map(_makes_a_split, _nested(each)[1:])):
            return each
    return None


def splitters_inside(estimator: Estimator) -> list[Any]:
    return [part for part in estimator.get_params().values() if hasattr(part, "get_n_splits")]


def _nested(estimator: Estimator) -> list[Estimator]:
    """The estimator, and then all those inside it."""
    inside = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(p for p in inside if hasattr(p, "fit") and not isinstance(p, type))]


def _makes_a_split(estimator: Estimator) -> bool:
    cross_validates = not isinstance(getattr(estimator, "cv", "prefit"), str)
    # Exact boosting has no switch for early stopping but its patience.
    has_patience = getattr(estimator, "n_iter_no_change", None) is not None
    stops_early = getattr(estimator, "early_stopping", None)
    if stops_early is None:
        stops_early = has_patience and hasattr(estimator, "n_estimators")
    return cross_validates or stops_early is True
