"""Checks of single values. Each returns the value as a plain Python type."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

_Choice = TypeVar("_Choice")
LARGEST_INTEGER = 2**62


class ParameterError(ValueError, TypeError):
    """Both a ValueError and a TypeError, like scikit-learn's, so that either handler works."""


def check_integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise ParameterError(f"{name} must be an integer, got {value!r}.")
    number = int(value)
    if low is not None and number < low:
        raise ParameterError(f"{name} must be at least {low}, got {number}.")
    high = LARGEST_INTEGER if high is None else high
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


def check_choice(name: str, value: _Choice, choices: Collection[Any]) -> _Choice:
    if not (value is None or isinstance(value, str)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ParameterError(f"{name} must be one of {listed}; got {value!r}.")
    return value
