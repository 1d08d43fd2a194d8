"""Which tables and metrics our kernels take."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.extmath import row_norms

from brisklearn import _core
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._numeric.distances import Metric, have_entries
from brisklearn._runtime.types import Rows, Sparse

_NAMES = "euclidean l2 manhattan l1 cityblock chebyshev infinity cosine hamming"
_PLAIN_METRICS = {name: Metric.parse(name) for name in _NAMES.split()}
_SPARSE_NAMES = ("euclidean", "l2", "manhattan", "l1", "cityblock", "cosine")
# Within these, no sum of squares leaves the range of float64.
_SMALLEST, _LARGEST = 1e-100, 1e100
# The kernels multiply out whole powers up to this one.
_HIGHEST_FAST_POWER = 16
# Preparing a table of this many cells takes less than scikit-learn's fixed costs.
_FEW_CELLS = 5000
# Fewer queries do not pay for sorting and indexing sparse rows.
_FEWEST_SPARSE_QUERIES = 100


def dense_shape(X: Any) -> tuple[int, int]:
    """The shape of a table that has not been validated yet."""
    # pandas offers this name on a frame whose columns are all sparse.
    require(not (issparse(X) or hasattr(X, "sparse")), "sparse input")
    if isinstance(X, (list, tuple)):
        shape = (len(X), *np.asarray(X[:1]).shape[1:])
    else:
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    require(len(shape) == 2, "input that is not a table")
    return shape[0], shape[1]


def any_shape(X: Any) -> tuple[int, int]:
    """The same for a table that may be a sparse matrix."""
    return X.shape if issparse(X) and X.ndim == 2 else dense_shape(X)


def are_sparse(X: Any, Y: Any, name: str) -> bool:
    """Whether both are. It falls back if only one is, or scikit-learn would refuse the metric."""
    if not (issparse(X) or issparse(Y)):
        return False
    require(issparse(X) and issparse(Y), "sparse input beside dense input")
    require(name in _SPARSE_NAMES, "this metric on sparse input")
    return True


def require_sparse_search_gain(rows: Any, queries: Any, metric: Metric) -> None:
    require_partners(any_shape(rows), any_shape(queries)[0], _FEWEST_SPARSE_QUERIES)
    if metric.name == "manhattan":
        # scikit-learn's search takes the entries to be sorted, and measures otherwise if not.
        are_sorted = all(X.format != "csr" or X.has_sorted_indices for X in (rows, queries))
        require(are_sorted, "a Manhattan search of sparse rows with unsorted indices")


def require_partners(shape: tuple[int, int], n_partners: int, fewest: float) -> None:
    """Preparing a large table pays only if it is measured against enough rows."""
    is_small = shape[0] * shape[1] <= _FEW_CELLS
    require_gain(is_small or n_partners >= fewest, "too few rows on one side to gain")


def require_search_gain(shape: tuple[int, int], n_queries: int, metric: Metric) -> None:
    if metric.name == "cosine":
        require_partners(shape, n_queries, 8 + shape[1] / 4)


def metric_for(name: Any, options: dict[str, Any] | None = None) -> Metric:
    require(isinstance(name, str), "a function or object as the metric")
    options = options or {}
    if name == "minkowski":
        require(options.keys() <= {"p", "w"} and options.get("w") is None, "a weighted metric")
        p = options.get("p", 2)
        require(isinstance(p, Real) and p >= 1, "p below 1")  # type: ignore[operator]
        is_fast = p == math.inf or (p <= _HIGHEST_FAST_POWER and p % 1 == 0)
        require_gain(is_fast, "a fractional or high p")
        return Metric.parse(name, p)
    if name not in _PLAIN_METRICS:
        raise Fallback(f"metric={name!r}")
    require(not options, "options for the metric")
    return _PLAIN_METRICS[name]


def _sorted_copy(X: Any) -> Sparse:
    rows = csr_array(X, dtype=np.float32 if X.dtype == np.float32 else np.float64, copy=True)
    n_entries = rows.nnz
    rows.sum_duplicates()
    # scikit-learn squares such entries one by one.
    require(rows.nnz == n_entries, "sparse input with duplicate entries")
    rows.eliminate_zeros()
    return rows


def real_rows(X: Rows, threads: int) -> Rows:
    """A validated matrix as the kernels take it. Validation can be off, and data can change."""
    require(X.dtype.kind in "fiub" and X.dtype.itemsize <= 8, f"dtype {X.dtype.name}")
    if issparse(X):
        rows = _sorted_copy(X)
        values = rows.data[np.newaxis]
    else:
        rows = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
        rows = values = rows if rows.flags.aligned else rows.copy()
    largest = _core.largest_magnitude(values, threads)
    require(largest == 0 or _SMALLEST < largest < _LARGEST, "missing, huge or tiny values")
    return rows


def measurable_rows(X: Rows, metric: Metric, threads: int) -> Rows:
    rows = real_rows(X, threads)
    if metric.name == "cosine":
        # scikit-learn does not scale a row shorter than 10 epsilons, and float32 squares overflow.
        squares, limits = row_norms(rows, squared=True), np.finfo(rows.dtype)
        is_odd = (squares < (20 * limits.eps) ** 2) | (squares > limits.max / 2)
        require(
            not (is_odd.any() and have_entries(rows[is_odd]).any()), "rows of a tiny or huge length"
        )
    return rows
