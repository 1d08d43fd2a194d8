"""Shortening the import of scikit-learn, which is most of a small program's time.

The garbage collector is spared its searches through the new modules, which stay for good. Putting
off the import of SciPy's parts would save more, but a program's threads could then race to import
them, which SciPy does not survive.
"""

import gc
from types import ModuleType
from typing import Any

from brisklearn._accelerate.frames import unseen


def is_shortened(name: str) -> bool:
    return name in ("sklearn", "pandas", "scipy.stats") or name.rpartition(".")[0] == "sklearn"


@unseen
def execute(loader: Any, module: ModuleType) -> None:
    """``loader.exec_module(module)``"""
    pauses = is_shortened(module.__name__) and gc.isenabled()
    if pauses:
        gc.disable()
    try:
        loader.exec_module(module)
    finally:
        if pauses:
            _resume_collecting()


def _resume_collecting() -> None:
    # This moves everything to the oldest generation, without a look at it.
    if gc.get_freeze_count() == 0:
        gc.freeze()
        gc.unfreeze()
    gc.enable()
