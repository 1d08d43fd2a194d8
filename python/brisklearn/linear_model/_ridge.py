"""Ridge regression, and the choice of its penalty."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from brisklearn._design import project, refuse_tiny_columns, row_blocks
from brisklearn._estimator import atomic, forget, store_parameters
from brisklearn._memory import require_memory
from brisklearn._parameters import ParameterError, check_choice, check_flag
from brisklearn._threads import single_threaded_blas
from brisklearn._typing import Array, Data, Seed
from brisklearn.base import BaseEstimator, RegressorMixin
from brisklearn.linear_model._folds import check_penalties, training_problems
from brisklearn.linear_model._least_squares import WORST_CONDITION, Problem, orthogonal_columns
from brisklearn.linear_model._regression import SquaredErrorModel

_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


def _solve(problem: Problem, alphas: Array) -> tuple[Array, Array]:
    """With a penalty for each target."""
    coef, intercepts = np.empty((len(alphas), problem.X.shape[1])), np.empty(len(alphas))
    for alpha in np.unique(alphas):
        targets = np.flatnonzero(alphas == alpha)
        coef[targets], intercepts[targets] = problem.solve(alpha / problem.total, targets)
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

    @atomic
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
        if not alphas.all():
            refuse_tiny_columns(problem.X, problem.centre, problem.variances)
        alphas = np.broadcast_to(alphas, n_targets)
        with single_threaded_blas():
            if is_positive:
                coef = problem.solve_positive(alphas / problem.total)
                intercepts = problem.intercepts(coef)
            else:
                coef, intercepts = _solve(problem, alphas)
        self._keep(coef, intercepts, is_flat=n_targets == 1)
        self.n_iter_ = 1
        return self


class RidgeCV(SquaredErrorModel):
    """``Ridge`` with the best of several penalties, by default judged by leaving out each row.

    Leaving one out needs no refits: one factorisation gives every row's error at every penalty.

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

    @atomic
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        alphas = check_penalties("alphas", self.alphas)
        check_choice("gcv_mode", self.gcv_mode, (None, "auto", "svd", "eigen"))
        for name in ("store_cv_results", "alpha_per_target"):
            if check_flag(name, getattr(self, name)) and self.cv is not None:
                raise ParameterError(f"{name}=True needs cv=None, which leaves out one row.")
        if self.cv is None and not alphas.all():
            raise ParameterError("alphas must be positive, unless cv is given.")
        problem, _ = self._read_problem(X, y, sample_weight)
        n_targets, is_weighted = problem.y.shape[1], sample_weight is not None
        forget(self, "cv_results_")
        with single_threaded_blas():
            judge = self._leave_one_out if self.cv is None else self._cross_validate
            scores = judge(problem, alphas, is_weighted)
            if np.isnan(scores).all(axis=0).any():
                raise ValueError("Every alpha scored NaN. Use larger folds, or another scoring.")
            chosen, best = alphas[np.nanargmax(scores, axis=0)], np.nanmax(scores, axis=0)
            self._keep(*_solve(problem, np.broadcast_to(chosen, n_targets)), n_targets == 1)
        self.alpha_ = chosen if len(chosen) > 1 else float(chosen[0])
        self.best_score_ = best if len(best) > 1 else float(best[0])
        return self

    def _leave_one_out(self, problem: Problem, alphas: Array, is_weighted: bool) -> Array:
        """A row of scores for each penalty: one for all targets, or one for each."""
        errors = _left_out_errors(problem, alphas / problem.total)
        weights = problem.shares * problem.total
        if self.scoring is None:
            results = np.square(errors, out=errors)
            results *= weights[:, np.newaxis, np.newaxis]
            scores: Array = -results.mean(axis=0).T
            if not self.alpha_per_target:
                scores = scores.mean(axis=1, keepdims=True)
        else:
            results = problem.y[:, :, np.newaxis] - errors
            n_targets, given = problem.y.shape[1], weights if is_weighted else None
            apart = self.alpha_per_target or n_targets == 1
            groups: list[Any] = list(range(n_targets)) if apart else [slice(None)]
            scores = np.array(
                [
                    [self._judge(_Echo(), each[:, g], problem.y[:, g], given) for g in groups]
                    for each in results.transpose(2, 0, 1)
                ]
            )
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if results.shape[1] == 1 else results
        return scores

    def _cross_validate(self, problem: Problem, alphas: Array, is_weighted: bool) -> Array:
        n_targets, scores = problem.y.shape[1], []
        for training, test in training_problems(self, self.cv, problem)[1]:
            X, y = problem.X[test], problem.y[test, 0 if n_targets == 1 else slice(None)]
            weights = problem.shares[test] * problem.total if is_weighted else None
            for alpha in alphas:
                model = Ridge(alpha, fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
                model.n_features_in_ = X.shape[1]
                model._keep(*_solve(training, np.full(n_targets, alpha)), n_targets == 1)
                scores.append(self._judge(model, X, y, weights))
        means: Array = np.reshape(scores, (-1, len(alphas), 1)).mean(axis=0)
        return means

    def _judge(self, model: Any, X: Array, y: Array, weights: Array | None) -> float:
        from brisklearn.metrics import check_scoring
        from brisklearn.model_selection._scoring import as_score, refuse_several

        refuse_several(self.scoring, "RidgeCV")
        options = {} if weights is None else {"sample_weight": weights}
        return as_score(check_scoring(model, self.scoring)(model, X, y, **options), "scoring")


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def fit(self, X: Array, y: Array) -> Self:
        return self

    def predict(self, X: Array) -> Array:
        return X


def _left_out_errors(problem: Problem, penalties: Array) -> Array:
    """Each row's error under the fit to all others, of shape (n_rows, n_targets, n_penalties).

    It is the row's residual over one minus its leverage. Both are taken as what least squares
    leaves plus what the penalty gives back, since the differences would cancel at small penalties.
    """
    n_rows, n_targets = problem.y.shape
    if problem.n_counted < 2:
        raise ValueError("Leaving one row out needs two rows with weight, but n_samples=1.")
    require_memory(
        16 * problem.y.size * len(penalties),
        f"The errors of {n_rows:,} rows at {len(penalties):,} alphas",
        "Try fewer alphas, or give cv.",
    )
    factor, inverse_variances = _principal_factor(problem)
    given_back = np.outer(inverse_variances, penalties)
    given_back /= 1 + given_back
    solution = problem.covariances_with_y @ factor
    lost = (solution[:, np.newaxis] * given_back.T).reshape(n_targets * len(penalties), -1)
    errors = np.empty((n_rows, n_targets, len(penalties)))
    directions = np.ascontiguousarray(factor.T)
    least_slack = max(1e-9, 10 * _leverage_error(problem, factor))
    for rows in row_blocks(n_rows, len(directions) + len(lost), fewest=1024):
        white = project(problem.X[rows], problem.centre, directions, problem.threads)
        shares, squares = problem.shares[rows, np.newaxis], white**2
        residuals = problem.centred_y[rows] - white @ solution.T
        slack = 1 - shares * (problem.fit_intercept + squares.sum(axis=1, keepdims=True))
        # Least squares passes through a row that has a direction to itself.
        is_free = slack > least_slack
        numerators = (white @ lost.T).reshape(len(white), n_targets, -1)
        numerators += (residuals * is_free)[:, :, np.newaxis]
        divisors = slack * is_free + shares * (squares @ given_back)
        errors[rows] = numerators / divisors[:, np.newaxis]
    return errors


def _leverage_error(problem: Problem, factor: Array) -> float:
    """How far the whitened rows' covariance is from a projection, seen on a few random vectors."""

    def covariance_times(vectors: Array) -> Array:
        scores = project(problem.X, problem.centre, vectors @ factor.T, problem.threads)
        products: Array = (problem.design.combine_rows(scores) * problem.deviations) @ factor
        return products

    once = covariance_times(np.random.default_rng(0).normal(size=(4, factor.shape[1])))
    return float(np.linalg.norm(covariance_times(once) - once, axis=1).max())


def _principal_factor(problem: Problem) -> tuple[Array, Array]:
    """Principal axes as columns, each over its deviation, and their inverse variances."""
    from scipy.linalg import eigh

    if problem.is_wide:
        rows = problem.weighted_rows()[0]
        variances, vectors = eigh(problem.invertible_row_products(rows), driver="evd")
        if variances[0] * WORST_CONDITION**0.5 > variances[-1]:
            # The null vector of the centring meets no row, and so gives a column of zeros.
            return rows.T @ (vectors / variances), 1 / variances
    factor = problem.inverse().factor
    return orthogonal_columns(factor if factor.size else np.zeros((len(factor), 1)))
