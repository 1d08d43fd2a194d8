"""Linear models that are fitted by stochastic gradient descent."""

from collections.abc import Callable
from typing import Any

CONVERTERS: dict[type, Callable[[Any], Any]] = {}
