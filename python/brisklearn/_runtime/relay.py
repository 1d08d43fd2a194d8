"""Warnings in another process, judged by the user's filters and kept to be given again.

Dask runs tasks on several threads of a worker, so ``warnings.catch_warnings``, which changes the
whole process, cannot serve each task. They share one hook, which looks up the thread's caller.
Free-threaded Python keeps filters for each thread, so there the tasks share only the hook.
"""

import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

# Process numbers alone repeat from one machine to the next.
_IMPORT_TOKEN = os.urandom(8)
# While this thread runs a task, `current` holds its caller, its warnings so far, and `_own("log")`.
_task = threading.local()
_FILTERS_BY_THREAD = bool(getattr(sys.flags, "context_aware_warnings", False))


def _own(name: str) -> Any:
    """This thread's "_filters", or the "log" that records its warnings; Python shows neither."""
    return getattr(getattr(warnings, "_get_context", object)(), name, None)


def _names(classes: type | tuple[type, ...]) -> set[str]:
    # A filter's class travels by name, since the worker may lack its library.
    listed = classes if isinstance(classes, tuple) else (classes,)
    return {f"{each.__module__}.{each.__qualname__}" for each in listed}


def _matches(pattern: re.Pattern[str] | str | None, text: str) -> bool:
    if isinstance(pattern, str):
        return pattern == text
    return pattern is None or pattern.match(text) is not None


def _every_warning() -> Any:
    return warnings.catch_warnings(action="always")


class Caller:
    """The process that hands out work, and its warning filters at that time."""

    def __init__(self) -> None:
        self._process = _IMPORT_TOKEN, os.getpid()
        filters = _own("_filters")
        self._filters: list[tuple[Any, ...]] = [
            (action, text, _names(category), module, line)
            for action, text, category, module, line in (
                warnings.filters if filters is None else filters
            )
        ]
        if (current := getattr(_task, "current", None)) is not None:
            self._filters = [*current[0]._filters, *self._filters]

    @contextmanager
    def relaying(self) -> Iterator[list[Warning]]:
        """Collect this thread's warnings, unless it is in the caller's own process.

        Those that the caller ignores are dropped, and those that it makes errors are raised.
        """
        caught: list[Warning] = []
        if self._process == (_IMPORT_TOKEN, os.getpid()):
            yield caught
            return
        outer, _task.current = getattr(_task, "current", None), (self, caught, _own("log"))
        try:
            with _HOOK, _every_warning() if _FILTERS_BY_THREAD else nullcontext():
                yield caught
        finally:
            _task.current = outer

    def action_for(self, warning: Warning, module: str, line: int) -> str:
        kinds = _names(type(warning).__mro__)
        for action, text, classes, where, number in self._filters:
            is_there = _matches(where, module) and number in (0, line)
            if is_there and classes & kinds and _matches(text, str(warning)):
                return str(action)
        return "default"


class _Hook:
    """Gets every warning of the process, from the first task's start to the last one's end."""

    def __init__(self) -> None:
        self._lock, self._n_tasks, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_tasks == 0:
                if _FILTERS_BY_THREAD:
                    self._undo.callback(setattr, warnings, "showwarning", warnings.showwarning)
                else:
                    self._undo.enter_context(_every_warning())
                # Another thread's catch_warnings may have put this hook back after it had left.
                if not isinstance(warnings.showwarning, _Hook):
                    self._usual: Callable[..., None] = warnings.showwarning
                warnings.showwarning = self  # type: ignore[assignment]
            self._n_tasks += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_tasks -= 1
            if self._n_tasks == 0:
                self._undo.close()

    def __call__(self, warning: Any, category: type, path: str, line: int, *rest: Any) -> None:
        caller, caught, log = getattr(_task, "current", None) or (None, [], None)
        # With another log, the task's own code is recording its warnings.
        if caller is None or _own("log") is not log:
            self._usual(warning, category, path, line, *rest)
            return
        frames = (frame for frame, _ in traceback.walk_stack(None))
        origins = (f.f_globals.get("__name__", "") for f in frames if f.f_code.co_filename == path)
        action = caller.action_for(warning, next(origins, ""), line)
        if action == "error":
            raise warning
        if action != "ignore" and repr(warning) not in map(repr, caught):
            caught.append(warning)


_HOOK = _Hook()
