"""Linear support-vector machines."""

import math
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._base.linear import LinearBoundaries, LinearModel, read_classes
from brisklearn._input.features import fit_matrix
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._input.targets import apply_class_weight, check_targets, check_weights
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative, Positive, Range, Seed, Verbose
from brisklearn.base import RegressorMixin
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.svm._linear_hard import fit_boundaries, fit_jointly
from brisklearn.svm._linear_solver import Goals, Plan, Solution

# From this share of entries on, the dense passes are the faster.
_FULL_SHARE = 0.4


class _LinearMachine(LinearModel):
    """What the classifier and the regressor share.

    Parameters
    ----------
    C
        The weight of the losses relative to the penalty. A smaller value regularises more.
    max_iter
        The maximum number of iterations per class, counting passes over the data and Newton steps.
    intercept_scaling
        The intercept is fitted as the coefficient of a column of this value, so a larger one
        penalises it less.
    dual, random_state
        Accepted for compatibility. The solver is chosen from the data, and the optimum depends on
        neither.

    Attributes
    ----------
    n_iter_ : int
        The largest number of iterations that any class took.
    """

    _: KW_ONLY
    C: Positive = 1.0
    tol: Positive = 1e-4
    max_iter: Annotated[int, Range(0, 2**31 - 1)] = 1000
    intercept_scaling: Positive = 1
    dual: bool | Literal["auto"] = "auto"
    random_state: Seed = None

    _traits = with_traits(sparse=True)

    def _read_rows(self, X: Data) -> Any:
        return dense_if_fuller(fit_matrix(self, X, sparse=True), _FULL_SHARE)

    def _plan(self, is_squared: bool, weight: float, is_l1: bool = False) -> Plan:
        """For costs that are given in units of ``weight`` times C."""
        penalty = min(max(1 / self.C / weight, 1e-300), 1e300)
        constant = float(self.intercept_scaling * self.fit_intercept)
        return Plan(is_squared, is_l1, penalty, constant, self.tol, self.max_iter)

    def _keep(self, solution: Solution) -> None:
        if not np.isfinite(solution.coefficients).all():
            raise ValueError(
                "X, y or C holds values so large that the fit overflows. Rescale them."
            )
        self.coef_ = np.ascontiguousarray(solution.coefficients[:, :-1])
        self.intercept_, self.n_iter_ = solution.coefficients[:, -1].copy(), solution.n_iter
        if not solution.has_converged:
            warn(
                ConvergenceWarning,
                f"{type(self).__name__} had not converged after {self.n_iter_} iterations. "
                "Raise max_iter or tol, lower C, or standardise the features.",
            )


def _weighted_rows(X: Any, y: Array, weights: Array | None) -> tuple[Any, Array, Any, float]:
    """The rows that have weight, with their weights in units of the largest; and that."""
    if weights is None:
        return X, y, None, 1.0
    largest = float(weights.max())
    weights = weights / largest
    if not weights.all():
        rows = np.flatnonzero(weights)
        X, y, weights = X[rows], y[rows], weights[rows]
    return X, y, weights, largest


class LinearSVC(_LinearMachine, LinearBoundaries):
    """A linear support-vector classifier, the usual first choice for text.

    For each class against the rest, it minimises ``C`` times the weighted sum of the losses plus
    the penalty, which includes the intercept. ``X`` may be sparse, and need not be scaled for the
    solver's sake. The classes are solved in parallel.

    Parameters
    ----------
    penalty
        "l2" is ``|w|² / 2``. "l1" is ``|w|₁``, which sets coefficients to exactly zero; it needs
        the squared hinge.
    loss
        The amount by which a sample falls short of the margin, or its square.
    tol
        How far a sample's score may be from meeting the conditions of the optimum, or may move in
        the last step. The margin is 1.
    multi_class
        "ovr" fits each class against the rest. "crammer_singer" fits all at once, with the hinge
        loss and the L2 penalty whatever ``loss`` and ``penalty`` say.
    class_weight
        Factors for the samples' weights, by label; "balanced" gives each class the same total. With
        "ovr" and more than two classes, a factor counts only in that class's own boundary. A class
        without weight is never predicted.

    Examples
    --------
    >>> model = LinearSVC().fit([[-2], [-1], [1], [2]], ["low", "low", "high", "high"])
    >>> model.predict([[-0.5], [3]]).tolist(), model.coef_.round(2).tolist()
    (['low', 'high'], [[-0.8]])
    """

    penalty: Literal["l2", "l1"] = "l2"
    loss: Literal["squared_hinge", "hinge"] = "squared_hinge"
    _: KW_ONLY
    multi_class: Literal["ovr", "crammer_singer"] = "ovr"

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and one label for each row."""
        if (self.multi_class, self.penalty, self.loss) == ("ovr", "l1", "hinge"):
            raise ParameterError("penalty='l1' needs loss='squared_hinge'.")
        matrix = self._read_rows(X)
        n_rows, n_columns = matrix.shape
        classes, codes = read_classes(y, n_rows)
        require_memory(
            (24 * len(classes) + 200) * n_columns,
            f"Fitting {len(classes):,} classes to {n_columns:,} columns",
            "Use fewer columns or classes.",
        )
        weights = check_weights(sample_weight, n_rows)
        factors = np.ones(len(classes))
        if weights is not None or self.class_weight is not None:
            combined = apply_class_weight(self.class_weight, classes, codes, weights)
            totals = np.bincount(codes, weights, len(classes))
            factors = np.bincount(codes, combined, len(classes)) / np.where(totals, totals, 1)
            if len(classes) == 2 or self.multi_class == "crammer_singer":
                weights, factors = combined, np.sign(factors)
        self.classes_ = classes
        self._keep(self._solve(*_weighted_rows(matrix, codes, weights), factors))
        return self

    def _solve(self, X: Any, codes: Array, weights: Any, unit: float, factors: Array) -> Solution:
        counted = np.flatnonzero(factors).astype(np.int32)
        if len(counted) == 1:
            coefficients = np.zeros((len(factors), X.shape[1] + 1))
            coefficients[:, -1] = np.where(factors, 1, -1)
            return Solution(coefficients[int(len(factors) == 2) :], 0, True)
        plan = self._plan(self.loss == "squared_hinge", unit, self.penalty == "l1")
        is_joint = self.multi_class == "crammer_singer"
        if is_joint:
            plan = replace(plan, is_squared=False, is_l1=False)
        if is_joint and len(factors) > 2:
            costs = np.ones(len(codes)) if weights is None else weights
            codes = np.searchsorted(counted, codes).astype(np.int32)
            with progress_bar(self.verbose, self.max_iter, "LinearSVC", "iteration") as bar:
                progress = bar.update if self.verbose else None
                found = fit_jointly(X, codes, costs, len(counted), plan, progress)
        else:
            own = counted[int(len(factors) == 2) :]
            # Of two classes fitted jointly, each has half of the one boundary and of its penalty.
            costs = (1 + is_joint) * np.column_stack([np.ones(len(own)), factors[own]])
            goals, threads = Goals(own, costs, weights, codes), thread_count(self.n_jobs)
            with progress_bar(self.verbose, len(own), "LinearSVC", "class") as bar:
                progress = bar.update if self.verbose else None
                found = fit_boundaries(X, goals, plan, threads, progress)
        if len(counted) == len(factors):
            return found
        # A score below the others' mean is never the highest.
        coefficients = np.tile(found.coefficients.mean(axis=0), (len(factors), 1))
        coefficients[:, -1] -= 1
        coefficients[counted] = found.coefficients
        return found._replace(coefficients=coefficients)


class LinearSVR(RegressorMixin, _LinearMachine):
    """Linear regression that ignores errors up to ``epsilon``.

    It minimises ``C`` times the weighted sum of the losses plus ``|w|² / 2``, where ``w`` includes
    the intercept. The default loss is the absolute error, which outliers in ``y`` sway little.
    ``X`` may be sparse. For targets far from 1 in size, raise ``C`` to match, or scale them.

    Parameters
    ----------
    epsilon
        The largest error that costs nothing, in the units of ``y``.
    loss
        The amount by which an error exceeds ``epsilon``, or its square.
    tol
        How far a prediction may be from meeting the conditions of the optimum, or may move in the
        last step, as a share of the targets' typical deviation.
    max_iter
        The maximum number of iterations, counting passes over the data and Newton steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change of the prediction for one unit of each feature.
    intercept_ : ndarray of shape (1,)
        The prediction where all features are 0.
    n_iter_ : int
        The number of iterations.

    Examples
    --------
    >>> model = LinearSVR(C=10).fit([[0], [1], [2], [3], [4]], [0, 2, 90, 6, 8])
    >>> model.predict([[5]]).round(2).tolist()
    [10.0]
    """

    _: KW_ONLY
    epsilon: NonNegative = 0.0
    loss: Literal["epsilon_insensitive", "squared_epsilon_insensitive"] = "epsilon_insensitive"
    intercept_scaling: Positive = 1.0
    verbose: Verbose = 0

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to ``X``, of shape (n_samples, n_features), and ``y``, of shape (n_samples,)."""
        matrix = self._read_rows(X)
        targets = check_targets(y, matrix.shape[0])
        require_memory(
            224 * matrix.shape[1], f"Fitting {matrix.shape[1]:,} columns", "Use fewer columns."
        )
        weights = check_weights(sample_weight, len(targets))
        matrix, targets, weights, weight = _weighted_rows(matrix, targets, weights)
        unit, is_squared = _unit_of(targets), self.loss.startswith("squared")
        plan = self._plan(is_squared, weight if is_squared else max(weight / unit, 1e-300))
        goals = Goals(
            np.zeros(1, np.int32),
            np.ones((1, 2)),
            weights,
            None,
            targets / unit,
            self.epsilon / unit,
        )
        with progress_bar(self.verbose, 1, "LinearSVR", "fit") as bar:
            progress = bar.update if self.verbose else None
            found = fit_boundaries(matrix, goals, plan, thread_count(self.n_jobs), progress)
        with np.errstate(over="ignore"):
            self._keep(found._replace(coefficients=found.coefficients * unit))
        self.coef_ = self.coef_[0]
        return self

    def predict(self, X: Data) -> Array:
        """The fitted values, of shape (n_samples,)."""
        return self._scores(self._rows_to_score(X))[:, 0]


def _unit_of(targets: Array) -> float:
    """A power of two near the targets' typical deviation, and well above their rounding."""
    middle = len(targets) // 2
    centre = np.partition(targets, middle)[middle]
    halves = np.abs(targets / 2 - centre / 2)
    halves = halves[halves > 0]
    if len(halves) == 0:
        return math.ldexp(0.5, math.frexp(centre)[1])
    typical = np.partition(halves, len(halves) // 2)[len(halves) // 2]
    return math.ldexp(0.5, math.frexp(max(typical, 1e-10 * abs(centre), 1e-100 * halves.max()))[1])
