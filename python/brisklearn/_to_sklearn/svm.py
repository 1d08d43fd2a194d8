"""Support-vector machines."""

from collections.abc import Callable
from typing import Any

from brisklearn._to_sklearn import margins

CONVERTERS: dict[type, Callable[[Any], Any]] = {**margins.CONVERTERS}
