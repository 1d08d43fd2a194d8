"""Mixtures of linear experts (Jacobs, Jordan, Nowlan and Hinton, 1991)."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Self

import numpy as np

from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.targets import check_labels, check_targets, learn_classes
from brisklearn._numeric.moments import column_moments
from brisklearn._numeric.outliers import outlier_bounds
from brisklearn._numeric.rounding import divisor_for
from brisklearn._runtime.errors import warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, NonNegative, Positive, Seed, Verbose
from brisklearn._trees.ensemble import require_room_for_shares
from brisklearn.base import BaseEstimator, RegressorMixin
from brisklearn.ensemble._experts import Classifications, Mixture, Regressions, log_softmax
from brisklearn.ensemble._members import Plurality
from brisklearn.exceptions import ConvergenceWarning

_FEWEST_FOR_BULK = 20


def _tamed(matrix: Array) -> Array:
    """With any cell that lies far beyond the bulk of its column pulled in."""
    if len(matrix) < _FEWEST_FOR_BULK:
        return matrix
    tame: Array = np.clip(matrix, *outlier_bounds(matrix))
    return tame


def _mean_and_scale(matrix: Array, tame: Array) -> tuple[Array, Array]:
    """Those of the bulk, so that a far cell does not squeeze the rest into a constant."""
    moments = column_moments(tame)
    # The far cell's square must stay finite.
    least = np.abs(matrix).max(axis=0).astype(np.float64) * 1e-100
    return moments.mean, np.maximum(divisor_for(moments.deviation, moments.mean), least)


class _MixtureOfExperts(BaseEstimator):
    """Linear models, and a softmax gate that weighs them for each row.

    Parameters
    ----------
    n_experts
        The number of linear models.
    alpha
        The L2 penalty on the standardised weights of the gate and the experts. A larger one
        softens the boundaries between regions.
    n_init
        The number of random starts, of which the best is kept.
    max_iter
        The maximum number of iterations for each start.
    tol
        A start ends once a step adds no more than this to the objective.

    Attributes
    ----------
    gate_coef_ : ndarray of shape (n_experts, n_features)
        The gate's slopes. Like all the weights, they are in the data's own units.
    gate_intercept_ : ndarray of shape (n_experts,)
        The gate's intercepts.
    objective_curve_ : ndarray of shape (n_iter_,)
        The penalised log-likelihood per row, after each step of the best start.
    n_iter_ : int
        The number of those steps.
    n_features_in_, feature_names_in_
    """

    n_experts: Count = 2
    _: KW_ONLY
    alpha: Positive = 0.01
    n_init: Count = 5
    max_iter: Count = 200
    tol: NonNegative = 1e-4
    random_state: Seed = None
    verbose: Verbose = False

    def _fit_mixture(
        self, kind: type[Mixture], matrix: Array, y: Array, *n_classes: int, room: float = 1.0
    ) -> Mixture:
        """The best start. ``room``, about how much the objective can gain, is ``tol``'s unit."""
        n_experts, n_init, max_iter = self.n_experts, self.n_init, self.max_iter
        rng = np.random.default_rng(draw_seed(self.random_state))
        if n_experts > len(matrix):
            raise ValueError(f"n_experts={n_experts} must not exceed n_samples = {len(matrix)}.")
        tame = _tamed(matrix)
        self._mean, self._scale = _mean_and_scale(matrix, tame)
        design, is_usual = self._design(matrix), (tame == matrix).all(axis=1)
        tame = design if is_usual.all() else self._design(tame)
        # A far row that had a share in every expert from the start would flatten them all.
        starts_with = is_usual | (is_usual.mean() < 0.5)
        runs = []
        with single_threaded_blas(), progress_bar(self.verbose, n_init, "Experts", "start") as bar:
            for _ in range(n_init):
                run = kind(design, tame, y, self.alpha, n_experts, *n_classes)
                run.climb(run.random_shares(rng) * starts_with[:, None], max_iter, self.tol * room)
                runs.append(run)
                bar.update()
        best = max(runs, key=lambda run: run.curve[-1])
        if not best.has_converged:
            warn(ConvergenceWarning, f"The likelihood was still rising at max_iter={max_iter}.")
        self._gate, self._weights = best.gate, best.weights
        self.gate_coef_, self.gate_intercept_ = self._in_given_units(best.gate)
        self.objective_curve_, self.n_iter_ = np.array(best.curve), len(best.curve)
        return best

    def _design(self, matrix: Array) -> Array:
        return np.column_stack([(matrix - self._mean) / self._scale, np.ones(len(matrix))])

    def _in_given_units(self, weights: Array) -> tuple[Array, Array]:
        slopes = weights[..., :-1] / self._scale
        return slopes, weights[..., -1] - (slopes * self._mean).sum(axis=-1)

    def _gated(self, matrix: Array) -> tuple[Array, Array]:
        design = self._design(matrix)
        with single_threaded_blas():
            return design, np.exp(log_softmax(design, self._gate))

    def gate_proba(self, X: Data) -> Array:
        """The weight of each expert in each row's prediction, of shape (n_samples, n_experts)."""
        return self._gated(predict_matrix(self, X))[1]


class MixtureOfExpertsRegressor(RegressorMixin, _MixtureOfExperts):
    """Linear regressions that each serve one region, and a softmax gate that learns the regions.

    It is fitted by expectation-maximisation, on columns and targets that it standardises itself.
    Extreme values of a feature do not affect that scaling, and are pulled in towards the other
    values while the gate is fitted.

    Attributes
    ----------
    coef_ : ndarray of shape (n_experts, n_features)
        Each expert's slopes.
    intercept_ : ndarray of shape (n_experts,)
        Each expert's intercept.
    noise_std_ : ndarray of shape (n_experts,)
        The standard deviation of the targets around each expert.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-1, 1, 100).reshape(-1, 1)
    >>> model = MixtureOfExpertsRegressor(random_state=0).fit(X, np.abs(X[:, 0]))
    >>> np.sort(model.coef_[:, 0]).round(2)
    array([-1.,  1.])
    """

    def fit(self, X: Data, y: Data) -> Self:
        """Learn from ``X``, of shape (n_samples, n_features), and ``y``, (n_samples,)."""
        matrix = fit_matrix(self, X)
        targets = check_targets(y, len(matrix))
        n_bytes = 32.0 * (matrix.shape[1] + 1) ** 2
        require_memory(n_bytes, "An expert's normal equations", "Use fewer columns.")
        column = targets[:, None]
        self._y_mean, self._y_scale = (float(v[0]) for v in _mean_and_scale(column, _tamed(column)))
        experts = self._fit_mixture(Regressions, matrix, (targets - self._y_mean) / self._y_scale)
        self.coef_, intercepts = self._in_given_units(experts.weights * self._y_scale)
        self.intercept_ = intercepts + self._y_mean
        self.noise_std_ = np.sqrt(experts.variances) * self._y_scale
        return self

    def predict(self, X: Data) -> Array:
        """The experts' predictions, averaged by the gate."""
        design, gate = self._gated(predict_matrix(self, X))
        with single_threaded_blas():
            mixed: Array = (gate * (design @ self._weights.T)).sum(axis=1)
        return mixed * self._y_scale + self._y_mean


class MixtureOfExpertsClassifier(Plurality, _MixtureOfExperts):
    """Logistic regressions that each serve one region, and a softmax gate that learns the regions.

    Its fit starts like that of ``MixtureOfExpertsRegressor``, but ends with L-BFGS steps on the
    likelihood itself. Where a class is rare, ``tol`` is multiplied by the entropy of the classes
    in bits.

    Attributes
    ----------
    coef_ : ndarray of shape (n_experts, n_classes, n_features)
        Each expert's slopes for the score of each class.
    intercept_ : ndarray of shape (n_experts, n_classes)
        The intercepts of those scores.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MixtureOfExpertsClassifier(random_state=0).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    def fit(self, X: Data, y: Data) -> Self:
        """Learn from ``X``, of shape (n_samples, n_features), and labels ``y``, (n_samples,)."""
        matrix = fit_matrix(self, X)
        self.classes_, codes = learn_classes(check_labels(y, len(matrix)))
        n_classes = len(self.classes_)
        require_memory(40.0 * len(codes) * n_classes, "The experts' scores", "Use fewer classes.")
        shares = np.bincount(codes) / len(codes)
        bits = min(1.0, float(-(shares * np.log2(shares)).sum()))
        experts = self._fit_mixture(Classifications, matrix, codes, n_classes, room=bits or 1.0)
        self.coef_, self.intercept_ = self._in_given_units(experts.weights)
        return self

    def predict_proba(self, X: Data) -> Array:
        """The experts' probabilities, averaged by the gate: (n_samples, n_classes)."""
        return self._scores(predict_matrix(self, X))

    def _predict_input(self, X: Data) -> Array:
        return predict_matrix(self, X)

    def _scores(self, matrix: Array) -> Array:
        require_room_for_shares(len(matrix), len(self.classes_), 3)
        design, gate = self._gated(matrix)
        probabilities = np.zeros((len(design), len(self.classes_)))
        with single_threaded_blas():
            for share, weights in zip(gate.T, self._weights, strict=True):
                probabilities += share[:, None] * np.exp(log_softmax(design, weights))
        return np.minimum(probabilities, 1, out=probabilities)
