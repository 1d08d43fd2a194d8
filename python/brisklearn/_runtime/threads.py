"""How many threads a call gets, and the guard that holds BLAS to one."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from brisklearn._runtime.sharing import SHARING
from brisklearn._runtime.system import after_fork, single_threaded_apple_blas
from brisklearn._runtime.thread_limit import thread_limit
from brisklearn._runtime.valid import check_jobs


@functools.cache
def _usable_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """A positive ``n_jobs`` as given; all usable cores for None or -1, one fewer for -2, ..."""
    n_jobs = -1 if n_jobs is None else check_jobs("n_jobs", n_jobs)
    if n_jobs > 0:
        return n_jobs
    cores = min(SHARING.share_of(_usable_cores()), thread_limit())
    return max(1, cores + 1 + n_jobs)


@functools.cache
def _openmp_runtimes() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def limit_openmp_threads(count: int) -> Any:
    """For ``with``. The limit is the calling thread's, so blocks on others cannot undo it."""
    return _openmp_runtimes().limit(limits=count)


@functools.cache
def _blas_libraries() -> Any:
    # SciPy brings a BLAS of its own, which the controller sees only once it is loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


def _set_blas_threads(counts: list[int]) -> None:
    for library, count in zip(_blas_libraries().lib_controllers, counts, strict=True):
        # threadpoolctl 3.8 obeys only the thread that set OpenBLAS first, until that is cleared.
        clear = getattr(library, "clear_controlling_thread", lambda force: None)
        clear(force=True)
        library.set_num_threads(count)
        clear(force=True)


class _BlasGuard:
    """Counts its holders, since overlapping ``threadpool_limits`` blocks undo each other."""

    def __init__(self) -> None:
        self._holders = 0
        self._original: list[int] = []
        self._renew_lock()
        after_fork(self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._original = [each.num_threads for each in _blas_libraries().lib_controllers]
                _set_blas_threads([1] * len(self._original))
            self._holders += 1
        try:
            with single_threaded_apple_blas():
                yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    _set_blas_threads(self._original)


# BLAS and LAPACK give different bits on different thread counts; they run inside this block.
single_threaded_blas = _BlasGuard().hold
