"""Short ways through scikit-learn's checks of X, for the tables that need no more."""

import sys
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.preprocessing.levels import is_from
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.types import Array, Sparse

INFINITE = "infinite values"


def check_names(estimator: Any, X: Any, reset: bool) -> None:
    """Learn or check the columns' names and number. It may warn, so fall back before it."""
    state = vars(estimator)
    known = state.get("feature_names_in_")
    if type(X) is np.ndarray or is_sparse(X):
        if not reset and known is None and X.shape[1] == state.get("n_features_in_"):
            return
    elif is_from("pandas", "DataFrame", X):
        names = X.columns.tolist()
        if reset and set(map(type, names)) == {str} and len(set(names)) == len(names):
            state.update(feature_names_in_=np.array(names, object), n_features_in_=len(names))
            return
        is_same = isinstance(known, np.ndarray) and names == known.tolist()
        if not reset and is_same and len(names) == state.get("n_features_in_"):
            return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def float_matrix(X: Any) -> Array:
    """A table of plain numbers, in the type and order that scikit-learn gives it. Maybe no copy."""
    if is_from("pandas", "DataFrame", X):
        dtypes = set(X.dtypes.tolist())
        is_plain = all(isinstance(dtype, np.dtype) and _is_plain(dtype) for dtype in dtypes)
        require(dtypes and is_plain, "columns that are not of NumPy's number types")
        matrix: Array = X.to_numpy(_float_type(np.result_type(*dtypes)))
    elif is_from("polars", "DataFrame", X):
        floats = sys.modules["polars"].Float32, sys.modules["polars"].Float64
        is_plain = all(dtype in floats or dtype.is_integer() for dtype in set(X.dtypes))
        require(is_plain, "columns that are not numbers")
        matrix = np.asarray(X, np.float64)
    else:
        require(not hasattr(X, "tocsr"), "sparse input")
        require(type(X) in (np.ndarray, np.memmap, list), "input that is no array, list or frame")
        matrix = np.asarray(X)
        require(_is_plain(matrix.dtype), "input that is not plain numbers")
        dtype = np.float64 if type(X) is list else _float_type(matrix.dtype)
        matrix = matrix.astype(dtype, copy=False)
    require(matrix.ndim == 2 and matrix.size, "input that is empty or not two-dimensional")
    return matrix if matrix.flags.forc and matrix.flags.aligned else matrix.copy("K")


def float_rows(X: Any) -> Sparse:
    """A CSR or CSC matrix of plain numbers as a CSR array of floats. Maybe no copy."""
    require(X.format in ("csr", "csc") and X.ndim == 2, "sparse input that is not CSR or CSC")
    require(_is_plain(X.dtype) and X.dtype != np.float16, "input that is not plain numbers")
    # scikit-learn takes each of several entries of one cell for a value of its own.
    rows = check_matrix(X, sparse=True, allow_nan=True)
    require(rows.size == X.nnz, "sparse input with stored zeros or duplicates")
    return rows


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.isnative and dtype.itemsize <= 8


def _float_type(dtype: np.dtype[Any]) -> type:
    require(dtype != np.float16, "float16 input")
    return np.float32 if dtype == np.float32 else np.float64


def validating_to(matrix: Array) -> Function:
    """A stand-in for ``validate_data``, for an X that has been read and checked as ``matrix``."""

    def validate(estimator: Any, X: Any, reset: bool = True, **_: Any) -> Array:
        check_names(estimator, X, reset)
        return matrix

    return validate


def call_with(method: Function, estimator: Any, *args: Any, **stand_ins: Function) -> Any:
    """Run a method while ``stand_ins`` replace others of the estimator's, for this call alone.

    It runs on a twin, since other threads may be using the estimator. What it sets is copied back.
    """
    twin = object.__new__(type(estimator))
    before = vars(estimator) | stand_ins
    vars(twin).update(before)
    result = method(twin, *args)
    for name in before.keys() - vars(twin).keys():
        delattr(estimator, name)
    for name, value in vars(twin).items():
        if name not in before or before[name] is not value:
            setattr(estimator, name, value)
    return estimator if result is twin else result
