"""All that differs between Linux, macOS and Windows."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_BLAS_THREADING_SINGLE_THREADED = 1


def after_fork(step: Callable[[], object]) -> None:
    """Have each forked child run this first."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=step)


def locate_script(program: str) -> tuple[str, str]:
    """A script's ``__file__``, and the folder that Python searches first for its imports."""
    if sys.platform == "win32":
        path = os.path.abspath(program)
        return path, os.path.dirname(path)
    path = os.getcwd() if program == "." else os.path.join(os.getcwd(), program)
    return path, os.path.dirname(os.path.realpath(path))


def folder_of_standard_input() -> str:
    """The folder that ``python -`` searches first for imports."""
    return os.getcwd() if sys.platform == "win32" else ""


def memory_limits() -> list[int]:
    """In bytes: the machine's, and any of this process, its container or its job."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX starts with its own size, and its second eight bytes are the total.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return [status[1]]
    import resource

    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return [machine, resource.getrlimit(resource.RLIMIT_AS)[0], *_control_group_limits("/")]


def _control_group_limits(root: str | os.PathLike[str]) -> Iterator[int]:
    """Linux limits a process by its own group and by each above it, in cgroup v2 or v1."""
    from pathlib import Path  # It takes milliseconds to import.

    memberships = Path(root, "proc/self/cgroup")
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                # A container sees only part of the tree, and "max" stands for no limit.
                with suppress(OSError, ValueError):
                    yield int(Path(root, "sys/fs/cgroup", controller, folder, name).read_text())


@functools.cache
def _apple_blas() -> ctypes.CDLL | None:
    """Accelerate, which NumPy and SciPy use on macOS, if it can be limited: from macOS 15 on."""
    library = ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None
    return library if hasattr(library, "BLASSetThreading") else None


@contextmanager
def single_threaded_apple_blas() -> Iterator[None]:
    """threadpoolctl does not know this BLAS. Its setting is the calling thread's own."""
    if (library := _apple_blas()) is None:
        yield
        return
    original = library.BLASGetThreading()
    library.BLASSetThreading(_BLAS_THREADING_SINGLE_THREADED)
    try:
        yield
    finally:
        library.BLASSetThreading(original)
