"""Our solver in place of LIBSVM's, once scikit-learn has checked the data and drawn its seed."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from brisklearn._accelerate.distances.checks import real_rows
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._numeric.kernel_machines import (
    Kernel,
    Overflow,
    Solution,
    Task,
    is_symmetric,
    with_all_cells,
)
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# LIBSVM is done with fewer rows before ours is set up.
_FEWEST_ROWS = 200


def _dense_fit(
    self: Any,
    X: Rows,
    y: Array,
    sample_weight: Array,
    solver_type: int,
    kernel: str,
    random_seed: int,
) -> None:
    # Other steps end elsewhere if they are cut short, or if there are several optima.
    require(self.max_iter == -1, "max_iter is set")
    is_definite = kernel != "sigmoid" and (kernel != "poly" or self.coef0 >= 0)
    require(is_definite, "a kernel that is not positive definite")
    require(not self.verbose, "verbose")
    require_gain(len(y) >= _FEWEST_ROWS)
    weights = sample_weight if len(sample_weight) else np.ones(len(y))
    require(weights.ndim == 1 and np.isfinite(weights).all(), "weights that are not finite numbers")
    require(np.isfinite(y).all() and np.isfinite(self._gamma), "missing, huge or tiny values")
    is_used = weights > 0
    require(is_used.any(), "no positive weight")
    threads = thread_count(None)
    if callable(self.kernel):
        self._BaseLibSVM__Xfit = X
        X = self._compute_kernel(X)
        require(X.shape == (len(y), len(y)), "a kernel of the wrong shape")
    rows = real_rows(X, threads)
    if kernel == "precomputed":
        require(is_used.all(), "a precomputed kernel with weights of zero")
        require(is_symmetric(rows), "a kernel that is not symmetric")
    bounds = np.where(is_used, weights, 0.0)
    if self._impl != "one_class":
        bounds[is_used] *= self.C
    task = Task(
        rows,
        Kernel(kernel, float(self._gamma), float(self.coef0), int(self.degree)),
        bounds,
        tol=float(self.tol),
        max_iter=-1,
        cache_size=float(self.cache_size),
        shrinking=bool(self.shrinking),
        threads=threads,
    )
    try:
        solution = _solve(self, task, y, random_seed)
    except Overflow:
        raise Fallback("the kernel overflows") from None
    _keep(self, solution, is_used)


_sparse_fit = _dense_fit


def _solve(model: Any, task: Task, y: Array, seed: int) -> Solution:
    if model._impl == "one_class":
        # LIBSVM's intercept is then infinite, which scikit-learn refuses.
        require(model.nu < 1, "nu=1")
        return task.enclose(float(model.nu))
    if model._impl == "epsilon_svr":
        return task.regress(y, float(model.epsilon))
    labels, factors = y.astype(np.int64), model.class_weight_
    is_present = np.bincount(labels[task.bounds > 0], minlength=len(factors)) > 0
    require(is_present.all() and (factors > 0).all(), "a class without weight")
    task.bounds *= factors[labels]
    return task.classify(labels, len(factors), int(seed) if model._effective_probability else None)


def _keep(model: Any, solution: Solution, is_used: Array) -> None:
    machine = solution.machine
    # LIBSVM does not count the rows that it has dropped.
    model.support_ = (np.cumsum(is_used, dtype=np.int32) - 1)[machine.support]
    model.support_vectors_, model.dual_coef_ = machine.vectors, machine.coefficients
    if issparse(machine.vectors):
        from sklearn.utils._sparse import _align_api_if_sparse

        require(len(machine.support) > 0, "no support vectors")
        model.support_vectors_ = _align_api_if_sparse(machine.vectors)
        model.dual_coef_ = _align_api_if_sparse(with_all_cells(machine.coefficients))
    model._n_support = machine.counts if model._impl == "c_svc" else machine.counts[[0, 0]]
    model.intercept_ = machine.intercepts
    model._probA, model._probB = machine.sigmoid_slopes, machine.sigmoid_offsets
    model.fit_status_, model._num_iter = 0, solution.steps
