"""Leaving no OpenMP threads behind for a forked child to wait on.

In conda and in Linux distributions, scikit-learn uses the same OpenMP runtime as we do. GNU's hangs
in a child if the parent has run a parallel loop, which the plain program may never have done.
"""

import sys
from contextlib import suppress

_SOFT_PAUSE = 1


def end_idle_threads() -> None:
    """For just before a fork. The next parallel loop starts new ones."""
    if (core := sys.modules.get("brisklearn._core")) is not None:
        import ctypes

        # A build may have no OpenMP, or one from before version 5.
        with suppress(AttributeError, OSError):
            ctypes.CDLL(core.__file__).omp_pause_resource_all(_SOFT_PAUSE)
