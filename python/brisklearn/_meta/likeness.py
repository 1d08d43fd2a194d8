"""Whether two estimators are alike, and whether one can be trusted with data that others use."""

import copy
import hashlib
import inspect
import pickle
import random
import sys
from collections.abc import Iterable
from numbers import Number
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._runtime.traits import has_parameter
from brisklearn._runtime.valid import is_ours

_PLAIN = (type(None), str, bytes, Number, slice, range, np.generic, np.ndarray, np.dtype, np.ufunc)
_LIBRARIES = ("brisklearn", "sklearn")
_IN_PLACE_FLAGS = ("copy", "copy_X", "copy_x")
# Its transform draws from a generator that it keeps.
_CHANGED_BY_USE = "IterativeImputer"


def _generators_in_reach(code: Any) -> list[Any]:
    """The random generators that a user's function or class names, whose state counts as its."""
    if str(code.__module__).partition(".")[0] in (*_LIBRARIES, "builtins", "numpy"):
        return []
    if isinstance(code, type):
        named = [each for base in code.__mro__ for each in vars(base).values()]
        methods = (inspect.unwrap(each) for each in named if isinstance(each, FunctionType))
        named += [each for method in methods for each in _generators_in_reach(method)]
    else:
        seen = inspect.getclosurevars(code)
        named = [*seen.nonlocals.values(), *seen.globals.values(), *(code.__defaults__ or ())]
    kinds = (np.random.RandomState, np.random.Generator, random.Random)
    return [each for each in named if isinstance(each, kinds)]


class _Describer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        kind = type(value)
        # Cloning keeps these as they are, and two lambdas have the same name.
        if isinstance(value, (type, FunctionType)):
            return tuple, ((id(value), *_generators_in_reach(value)),)
        if kind.__name__ == "FrozenEstimator":
            return tuple, ((id(value),),)
        # An estimator's own way of being pickled may leave something out.
        if hasattr(kind, "get_params") and hasattr(value, "__dict__") and not is_ours(kind):
            return tuple, ((kind, vars(value)),)
        return NotImplemented


def fingerprint(value: Any) -> bytes | None:
    """The same, within one process, only for values in the same state. None if it cannot tell."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update), protocol=4).dump(value)
    except Exception:
        return None
    return digest.digest()


def is_plain(value: Any, libraries: tuple[str, ...] = _LIBRARIES) -> bool:
    """Whether an estimator runs only these libraries' code, and is not told to work in place.

    Such a one leaves the values of its input as they are, and only ``fit`` changes it.
    """
    if isinstance(value, (*_PLAIN, np.random.RandomState, np.random.Generator)):
        return True
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        items = value.values() if isinstance(value, dict) else value
        return all(is_plain(item, libraries) for item in items)
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.Index):
        return True
    is_definition = isinstance(value, (type, FunctionType))
    home = str((value if is_definition else type(value)).__module__).partition(".")[0]
    if isinstance(value, type):
        return home in (*libraries, "builtins", "numpy")
    if is_definition:
        return home in libraries and not has_parameter(value, "random_state")
    if home not in libraries or type(value).__name__ == _CHANGED_BY_USE:
        return False
    if hasattr(value, "get_n_splits"):
        is_unseeded = getattr(value, "random_state", 0) is None
        return not (is_unseeded and getattr(value, "shuffle", True))
    if not hasattr(value, "get_params"):
        return type(value).__name__ == "make_column_selector"
    params = value.get_params(deep=False)
    keeps_input = all(params.get(flag, True) for flag in _IN_PLACE_FLAGS)
    return keeps_input and is_plain(params, libraries)


def only_reads(estimator: Any) -> bool:
    """scikit-learn's estimators may sort a sparse matrix's entries, which changes later sums."""
    return is_plain(estimator, ("brisklearn",))


def size_of(rows: Any) -> int | None:
    """Roughly the bytes of a step's output; None for one that `private_copy` cannot serve."""
    if type(rows) is np.ndarray:
        return rows.nbytes
    if is_sparse(rows):
        return 12 * int(rows.nnz)
    if type(rows) is list:
        return 100 * len(rows)
    is_table = type(rows).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow")
    return 8 * int(np.prod(rows.shape)) if is_table and hasattr(rows, "shape") else None


def _are_immutable(cells: Iterable[Any]) -> bool:
    return set(map(type, cells)) <= {str, float, int, bool, type(None)}


def private_copy(rows: Any) -> Any:
    """The same rows in the same layout, for code that may write to them."""
    if type(rows) is np.ndarray and (rows.dtype != object or _are_immutable(rows.flat)):
        return rows.copy(order="K")
    if type(rows) is list and _are_immutable(rows):
        return rows.copy()
    return copy.deepcopy(rows)
