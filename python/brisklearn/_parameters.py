"""Checks of estimators' parameters. Each returns the value as a plain Python type."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from brisklearn._typing import Seed

_Choice = TypeVar("_Choice")
_LARGEST_INTEGER = 2**62


class ParameterError(ValueError, TypeError):
    """Both a ValueError and a TypeError, like scikit-learn's, so that either handler works."""


def check_integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise ParameterError(f"{name} must be an integer, got {value!r}.")
    number = int(value)
    if low is not None and number < low:
        raise ParameterError(f"{name} must be at least {low}, got {number}.")
    high = _LARGEST_INTEGER if high is None else high
    if number > high:
        raise ParameterError(f"{name} must be at most {high}, got {number}.")
    return number


def check_real(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[)"
) -> float:
    """A number in an interval whose ``ends`` are written as in mathematics: "[)", "(]", ..."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)):
        raise ParameterError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    above = number >= low if ends[0] == "[" and low > -math.inf else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below):
        raise ParameterError(f"{name} must be in {ends[0]}{low}, {high}{ends[1]}, got {value!r}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, (int, np.integer, np.bool_)) or value not in (0, 1):
        raise ParameterError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_choice(name: str, value: _Choice, choices: Collection[Any]) -> _Choice:
    if not (value is None or isinstance(value, str)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ParameterError(f"{name} must be one of {listed}; got {value!r}.")
    return value


def refuse_unless_none(name: str, value: Any) -> None:
    """For a parameter of scikit-learn's that would change the result and that we lack."""
    if value is not None:
        raise ParameterError(f"{name} is not supported; leave it as None.")


def random_source(random_state: Seed) -> np.random.RandomState:
    """The stream that scikit-learn draws from for the same ``random_state``."""
    if random_state is None:
        # The global stream, so that np.random.seed keeps a script repeatable.
        return np.random.mtrand._rand
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    if isinstance(random_state, Integral):
        return np.random.RandomState(check_integer("random_state", random_state, 0, 2**32 - 1))
    raise ParameterError(
        f"random_state must be None, an integer, a RandomState or a Generator: {random_state!r}."
    )


def draw_seed(random_state: Seed) -> int:
    """The seed of a model's own streams: for native code, or ``np.random.default_rng``."""
    if isinstance(random_state, Integral):
        return check_integer("random_state", random_state, 0)
    return int(random_source(random_state).randint(_LARGEST_INTEGER, dtype=np.int64))
