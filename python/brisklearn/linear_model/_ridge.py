"""Ridge regression, and the choice of its penalty."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._input.groups import group_codes
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Folds, NonNegative, Seed
from brisklearn._scoring.one_score import OneScoring, as_score
from brisklearn.base import BaseEstimator, RegressorMixin
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._left_out import left_out_errors
from brisklearn.linear_model._squared_error import LinearRegressor, Penalties, SignConstrained


class Ridge(SignConstrained):
    """Minimises the weighted sum of squared errors plus ``alpha * |w|²``.

    Parameters
    ----------
    alpha : a number of at least 0, or an array of shape (n_targets,)
        The strength of the penalty, for all targets or for each.
    max_iter
        The maximum number of iterations on a large sparse ``X``. Other input is solved directly.
    tol
        On a large sparse ``X``, stop once the relative error of ``coef_`` is provably below this.
    solver, random_state
        Accepted for compatibility, with no effect.

    Attributes
    ----------
    n_iter_ : int
        The number of iterations, which is 1 for a direct solution.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [0, 3, 6]).coef_.round(3).tolist()
    [1.5]
    """

    alpha: Penalties = 1.0
    _: KW_ONLY
    max_iter: Count | None = None
    tol: NonNegative = 1e-4
    solver: Literal["auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"] = "auto"
    random_state: Seed = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        problem = self._read_problem(X, y, sample_weight)
        alphas, n_targets = np.array(self.alpha, np.float64, ndmin=1), problem.y.shape[1]
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                f"alpha must be one number, or one for each of the {n_targets} targets; "
                f"got {len(alphas)}."
            )
        penalties = problem.penalties(alphas)
        problem.refuse_underflow(penalties.min())
        problem.tol, problem.max_iter = self.tol, self.max_iter
        solve = problem.solve_positive if self.positive else problem.solve
        with single_threaded_blas():
            self._keep(problem, *solve(penalties))
        self.n_iter_ = problem.n_steps
        return self


class RidgeCV(LinearRegressor):
    """``Ridge`` with the best of several penalties, by default judged by leaving out each row.

    Leaving one out needs no refits: one factorisation gives every row's error at every penalty.
    If ``fit`` is given ``groups``, it leaves out each group instead.

    Parameters
    ----------
    alphas : a list or an array of shape (n_alphas,)
        The strengths of the penalty to try. Without ``cv`` they must be above 0.
    scoring
        The name of a metric, or a scorer. By default the mean squared error when leaving one out,
        and R² with ``cv``.
    cv
        The splits on which to judge each penalty, instead of leaving one out.
    store_cv_results
        Keep ``cv_results_``. It needs ``cv=None``.
    alpha_per_target
        Choose a penalty for each target separately. It needs ``cv=None``.
    gcv_mode
        Accepted for compatibility, with no effect.

    Attributes
    ----------
    alpha_ : float, or with ``alpha_per_target`` an ndarray of shape (n_targets,)
        The penalty that scored best.
    best_score_ : float, or with ``alpha_per_target`` an ndarray of shape (n_targets,)
        Its score. Errors are negated, so that higher is better.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each left-out row's weighted squared error, or with ``scoring`` its prediction. Only with
        ``store_cv_results``.

    Examples
    --------
    >>> print(RidgeCV([0.01, 1, 100]).fit([[0], [1], [2], [3]], [0, 1, 2, 3]).alpha_)
    0.01
    """

    alphas: Penalties = (0.1, 1.0, 10.0)
    _: KW_ONLY
    scoring: OneScoring = None
    cv: Folds = None
    gcv_mode: Literal["auto", "svd", "eigen"] | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets]).

        With ``groups``, a label for each row, whole groups are left out, and a splitter gets them.
        """
        alphas = np.array(self.alphas, np.float64, ndmin=1)
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name) and self.cv is not None:
                raise ParameterError(f"{name}=True needs cv=None, which leaves out one row.")
        if self.cv is None and not alphas.all():
            raise ParameterError("alphas must be positive, unless cv is given.")
        problem = self._read_problem(X, y, sample_weight)
        problem.refuse_underflow(problem.penalty(alphas).min())
        forget(self, "cv_results_")
        with single_threaded_blas():
            if self.cv is None:
                scores, unit = self._leave_one_out(problem, alphas, groups)
            else:
                scores, unit = self._cross_validate(problem, alphas, groups), 1.0
            if np.isnan(best := np.fmax.reduce(scores)).any():
                raise ValueError("Every alpha scored NaN. Use larger folds, or another scoring.")
            chosen = alphas[(scores == best).argmax(axis=0)]
            with np.errstate(over="ignore"):
                best *= unit
            self._keep(problem, *problem.solve(problem.penalties(chosen)))
        self.alpha_ = chosen if len(chosen) > 1 else chosen[0]
        self.best_score_ = best if self.alpha_per_target and not problem.is_flat else best[0]
        return self

    def _leave_one_out(self, problem: Problem, alphas: Array, groups: Data) -> tuple[Array, float]:
        """A row of scores for each penalty, one for all targets or one for each; and their unit."""
        codes = group_codes(groups, len(problem.y))
        errors = left_out_errors(problem, problem.penalty(alphas), codes)
        unit = 1.0
        if self.scoring is None:
            # The weights' own size could make every score overflow or vanish.
            by_row = errors.reshape(len(errors), -1)
            means, variances = _core.column_moments(by_row, problem.shares, problem.threads)
            scores: Array = -(variances + means**2).reshape(errors.shape[1:]).T
            results, unit = errors, problem.total / len(errors)
            if self.store_cv_results:
                np.square(results, out=results)
                results *= (problem.shares * problem.total)[:, np.newaxis, np.newaxis]
            if not self.alpha_per_target:
                scores = scores.mean(axis=1, keepdims=True)
        else:
            results = problem.y[:, :, np.newaxis] - errors
            n_targets = problem.y.shape[1]
            given = problem.shares * problem.total if problem.is_weighted else None
            apart = self.alpha_per_target or n_targets == 1
            targets: list[Any] = list(range(n_targets)) if apart else [slice(None)]
            scores = np.array(
                [
                    [self._judge(_Echo(), each[:, t], problem.y[:, t], given) for t in targets]
                    for each in results.transpose(2, 0, 1)
                ]
            )
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if problem.is_flat else results
        return scores, unit

    def _cross_validate(self, problem: Problem, alphas: Array, groups: Data) -> Array:
        n_targets, scores = problem.y.shape[1], []
        for training, test in self._training_problems(self.cv, problem, groups)[1]:
            X, y = problem.X[test], problem.y[test, 0 if n_targets == 1 else slice(None)]
            weights = problem.shares[test] * problem.total if problem.is_weighted else None
            for alpha in alphas:
                model = Ridge(alpha, fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
                model.n_features_in_ = X.shape[1]
                model._keep(training, *training.solve(training.penalties(alpha)))
                scores.append(self._judge(model, X, y, weights))
        by_split = np.reshape(scores, (-1, len(alphas), 1))
        # A split with too few weighted rows for the metric says nothing about any alpha.
        is_scored = ~np.isnan(by_split).all(axis=(1, 2))
        means: Array = (by_split[is_scored] if is_scored.any() else by_split).mean(axis=0)
        return means

    def _judge(self, model: Any, X: Array, y: Array, weights: Array | None) -> float:
        from brisklearn.metrics import check_scoring

        options = {} if weights is None else {"sample_weight": weights}
        return as_score(check_scoring(model, self.scoring)(model, X, y, **options), "scoring")


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def fit(self, X: Array, y: Array) -> Self:
        return self

    def predict(self, X: Array) -> Array:
        return X
