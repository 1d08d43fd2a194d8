"""The SIMD level, chosen once at import, and a report of the set-up."""

import os
import platform

import numpy as np

from brisklearn import _core
from brisklearn._runtime.threads import thread_count

__version__ = "0.1.0"

if _level := os.environ.get("BRISKLEARN_SIMD"):
    try:
        _core.select_simd_level(_level.strip().lower())
    except ValueError as error:
        raise ImportError(f"BRISKLEARN_SIMD={_level}: {error}, or unset it.") from None


def show_config() -> None:
    """Print the versions, the SIMD level in use and the default number of threads."""
    print(
        f"brisklearn {__version__}\n"
        f"SIMD:      {_core.simd_level()} (available: {', '.join(_core.simd_levels())})\n"
        f"threads:   {thread_count(None)}\n"
        f"compiler:  {_core.compiler}\n"
        f"Python:    {platform.python_version()} on {platform.system()} {platform.machine()}\n"
        f"NumPy:     {np.__version__}"
    )
