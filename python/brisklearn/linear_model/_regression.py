"""Ordinary least squares, with its standard errors and prediction intervals."""

from __future__ import annotations

from typing import Self

import numpy as np

from brisklearn._base.fitting import store_parameters
from brisklearn._input.features import fit_matrix
from brisklearn._input.targets import check_targets, check_weights
from brisklearn._numeric.design import project, row_blocks
from brisklearn._runtime.checks import check_flag, check_real
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn.linear_model._base import LinearRegressor
from brisklearn.linear_model._heavy_rows import heavy_row_errors
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._redundancy import TOLERANCE

_STATISTICS = ("rank_", "coef_stderr_", "intercept_stderr_", "residual_std_")
_PRIVATE_STATISTICS = ("_factor", "_centre", "_centre_leverage", "_freedom", "_total_weight")


def _trust_the_weights(state: State) -> None:
    if "_factor" in state:
        state["_heavy_rows"] = None


class SquaredErrorModel(LinearRegressor):
    fit_intercept: bool

    def _read_problem(
        self, X: Data, y: Data, sample_weight: Data, tolerance: float = TOLERANCE
    ) -> tuple[Problem, bool]:
        """The checked data, and whether ``y`` is one-dimensional."""
        fit_intercept = check_flag("fit_intercept", self.fit_intercept)
        matrix = fit_matrix(self, X)
        targets = check_targets(y, len(matrix), two_d=self._traits().multi_output)
        weights, threads = check_weights(sample_weight, len(matrix)), thread_count(self.n_jobs)
        columns = targets.reshape(len(matrix), -1)
        problem = Problem(matrix, columns, weights, fit_intercept, threads, tolerance)
        return problem, targets.ndim == 1

    _traits = with_traits(multi_output=True)


class LinearRegression(SquaredErrorModel):
    """Least squares for one target or several, whatever the columns' offsets and units.

    A column counts as redundant if the others give it to within the rounding of the data. Of the
    equally good solutions that there then are, ``coef_`` is the shortest.

    Parameters
    ----------
    fit_intercept : bool
    positive : bool
        Allow no negative coefficient. Such a fit has only ``coef_`` and ``intercept_``.
    tol : float
        A column that the others give to within this share of its deviation (200 times it for
        float32 values) may be only rounding, and is tested for that. With 0, only the rounding
        that the values themselves show counts.
    copy_X
        Accepted for compatibility; ``X`` is never changed.
    n_jobs

    Attributes
    ----------
    coef_, coef_stderr_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_, intercept_stderr_ : float or ndarray of shape (n_targets,)
        Standard errors assume independent noise, of a variance inverse to each row's weight. They
        are NaN if no row is to spare.
    residual_std_ : float or ndarray of shape (n_targets,)
        The estimated noise of a row of average weight.
    rank_ : int
        The rank of the centred ``X``.

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 4, 8])
    >>> model.coef_.round(2).tolist(), model.coef_stderr_.round(2).tolist()
    ([2.2], [0.42])
    >>> [bound.round(1).tolist() for bound in model.predict_interval([[4]], level=0.8)]
    [[6.7], [12.3]]
    """

    positive: bool
    tol: float
    _heavy_rows: tuple[Array, Array, float] | None
    _upgrades = (_trust_the_weights,)

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        is_positive = check_flag("positive", self.positive)
        problem, is_flat = self._read_problem(X, y, sample_weight, check_real("tol", self.tol, 0))
        problem.refuse_underflow(0)
        n_targets = problem.y.shape[1]
        with single_threaded_blas():
            if is_positive:
                forget(self, *_STATISTICS, *_PRIVATE_STATISTICS, "_heavy_rows")
                coef = problem.solve_positive(np.zeros(n_targets))
                intercepts = problem.intercepts(coef)
            else:
                inverse = problem.inverse()
                coef, intercepts, squares = problem.solve_with(inverse, 0, np.arange(n_targets))
                if squares is None:
                    squares = problem.mean_squared_residuals(coef)
                self._keep_statistics(problem, inverse.factor, squares, is_flat)
                self._heavy_rows = heavy_row_errors(problem, inverse.factor, coef)
        self._keep(coef, intercepts, is_flat)
        return self

    def _keep_statistics(
        self, problem: Problem, factor: Array, mean_squares: Array, is_flat: bool
    ) -> None:
        n_rows = problem.n_counted
        self.rank_ = factor.shape[1]
        self._freedom = n_rows - self.rank_ - problem.fit_intercept
        self._factor = np.ascontiguousarray(factor.T / np.sqrt(n_rows))
        self._centre, self._centre_leverage = problem.centre, problem.fit_intercept / n_rows
        self._total_weight = problem.total
        noise = np.sqrt(mean_squares * n_rows / (self._freedom or np.nan))
        of_coef = np.outer(noise, np.linalg.norm(self._factor, axis=0))
        of_intercept = noise * np.sqrt(self._leverage(np.zeros((1, len(factor)))))
        self.coef_stderr_ = of_coef[0] if is_flat else of_coef
        self.intercept_stderr_ = float(of_intercept[0]) if is_flat else of_intercept
        self.residual_std_ = float(noise[0]) if is_flat else noise

    def _leverage(self, matrix: Array) -> Array:
        """The variance of each row's fitted value, in units of the noise's."""
        leverage: Array = self._centre_leverage + self._squared_lengths(matrix, self._factor, 0.0)
        return leverage

    def _squared_lengths(self, matrix: Array, directions: Array, shift: Array | float) -> Array:
        squares, threads = np.zeros(len(matrix)), thread_count(self.n_jobs)
        for rows in row_blocks(len(matrix), len(directions), 4096) if len(directions) else ():
            along = project(matrix[rows], self._centre, directions, threads) + shift
            squares[rows] = np.einsum("ij,ij->i", along, along)
        return squares

    @property
    def singular_(self) -> Array:
        """The ``rank_`` singular values of the centred, weighted ``X``, computed on demand."""
        check_fitted(self)
        with single_threaded_blas():
            inverses = np.linalg.svd(self._factor, compute_uv=False)[::-1]
        n_rows = self._freedom + self.rank_ + (self._centre_leverage > 0)
        values: Array = np.sqrt(self._total_weight / n_rows) / inverses
        return values

    @available_if(lambda self: not self.positive, "Intervals need positive=False.")
    def predict_interval(self, X: Data, *, level: float = 0.95) -> tuple[Array, Array]:
        """Bounds that hold a new observation, of average weight, with probability ``level``.

        Where a few heavy rows carry the fit and are no more precise than the others, the bounds
        widen to allow for that.
        """
        from scipy.special import stdtrit

        tail = (1 - check_real("level", level, 0, 1, "()")) / 2
        matrix = self._read_queries(X)
        if self._freedom == 0:
            raise ValueError(
                "The fit had as many free coefficients as rows, so the noise is unknown. "
                "Use more rows or fewer columns."
            )
        multiples = -stdtrit(self._freedom, tail) * np.sqrt(1 + self._leverage(matrix))
        middle, reach = self._scores(matrix), np.outer(multiples, self.residual_std_)
        if self._heavy_rows is not None:
            errors, noise, freedom = self._heavy_rows
            variances = 1 + self._squared_lengths(matrix, errors[:, :-1], errors[:, -1])
            reach = np.maximum(reach, np.outer(-stdtrit(freedom, tail) * np.sqrt(variances), noise))
        return self._per_target(middle - reach), self._per_target(middle + reach)
