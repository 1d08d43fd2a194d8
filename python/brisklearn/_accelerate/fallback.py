"""How an adapter hands a call back to scikit-learn.

It should do so before it validates data, draws from the user's ``RandomState`` or writes into an
array: the original then starts afresh, and only the estimator's attributes are put back for it.
"""

import signal
import traceback

from brisklearn._accelerate.state import STATE
from brisklearn.exceptions import UnsupportedParameterError

TOO_SMALL = "the input is too small to gain"


class Fallback(Exception):
    """Its message is the reason in the report, so it names no value that differs by call."""


class Final(Exception):
    """Carries an error of scikit-learn's own, after work that must not be done a second time."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def require(condition: object, reason: str) -> None:
    """Fall back unless we support this call."""
    if not condition:
        raise Fallback(reason)


def require_gain(condition: object, reason: str = TOO_SMALL) -> None:
    """Fall back unless we are faster here, or the native path is forced.

    Of a fit, the condition must not depend on the number of threads, or the model would.
    """
    if not (condition or STATE.is_forced):
        raise Fallback(reason)


def reason_for(error: Exception) -> str | None:
    """Why an adapter that raised this refused the call, or None if that is a fault of ours."""
    if isinstance(error, Fallback):
        return str(error)
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    origin = frame.f_globals.get("__name__", "")
    is_bad_input = isinstance(error, ValueError) and origin.startswith("brisklearn._input.")
    if is_bad_input or isinstance(error, (UnsupportedParameterError, MemoryError)):
        return str(error).partition("\n")[0] or "too little memory"
    return None


def is_from_a_signal(error: Exception) -> bool:
    """Whether the program's own handler raised this, as for a time-out. That must end the call."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(each, "func", each), "__code__", None) for each in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
