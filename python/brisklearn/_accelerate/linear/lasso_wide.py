"""scikit-learn's coordinate descent on a wide dense table, less the steps that change nothing."""

import warnings
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import _cd_fast, enet_path

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.designs import table_shape
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# A smaller penalty leaves no zeros to skip, and gets a warning of its own.
_LEAST_PENALTY = 1e-12
# Squared lengths within these are far from underflow and overflow, in float32 too.
_LEAST_TAME, _MOST_TAME = 1e-30, 1e30


def is_wide(X: Any) -> bool:
    n_rows, n_columns = table_shape(X)
    return 0 < n_rows <= n_columns and not (sparse.issparse(X) or hasattr(X, "sparse"))


def require_plain_sweeps(model: Any) -> None:
    require(model.copy_X, "copy_X=False")
    require(model.selection == "cyclic", "random selection on a wide table")
    require(model.precompute is False or isinstance(model.precompute, str), "precompute is set")


def skipping_path(X: Array, y: Array, **settings: Any) -> Any:
    """``enet_path``, for cyclic sweeps over the columns of a checked, dense X."""
    squares = np.einsum("ij,ij->j", X, X).astype(np.float64)
    is_tame = all(_LEAST_TAME < each < _MOST_TAME for each in (squares.max(), np.square(y).sum()))
    has_zeros = np.min(settings["alphas"]) * settings["l1_ratio"] >= _LEAST_PENALTY
    if not (is_tame and has_zeros and settings["precompute"] is False):
        return enet_path(X, y, **settings)
    engines = SimpleNamespace(enet_coordinate_descent=partial(_descend, squares))
    return original(enet_path, cd_fast=engines)(X, y, **settings)


def _descend(squares: Array, *args: Any) -> Any:
    coef, l1, l2, X, y, max_iter, tol, stream, _, is_positive, _ = args
    # scikit-learn draws a seed even where it does not use it.
    stream.randint(0, 2**31 - 1)
    rules = l1, l2, bool(is_positive), max_iter, tol, thread_count(None)
    coef[:], gap, allowed, n_sweeps = _core.descend_cyclically(X.T, squares, y, coef, *rules)
    if gap > allowed:
        figures = f" Duality gap: {gap:.6e}, tolerance: {allowed:.3e}"
        warnings.warn(_cd_fast.message_conv + figures, ConvergenceWarning, stacklevel=2)
    return coef, gap, allowed, n_sweeps
