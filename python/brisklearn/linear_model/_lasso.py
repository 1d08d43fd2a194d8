"""Least squares with an L1 penalty, which sets coefficients to exactly zero."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal, Self

import numpy as np

from brisklearn._meta.k_folds import KFold
from brisklearn._numeric.moments import LARGEST_VALUE
from brisklearn._runtime.errors import warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import (
    Count,
    Folds,
    NonNegative,
    Positive,
    Probability,
    Range,
    Seed,
    Unsupported,
    Values,
    Verbose,
)
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._descent import Descent
from brisklearn.linear_model._lasso_folds import (
    Fold,
    can_share_products,
    folds_by_products,
    folds_by_rows,
)
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._paths import Solution
from brisklearn.linear_model._squared_error import Penalties, SignConstrained


class _DescentModel(SignConstrained):
    """A regressor that is fitted by coordinate descent.

    Parameters
    ----------
    max_iter
        The maximum number of rounds. Each fits a working set of features, and then checks all the
        others.
    tol
        Stop once the objective is provably within this fraction of its minimum.
    precompute, selection, random_state
        Accepted for compatibility, with no effect.

    Attributes
    ----------
    dual_gap_ : float, or ndarray of shape (n_targets,) for several targets
        An upper bound on how far the objective is above its minimum.
    n_iter_ : int, or a list of one for each of several targets
        The number of rounds.
    """

    _: KW_ONLY
    max_iter: Count | Unsupported[None] = 1000
    tol: NonNegative = 1e-4
    precompute: bool | Literal["auto"] | Values = False
    selection: Literal["cyclic", "random"] = "cyclic"
    random_state: Seed = None

    def _descent(self, problem: Problem, n_fits: int) -> Descent:
        assert self.max_iter is not None
        return Descent(problem, self.positive, self.max_iter, self.tol, n_fits)

    def _keep_solutions(self, problem: Problem, solutions: list[Solution]) -> None:
        coef, gaps, rounds, _ = map(np.array, zip(*solutions, strict=True))
        self._keep(problem, coef, problem.intercepts(coef))
        self.n_iter_ = (rounds if len(coef) > 1 else rounds[0]).tolist()
        self.dual_gap_ = gaps if len(coef) > 1 else gaps[0]

    def _warn_unless_converged(self, solutions: list[Solution], *open_gaps: float) -> None:
        if gaps := [*open_gaps, *(each.gap for each in solutions if not each.has_converged)]:
            warn(
                ConvergenceWarning,
                f"{type(self).__name__} had not converged at max_iter={self.max_iter}: the "
                f"objective may be {max(gaps):.3g} too high. Raise max_iter, tol or alpha.",
            )


class ElasticNet(_DescentModel):
    """Linear regression with both an L1 and an L2 penalty.

    It minimises half the weighted mean squared error, plus
    ``alpha * (l1_ratio * |w|₁ + (1 - l1_ratio) * |w|² / 2)``, for each target separately.

    Parameters
    ----------
    alpha
        The strength of the penalty.
    l1_ratio
        The share of the penalty that is L1: 1 gives the lasso, and 0 ridge regression.
    warm_start
        Start from the last fit's coefficients.

    Examples
    --------
    >>> model = ElasticNet(0.5).fit([[0, 1], [2, 0], [4, 1]], [0, 2, 4])
    >>> model.coef_.round(2).tolist()
    [0.83, 0.0]
    """

    alpha: NonNegative = 1.0
    _: KW_ONLY
    l1_ratio: Probability = 0.5
    warm_start: bool = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        l1, l2 = self.alpha * self.l1_ratio, self.alpha * (1 - self.l1_ratio)
        problem = self._read_problem(X, y, sample_weight)
        _refuse_underflow(problem, l1, l2)
        starts = np.zeros((problem.y.shape[1], problem.X.shape[1]))
        if self.warm_start and hasattr(self, "coef_"):
            if np.atleast_2d(self.coef_).shape != starts.shape:
                raise ValueError(
                    "warm_start needs the columns and targets of the last fit; set it to False."
                )
            starts[:] = self.coef_
        with single_threaded_blas():
            solutions = self._descent(problem, len(starts)).solve_all(l1, l2, starts)
            self._keep_solutions(problem, solutions)
        self._warn_unless_converged(solutions)
        return self


class Lasso(ElasticNet):
    """``ElasticNet`` with only the L1 penalty, ``alpha * |w|₁``.

    Examples
    --------
    >>> Lasso(0.5).fit([[0, 1], [2, 0], [4, 1]], [0, 2, 4]).coef_.round(2).tolist()
    [0.81, 0.0]
    """

    l1_ratio: ClassVar[float] = 1.0  # type: ignore[misc]


class LassoCV(_DescentModel):
    """``Lasso`` for one target, with the ``alpha`` of least cross-validated squared error.

    Parameters
    ----------
    alphas : an integer from 1 to 100000, or an array of shape (n_alphas,)
        The values to try, or how many. A number gives a logarithmic grid, from the smallest alpha
        that makes all coefficients zero down to ``eps`` times that.
    eps
        The ratio of the smallest alpha to the largest, if ``alphas`` is a number.
    cv
        The splits on which to judge each penalty; by default 5 folds. A split whose training or
        test rows have no weight is left out of ``mse_path_``.

    Attributes
    ----------
    alpha_ : float
        The penalty with the least mean error.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties that were tried, from the largest down.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The weighted mean squared error of each penalty on each fold's test rows.
    coef_ : ndarray of shape (n_features,)
    intercept_, dual_gap_ : float
    n_iter_ : int

    Examples
    --------
    >>> X = [[0, 1], [1, 0], [2, 0], [3, 1], [4, 1], [5, 0]]
    >>> LassoCV(cv=3).fit(X, [0, 2, 4, 6, 8, 10]).coef_.round(1).tolist()
    [2.0, 0.0]
    """

    _: KW_ONLY
    alphas: Annotated[int, Range(1, 100_000)] | Penalties = 100
    eps: Positive = 1e-3
    cv: Folds = None
    precompute: bool | Literal["auto"] | Values = "auto"
    verbose: Verbose = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and ``y``, of shape (n_samples,).

        With ``groups``, a label for each row, folds hold whole groups, and a splitter gets them.
        """
        problem = self._read_problem(X, y, sample_weight)
        alphas = self._alphas(problem)
        _refuse_underflow(problem, alphas[-1] * problem.variances.any(), 0)
        errors, open_gaps = [], []
        with single_threaded_blas():
            for fold in self._folds(problem, alphas, groups):
                errors.append(fold.errors)
                open_gaps += fold.open_gaps.tolist()
            self.alphas_, self.mse_path_ = alphas, np.column_stack(errors)
            best, start = self.mse_path_.mean(axis=1).argmin(), np.zeros(len(problem.scale))
            self.alpha_, start[fold.used] = alphas[best], fold.coefs[best]
            final = self._descent(problem, 1).solve(0, self.alpha_, 0, start)
            self._keep_solutions(problem, [final])
        self._warn_unless_converged([final], *open_gaps)
        return self

    def _folds(self, problem: Problem, alphas: Array, groups: Data) -> Iterator[Fold]:
        whole = self._descent(problem, len(alphas))
        n_folds, splits = self._training_problems(self.cv, problem, groups)
        with progress_bar(self.verbose, n_folds and n_folds * len(alphas), "Lasso", "fit") as bar:
            progress = bar.update if self.verbose else None
            is_plain = groups is None and problem.n_counted == len(problem.y)
            cv = KFold(n_folds) if n_folds and isinstance(self.cv, int | None) else self.cv
            if is_plain and type(cv) is KFold and can_share_products(whole, cv.n_splits, alphas):
                tests = [test for _, test in cv.split(problem.y)]
                if folds := folds_by_products(whole, tests, alphas, progress):
                    yield from folds
                    return
            descents = ((self._descent(rows, len(alphas)), test) for rows, test in splits)
            yield from folds_by_rows(problem, descents, alphas, progress)

    def _alphas(self, problem: Problem) -> Array:
        alphas = self.alphas
        if isinstance(alphas, int):
            pulls = problem.covariances_with_y[0]
            largest = pulls.max(initial=0) if self.positive else np.abs(pulls).max()
            # Rounding must not let a coefficient in at the first. If no column helps, any will do.
            alphas = (largest * (1 + 1e-14) or 1.0) * np.geomspace(1, self.eps, alphas)
        return -np.sort(-np.array(alphas, np.float64, ndmin=1))

    _traits = with_traits(multi_output=False)


def _refuse_underflow(problem: Problem, l1: float, l2: float) -> None:
    # No column's slope exceeds its deviation times that of y.
    keeps_tiny_columns_out = l1 > np.sqrt(problem.y_variances.max()) / LARGEST_VALUE
    problem.refuse_underflow(np.inf if keeps_tiny_columns_out else l2)
