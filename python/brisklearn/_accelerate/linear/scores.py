"""X coef_' + intercept_, from the model's arrays as they are at each call."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.designs import parts_of, sparse_design
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

_REALS = np.dtype(np.float64), np.dtype(np.float32)
# Below this many products, NumPy's and SciPy's are done before ours are set up.
_FEWEST_NATIVE_PRODUCTS = 500_000
# A dense product also spares the check for NaN, and so pays sooner.
_FEWEST_DENSE_PRODUCTS = 50_000
_NOT_FINITE = "X holds NaN or infinity"


def linear_scores(model: Any, X: Any) -> Array:
    coef = getattr(model, "coef_", None)
    require(type(coef) is np.ndarray and coef.ndim in (1, 2), "coef_ is not a dense array")
    assert coef is not None
    rows = _plain_rows(model, X)
    require(rows.shape[1] == coef.shape[-1], "coef_ does not match X")
    is_sparse = not isinstance(rows, np.ndarray)
    values = rows.data if is_sparse else rows
    n_scores = coef.size // rows.shape[1]
    n_products = values.size * n_scores
    is_double = rows.dtype in _REALS and np.result_type(rows.dtype, coef.dtype) == np.float64
    is_in_place = not is_sparse and rows.flags.c_contiguous and rows.flags.aligned
    if is_double and is_in_place and n_products >= _FEWEST_DENSE_PRODUCTS:
        by_score, threads = coef.reshape(n_scores, -1), thread_count(None)
        scores = _core.linear_predictions(rows, by_score, np.zeros(1), False, threads)
        require(scores is not None, _NOT_FINITE)
        assert scores is not None
    else:
        require(_is_finite(values), _NOT_FINITE)
        if is_double and is_sparse and n_scores > 1 and n_products >= _FEWEST_NATIVE_PRODUCTS:
            scores = sparse_design(parts_of(rows), rows.shape[1]).multiply(coef.T)
        else:
            scores = rows @ coef.T
    total: Array = (scores.ravel() if coef.ndim == 1 else scores) + model.intercept_
    return total


def _plain_rows(model: Any, X: Any) -> Any:
    """X as scikit-learn's checks would return it, if they have nothing to say but about NaN."""
    kind = type(X)
    names: list[Any] = []
    if kind is np.ndarray or kind is list:
        rows = np.asarray(X)
    elif kind is sparse.csr_matrix or kind is sparse.csr_array:
        rows = X
    else:
        is_frame = kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas")
        require(is_frame, "X is not an array, a CSR matrix or a pandas DataFrame")
        require(X.columns.is_unique, "X has two columns of one name")
        dtypes = set(X.dtypes.values)
        is_numeric = all(isinstance(each, np.dtype) and each.kind in "fiub" for each in dtypes)
        require(dtypes and is_numeric, "X has columns that are not NumPy's numbers")
        rows = X.to_numpy(np.result_type(*dtypes))
        names = [] if X.columns.dtype.kind == "i" else X.columns.tolist()
    require(
        names == list(getattr(model, "feature_names_in_", ())), "other column names than in fit"
    )
    is_table = rows.ndim == 2 and rows.shape[0] > 0 and rows.dtype.kind in "fiub"
    require(is_table, "X is not a table of numbers")
    require(rows.shape[1] == getattr(model, "n_features_in_", rows.shape[1]), "X has another width")
    return rows


def _is_finite(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    if values.dtype in _REALS and values.flags.forc and values.size:
        threads = thread_count(None) if values.size >= _FEWEST_NATIVE_PRODUCTS else 1
        return math.isfinite(_core.largest_magnitude(values.reshape(1, -1, order="A"), threads))
    return bool(np.isfinite(values).all())
