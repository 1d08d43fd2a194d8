"""Logistic regression."""

import math
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._base.linear import LinearBoundaries, read_classes
from brisklearn._input.features import fit_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import apply_class_weight, check_weights
from brisklearn._numeric.links import class_log_probabilities, class_probabilities
from brisklearn._numeric.spread import SpreadTable
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative, Positive, Probability, Range, Seed
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._base import LinearClassifier
from brisklearn.linear_model._logistic_rows import LogisticRows
from brisklearn.linear_model._spread_logistic import SpreadLogisticRows, classes_of

# From this share of entries on, the dense passes are the faster.
_FULL_SHARE = 0.4


class LogisticModel(LinearBoundaries):
    """All of logistic regression but its penalty.

    Parameters
    ----------
    tol
        Stop once no entry of the mean objective's gradient, on standardised features, exceeds this.
        With rare classes, outliers, uneven weights or a nearly perfect fit, the test is stricter.
    max_iter
        The maximum number of iterations, of L-BFGS and Newton's method together.
    solver
        Every value runs L-BFGS, or for most L1 penalties Newton's method on working sets of
        features. If that may have stopped too soon, a more careful Newton's method follows.
        "liblinear" also penalises the intercept, and takes only two classes.
    intercept_scaling
        With "liblinear", the intercept is fitted as the coefficient of a column of this value, so
        a larger one penalises it less.
    dual, random_state
        Accepted for compatibility; the optimum does not depend on them.
    """

    _: KW_ONLY
    tol: NonNegative = 1e-4
    max_iter: Annotated[int, Range(0, 2**31 - 1)] = 100
    solver: Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] = "lbfgs"
    intercept_scaling: Positive = 1
    dual: bool = False
    random_state: Seed = None

    def _read_problem(self, X: Data, y: Data) -> tuple[Any, Array, Array]:
        """The matrix, the classes and each row's position among them."""
        matrix = fit_matrix(self, X, sparse=True, dtype=np.float64 if is_sparse(X) else None)
        matrix = dense_if_fuller(matrix, _FULL_SHARE)
        classes, codes = read_classes(y, matrix.shape[0])
        self._refuse_many_classes(classes)
        return matrix, classes, codes

    def _refuse_many_classes(self, classes: Array) -> None:
        if self.solver == "liblinear" and len(classes) > 2:
            raise ValueError(
                f"solver='liblinear' takes two classes, and y has {len(classes)}. "
                "The default solver fits any penalty to any number of classes."
            )

    def _warn_of_doubt(self, n_iter: int, where: str = "") -> None:
        name = type(self).__name__
        warn(
            ConvergenceWarning,
            f"{name} could not confirm its optimum{where}, because some values of X or "
            "some weights dwarf the others. Clip or transform the largest."
            if n_iter < self.max_iter
            else f"{name} had not converged at max_iter={self.max_iter}{where}. "
            "Raise max_iter or tol, or lower C.",
        )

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


class LogisticRegression(LogisticModel, LinearClassifier):
    """Logistic regression for two classes, and multinomial (softmax) regression for more.

    It minimises ``C`` times the weighted sum of cross-entropies, plus
    ``l1_ratio * |w|₁ + (1 - l1_ratio) * |w|² / 2``. The penalty is in the units of ``X``, but the
    solver does not depend on the features' offsets or scales. ``X`` may be sparse.

    Parameters
    ----------
    penalty
        An older way to set ``l1_ratio`` to 0 or 1, or with None ``C`` to infinity. The default
        leaves those two to decide.
    C
        The inverse of the penalty's strength; ``numpy.inf`` for no penalty.
    l1_ratio
        The share of the penalty that is L1, which sets coefficients to exactly zero.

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

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and one label for each row."""
        l1, l2 = self._penalties()
        classes, rows = self._read_rows(X, y, sample_weight, l1, l2)
        start = self._start(classes, self.n_features_in_)
        progress = progress_bar(self.verbose, self.max_iter, "Logistic regression", "iteration")
        with single_threaded_blas(), progress as bar:
            fit = rows.solve(l1, l2, start, bar.update if self.verbose else None)
        self.classes_, self.coef_, self.intercept_ = classes, fit.coef, fit.intercept
        self.n_iter_ = np.array([fit.n_iter], np.int32)
        if not fit.is_optimal:
            self._warn_of_doubt(fit.n_iter)
        return self

    def _read_rows(
        self, X: Data, y: Data, sample_weight: Data, l1: float, l2: float
    ) -> tuple[Array, LogisticRows]:
        if isinstance(X, SpreadTable):
            classes, totals = classes_of(X)
            self._refuse_many_classes(classes)
            return classes, SpreadLogisticRows(self, X, classes, totals, l1 > 0)
        matrix, classes, codes = self._read_problem(X, y)
        weights = check_weights(sample_weight, len(codes))
        weights = apply_class_weight(self.class_weight, classes, codes, weights)
        return classes, LogisticRows(self, matrix, codes, weights, len(classes), l1 > 0, l2 > 0, X)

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
