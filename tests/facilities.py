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
HAS_POLARS = not sysconfig.get_config_var("Py_GIL_DISABLED") or find_spec("polars") is not None
# What `set_output` can be asked for.
CONTAINERS = ["pandas", "polars"] if HAS_POLARS else ["pandas"]

needs_proc = _needs(HAS_PROC, "Linux's /proc")
# macOS has fork, but its own libraries, BLAS among them, may crash in the child.
needs_fork = _needs(sys.platform not in ("win32", "darwin"), "a safe fork")
needs_timer_signals = _needs(hasattr(signal, "setitimer"), "signals from a timer")
needs_file_modes = _needs(os.name == "posix", "POSIX file modes")
needs_symlinks = _needs(os.name == "posix" or _can_link(), "symbolic links")
needs_polars = _needs(HAS_POLARS, "polars")
# NumPy may use Apple's Accelerate.
needs_known_blas = _needs(sys.platform != "darwin" or _is_blas_known(), "threadpoolctl's BLAS")


class _NoPolars:
    """Stands for polars and all that it makes. A module may hold it; a test that uses it skips."""

    def __call__(self, *arguments, **options):
        if "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip("polars has no build for free-threaded Python.")
        return self

    __array__ = __getitem__ = __len__ = __iter__ = __call__

    def __instancecheck__(self, value):
        return False

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        # Asking whether something is a DataFrame is no use of polars.
        return self if name == "DataFrame" else self()


def __getattr__(name):
    """``from facilities import pl`` gives polars, or else skips the tests that go on to use it."""
    if name != "pl":
        raise AttributeError(name)
    return import_module("polars") if HAS_POLARS else _NoPolars()
