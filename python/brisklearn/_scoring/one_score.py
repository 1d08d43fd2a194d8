"""For whatever chooses by a single score: its ``scoring`` argument, and what that returns."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from brisklearn._runtime.checks import ParameterError


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, (list, tuple, set, frozenset, Mapping))


def refuse_several(scoring: Any, caller: str) -> None:
    if is_several(scoring):
        raise ParameterError(f"{caller} takes one scoring; cross_validate takes several.")


def as_score(value: Any, name: str) -> float:
    if np.ndim(value) != 0 or not isinstance(np.asarray(value).item(), Real):
        raise ValueError(f"The scorer for {name!r} must return one number, got {value!r:.60}.")
    return float(value)
