"""Keeping our frames out of the program's tracebacks, and out of the way of its warnings."""

import sys
import warnings
from typing import Any, TypeVar

_Function = TypeVar("_Function")
# Python counts no frame towards a warning's stacklevel if its file's name has these two words.
_UNSEEN = "<brisklearn, skipped like importlib._bootstrap>"
_LIBRARIES = ("brisklearn", "sklearn", "joblib")


def unseen(function: _Function) -> _Function:
    """Mark a function that stands between the program and what it called."""
    marked: Any = function
    marked.__code__ = marked.__code__.replace(co_filename=_UNSEEN)
    return function


def drop_unseen(error: BaseException) -> None:
    """For an unseen function's handler. The bare ``raise`` that follows adds no frame."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_code.co_filename == _UNSEEN:
        frames = frames.tb_next
    error.__traceback__ = frames


def warn_user(message: str) -> None:
    """Warn at the line of the program that called scikit-learn."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
        level += frame.f_code.co_filename != _UNSEEN
    warnings.warn(message, RuntimeWarning, stacklevel=level)
