"""Making threads meet, and counting those that native code starts, which needs Linux."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor


def all_at_once(work, n_threads):
    """What ``work()`` gives on threads that start together and, under a GIL, often take turns."""
    start, interval = threading.Barrier(n_threads), sys.getswitchinterval()

    def run(_):
        start.wait()
        return work()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(n_threads) as pool:
            return list(pool.map(run, range(n_threads)))
    finally:
        sys.setswitchinterval(interval)


def _native_threads():
    of_python = {thread.native_id for thread in threading.enumerate()}
    return set(map(int, os.listdir("/proc/self/task"))) - of_python


def threads_started(work):
    """The core keeps helpers for each thread that calls it, so a new caller shows what it starts.

    Do similar work once before, since a library's first use may start threads of its own.
    """

    def count():
        before = _native_threads()
        work()
        return len(_native_threads() - before)

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(count).result()
