"""Logistic regression."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.features import fit_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import apply_class_weight, check_weights
from brisklearn._numeric.links import class_log_probabilities, class_probabilities
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.prepared import prepared
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative, Positive, Probability, Range, Seed
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._base import LinearClassifier, read_classes
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._fewer_columns import FewerColumns
from brisklearn.linear_model._logistic_solver import LogisticProblem
from brisklearn.linear_model._weighted_table import LARGEST_PENALTY

# From this share of entries on, the dense passes are the faster.
_FULL_SHARE = 0.4


class LogisticRegression(LinearClassifier):
    """Class probabilities from linear scores: logistic for two classes, softmax for more.

    It minimises ``C`` times the weighted sum of cross-entropies, plus
    ``l1_ratio * |w|₁ + (1 - l1_ratio) * |w|² / 2``. The penalty is in the units of ``X``, but the
    search does not depend on the columns' offsets or scales. ``X`` may be sparse.

    Parameters
    ----------
    penalty
        An older way to set ``l1_ratio`` to 0 or 1, or with None ``C`` to infinity. The default
        leaves those two to decide.
    C
        The inverse of the penalty's strength; ``numpy.inf`` for no penalty.
    l1_ratio
        The share of the penalty that is L1, which sets coefficients to exactly zero.
    tol
        Stop once no slope of the mean objective, on standardised columns, exceeds this. With rare
        classes, outliers, uneven weights or a nearly perfect fit, the test is stricter to match.
    max_iter
        The most iterations, of L-BFGS and Newton's method together.
    solver
        Every name runs L-BFGS, and then Newton's method if the optimum is in doubt. "liblinear"
        also penalises the intercept, and takes only two classes.
    intercept_scaling
        With "liblinear", the intercept is fitted as the coefficient of a column of this value, so
        a larger one penalises it less.
    dual, random_state
        Accepted for compatibility; the optimum does not depend on them.

    Attributes
    ----------
    n_iter_ : ndarray of shape (1,)
        The number of iterations.

    Examples
    --------
    >>> model = LogisticRegression().fit([[0], [1], [5], [6]], ["low", "low", "high", "high"])
    >>> model.predict([[2], [4]]).tolist(), model.predict_proba([[3]]).round(2).tolist()
    (['low', 'high'], [[0.5, 0.5]])
    """

    penalty: Literal["deprecated", "l2", "l1", "elasticnet"] | None = "deprecated"
    _: KW_ONLY
    C: Annotated[float, Range(1e-100, ends="[]")] = 1.0
    l1_ratio: Probability | None = 0.0
    tol: NonNegative = 1e-4
    max_iter: Annotated[int, Range(0, 2**31 - 1)] = 100
    solver: Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] = "lbfgs"
    intercept_scaling: Positive = 1
    dual: bool = False
    random_state: Seed = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and one label for each row."""
        l1, l2 = self._penalties()
        max_iter, fit_intercept = self.max_iter, self.fit_intercept
        matrix = fit_matrix(self, X, sparse=True, dtype=np.float64 if is_sparse(X) else None)
        matrix = dense_if_fuller(matrix, _FULL_SHARE)
        n_rows, n_columns = matrix.shape
        classes, codes = read_classes(y, n_rows)
        if self.solver == "liblinear" and len(classes) > 2:
            raise ValueError(
                f"solver='liblinear' takes two classes, and y has {len(classes)}. "
                "The default solver fits any penalty to any number of classes."
            )
        weights = check_weights(sample_weight, n_rows)
        weights = apply_class_weight(self.class_weight, classes, codes, weights)
        total = n_rows if weights is None else float(weights.sum())
        if weights is not None:
            weights = weights / total * n_rows  # Within float32's range.
            if not weights.all():
                rows = np.flatnonzero(weights)
                matrix, codes, weights = matrix[rows], codes[rows], weights[rows]
        start, fewer = self._start(classes, n_columns), None
        n_scores, may_merge = 1 if len(classes) == 2 else len(classes), l1 == 0 and l2 > 0
        if is_sparse(matrix) and (fewer := FewerColumns.if_worthwhile(matrix, n_scores, may_merge)):
            matrix, start = fewer.X, start and (fewer.narrowed(start[0]), start[1])
        require_memory(
            len(classes) * ((700 if l1 else 350) * matrix.shape[1] + 8 * n_columns),
            f"Fitting {len(classes):,} classes to {n_columns:,} columns",
            "Use fewer columns or classes.",
        )

        constant = 0.0
        if self.solver == "liblinear" and fit_intercept:
            constant = self.intercept_scaling
            column = np.full((matrix.shape[0], 1), constant, matrix.dtype)
            matrix, fit_intercept = with_columns(matrix, column), False
            if start is not None:
                start = np.column_stack([start[0], start[1] / constant]), np.zeros(1)

        def shared(name: str, make: Callable[[], Any]) -> Any:
            key = "logistic", name, fit_intercept, constant, n_scores, may_merge
            return prepared(X, key, make) if weights is None else make()

        penalties = min(l1 / total, LARGEST_PENALTY), min(l2 / total, LARGEST_PENALTY)
        threads = thread_count(self.n_jobs)
        progress = progress_bar(self.verbose, max_iter, "Logistic regression", "iteration")
        with single_threaded_blas(), progress as bar:
            problem = LogisticProblem(
                matrix, codes, weights, len(classes), penalties, fit_intercept, threads, shared
            )
            fit = problem.solve(start, max_iter, self.tol, bar.update if self.verbose else None)
        self.classes_, self.coef_, self.intercept_ = classes, fit.coef, fit.intercept
        if constant:
            self.coef_, self.intercept_ = fit.coef[:, :-1].copy(), fit.coef[:, -1] * constant
        if fewer:
            self.coef_ = fewer.widened(self.coef_)
        self.n_iter_ = np.array([fit.n_iter], np.int32)
        if not fit.is_optimal:
            warn(
                ConvergenceWarning,
                "LogisticRegression could not confirm its optimum, because some values of X or "
                "some weights dwarf the others. Clip or transform the largest."
                if fit.n_iter < max_iter
                else f"LogisticRegression had not converged at max_iter={max_iter}. "
                "Raise max_iter or tol, or lower C.",
            )
        return self

    def _penalties(self) -> tuple[float, float]:
        """The factors of |w|₁ and |w|² / 2, beside the sum of the losses."""
        if self.penalty is None:
            if self.C not in (1, math.inf) or self.l1_ratio:
                warn(UserWarning, "penalty=None overrides C and l1_ratio; set only one of them.")
            return 0.0, 0.0
        if self.l1_ratio is None and self.penalty == "elasticnet":
            raise ParameterError("penalty='elasticnet' needs an l1_ratio from 0 to 1.")
        strength, ratio = 1 / self.C, self.l1_ratio or 0.0
        named = {"l1": 1.0, "l2": 0.0}.get(self.penalty, ratio)
        if ratio not in (0, named):
            warn(UserWarning, f"penalty={self.penalty!r} overrides l1_ratio={ratio}; set only one.")
        return strength * named, strength * (1 - named)

    def _start(self, classes: Array, n_columns: int) -> tuple[Array, Array] | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        if self.coef_.shape[1] != n_columns or classes.tolist() != self.classes_.tolist():
            raise ValueError(
                "warm_start needs the columns and classes of the last fit; set it to False."
            )
        return self.coef_, self.intercept_

    def predict_proba(self, X: Data) -> Array:
        """The probability of each class, of shape (n_samples, n_classes)."""
        scores = self.decision_function(X)
        return class_probabilities(scores.reshape(len(scores), -1), may_overwrite=True)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``, which stays finite where that rounds to 0."""
        scores = self.decision_function(X)
        return class_log_probabilities(scores.reshape(len(scores), -1))

    def _traits(self) -> Traits:
        return replace(super()._traits(), sparse=True, multi_class=self.solver != "liblinear")
