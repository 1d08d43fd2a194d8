"""Ridge regression, and the choice of its penalty."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from brisklearn._base.fitting import store_parameters
from brisklearn._input.groups import group_codes
from brisklearn._runtime.checks import ParameterError, check_choice, check_flag
from brisklearn._runtime.fitted import forget
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import BaseEstimator, RegressorMixin
from brisklearn.linear_model._folds import check_penalties, training_problems
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._left_out import left_out_errors
from brisklearn.linear_model._regression import SquaredErrorModel

_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


def _solve(problem: Problem, alphas: Array) -> tuple[Array, Array]:
    """With a penalty for each target."""
    coef, intercepts = np.empty((len(alphas), problem.X.shape[1])), np.empty(len(alphas))
    for alpha in np.unique(alphas):
        targets = np.flatnonzero(alphas == alpha)
        coef[targets], intercepts[targets] = problem.solve(float(problem.penalty(alpha)), targets)
    return coef, intercepts


class Ridge(SquaredErrorModel):
    """Minimises the weighted sum of squared errors plus ``alpha * |w|²``.

    Parameters
    ----------
    alpha : float, or one for each target
    fit_intercept : bool
    positive : bool
        Allow no negative coefficient.
    copy_X, max_iter, tol, solver, random_state
        Accepted for compatibility; they have no effect, since the solution is direct.
    n_jobs

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for several targets
    intercept_ : float or ndarray of shape (n_targets,)

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [0, 3, 6]).coef_.round(3).tolist()
    [1.5]
    """

    alpha: Any
    solver: str
    positive: bool

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        alphas = check_penalties("alpha", self.alpha)
        check_choice("solver", self.solver, _SOLVERS)
        is_positive = check_flag("positive", self.positive)
        problem, _ = self._read_problem(X, y, sample_weight)
        n_targets = problem.y.shape[1]
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                f"alpha must be one number, or one for each of the {n_targets} targets; "
                f"got {len(alphas)}."
            )
        problem.refuse_underflow(problem.penalty(alphas).min())
        alphas = np.broadcast_to(alphas, n_targets)
        with single_threaded_blas():
            if is_positive:
                coef = problem.solve_positive(problem.penalty(alphas))
                intercepts = problem.intercepts(coef)
            else:
                coef, intercepts = _solve(problem, alphas)
        self._keep(coef, intercepts, is_flat=n_targets == 1)
        self.n_iter_ = 1
        return self


class RidgeCV(SquaredErrorModel):
    """``Ridge`` with the best of several penalties, by default judged by leaving out each row.

    Leaving one out needs no refits: one factorisation gives every row's error at every penalty.
    If ``fit`` is given ``groups``, it leaves out each group instead.

    Parameters
    ----------
    alphas : positive floats
    fit_intercept : bool
    scoring : the name of a metric, or a scorer, optional
        By default the mean squared error when leaving one out, and R² with ``cv``.
    cv : a number of folds, a splitter or a list of (train, test), optional
    store_cv_results, alpha_per_target : bool
        Keep ``cv_results_``; choose for each target apart. Both need ``cv=None``.
    gcv_mode
        Accepted for compatibility; it has no effect.
    n_jobs

    Attributes
    ----------
    alpha_, best_score_ : float, or with ``alpha_per_target`` one for each target
    cv_results_ : ndarray of shape (n_samples[, n_targets], n_alphas)
        Each left-out row's weighted squared error, or with ``scoring`` its prediction.
    coef_, intercept_

    Examples
    --------
    >>> RidgeCV([0.01, 1, 100]).fit([[0], [1], [2], [3]], [0, 1, 2, 3]).alpha_
    0.01
    """

    alphas: Any
    scoring: Any
    cv: Any
    gcv_mode: str | None
    store_cv_results: bool
    alpha_per_target: bool

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets]).

        With ``groups``, a label for each row, whole groups are left out, and a splitter gets them.
        """
        alphas = check_penalties("alphas", self.alphas)
        check_choice("gcv_mode", self.gcv_mode, (None, "auto", "svd", "eigen"))
        for name in ("store_cv_results", "alpha_per_target"):
            if check_flag(name, getattr(self, name)) and self.cv is not None:
                raise ParameterError(f"{name}=True needs cv=None, which leaves out one row.")
        if self.cv is None and not alphas.all():
            raise ParameterError("alphas must be positive, unless cv is given.")
        problem, _ = self._read_problem(X, y, sample_weight)
        problem.refuse_underflow(problem.penalty(alphas).min())
        n_targets, is_weighted = problem.y.shape[1], sample_weight is not None
        forget(self, "cv_results_")
        with single_threaded_blas():
            if self.cv is None:
                scores, unit = self._leave_one_out(problem, alphas, is_weighted, groups)
            else:
                scores, unit = self._cross_validate(problem, alphas, is_weighted, groups), 1.0
            if np.isnan(scores).all(axis=0).any():
                raise ValueError("Every alpha scored NaN. Use larger folds, or another scoring.")
            chosen, best = alphas[np.nanargmax(scores, axis=0)], np.nanmax(scores, axis=0)
            with np.errstate(over="ignore"):
                best *= unit
            self._keep(*_solve(problem, np.broadcast_to(chosen, n_targets)), n_targets == 1)
        self.alpha_ = chosen if len(chosen) > 1 else float(chosen[0])
        self.best_score_ = best if len(best) > 1 else float(best[0])
        return self

    def _leave_one_out(
        self, problem: Problem, alphas: Array, is_weighted: bool, groups: Data
    ) -> tuple[Array, float]:
        """A row of scores for each penalty, one for all targets or one for each; and their unit."""
        codes = group_codes(groups, len(problem.X))
        errors = left_out_errors(problem, problem.penalty(alphas), codes)
        weights, unit = problem.shares * problem.total, 1.0
        if self.scoring is None:
            results = np.square(errors, out=errors)
            # The weights' own size could make every score overflow or vanish.
            scores: Array = -np.tensordot(problem.shares, results, 1).T
            unit = problem.total / len(weights)
            if self.store_cv_results:
                results *= weights[:, np.newaxis, np.newaxis]
            if not self.alpha_per_target:
                scores = scores.mean(axis=1, keepdims=True)
        else:
            results = problem.y[:, :, np.newaxis] - errors
            n_targets, given = problem.y.shape[1], weights if is_weighted else None
            apart = self.alpha_per_target or n_targets == 1
            targets: list[Any] = list(range(n_targets)) if apart else [slice(None)]
            scores = np.array(
                [
                    [self._judge(_Echo(), each[:, t], problem.y[:, t], given) for t in targets]
                    for each in results.transpose(2, 0, 1)
                ]
            )
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if results.shape[1] == 1 else results
        return scores, unit

    def _cross_validate(
        self, problem: Problem, alphas: Array, is_weighted: bool, groups: Data
    ) -> Array:
        n_targets, scores = problem.y.shape[1], []
        for training, test in training_problems(self, self.cv, problem, groups)[1]:
            X, y = problem.X[test], problem.y[test, 0 if n_targets == 1 else slice(None)]
            weights = problem.shares[test] * problem.total if is_weighted else None
            for alpha in alphas:
                model = Ridge(alpha, fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
                model.n_features_in_ = X.shape[1]
                model._keep(*_solve(training, np.full(n_targets, alpha)), n_targets == 1)
                scores.append(self._judge(model, X, y, weights))
        by_split = np.reshape(scores, (-1, len(alphas), 1))
        # A split with too few weighted rows for the metric says nothing about any alpha.
        is_scored = ~np.isnan(by_split).all(axis=(1, 2))
        means: Array = (by_split[is_scored] if is_scored.any() else by_split).mean(axis=0)
        return means

    def _judge(self, model: Any, X: Array, y: Array, weights: Array | None) -> float:
        from brisklearn._scoring.one_score import as_score, refuse_several
        from brisklearn.metrics import check_scoring

        refuse_several(self.scoring, "RidgeCV")
        options = {} if weights is None else {"sample_weight": weights}
        return as_score(check_scoring(model, self.scoring)(model, X, y, **options), "scoring")


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def fit(self, X: Array, y: Array) -> Self:
        return self

    def predict(self, X: Array) -> Array:
        return X
