"""Shortening the import of scikit-learn, which is most of a small program's time.

It imports large parts of SciPy, such as the statistics, for functions that few programs call,
so those wait for their first use. And the garbage collector is spared its searches through the new
modules, which stay for good.
"""

import builtins
import gc
import os
import sys
import threading
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from brisklearn._accelerate.frames import drop_unseen, unseen
from brisklearn._runtime.sklearn_versions import is_tested_version

_DEFERRED = frozenset(
    f"scipy.{name}"
    for name in (
        *("integrate", "interpolate", "optimize", "optimize._linesearch", "spatial"),
        *("spatial.distance", "stats", "stats.mstats"),
    )
)
# These import them, and only within functions call what they got, or read its attributes.
_IMPORTERS = frozenset(
    f"sklearn.{name}"
    for name in (
        *("_loss.link", "calibration", "covariance._robust_covariance", "impute._iterative"),
        *("feature_selection._univariate_selection", "inspection._partial_dependence"),
        *("inspection._plot.partial_dependence", "isotonic", "linear_model._base"),
        *("linear_model._glm._newton_solver", "linear_model._glm.glm", "linear_model._huber"),
        *("linear_model._least_angle", "linear_model._logistic", "linear_model._quantile"),
        *("linear_model._ridge", "manifold._t_sne", "metrics._ranking", "metrics.pairwise"),
        *("metrics.cluster._bicluster", "model_selection._search", "neighbors._nca"),
        *("neural_network._multilayer_perceptron", "preprocessing._data"),
        *("preprocessing._polynomial", "utils.fixes", "utils.optimize"),
    )
)
# By the part that they wait for.
_WAITING: dict[str, list["_Deferred"]] = {}


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def is_shortened(name: str) -> bool:
    return name in _IMPORTERS or name in _DEFERRED or _is_large(name)


def _is_large(name: str) -> bool:
    return name in ("sklearn", "pandas", "scipy.stats") or name.rpartition(".")[0] == "sklearn"


@unseen
def execute(loader: Any, module: ModuleType) -> None:
    """``loader.exec_module(module)``"""
    version = getattr(sys.modules.get("sklearn"), "__version__", "")
    if module.__name__ in _IMPORTERS and is_tested_version(version):
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_little}
    pauses = _is_large(module.__name__) and gc.isenabled()
    if pauses:
        gc.disable()
    try:
        loader.exec_module(module)
    finally:
        if pauses:
            _resume_collecting()
    # Before the program can patch the part, since scikit-learn would have had the originals.
    for stand_in in _WAITING.pop(module.__name__, ()):
        stand_in._give_way(module)


def _resume_collecting() -> None:
    # This moves everything to the oldest generation, without a look at it.
    if gc.get_freeze_count() == 0:
        gc.freeze()
        gc.unfreeze()
    gc.enable()


@unseen
def _import_little(name: str, namespace: Any, local: Any, names: Any, level: int) -> Any:
    # The module's own frame keeps the built-ins that it started with. Its functions get these.
    namespace["__builtins__"] = vars(builtins)
    if name in _DEFERRED and name not in sys.modules:
        if not names:
            import_module("scipy")
            return _Deferred(namespace, "scipy")
        return SimpleNamespace(**{each: _Deferred(namespace, name, each) for each in names})
    parts = {each: f"{name}.{each}" for each in names or ()}
    late = {
        each: _Deferred(namespace, part)
        for each, part in parts.items()
        if part in _DEFERRED and part not in sys.modules
    }
    rest = tuple(each for each in names if each not in late) if late else names
    found = __import__(name, namespace, local, rest, level)
    return SimpleNamespace(**late, **{k: getattr(found, k) for k in rest}) if late else found


def _load(module: str, name: str | None) -> Any:
    # The parts import each other, so threads that start at different ones find some half made.
    with _lock:
        found = import_module(module)
    return found if name is None else getattr(found, name)


class _Deferred:
    """Stands in a namespace for a module, or for a name in one, and imports that when used."""

    _namespace: dict[str, Any]
    _home: tuple[str, str | None]
    _found: Any

    def __init__(self, namespace: dict[str, Any], module: str, name: str | None = None) -> None:
        vars(self).update(_namespace=namespace, _home=(module, name), _found=None)
        if module in _DEFERRED:
            _WAITING.setdefault(module, []).append(self)

    def _give_way(self, module: ModuleType) -> None:
        name = self._home[1]
        vars(self)["_found"] = found = module if name is None else getattr(module, name, None)
        for key, value in self._namespace.copy().items():
            if value is self and found is not None:
                self._namespace[key] = found

    def _real(self) -> Any:
        """Also for those who took this from the namespace before it gave way."""
        return _load(*self._home) if self._found is None else self._found

    def __getattr__(self, name: str) -> Any:
        if (part := f"{self._home[0]}.{name}") in _DEFERRED:
            _load(part, None)
        return getattr(self._real(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real(), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._real(), name)

    @unseen
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if (
                self._home[1] == "rankdata"
                and (ranks := _lowest_ranks(*args, **kwargs)) is not None
            ):
                return ranks
            return self._real()(*args, **kwargs)
        except BaseException as error:
            drop_unseen(error)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, self._home


def _lowest_ranks(*args: Any, **kwargs: Any) -> Any:
    """Every search ranks its candidates so, which is not worth the import. None for other calls."""
    np = sys.modules["numpy"]
    if len(args) != 1 or kwargs != {"method": "min"} or type(scores := args[0]) is not np.ndarray:
        return None
    if scores.ndim != 1 or scores.dtype != np.float64 or np.isnan(scores).any():
        return None
    return np.sort(scores).searchsorted(scores) + 1
