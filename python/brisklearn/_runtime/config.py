"""The version, and a report of the set-up."""

import platform

import numpy as np

from brisklearn import _core
from brisklearn._runtime.threads import thread_count

__version__ = "0.2.0"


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
