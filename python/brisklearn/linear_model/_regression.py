"""Ordinary least squares, with its standard errors and prediction intervals."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from brisklearn._numeric.design import squared_lengths, triangular_factor
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.stored import State
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._runtime.valid import NonNegative, ProperShare, checked
from brisklearn.linear_model._columns import with_columns
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._squared_error import SignConstrained
from brisklearn.linear_model._weighted_table import WeightedTable

_STATISTICS = ("rank_", "coef_stderr_", "intercept_stderr_", "residual_std_")
_PRIVATE_STATISTICS = ("_factor", "_centre", "_centre_leverage", "_freedom", "_total_weight")
# Uneven weights matter if they add this share to the variance of a new row's error.
_MATERIAL = 0.01
# The logarithm of the likelihood ratio at which equal noise is believed.
_DECISIVE = 5
# With less than this share of the usual slack, the heavy rows' residuals cannot show their noise.
_LEAST_SLACK = 0.25
_WHY_NO_STATISTICS = (
    "a fit with positive=True has none, nor has one to a sparse X that is too large to factorise. "
    "For the latter, use fewer features, or pass X.toarray() if that fits in memory"
)


def _trust_the_weights(state: State) -> None:
    if "_factor" in state:
        state["_heavy_rows"] = None


class LinearRegression(SignConstrained):
    """Least squares for one target or several, whatever the columns' offsets and units.

    A feature counts as redundant if it is a linear combination of the others, up to rounding error.
    Many solutions are then equally good, and ``coef_`` is the one of minimum norm.

    A sparse ``X`` that is too large to factorise is solved by iterating, and such a fit has only
    ``coef_`` and ``intercept_``.

    Parameters
    ----------
    positive
        Allow no negative coefficient. Such a fit has only ``coef_`` and ``intercept_``.
    tol
        If the other features reproduce a feature to within this fraction of its standard deviation
        (200 times as much for float32), the difference is tested for being mere rounding error.
        With 0, only the precision of the values themselves decides.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for a 2-D ``y``
    coef_stderr_ : ndarray of the shape of ``coef_``
        The standard errors of the coefficients. They assume independent noise, with a variance
        inversely proportional to the sample weight, and are NaN if no degrees of freedom are left.
    intercept_stderr_ : float or ndarray of shape (n_targets,)
        The standard error of the intercept.
    residual_std_ : float or ndarray of shape (n_targets,)
        The estimated standard deviation of the noise, for a sample of average weight.
    rank_ : int
        The rank of the centred ``X``.
    singular_ : ndarray of shape (rank_,)
        The singular values of the centred, weighted ``X``.

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 4, 8])
    >>> model.coef_.round(2).tolist(), model.coef_stderr_.round(2).tolist()
    ([2.2], [0.42])
    >>> [bound.round(1).tolist() for bound in model.predict_interval([[4]], level=0.8)]
    [[6.7], [12.3]]
    """

    _: KW_ONLY
    tol: NonNegative = 1e-6

    _upgrades = (_trust_the_weights,)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, (n_samples, n_features), and ``y``, (n_samples[, n_targets])."""
        problem = self._read_problem(X, y, sample_weight)
        problem.tolerance, n_targets = self.tol, problem.y.shape[1]
        problem.refuse_underflow(0)
        with single_threaded_blas():
            if self.positive or not problem.affords_inverse():
                forget(self, *_STATISTICS, *_PRIVATE_STATISTICS, "_heavy_rows")
                solve = problem.solve_positive if self.positive else problem.solve
                coef, intercepts = solve(np.zeros(n_targets))
            elif exact := problem.through_every_row():
                coef, intercepts, factor = exact
                self._keep_statistics(problem, factor, np.zeros(n_targets))
                self._heavy_rows = None
            else:
                inverse = problem.inverse()
                coef, intercepts, squares = problem.solve_with(inverse, 0, np.arange(n_targets))
                if squares is None:
                    squares = problem.summed(WeightedTable.mean_squares, coef)
                self._keep_statistics(problem, inverse.factor, squares)
                self._heavy_rows = _heavy_row_errors(problem, inverse.factor, coef)
        self._keep(problem, coef, intercepts)
        # Alone among scikit-learn's regressors, this keeps the axis of a single column of y.
        self.coef_ = problem.by_target(coef)
        return self

    def _keep_statistics(self, problem: Problem, factor: Array, mean_squares: Array) -> None:
        n_rows = problem.n_counted
        self.rank_ = factor.shape[1]
        self._freedom = n_rows - self.rank_ - problem.fit_intercept
        self._factor = np.ascontiguousarray(factor.T / np.sqrt(n_rows))
        self._centre, self._centre_leverage = problem.centre, problem.fit_intercept / n_rows
        self._total_weight = problem.total
        noise = np.sqrt(mean_squares * n_rows / (self._freedom or np.nan))
        lengths, at_origin = np.zeros(len(problem.centre)), 0.0
        # With no row to spare there are no errors, and only the factor's singular values matter.
        if self._freedom:
            lengths = np.sqrt(np.einsum("ij,ij->j", self._factor, self._factor))
            at_origin = self._centre_leverage + np.square(self._factor @ problem.centre).sum()
        self.coef_stderr_ = problem.by_target(np.outer(noise, lengths))
        self.intercept_stderr_ = problem.by_target(noise * np.sqrt(at_origin))
        self.residual_std_ = problem.by_target(noise)

    def _leverage(self, matrix: Rows) -> Array:
        """The variance of each row's fitted value, in units of the noise's."""
        squares = squared_lengths(matrix, self._centre, self._factor, thread_count(self.n_jobs))
        return self._centre_leverage + squares

    def __getattr__(self, name: str) -> Any:
        if name in _STATISTICS and "coef_" in vars(self):
            raise AttributeError(f"{name} is not available: {_WHY_NO_STATISTICS}.")
        return object.__getattribute__(self, name)

    @property
    def singular_(self) -> Array:
        """The ``rank_`` singular values of the centred, weighted ``X``, computed on demand."""
        check_fitted(self)
        if not hasattr(self, "_factor"):
            raise AttributeError(f"singular_ is not available: {_WHY_NO_STATISTICS}.")
        with single_threaded_blas():
            inverses = np.linalg.svd(self._factor, compute_uv=False)[::-1]
        n_rows = self._freedom + self.rank_ + (self._centre_leverage > 0)
        values: Array = np.sqrt(self._total_weight / n_rows) / inverses
        return values

    @available_if(lambda self: not self.positive, "Intervals need positive=False.")
    @checked
    def predict_interval(self, X: Data, *, level: ProperShare = 0.95) -> tuple[Array, Array]:
        """Bounds that hold a new observation, of average weight, with probability ``level``.

        If a few heavily weighted samples dominate the fit and are no more precise than the others,
        the bounds widen to allow for that.
        """
        from scipy.special import stdtrit

        matrix, tail = self._read_queries(X), (1 - level) / 2
        if not hasattr(self, "_factor"):
            raise ValueError(f"predict_interval needs standard errors, but {_WHY_NO_STATISTICS}.")
        if self._freedom == 0:
            raise ValueError(
                "The fit had as many free coefficients as rows, so the noise is unknown. "
                "Use more rows or fewer columns."
            )
        multiples = -stdtrit(self._freedom, tail) * np.sqrt(1 + self._leverage(matrix))
        middle, reach = self._scores(matrix), np.outer(multiples, self.residual_std_)
        if self._heavy_rows is not None:
            errors, noise, freedom = self._heavy_rows
            directions, shift, threads = errors[:, :-1], errors[:, -1], thread_count(self.n_jobs)
            variances = 1 + squared_lengths(matrix, self._centre, directions, threads, shift)
            reach = np.maximum(reach, np.outer(-stdtrit(freedom, tail) * np.sqrt(variances), noise))
        return self._per_target(middle - reach), self._per_target(middle + reach)


def _heavy_row_errors(
    problem: Problem, factor: Array, coef: Array
) -> tuple[Array, Array, float] | None:
    """The errors where weights mean importance, not precision.

    The fit then rests on its few heavy rows. It passes close to them, which hides their noise, and
    it is less certain than the number of rows suggests.

    None unless heavy rows matter, and their noise is as large as the others' or is hidden.
    Otherwise it returns E, for which |E [x - centre, 1]|² is a fitted value's variance in units of
    the noise's; each target's noise, or 0 if its heavy rows are more precise; and the degrees of
    freedom of that.
    """
    n_rows, rank = problem.n_counted, factor.shape[1]
    n_free = rank + problem.fit_intercept
    if n_free == n_rows or (n_free + 2) * (problem.squared_shares - 1 / n_rows) < _MATERIAL:
        return None
    sums = problem.summed(_sums_with_slack, np.ascontiguousarray(factor.T), coef)
    n_kept, log_weights, squares, weighted_squares, slack, heavy_slack = sums
    if n_kept == 0:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.log(weighted_squares / squares) - log_weights / n_kept
    is_equal = n_kept / 2 * log_ratios > _DECISIVE
    is_equal |= slack < _LEAST_SLACK * (1 - n_free / n_rows)
    if not is_equal.any():
        return None
    noise = np.sqrt(weighted_squares / slack) * is_equal
    freedom = max(slack**2 / heavy_slack, 1)

    whitening = np.zeros((len(factor) + 1, rank + 1))
    whitening[:-1, :-1] = factor * problem.deviations[:, np.newaxis]
    whitening[-1, -1] = problem.fit_intercept
    scale = np.append(problem.scale, 1)
    root = problem.stacked(_triangle_of_heavy_rows, scale)
    return root @ whitening @ whitening.T * scale, noise, float(freedom)


def _sums_with_slack(table: WeightedTable, directions: Array, coef: Array) -> tuple[Any, ...]:
    """Over the rows whose residuals the fit leaves some freedom."""
    shares = table.shares
    slack = 1 - shares * table.fit_intercept
    slack -= shares * squared_lengths(table.X, table.centre, directions, table.threads)
    squares = (table.centred_y - table.along(coef)) ** 2
    kept = np.flatnonzero((shares > 0) & (slack > 1e-12))
    weights, slack, squares = shares[kept], slack[kept], squares[kept]
    plain = len(kept), np.log(weights).sum(), squares.sum(axis=0)
    return *plain, weights @ squares, weights @ slack, weights**2 @ slack


def _triangle_of_heavy_rows(table: WeightedTable, scale: Array) -> Array:
    rows = with_columns(table.X, np.ones((len(table.shares), 1), table.X.dtype))
    return triangular_factor(rows, np.append(table.centre, 0), scale, table.shares**2)
