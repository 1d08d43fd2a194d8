"""What the support-vector machines with kernels share."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, field, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from brisklearn import _core
from brisklearn._input.features import fit_matrix, match_columns, predict_matrix, record_any_columns
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.indexes import frozen_rows
from brisklearn._numeric.kernel_machines import (
    Kernel,
    Machine,
    Solution,
    Task,
    is_symmetric,
    linear_weights,
    predictor,
    with_all_cells,
)
from brisklearn._numeric.summary import summarize
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted, forget, frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn._runtime.valid import (
    Function,
    Jobs,
    Natural,
    NonNegative,
    Positive,
    Range,
    Verbose,
)
from brisklearn.base import BaseEstimator
from brisklearn.exceptions import ConvergenceWarning, DataWarning

Penalty = Annotated[float, Range(0, ends="(]")]

# Where the features' means make the variance of all cells this many times that within the
# features, scikit-learn's gamma leaves every value of the RBF within about 0.002 of 1.
_MOST_VARIANCE_FROM_MEANS = 1000
# A tol below this, as a share of the targets, asks only for as much as float64 gives.
_NEGLIGIBLE_GAP = 1e-7
# A fit that may take this long on one core says so before it starts.
_SECONDS_WORTH_A_WARNING = 200


class KernelMachine(BaseEstimator):
    """The base of ``SVC``, ``SVR`` and ``OneClassSVM``.

    Parameters
    ----------
    kernel
        The similarity of two samples. With "precomputed", ``X`` holds the kernel between its rows
        and the training samples. A function gets two sets of samples, and returns that matrix.
    degree
        The power in the "poly" kernel, ``(gamma * x·z + coef0) ** degree``.
    gamma
        The scale of the "rbf" kernel, ``exp(-gamma * |x - z|²)``, and of "poly" and "sigmoid".
        "scale" is ``1 / (n_features * X.var())``, and "auto" is ``1 / n_features``. If differences
        between the features' means make up over 99.9% of ``X.var()``, "rbf" uses the variance of
        the centred features instead.
    coef0
        The constant in "poly", and in "sigmoid", ``tanh(gamma * x·z + coef0)``.
    tol
        Stop once the optimality conditions hold to within this.
    shrinking
        Set aside samples that are far from the margin until the end, which saves time.
    cache_size
        The maximum memory for cached kernel values, in MB, for all threads together.
    max_iter
        The maximum number of solver steps; -1 for no limit.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The positions of the support vectors in ``X``.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows. It is empty if the kernel is precomputed or a function.
    n_support_ : ndarray of shape (1,)
        The number of support vectors.
    dual_coef_ : ndarray or sparse array of shape (1, n_SV)
        The weight of each support vector in the decision function.
    intercept_ : ndarray of shape (1,)
        The constant in the decision function.
    coef_ : ndarray or sparse array of shape (1, n_features)
        The weight of each feature. Only the linear kernel has it.
    n_iter_ : int
        The number of steps that the solver took.
    fit_status_ : int
        1 if the fit stopped at ``max_iter``, and else 0.
    shape_fit_ : tuple of int
        The shape of ``X`` in ``fit``.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    kernel: Literal["linear", "poly", "rbf", "sigmoid", "precomputed"] | Function = "rbf"
    degree: Natural = 3
    gamma: Literal["scale", "auto"] | NonNegative = "scale"
    coef0: float = 0.0
    tol: Positive = 1e-3
    shrinking: bool = True
    cache_size: Positive = 200
    max_iter: Annotated[int, Range(-1)] = -1
    verbose: Verbose = False
    n_jobs: Jobs = None

    n_iter_: Any = field(init=False)
    _faster_choice: ClassVar[str]

    def _traits(self) -> Traits:
        is_precomputed = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return replace(super()._traits(), pairwise=is_precomputed, sparse=not is_precomputed)

    def _read_rows(self, X: Data) -> Rows:
        """The rows to fit, or the kernel among them."""
        forget(self, "_samples")
        if callable(self.kernel):
            record_any_columns(self, X)
            self._samples = copy.copy(X) if isinstance(X, list) else copy.deepcopy(X)
            rows = _call_kernel(self.kernel, X, X)
            self.shape_fit_ = tuple(getattr(X, "shape", (len(rows),)))
        else:
            has_features = self.kernel != "precomputed"
            rows = fit_matrix(self, X, sparse=has_features, for_distances=has_features)
            self.shape_fit_ = tuple(map(int, rows.shape))
            if has_features:
                return rows
        if rows.shape[0] != rows.shape[1]:
            raise ValueError(
                "A precomputed kernel must be a square matrix, with a row and a column for each "
                f"training sample; X has shape {rows.shape}."
            )
        # The objective sees only the symmetric part.
        return rows if is_symmetric(rows) else rows / 2 + rows.T / 2

    def _kernel_for(self, rows: Rows, weights: Array | None) -> Kernel:
        name = "precomputed" if callable(self.kernel) else self.kernel
        if name in ("precomputed", "linear"):
            gamma = 0.0
        elif self.gamma == "scale":
            gamma = _scaled_gamma(rows, weights, ignores_offsets=name == "rbf")
        else:
            gamma = 1 / rows.shape[1] if self.gamma == "auto" else self.gamma
        return Kernel(name, gamma, self.coef0, self.degree)

    def _fit_machines(
        self,
        rows: Rows,
        weights: Array | None,
        bounds: Array,
        sizes: Array,
        tol: float,
        solve: Callable[[Task], Solution],
    ) -> Solution:
        """Solve problems with these numbers of rows, and keep what all kinds of machine have."""
        kernel, name = self._kernel_for(rows, weights), type(self).__name__
        threads = thread_count(self.n_jobs)
        if not self.verbose:
            self._warn_of_cost(rows, sizes, threads)
        total = len(sizes) * _core.SVM_PROGRESS_PER_PROBLEM
        with progress_bar(self.verbose, total, name, "step") as bar:
            task = Task(
                rows,
                kernel,
                bounds,
                tol=tol,
                max_iter=self.max_iter,
                cache_size=self.cache_size,
                shrinking=self.shrinking,
                threads=threads,
                progress=bar.update if self.verbose else None,
            )
            solution = solve(task)
        machine = solution.machine
        self._kernel, self.support_ = kernel, frozen(machine.support)
        self.support_vectors_ = frozen_rows(machine.vectors)
        self.n_support_ = frozen(
            machine.counts if hasattr(self, "classes_") else machine.counts[:1]
        )
        coefficients = self._sign() * machine.coefficients
        self.dual_coef_ = frozen_rows(
            with_all_cells(coefficients) if is_sparse(rows) else coefficients
        )
        self.intercept_ = frozen(self._sign() * machine.intercepts)
        self.n_iter_ = solution.steps if hasattr(self, "classes_") else int(solution.steps[0])
        self.fit_status_ = int(solution.status == "out of steps")
        if self.fit_status_:
            warn(
                ConvergenceWarning,
                f"Solver terminated early (max_iter={self.max_iter}). Raise max_iter, or scale the "
                "features with StandardScaler.",
            )
        elif solution.status == "rounded" and solution.gap > _NEGLIGIBLE_GAP:
            warn(
                ConvergenceWarning,
                f"{name} may miss the optimality conditions by {solution.gap:.2g}: the kernel's "
                "values are too large for float64 to resolve more. Scale the features with "
                "StandardScaler, or lower C.",
            )
        return solution

    def _warn_of_cost(self, rows: Rows, sizes: Array, threads: int) -> None:
        # Half of the rows become support vectors, each of which meets all the others.
        values = np.square(sizes, dtype=np.float64).sum() / 2
        has_products = self.kernel in ("rbf", "poly", "sigmoid")
        nanoseconds = 1 + rows.size / rows.shape[0] / 20 if has_products else 0.5
        if (seconds := values * nanoseconds / 1e9) > _SECONDS_WORTH_A_WARNING:
            warn(
                DataWarning,
                f"{type(self).__name__} on {rows.shape[0]:,} samples may take about "
                f"{max(seconds / threads / 60, 1):,.0f} min, since its time grows with the square "
                f"of their number. Pass verbose=True for a progress bar, fit a random subset, or "
                f"use {self._faster_choice}.",
            )

    def _sign(self) -> int:
        """Two classes have one machine, whose public form is positive for the second."""
        return -1 if len(getattr(self, "classes_", ())) == 2 else 1

    def _machine(self) -> Machine:
        dual, counts = self.dual_coef_, self.n_support_
        if is_sparse(dual):
            _core.survey_sparse(dual)  # SciPy would trust damaged indices.
        is_precomputed = self._kernel.name == "precomputed"
        return Machine(
            self._kernel,
            self.shape_fit_[0] if is_precomputed else self.n_features_in_,
            self.support_,
            self.support_vectors_,
            counts if hasattr(self, "classes_") else np.append(counts, [0]),
            self._sign() * (dual.toarray() if is_sparse(dual) else dual),
            self._sign() * self.intercept_,
            getattr(self, "probA_", np.empty(0)),
            getattr(self, "probB_", np.empty(0)),
        )

    def _apply(self, X: Data, output: str) -> Array:
        check_fitted(self)
        if "_samples" in vars(self):
            if not callable(self.kernel):
                raise ValueError("This model was fitted with a function as its kernel; refit it.")
            rows = _call_kernel(self.kernel, match_columns(self, X), self._samples)
        else:
            takes_sparse = self._kernel.name != "precomputed"
            rows = predict_matrix(self, X, sparse=takes_sparse)
        native = self._native(lambda: predictor(self._machine()))
        return native.predict(rows, output, thread_count(self.n_jobs))

    @property
    def coef_(self) -> Output:
        check_fitted(self)
        if self._kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        return frozen_rows(self._sign() * linear_weights(self._machine()))


def _scaled_gamma(rows: Rows, weights: Array | None, ignores_offsets: bool) -> float:
    columns = summarize(rows, None if weights is None else (weights > 0).astype(np.float64))
    n_columns = rows.shape[1]
    within = float((columns.deviation**2 / n_columns).sum())
    variance = within + float(columns.mean.var())
    if ignores_offsets and 0 < within < variance / _MOST_VARIANCE_FROM_MEANS:
        variance = within
    return min(1 / n_columns / variance, 1e308) if variance > 0 else 1.0


def _call_kernel(kernel: Function, X: Any, samples: Any) -> Array:
    shape = tuple(each.shape[0] if hasattr(each, "shape") else len(each) for each in (X, samples))
    require_memory(
        8 * shape[0] * shape[1],
        f"A kernel function's {shape[0]:,} by {shape[1]:,} values",
        "Use a built-in kernel, which is computed in blocks, or pass fewer samples.",
    )
    values = kernel(X, samples)
    matrix = check_matrix(values.toarray() if is_sparse(values) else values, "the kernel's result")
    if matrix.shape != shape:
        raise ValueError(
            f"The kernel function returned shape {matrix.shape}. It gets two sets of samples, and "
            f"must return a value for each pair, of shape {shape}."
        )
    return matrix
