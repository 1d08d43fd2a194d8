"""For tests that need something which not every system, or every Python, has."""

import os
import platform
import signal
import sys
import sysconfig
import tempfile
from importlib import import_module
from importlib.util import find_spec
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
# Whether scikit-learn's C library is the one whose order of ties and last bits brisklearn's match.
HAS_GLIBC = platform.libc_ver()[0] == "glibc"

needs_proc = _needs(HAS_PROC, "Linux's /proc")
# macOS has fork, but its own libraries, BLAS among them, may crash in the child.
needs_fork = _needs(sys.platform not in ("win32", "darwin"), "a safe fork")
needs_timer_signals = _needs(hasattr(signal, "setitimer"), "signals from a timer")
needs_file_modes = _needs(os.name == "posix", "POSIX file modes")
needs_symlinks = _needs(os.name == "posix" or _can_link(), "symbolic links")
# NumPy may use Apple's Accelerate.
needs_known_blas = _needs(sys.platform != "darwin" or _is_blas_known(), "threadpoolctl's BLAS")


class _NoPolars:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        pytest.skip("polars has no build for free-threaded Python.", allow_module_level=True)


def __getattr__(name):
    """``from facilities import pl`` gives polars, or else skips the tests that go on to use it."""
    if name != "pl":
        raise AttributeError(name)
    if sysconfig.get_config_var("Py_GIL_DISABLED") and not find_spec("polars"):
        return _NoPolars()
    return import_module("polars")
