"""For whatever chooses by a single score: its ``scoring`` argument, and what that returns."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.valid import Kind

# The name of the metric when there is only one, as in "test_score".
SINGLE = "score"


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, (list, tuple, set, frozenset, Mapping))


def named_scoring(scoring: Any) -> dict[str, Any]:
    """One scoring, a list of names or a dict of scorings, as a dict by name."""
    if not is_several(scoring):
        return {SINGLE: scoring}
    if not scoring or not all(isinstance(name, str) for name in scoring):
        raise ParameterError(
            "Several scorers need names: scoring must be a list of names, or a dict from names to "
            f"scorings; got {scoring!r:.80}."
        )
    if isinstance(scoring, Mapping):
        return dict(scoring)
    names = sorted(scoring) if isinstance(scoring, (set, frozenset)) else scoring
    return {name: name for name in names}


def _is_scoring(scoring: Any) -> bool:
    return scoring is None or isinstance(scoring, str) or callable(scoring) or is_several(scoring)


def _refuse_several(name: str, scoring: Any) -> None:
    if is_several(scoring):
        raise ParameterError(
            f"This takes one {name}, got {scoring!r:.60}; cross_validate and evaluate take several."
        )


OneScoring = Annotated[Any, Kind("a name or a scorer or None", _is_scoring), _refuse_several]
Scorings = Annotated[Any, Kind("a name or a scorer or a list or a dict or None", _is_scoring)]


def as_score(value: Any, name: str) -> float:
    if np.ndim(value) != 0 or not isinstance(np.asarray(value).item(), Real):
        raise ValueError(f"The scorer for {name!r} must return one number, got {value!r:.60}.")
    return float(value)
