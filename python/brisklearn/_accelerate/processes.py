"""Carrying the accelerator to the program's other processes on this machine.

A pool outlives the block that it was started in, so each of its tasks brings the accelerator along.
joblib and Dask's process scheduler use these pools. Any other process has it for life.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._accelerate.patches import Patch, around
from brisklearn._accelerate.state import STATE
from brisklearn._accelerate.switch import SWITCH
from brisklearn._accelerate.tally import TALLY
from brisklearn._accelerate.tasks import Task, code_that_holds
from brisklearn._runtime.sharing import SHARING

# The modules of the loops that pools run in their workers. Each takes its initializer third.
_POOL_LOOPS = ("multiprocessing.pool", "concurrent.futures.process", "loky.process_executor")
_INITIALIZER = 2
# An idle process answers at once. One that is stuck must not hold up the program's exit.
_SECONDS_TO_ANSWER = 2


def _task(function: Function, pool: Any) -> Function:
    threads = sys.modules.get("multiprocessing.pool")
    if isinstance(pool, getattr(threads, "ThreadPool", ())):
        return function
    size = getattr(pool, "_max_workers", None) or pool._processes
    return Task(function, STATE.is_forced, SHARING.processes * size)


@unseen
def _submit(submit: Function, executor: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The function comes first, or under the name that a ``Pool`` has for it."""
    if args:
        return submit(executor, _task(args[0], executor), *args[1:], **kwargs)
    if "func" in kwargs:
        kwargs["func"] = _task(kwargs["func"], executor)
    return submit(executor, **kwargs)


@unseen
def _generate_tasks(generate: Function, pool: Any, job: Any, function: Function, *rest: Any) -> Any:
    return generate(pool, job, _task(function, pool), *rest)


class _Inheritance:
    """Turns the accelerator on as it is unpickled, before the child imports the main module."""

    def __init__(self, processes: int) -> None:
        self._code = code_that_holds(STATE.is_forced, SHARING.processes * processes)

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (self._code, {})


@unseen
def _prepare_child(prepare: Function, *args: Any) -> Any:
    siblings = sys.modules["multiprocessing.process"].active_children()
    return {**prepare(*args), "brisklearn": _Inheritance(len(siblings) + 1)}


@unseen
def _run_child(run: Function, process: Any) -> None:
    """Workers give up what they inherited, by fork or by spawn, before their first task."""
    home = getattr(process._target, "__module__", None) or ""
    if home.endswith(_POOL_LOOPS):
        process._args = arguments = list(process._args)
        arguments[_INITIALIZER] = functools.partial(_initialize, arguments[_INITIALIZER])
    elif home == "distributed.process":
        _initialize(None)
    run(process)


@unseen
def _initialize(initializer: Function | None, *args: Any) -> None:
    inherited = SWITCH.holders()
    try:
        if initializer is not None:
            initializer(*args)
    except BaseException as error:
        drop_unseen(error)
        raise
    for holder in inherited:
        SWITCH.remove(holder, keep_patches=True)
    SHARING.processes = 1


@unseen
def _open_gateway(make: Function, group: Any, *args: Any, **kwargs: Any) -> Any:
    """These are pytest-xdist's workers."""
    gateway = make(group, *args, **kwargs)
    if gateway.spec.popen and gateway.spec.python in (None, sys.executable):
        code = code_that_holds(STATE.is_forced, SHARING.processes * len(group))
        gateway.remote_exec(code).waitclose()
        gateway.exit = functools.partial(_close_gateway, gateway)
    return gateway


def _close_gateway(gateway: Any) -> None:
    del gateway.exit
    # A worker that has crashed, or is still busy, only goes unreported.
    with suppress(Exception):
        code = f"from {__package__}.tally import TALLY; channel.send(TALLY.unsent())"
        TALLY.add(gateway.remote_exec(code).receive(_SECONDS_TO_ANSWER))
    gateway.exit()


def _executor_patches(module: ModuleType) -> list[Patch]:
    return around(module, "ProcessPoolExecutor.submit", _submit)


def _spawn_patches(module: ModuleType) -> list[Patch]:
    return around(module, "get_preparation_data", _prepare_child)


PATCHES: dict[str, Callable[[ModuleType], list[Patch]]] = {
    "concurrent.futures.process": _executor_patches,
    "joblib.externals.loky.process_executor": _executor_patches,
    "loky.process_executor": _executor_patches,
    "multiprocessing.pool": lambda module: [
        *around(module, "Pool.apply_async", _submit),
        *around(module, "Pool._guarded_task_generation", _generate_tasks),
    ],
    "multiprocessing.process": lambda module: around(module, "BaseProcess.run", _run_child),
    "multiprocessing.spawn": _spawn_patches,
    "joblib.externals.loky.backend.spawn": _spawn_patches,
    "loky.backend.spawn": _spawn_patches,
    "execnet.multi": lambda module: around(module, "Group.makegateway", _open_gateway),
}
