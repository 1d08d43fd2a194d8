"""What the regressors share: reading the problem, keeping its solution, and predicting."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np

from brisklearn._input.features import fit_matrix
from brisklearn._input.targets import check_targets, check_weights
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative, Values, check_real
from brisklearn.base import RegressorMixin
from brisklearn.linear_model._base import LinearModel
from brisklearn.linear_model._least_squares import Problem


def _check_penalties(name: str, values: Any) -> None:
    given = np.array(values, dtype=object, ndmin=1)
    if given.ndim != 1 or len(given) == 0:
        raise ParameterError(f"{name} must be a number or a list of numbers, got {values!r:.60}.")
    for value in given:
        check_real(name, value, 0)


Penalties = NonNegative | Annotated[Values, _check_penalties]


class SquaredErrorModel(RegressorMixin, LinearModel):
    """A linear regression that minimises the weighted squared error, and perhaps a penalty.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,), or (n_targets, n_features) for several targets
        The change of the prediction for one unit of each feature.
    intercept_ : float, or ndarray of shape (n_targets,) if it is fitted to a 2-D ``y``
        The prediction where all features are 0.
    """

    _traits = with_traits(multi_output=True)

    def predict(self, X: Data) -> Array:
        """The fitted values, of shape (n_samples,) or (n_samples, n_targets)."""
        return self._per_target(self._scores(self._read_queries(X)))

    def _per_target(self, values: Array) -> Array:
        return values[:, 0] if np.ndim(self.coef_) == 1 else values

    def _read_problem(self, X: Data, y: Data, sample_weight: Data) -> Problem:
        matrix = fit_matrix(self, X)
        targets = check_targets(y, len(matrix), two_d=self._traits().multi_output)
        weights, threads = check_weights(sample_weight, len(matrix)), thread_count(self.n_jobs)
        return Problem(matrix, targets, weights, self.fit_intercept, threads)

    def _keep(self, problem: Problem, coef: Array, intercepts: Array) -> None:
        """Store a row of ``coef`` and an intercept for each target, in scikit-learn's shapes."""
        if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
            raise ValueError("y is so large beside X that the coefficients overflow. Rescale them.")
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = problem.by_target(intercepts) if self.fit_intercept else np.float64(0)


class SignConstrainedModel(SquaredErrorModel):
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
