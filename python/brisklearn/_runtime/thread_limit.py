"""The limit that OpenMP's variables and threadpoolctl put on our threads.

The core links no OpenMP runtime, since two of those in a process can crash it, and scikit-learn
and PyTorch bring their own. It shows itself to threadpoolctl as one, so that the usual means work.
"""

import os
import threading

import threadpoolctl

from brisklearn import _core  # noqa: F401  threadpoolctl finds only what is loaded.


def _from_environment(name: str, default: int) -> int:
    """Of a list, the first count is that of the outermost loops."""
    count = os.getenv(name, "").partition(",")[0].strip()
    return (int(count) if count.isdecimal() else 0) or default


class _Limit(threading.local):
    """As in OpenMP, each thread has its own, and a new one starts from the environment's."""

    count = _from_environment("OMP_NUM_THREADS", os.cpu_count() or 1)


_LIMIT = _Limit()
_CEILING = _from_environment("OMP_THREAD_LIMIT", 2**31)


def thread_limit() -> int:
    return min(_LIMIT.count, _CEILING)


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "openmp"
    internal_api = "brisklearn"
    filename_prefixes = ("_core.",)
    check_symbols = ("brisklearn_core",)

    def get_num_threads(self) -> int:
        return _LIMIT.count

    def set_num_threads(self, num_threads: int) -> None:
        _LIMIT.count = max(int(num_threads), 1)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
