"""Shorter ways through helpers that most of scikit-learn's checks call, covered estimator or not.

Each gives the helper's own answer, or leaves the call to it. They are not worth a line in a report.
"""

import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.frames import unseen
from brisklearn._accelerate.patches import Patch, around, wrapping
from brisklearn._runtime.sklearn_versions import is_tested_version

# By function. Only scikit-learn's are kept, which are few and do not change.
_SIGNATURES: dict[Any, Any] = {}
_PARAMETER_NAMES: dict[Any, list[str]] = {}
_MOST_KEPT = 2000


@unseen
def _remembered(answers: dict[Any, Any], function: Any, find: Function, argument: Any) -> Any:
    is_theirs = type(function) is FunctionType and str(function.__module__).startswith("sklearn.")
    if not is_theirs:
        return find(argument)
    if (answer := answers.get(function)) is None:
        if len(answers) >= _MOST_KEPT:
            answers.clear()
        answer = answers[function] = find(argument)
    return answer


@unseen
def _signature(find: Function, function: Any) -> Any:
    return _remembered(_SIGNATURES, function, find, function)


@unseen
def _parameter_names(find: Function, cls: Any) -> list[str]:
    """For ``get_params``, and so for ``clone`` and every fit's check of parameters."""
    return list(_remembered(_PARAMETER_NAMES, cls.__init__, find, cls))


@unseen
def _is_frame_or_series(ask: Function, x: Any) -> Any:
    return type(x) is not sys.modules["numpy"].ndarray and ask(x)


@unseen
def _unique(find: Function, y: Any, xp: Any = None) -> Any:
    """NumPy would sort all the words of a target, to tell what kind it is."""
    np = sys.modules["numpy"]
    if type(y) is np.ndarray and y.dtype == object and y.dtype.metadata is None:
        labels = y.ravel().tolist()
        if set(map(type, labels)) == {str}:
            return np.array(sorted(set(labels)), object)
    return find(y, xp=xp)


def _base_patches(module: ModuleType) -> list[Patch]:
    owner = module.BaseEstimator
    found = vars(owner).get("_get_param_names")
    if type(found) is not classmethod:
        return []
    ours = wrapping(found.__func__, _parameter_names)
    return [Patch(owner, "_get_param_names", classmethod(ours))]


_PATCHES: dict[str, Callable[[ModuleType], list[Patch]]] = {
    "sklearn.base": _base_patches,
    "sklearn.utils._param_validation": lambda module: around(module, "signature", _signature),
    "sklearn.utils._unique": lambda module: around(module, "_cached_unique", _unique),
    "sklearn.utils.validation": lambda module: around(
        module, "_nw_into_df_or_series", _is_frame_or_series
    ),
}


def patches_for(name: str, module: ModuleType) -> list[Patch]:
    return _PATCHES[name](module) if is_tested_version(sys.modules["sklearn"].__version__) else []
