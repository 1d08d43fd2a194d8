"""Classical machine learning that is exact, reproducible and fast, with scikit-learn's API."""

import sys as _sys
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING
from typing import Any as _Any

from brisklearn import exceptions
from brisklearn._runtime import missing as _missing
from brisklearn._runtime import released as _released

if TYPE_CHECKING:
    from brisklearn._accelerate.report import acceleration_report
    from brisklearn._accelerate.switch import accelerate
    from brisklearn._runtime.config import __version__, show_config
    from brisklearn._storage import load, save
    from brisklearn.base import clone

__all__ = [
    "__version__",
    "accelerate",
    "acceleration_report",
    "clone",
    "load",
    "save",
    "show_config",
]

# Not even NumPy is imported here: a script under `python -m brisklearn` may still set the
# variables that NumPy and we read on loading, such as OMP_NUM_THREADS.
_HOMES = {
    "__version__": "_runtime.config",
    "accelerate": "_accelerate.switch",
    "acceleration_report": "_accelerate.report",
    "clone": "base",
    "load": "_storage",
    "load_ipython_extension": "_accelerate.notebook",
    "save": "_storage",
    "show_config": "_runtime.config",
    "unload_ipython_extension": "_accelerate.notebook",
}

_released.install()
_sys.meta_path.append(_missing.MissingModules)
_missing.explain_in(exceptions)


def __getattr__(name: str) -> _Any:
    """Make ``brisklearn.tree`` and the like work without importing them all up front."""
    if name in _HOMES:
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name.isidentifier() and not name.startswith("_") and _find_spec(f"{__name__}.{name}"):
        return _import_module(f"{__name__}.{name}")
    raise _missing.missing_attribute(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})
