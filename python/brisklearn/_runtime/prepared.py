"""Work that the fits of one fold share, such as a tree's ranks, done by the first that needs it."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

_Work = TypeVar("_Work")


class Preparations:
    """The work done on one ``X``, which nothing may change while this is in use."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.done: dict[Hashable, Any] = {}
        self.seconds: dict[Hashable, float] = {}
        # How long the work that was found done would have taken, for the times of a search.
        self.seconds_spared = 0.0


class _Current(threading.local):
    """No ContextVar, since on free-threaded Python the threads that a fit starts inherit those."""

    preparations: Preparations | None = None


_CURRENT = _Current()


@contextmanager
def sharing_work(preparations: Preparations) -> Iterator[None]:
    outer, _CURRENT.preparations = _CURRENT.preparations, preparations
    try:
        yield
    finally:
        _CURRENT.preparations = outer


def prepared(X: Any, key: Hashable, prepare: Callable[[], _Work]) -> _Work:
    """``prepare()``, which must depend on ``X`` and ``key`` alone, and is then only read.

    ``X`` is the very object that ``fit`` was given. Outside a search nothing is kept.
    """
    shared = _CURRENT.preparations
    if shared is None or shared.X is not X:
        return prepare()
    if key in shared.done:
        shared.seconds_spared += shared.seconds[key]
    else:
        start, spared = time.perf_counter(), shared.seconds_spared
        shared.done[key] = prepare()
        shared.seconds[key] = time.perf_counter() - start + shared.seconds_spared - spared
    work: _Work = shared.done[key]
    return work
