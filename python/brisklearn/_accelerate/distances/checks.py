"""Which tables and metrics our kernels take."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from brisklearn import _core
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._numeric.distances import Metric
from brisklearn._runtime.types import Array

_NAMES = "euclidean l2 manhattan l1 cityblock chebyshev infinity cosine hamming"
_PLAIN_METRICS = {name: Metric.parse(name) for name in _NAMES.split()}
# Within these, no sum of squares leaves the range of float64.
_SMALLEST, _LARGEST = 1e-100, 1e100
# The kernels multiply out whole powers up to this one.
_HIGHEST_FAST_POWER = 16
# Preparing a table of this many cells takes less than scikit-learn's fixed costs.
_FEW_CELLS = 5000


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


def real_rows(X: Array, threads: int) -> Array:
    """A validated matrix as the kernels take it. Validation can be off, and data can change."""
    require(X.dtype.kind in "fiub" and X.itemsize <= 8, f"dtype {X.dtype.name}")
    rows = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
    rows = rows if rows.flags.aligned else rows.copy()
    largest = _core.largest_magnitude(rows, threads)
    require(largest == 0 or _SMALLEST < largest < _LARGEST, "missing, huge or tiny values")
    return rows


def measurable_rows(X: Array, metric: Metric, threads: int) -> Array:
    rows = real_rows(X, threads)
    if metric.name == "cosine":
        # scikit-learn does not scale a row shorter than 10 epsilons, and float32 squares overflow.
        squares, limits = np.einsum("ij,ij->i", rows, rows), np.finfo(rows.dtype)
        is_odd = (squares < (20 * limits.eps) ** 2) | (squares > limits.max / 2)
        require(not rows[is_odd].any(), "rows of a tiny or huge length")
    return rows
