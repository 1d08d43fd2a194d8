"""One call: to its adapter, or else to scikit-learn's own code with a recorded reason.

Whatever an adapter raises, the original runs next. If that raises too, the input was bad and the
user sees scikit-learn's own error. If it does not, and the adapter gave no reason, the fault is
ours, and a warning says so. Only an error that comes as ``Final`` ends the call at once.
"""

import functools
import sys
from importlib import import_module
from types import FunctionType
from typing import Any

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.coverage import Target
from brisklearn._accelerate.fallback import Final, is_from_a_signal, reason_for, require
from brisklearn._accelerate.frames import drop_unseen, unseen, warn_user
from brisklearn._accelerate.replaced import has_replaced_class, has_replaced_method
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.tally import Timer
from brisklearn._runtime.sklearn_versions import TESTED_VERSIONS, is_tested_version

FAULT = "a fault in brisklearn"
_THEIR_ERROR = "scikit-learn raised an error"
_SUBCLASS = "a subclass"
_REPLACED = "the program has replaced one of its methods"


def dispatcher(target: Target, body: Function, owner: type | None) -> Function:
    sklearn = sys.modules["sklearn"]
    changes_state = owner is not None and "fit" in target.shown_as.partition(".")[2]
    adapter: Function | None = None

    @unseen
    def attempt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        nonlocal adapter
        state = {} if owner is None else vars(args[0])
        with Timer(target.shown_as) as timer:
            fault = final = None
            timer.reason = _general_obstacle(sklearn, owner, state)
            if timer.reason is None:
                before = state.copy() if changes_state else state
                try:
                    adapter = adapter or _adapter_of(target)
                    return adapter(*args, **kwargs)
                except Final as carrier:
                    final, timer.reason = carrier.error, _THEIR_ERROR
                except Exception as error:
                    if (reason := reason_for(error)) is None:
                        if is_from_a_signal(error):
                            raise
                        fault = f"{type(error).__name__}: {error}"
                    timer.reason = reason or _THEIR_ERROR
                if final is not None:
                    raise final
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
    """Run the call of a subclass, or of a changed class, whose methods may differ from ours."""
    is_theirs = caller.__module__.startswith("sklearn.")
    is_changed = is_theirs and caller.__name__ == target.owner
    # Within scikit-learn, a subclass is another estimator, and either has its own adapters or none.
    if not STATE.is_on or (is_theirs and not is_changed):
        return function(*args, **kwargs)
    with Timer(f"{caller.__name__}.{target.shown_as.partition('.')[2]}") as timer:
        timer.reason = _REPLACED if is_changed else _SUBCLASS
        return function(*args, **kwargs)


def _adapter_of(target: Target) -> Function:
    name = f"{__package__}.{target.adapters}"
    is_safe = name in sys.modules or not has_replaced_class(target)
    require(is_safe, "the program has replaced a related class")
    adapter: Function = getattr(import_module(name), target.name)
    # It stands where the body did. But stacklevels count every frame from an unseen one on.
    is_silent = isinstance(adapter, FunctionType) and "warn" not in adapter.__code__.co_names
    return unseen(adapter) if is_silent else adapter


def _general_obstacle(sklearn: Any, owner: type | None, state: dict[str, Any]) -> str | None:
    if not _is_tested(sklearn.__version__):
        return f"scikit-learn {sklearn.__version__} is not a tested version"
    if state.get("_skl_callbacks"):
        return "callbacks are set"
    if sklearn.get_config()["array_api_dispatch"]:
        return "array_api_dispatch is on"
    if owner is not None and has_replaced_method(owner, state):
        return _REPLACED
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
