"""Counting calls and their seconds."""

import threading
from time import perf_counter

from brisklearn._runtime.sharing import SHARING
from brisklearn._runtime.system import after_fork

# Calls and seconds by the name of what was called and the reason to fall back, None if native.
Counts = dict[tuple[str, str | None], tuple[int, float]]


class Tally:
    def __init__(self) -> None:
        self._counts: Counts = {}
        self.begin_process()

    def begin_process(self) -> None:
        """A forked child has the calls of its parent, and must not send those back."""
        self._lock = threading.RLock()
        self._sent = self._counts.copy()

    def add(self, counts: Counts) -> None:
        with self._lock:
            for key, (calls, seconds) in counts.items():
                earlier_calls, earlier_seconds = self._counts.get(key, (0, 0.0))
                self._counts[key] = earlier_calls + calls, earlier_seconds + seconds

    def since(self, earlier: Counts) -> Counts:
        """What was added after ``earlier``, itself a result of ``since({})``."""
        with self._lock:
            now = self._counts.copy()
        added: Counts = {}
        for key, (calls, seconds) in now.items():
            earlier_calls, earlier_seconds = earlier.get(key, (0, 0.0))
            if calls > earlier_calls:
                added[key] = calls - earlier_calls, seconds - earlier_seconds
        return added

    def unsent(self) -> Counts:
        """What was added since this was last asked: a worker's news for its caller."""
        with self._lock:
            added, self._sent = self.since(self._sent), self._counts.copy()
        return added


class _Running(threading.local):
    timer: "Timer | None" = None


TALLY = Tally()
_running = _Running()
after_fork(TALLY.begin_process)


class Timer:
    """Counts one call. Its seconds leave out those of counted calls within it, so that they add."""

    __slots__ = ("_inner_seconds", "_name", "_outer", "_start", "reason")

    def __init__(self, name: str) -> None:
        self._name, self._inner_seconds = name, 0.0
        self.reason: str | None = None

    def __enter__(self) -> "Timer":
        self._outer, _running.timer = _running.timer, self
        if self._outer is None:
            SHARING.threads.add(threading.get_ident())
        self._start = perf_counter()
        return self

    def __exit__(self, *error: object) -> None:
        seconds = perf_counter() - self._start
        outer = _running.timer = self._outer
        if outer is None:
            SHARING.threads.discard(threading.get_ident())
        elif outer._name == self._name:
            # One call that met two dispatchers, such as a private method's and its caller's.
            outer._inner_seconds += self._inner_seconds
            outer.reason = outer.reason or self.reason
            return
        else:
            outer._inner_seconds += seconds
        TALLY.add({(self._name, self.reason): (1, seconds - self._inner_seconds)})
