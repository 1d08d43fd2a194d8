"""A task in another process: accelerated while it runs, and its calls sent back to be reported."""

import os
from typing import Any

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.switch import SWITCH
from brisklearn._accelerate.tally import TALLY, Counts
from brisklearn._runtime.sharing import SHARING


class Hold:
    """Keeps the accelerator on in a worker, one of ``processes`` that share the cores."""

    def __init__(self, is_forced: bool, processes: int) -> None:
        SHARING.processes = processes
        SWITCH.add(self, is_forced)

    def release(self) -> None:
        # The dispatchers stay, and pass calls on: patching anew would cost more than a small task.
        SWITCH.remove(self, keep_patches=True)
        if not STATE.is_on:
            SHARING.processes = 1


def _prepare() -> None:
    SWITCH.prepare()


class _Preparation:
    """Unpickled before a task's function, it lets a new worker's imports take the shorter way."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _prepare, ()


class Task:
    """Stands for a function in a pool's queue."""

    def __init__(self, function: Function, is_forced: bool, processes: int) -> None:
        self._first = _Preparation()
        self._function, self._terms = function, (is_forced, processes)

    @unseen
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        hold = Hold(*self._terms)
        try:
            result = self._function(*args, **kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise
        finally:
            hold.release()
        return _Parcel(result, counts) if (counts := TALLY.unsent()) else result


class _Parcel:
    """Unpickles as the bare result, so the pool and the program never see it."""

    def __init__(self, result: Any, counts: Counts) -> None:
        self._contents = result, counts

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._contents


def _unpack(result: Any, counts: Counts) -> Any:
    TALLY.add(counts)
    return result


def code_that_holds(is_forced: bool, processes: int) -> str:
    """For a new process on this machine, which may not have the program's ``sys.path`` yet."""
    folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return (
        f"import sys; sys.path.append({folder!r}); from {__name__} import Hold; "
        f"sys.path.pop(); Hold({is_forced}, {processes})"
    )
