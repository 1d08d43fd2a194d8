"""What the regressors share: reading and splitting a problem, keeping its fit, and predicting."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np

from brisklearn._base.linear import LinearModel
from brisklearn._input.features import fit_matrix
from brisklearn._input.groups import group_codes
from brisklearn._input.targets import check_targets, check_weights
from brisklearn._meta.folds import splits_for
from brisklearn._numeric.spread import SpreadTable
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative, Values, check_real
from brisklearn.base import RegressorMixin
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._sparse_problem import problem_of
from brisklearn.linear_model._spread_problem import SpreadProblem
from brisklearn.linear_model._spread_rows import SpreadRows


def _check_penalties(name: str, values: Any) -> None:
    given = np.array(values, dtype=object, ndmin=1)
    if given.ndim != 1 or len(given) == 0:
        raise ParameterError(f"{name} must be a number or a list of numbers, got {values!r:.60}.")
    for value in given:
        check_real(name, value, 0)


Penalties = NonNegative | Annotated[Values, _check_penalties]
_Split = tuple[Array, Array]
_DEFAULT_FOLDS = 5


class LinearRegressor(RegressorMixin, LinearModel):
    """A linear regression that minimises the weighted squared error, and perhaps a penalty.

    ``X`` may be sparse.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for several targets
        The change of the prediction for one unit of each feature.
    intercept_ : float, or ndarray of shape (n_targets,) if it is fitted to a 2-D ``y``
        The prediction where all features are 0.
    """

    _traits = with_traits(multi_output=True, sparse=True)

    def predict(self, X: Data) -> Array:
        """The fitted values, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._per_target(self._scores(self._rows_to_score(X)))

    def _per_target(self, values: Array) -> Array:
        return values[:, 0] if np.ndim(self.coef_) == 1 else values

    def _read_problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        if isinstance(X, SpreadTable):
            return SpreadProblem(SpreadRows(X), X.has_flat_targets, self.fit_intercept)
        matrix = fit_matrix(self, X, sparse=True)
        targets = check_targets(y, matrix.shape[0], two_d=self._traits().multi_output)
        weights, threads = check_weights(sample_weight, len(targets)), thread_count(self.n_jobs)
        return problem_of(matrix, targets, weights, self.fit_intercept, threads)

    def _training_problems(
        self, cv: Any, problem: Problem, groups: Data
    ) -> tuple[int | None, Iterator[tuple[Problem, Array]]]:
        """The number of splits, if known; and of each, its training problem and its test rows.

        Folds of our own making all have weight. Other splits are skipped if a side has none.
        """
        X, y = problem.X, problem.y[:, 0] if problem.y.shape[1] == 1 else problem.y
        codes = group_codes(groups, len(y))
        if not (cv is None or isinstance(cv, int)):
            splits = splits_for(cv, self, X, y, groups)
            return splits.count, _each_split(splits, problem)

        def folds_of(rows: Array) -> tuple[int | None, Iterator[_Split]]:
            keys, count = None if codes is None else codes[rows], cv or _DEFAULT_FOLDS
            # Only a number that the user chose for these very rows is refused as too large.
            if len(rows) < len(y) or (cv is None and keys is not None):
                count = min(count, max(len(np.unique(rows if keys is None else keys)), 2))
            splits = splits_for(count, self, rows, None, keys)
            return splits.count, ((rows[train], rows[test]) for train, test in splits)

        rows = np.arange(len(y))
        if problem.n_counted < len(y) and not all(map(problem.has_weight, folds_of(rows)[1])):
            rows = np.flatnonzero(problem.shares)
        count, folds = folds_of(rows)
        return count, _each_split(folds, problem)

    def _keep(self, problem: Problem, coef: Array, intercepts: Array) -> None:
        """Store a row of ``coef`` and an intercept for each target, in scikit-learn's shapes."""
        if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
            raise ValueError("y is so large beside X that the coefficients overflow. Rescale them.")
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = problem.by_target(intercepts) if self.fit_intercept else np.float64(0)


class SignConstrained(LinearRegressor):
    """One that can keep its coefficients from being negative.

    Parameters
    ----------
    positive
        Allow no negative coefficient.
    copy_X
        Accepted for compatibility, with no effect. ``X`` is never changed.
    """

    _: KW_ONLY
    positive: bool = False
    copy_X: bool = True


def _each_split(splits: Iterable[_Split], problem: Problem) -> Iterator[tuple[Problem, Array]]:
    X, y = problem.X, problem.y[:, 0] if problem.is_flat else problem.y
    is_any_used = False
    for train, test in filter(problem.has_weight, splits):
        weights, is_any_used = problem.shares[train] * problem.total, True
        yield problem_of(X[train], y[train], weights, problem.fit_intercept, problem.threads), test
    if not is_any_used:
        raise ValueError(
            "In every split of cv, the training rows or the test rows all have a sample_weight of "
            "zero. Split the rows that have weight, or give cv a number of folds."
        )
