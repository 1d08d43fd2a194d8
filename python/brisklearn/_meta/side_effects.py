"""Noticing that some code warned, or drew from a global random generator.

Work that did either cannot stand in for a second run of it.
"""

import pickle
import random
import threading
import warnings
from collections.abc import Callable
from typing import Any, Self

from brisklearn._runtime.seeds import random_source


class _WarningCounter:
    """Stands before ``warnings.showwarning`` while any thread watches, and counts by thread."""

    def __init__(self) -> None:
        self._lock, self._n_watchers = threading.Lock(), 0
        self._thread = threading.local()

    @property
    def count(self) -> int:
        return int(getattr(self._thread, "count", 0))

    def _counting(self, show: Callable[..., None]) -> Callable[..., None]:
        def count_and_show(*args: Any, **kwargs: Any) -> None:
            self._thread.count = self.count + 1
            if not getattr(self._thread, "is_muted", False):
                show(*args, **kwargs)

        return count_and_show

    def mute(self, is_muted: bool) -> bool:
        """For this thread. Returns the earlier setting."""
        earlier, self._thread.is_muted = getattr(self._thread, "is_muted", False), is_muted
        return bool(earlier)

    def start(self) -> None:
        with self._lock:
            if self._n_watchers == 0:
                self._usual = warnings.showwarning
                warnings.showwarning = self._hook = self._counting(self._usual)
            self._n_watchers += 1

    def stop(self) -> None:
        with self._lock:
            self._n_watchers -= 1
            if self._n_watchers == 0 and warnings.showwarning is self._hook:
                warnings.showwarning = self._usual


_WARNINGS = _WarningCounter()


def _generators() -> tuple[Any, ...]:
    return pickle.dumps(random_source(None).get_state(legacy=False)), random.getstate()


class SideEffects:
    """For ``with``. Another thread's draws count too, which only costs some sharing.

    Tentative work is dropped if it warns or fails, so its warnings and its error are held back.
    """

    def __init__(self, *, is_tentative: bool = False, may_draw: bool = False) -> None:
        self._is_tentative, self._may_draw, self.occurred = is_tentative, may_draw, False

    def _traces(self) -> tuple[Any, ...]:
        return _WARNINGS.count, None if self._may_draw else _generators()

    def __enter__(self) -> Self:
        _WARNINGS.start()
        self._before = self._traces()
        self._was_muted = self._is_tentative and _WARNINGS.mute(True)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        _WARNINGS.stop()
        self.occurred = error is not None or self._traces() != self._before
        if not self._is_tentative:
            return False
        _WARNINGS.mute(self._was_muted)
        if self.occurred:
            # Makes Python forget which warnings it has shown.
            with warnings.catch_warnings():
                pass
        return isinstance(error, Exception)
