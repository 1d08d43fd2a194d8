"""Raising errors and warnings in a way that points at the user's code."""

import os
import sys
import warnings
from types import FrameType
from typing import Any

from brisklearn._runtime.interop import compatible

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class ParameterError(ValueError, TypeError):
    """Both a ValueError and a TypeError, like scikit-learn's, so that either handler works."""


def warn(category: type[Warning], message: str) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, compatible(category), stacklevel=level)


def listing(values: Any, most: int = 8) -> str:
    """The first few of some values, for a message."""
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
