"""For whatever chooses by a single score: its ``scoring`` argument, and what that returns."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.valid import Kind


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, (list, tuple, set, frozenset, Mapping))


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
