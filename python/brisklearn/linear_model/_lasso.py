"""Least squares with an L1 penalty, which sets coefficients to exactly zero."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn._base.fitting import store_parameters
from brisklearn._numeric.design import project, row_blocks
from brisklearn._numeric.moments import LARGEST_VALUE
from brisklearn._runtime.checks import check_choice, check_flag, check_integer, check_real
from brisklearn._runtime.errors import warn
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._descent import Descent, Solution
from brisklearn.linear_model._folds import check_penalties, training_problems
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._regression import SquaredErrorModel


class _DescentModel(SquaredErrorModel):
    max_iter: int
    tol: float
    positive: bool
    selection: str

    def _descent(self, problem: Problem, n_fits: int) -> Descent:
        check_choice("selection", self.selection, ("cyclic", "random"))
        max_iter, tol = check_integer("max_iter", self.max_iter, 1), check_real("tol", self.tol, 0)
        return Descent(problem, check_flag("positive", self.positive), max_iter, tol, n_fits)

    def _keep_solutions(self, problem: Problem, solutions: list[Solution]) -> None:
        coef, is_flat = np.array([each.coef for each in solutions]), len(solutions) == 1
        self._keep(coef, problem.intercepts(coef), is_flat)
        sweeps, gaps = [each.n_sweeps for each in solutions], [each.gap for each in solutions]
        self.n_iter_ = sweeps[0] if is_flat else sweeps
        self.dual_gap_ = gaps[0] if is_flat else np.array(gaps)

    def _warn_unless_converged(self, solutions: list[Solution]) -> None:
        if gaps := [each.gap for each in solutions if not each.has_converged]:
            warn(
                ConvergenceWarning,
                f"{type(self).__name__} had not converged at max_iter={self.max_iter}: the "
                f"objective may be {max(gaps):.3g} above its least. Raise max_iter, tol or alpha.",
            )


class ElasticNet(_DescentModel):
    """Linear regression with both an L1 and an L2 penalty.

    It minimises half the weighted mean squared error, plus
    ``alpha * (l1_ratio * |w|₁ + (1 - l1_ratio) * |w|² / 2)``, for each target apart.

    Parameters
    ----------
    alpha : float
    l1_ratio : float from 0 to 1
    fit_intercept : bool
    max_iter : int
        The most sweeps over all columns.
    tol : float
        Stop once the objective is proven to be within this share of its least.
    warm_start : bool
        Start from the last fit's coefficients.
    positive : bool
        Allow no negative coefficient.
    precompute, copy_X, selection, random_state
        Accepted for compatibility; they have no effect. ``X`` is never changed.
    n_jobs

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for several targets
    intercept_, dual_gap_, n_iter_ : a number, or one for each target

    Examples
    --------
    >>> model = ElasticNet(0.5).fit([[0, 1], [2, 0], [4, 1]], [0, 2, 4])
    >>> model.coef_.round(2).tolist()
    [0.83, 0.0]
    """

    alpha: float
    l1_ratio: float
    warm_start: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        alpha = check_real("alpha", self.alpha, 0)
        ratio = check_real("l1_ratio", self.l1_ratio, 0, 1, "[]")
        problem, _ = self._read_problem(X, y, sample_weight)
        _refuse_underflow(problem, alpha * ratio, alpha * (1 - ratio))
        starts = np.zeros((problem.y.shape[1], problem.X.shape[1]))
        if check_flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            if np.atleast_2d(self.coef_).shape != starts.shape:
                raise ValueError(
                    "warm_start needs the columns and targets of the last fit; set it to False."
                )
            starts[:] = self.coef_
        with single_threaded_blas():
            descent = self._descent(problem, len(starts))
            solutions = [
                descent.solve(target, alpha * ratio, alpha * (1 - ratio), start)
                for target, start in enumerate(starts)
            ]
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

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())


class LassoCV(_DescentModel):
    """``Lasso`` for one target, with the ``alpha`` of least cross-validated squared error.

    Parameters
    ----------
    alphas : int, or a list of floats
        A number of them, evenly spaced in logarithm from the smallest that leaves all coefficients
        zero down to ``eps`` times that; or the values themselves.
    eps : float
    cv : a number of folds, a splitter or a list of (train, test); by default 5 folds
        A split whose training or test rows have no weight is left out of ``mse_path_``.
    verbose : bool
        Show a progress bar.
    fit_intercept, max_iter, tol, positive, precompute, copy_X, selection, random_state, n_jobs
        As in ``ElasticNet``.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray of shape (n_alphas,), falling
    mse_path_ : ndarray of shape (n_alphas, n_folds)
    coef_, intercept_, dual_gap_, n_iter_

    Examples
    --------
    >>> X = [[0, 1], [1, 0], [2, 0], [3, 1], [4, 1], [5, 0]]
    >>> LassoCV(cv=3).fit(X, [0, 2, 4, 6, 8, 10]).coef_.round(1).tolist()
    [2.0, 0.0]
    """

    eps: float
    alphas: Any
    cv: Any
    verbose: bool | int

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and ``y``, of shape (n_samples,).

        With ``groups``, a label for each row, folds hold whole groups, and a splitter gets them.
        """
        problem, _ = self._read_problem(X, y, sample_weight)
        alphas = self._alphas(problem)
        _refuse_underflow(problem, alphas[-1] * problem.variances.any(), 0)
        errors, unconverged, coefs = [], [], np.zeros((len(alphas), problem.X.shape[1]))
        n_folds, splits = training_problems(self, self.cv, problem, groups)
        total = n_folds and n_folds * len(alphas)
        with single_threaded_blas(), progress_bar(self.verbose, total, "Lasso", "fit") as bar:
            for training, test in splits:
                descent, coef = self._descent(training, len(alphas)), np.zeros(coefs.shape[1])
                for index, alpha in enumerate(alphas):
                    solution = descent.solve(0, alpha, 0, coef)
                    coefs[index] = coef = solution.coef
                    if not solution.has_converged:
                        unconverged.append(solution)
                    bar.update(1)
                errors.append(_test_errors(problem, training, test, coefs))
            self.alphas_, self.mse_path_ = alphas, np.column_stack(errors)
            best = self.mse_path_.mean(axis=1).argmin()
            self.alpha_ = float(alphas[best])
            final = self._descent(problem, 1).solve(0, self.alpha_, 0, coefs[best])
            self._keep_solutions(problem, [final])
        self._warn_unless_converged([*unconverged, final])
        return self

    def _alphas(self, problem: Problem) -> Array:
        if not isinstance(self.alphas, Integral):
            return -np.sort(-check_penalties("alphas", self.alphas))
        count = check_integer("alphas", self.alphas, 1, 100_000)
        eps = check_real("eps", self.eps, 0, 1, "(]")
        pulls = problem.covariances_with_y[0]
        largest = pulls.max(initial=0) if self.positive else np.abs(pulls).max()
        # Rounding must not let a coefficient in at the first. If no column helps, any will do.
        return (largest * (1 + 1e-14) or 1.0) * np.geomspace(1, eps, count)

    _traits = with_traits(multi_output=False)


def _refuse_underflow(problem: Problem, l1: float, l2: float) -> None:
    # No column's slope exceeds its deviation times that of y.
    keeps_tiny_columns_out = l1 > np.sqrt(problem.y_variances.max()) / LARGEST_VALUE
    problem.refuse_underflow(np.inf if keeps_tiny_columns_out else l2)


def _test_errors(problem: Problem, training: Problem, test: Array, coefs: Array) -> Array:
    """The weighted mean squared error of each row of ``coefs`` on the test rows."""
    sums = np.zeros(len(coefs))
    for block in row_blocks(len(test), len(coefs), fewest=256):
        rows = test[block]
        errors = project(problem.X[rows], training.centre, coefs, problem.threads)
        errors -= problem.y[rows] - training.y_centre
        sums += problem.shares[rows] @ np.square(errors, out=errors)
    means: Array = sums / problem.shares[test].sum()
    return means
