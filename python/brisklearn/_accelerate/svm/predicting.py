"""Decisions from LIBSVM's arrays as they are at each call, for an X that has been checked."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import _num_samples

from brisklearn._accelerate.distances.checks import real_rows
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._numeric.kernel_machines import Kernel, Machine, predictor
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Laying out the support vectors takes as long as LIBSVM needs for a few rows, and our fixed costs
# as long as it needs for this many kernel values.
_FEWEST_ROWS = 4
_FEWEST_VALUES = 20_000


def _dense_predict(self: Any, X: Rows) -> Array:
    if self._impl == "c_svc":
        return _apply(self, X, "winner")[:, 0]
    decisions = _apply(self, X, "pairs")[:, 0]
    return np.where(decisions > 0, 1.0, -1.0) if self._impl == "one_class" else decisions


def _dense_decision_function(self: Any, X: Rows) -> Array:
    return _apply(self, X, "pairs", has_called_kernel=True)


def _dense_predict_proba(self: Any, X: Rows) -> Array:
    return _apply(self, X, "probabilities")


_sparse_predict = _dense_predict
_sparse_decision_function = _dense_decision_function
_sparse_predict_proba = _dense_predict_proba


def _apply(model: Any, X: Rows, output: str, has_called_kernel: bool = False) -> Array:
    n_rows, n_support = _num_samples(X), len(model.support_)
    require(n_support > 0, "no support vectors")
    require_gain(n_rows >= _FEWEST_ROWS and n_rows * n_support >= _FEWEST_VALUES)
    name = model.kernel
    if callable(name):
        name, X = "precomputed", X if has_called_kernel else model._compute_kernel(X)
        require(X.shape == (n_rows, model.shape_fit_[0]), "a kernel of the wrong shape")
    threads, dual = thread_count(None), model._dual_coef_
    vectors = model.support_vectors_
    machine = Machine(
        Kernel(name, float(model._gamma), float(model.coef0), int(model.degree)),
        X.shape[1],
        model.support_,
        vectors if name == "precomputed" else real_rows(vectors, threads),
        model._n_support if model._impl == "c_svc" else np.array([n_support, 0]),
        dual.toarray() if issparse(dual) else dual,
        model._intercept_,
        model._probA,
        model._probB,
    )
    rows = real_rows(X, threads)
    try:
        return predictor(machine).predict(rows, output, threads)
    except ValueError:
        raise Fallback("the kernel overflows, or the model's arrays do not agree") from None
