"""Linear support-vector machines."""

from collections.abc import Callable
from typing import Any

CONVERTERS: dict[type, Callable[[Any], Any]] = {}
