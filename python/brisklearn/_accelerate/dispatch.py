"""One call: to its adapter, or else to scikit-learn's own code with a recorded reason.

Whatever an adapter raises, the original runs next. If that raises too, the input was bad and the
user sees scikit-learn's own error. If it does not, and the adapter gave no reason, the fault is
ours, and a warning says so.
"""

import functools
import sys
from importlib import import_module
from types import FunctionType
from typing import Any

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.coverage import Target
from brisklearn._accelerate.fallback import is_from_a_signal, reason_for
from brisklearn._accelerate.frames import drop_unseen, unseen, warn_user
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import Timer
from brisklearn._runtime.sklearn_versions import TESTED_VERSIONS, is_tested_version

FAULT = "a fault in brisklearn"
_SUBCLASS = "a subclass"


def dispatcher(target: Target, body: Function, owner: type | None) -> Function:
    sklearn = sys.modules["sklearn"]
    changes_state = owner is not None and "fit" in target.shown_as.partition(".")[2]
    adapter: Function | None = None

    @unseen
    def attempt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        nonlocal adapter
        state = {} if owner is None else vars(args[0])
        with Timer(target.shown_as) as timer:
            fault = None
            timer.reason = _general_obstacle(sklearn, state)
            if timer.reason is None:
                before = state.copy() if changes_state else state
                try:
                    adapter = adapter or _adapter_of(target)
                    return adapter(*args, **kwargs)
                except Exception as error:
                    if (reason := reason_for(error)) is None:
                        if is_from_a_signal(error):
                            raise
                        fault = f"{type(error).__name__}: {error}"
                    timer.reason = reason or "scikit-learn raised an error"
                if changes_state:
                    state.clear()
                    state.update(before)
            result = body(*args, **kwargs)
            if fault is not None:
                timer.reason = FAULT
                warn_user(f"{target.shown_as} ran in scikit-learn after {FAULT}: {fault}")
            return result

    @functools.wraps(body)
    @unseen
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        try:
            if not STATE.is_on:
                return body(*args, **kwargs)
            if owner is None or (args and type(args[0]) is owner):
                return attempt(args, kwargs)
            return pass_on(target, type(args[0]) if args else owner, body, args, kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise

    return dispatch


@unseen
def pass_on(
    target: Target, caller: type, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Run a subclass's call as it is. Its other methods may mean something else than ours."""
    # Within scikit-learn, a subclass is another estimator, and either has its own adapters or none.
    if not STATE.is_on or caller.__module__.startswith("sklearn."):
        return function(*args, **kwargs)
    with Timer(f"{caller.__name__}.{target.shown_as.partition('.')[2]}") as timer:
        timer.reason = _SUBCLASS
        return function(*args, **kwargs)


def _adapter_of(target: Target) -> Function:
    adapter: Function = getattr(import_module(f"{__package__}.{target.adapters}"), target.name)
    # It stands where the body did. But stacklevels count every frame from an unseen one on.
    is_silent = isinstance(adapter, FunctionType) and "warn" not in adapter.__code__.co_names
    return unseen(adapter) if is_silent else adapter


def _general_obstacle(sklearn: Any, state: dict[str, Any]) -> str | None:
    if not _is_tested(sklearn.__version__):
        return f"scikit-learn {sklearn.__version__} is not a tested version"
    if state.get("_skl_callbacks"):
        return "callbacks are set"
    if sklearn.get_config()["array_api_dispatch"]:
        return "array_api_dispatch is on"
    return None


@functools.cache
def _is_tested(version: str) -> bool:
    if is_tested_version(version):
        return True
    warn_user(
        f"brisklearn accelerates scikit-learn {' and '.join(TESTED_VERSIONS)}. This is {version}, "
        "which runs at its own speed."
    )
    return False
