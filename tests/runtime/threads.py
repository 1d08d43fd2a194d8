"""Counts the threads that native code starts. Needs Linux."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor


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
