"""Marks for tests that need something of the operating system which not all of them have."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info


def _can_link():
    """Windows allows it only to some accounts, and Wine may report success and do nothing."""
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        try:
            link.symlink_to("target")
        except (OSError, NotImplementedError):
            return False
        return link.is_symlink()


def _is_blas_known():
    import numpy  # noqa: F401

    return any(library["user_api"] == "blas" for library in threadpool_info())


def _needs(is_present, facility):
    return pytest.mark.skipif(not is_present, reason=f"Needs {facility}.")


HAS_PROC = sys.platform == "linux"

needs_proc = _needs(HAS_PROC, "Linux's /proc")
# macOS has fork, but its own libraries, BLAS among them, may crash in the child.
needs_fork = _needs(sys.platform not in ("win32", "darwin"), "a safe fork")
needs_timer_signals = _needs(hasattr(signal, "setitimer"), "signals from a timer")
needs_file_modes = _needs(os.name == "posix", "POSIX file modes")
needs_symlinks = _needs(os.name == "posix" or _can_link(), "symbolic links")
# NumPy may use Apple's Accelerate.
needs_known_blas = _needs(sys.platform != "darwin" or _is_blas_known(), "threadpoolctl's BLAS")
