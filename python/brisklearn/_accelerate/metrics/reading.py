"""The clean inputs of metrics. What scikit-learn might refuse or read otherwise falls back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils._array_api import get_namespace_and_device

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.levels import Coded, coded_labels, is_from
from brisklearn._runtime.types import Array

LENGTHS = "inputs of different lengths"
# Below this, integers and floats compare alike in NumPy and in Python.
_EXACT = 2**53
_NUMPY = get_namespace_and_device(np.empty(0))
# Each call of these looks up the settings and the arrays' devices, which we know.
_ON_NUMPY: dict[str, Function] = {
    "get_namespace": lambda *_, **__: _NUMPY[:2],
    "get_namespace_and_device": lambda *_, **__: _NUMPY,
    "move_to": lambda *arrays, **_: arrays if len(arrays) > 1 else arrays[0],
    "_max_precision_float_dtype": lambda *_, **__: np.float64,
}


def borrowed(function: Function, **replacements: Any) -> Function:
    """``original``, for arguments that are known to be NumPy's."""
    names = original(function).__code__.co_names
    known = {name: value for name, value in _ON_NUMPY.items() if name in names}
    return original(function, **known, **replacements)


def read_labels(y: Any) -> Coded:
    """A vector of text, or of whole numbers."""
    labels = coded_labels(y)
    levels = labels.levels
    require(labels.is_distinct, "labels that are mostly distinct, or both 0.0 and -0.0")
    if levels.dtype.kind == "O":
        require(set(map(type, levels.tolist())) <= {str, np.str_}, "objects that are not text")
    elif levels.dtype.kind != "U":
        is_whole = all(abs(level) < _EXACT and level % 1 == 0 for level in levels.tolist())
        require(is_whole, "labels that are not whole numbers")
    return labels


def is_text(labels: Array) -> bool:
    return labels.dtype.kind in "OU"


def places(levels: Array, classes: Iterable[Any]) -> Array:
    """Where each level stands among the classes, or their number if it is not there."""
    index = {label: place for place, label in enumerate(classes)}
    return np.array([index.get(level, len(index)) for level in levels.tolist()], np.intp)


def read_classes(y: Any, labels: Any = None) -> tuple[list[Any], Array]:
    """The sorted classes, which ``labels`` may list, and each row's place among them."""
    levels, codes, _ = read_labels(y)
    classes = sorted(set(levels.tolist()))
    if labels is not None:
        listed = read_label_list(labels, levels).tolist()
        require(listed == sorted({*listed, *classes}), "labels that are unsorted or incomplete")
        classes = listed
    return classes, places(levels, classes)[codes]


def read_label_list(labels: Any, found: Array) -> Array:
    if isinstance(labels, range) or is_from("pandas", "Index", labels):
        labels = list(labels)
    listed = read_labels(labels)
    require(len(set(listed.levels.tolist())) == len(listed.codes), "labels that repeat")
    require(is_text(listed.levels) == is_text(found), "a mix of text and numbers")
    return listed.levels[listed.codes]


def read_numbers(values: Any, n_rows: int | None = None, ndim: int | None = 1) -> Array:
    """Finite numbers, in their own type. ``ndim=None`` takes a vector or a matrix."""
    if is_from("pandas", "Series", values):
        require(isinstance(values.dtype, np.dtype), "a Series of a type that NumPy lacks")
        values = values.values
    is_plain = type(values) in (np.ndarray, np.memmap, list, tuple)
    require(is_plain or is_from("polars", "Series", values), "input that is no array or Series")
    array = np.asarray(values)
    is_real = array.dtype.kind in "biu" or array.dtype in (np.float32, np.float64)
    require(is_real, "input that is not plain numbers")
    require(
        array.ndim in ((1, 2) if ndim is None else (ndim,)) and array.size,
        "input of an unusual shape",
    )
    require(n_rows in (None, len(array)), LENGTHS)
    require(array.dtype.kind != "f" or np.isfinite(array).all(), "values that are not finite")
    return array


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = read_numbers(sample_weight, n_rows)
    is_usual = weights.dtype in (np.float64, np.float32, np.int64, np.int32)
    require(is_usual, "weights of an unusual type")
    require(
        weights.min() >= 0 and 0 < weights.max() < _EXACT / n_rows, "negative, huge or no weights"
    )
    return weights


def averaged(values: Array, weights: Array | None, normalize: bool = True) -> float:
    if normalize:
        return float(values.mean() if weights is None else np.average(values, weights=weights))
    return float(values.sum() if weights is None else np.dot(values, weights))
