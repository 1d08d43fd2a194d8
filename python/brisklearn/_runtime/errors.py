"""Raising errors and warnings in a way that points at the user's code."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from brisklearn._runtime.interop import compatible

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_held: ContextVar[list[Warning] | None] = ContextVar("held warnings", default=None)


class ParameterError(ValueError, TypeError):
    """Both a ValueError and a TypeError, like scikit-learn's, so that either handler works."""


@contextmanager
def holding_warnings() -> Iterator[list[Warning]]:
    """Collect what this thread would ``warn`` of, for a caller that has its own words for it."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(category: type[Warning], message: str) -> None:
    if (held := _held.get()) is not None:
        held.append(category(message))
        return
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
