"""Linear models that are fitted by stochastic gradient descent."""

from dataclasses import KW_ONLY, field
from typing import Literal, Self

import numpy as np

from brisklearn._input.features import fit_matrix, predict_matrix
from brisklearn._input.targets import check_targets, check_weights, is_weightless
from brisklearn._numeric import links
from brisklearn._numeric.stochastic import LARGEST_SLOPE, Plan
from brisklearn._runtime.fitted import is_fitted
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import NonNegative
from brisklearn.base import RegressorMixin
from brisklearn.linear_model._sgd_boundaries import RowByRowClassifier
from brisklearn.linear_model._sgd_divergence import (
    SQUARED_LOSSES,
    classification_fault,
    regression_fault,
)
from brisklearn.linear_model._sgd_schedule import Schedule, Scheduled
from brisklearn.linear_model._sgd_training import Lesson

_RegressionLoss = Literal[
    "squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"
]
_MarginLoss = Literal["hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron"]
_if_probabilistic = available_if(
    lambda self: self.loss in ("log_loss", "modified_huber"),
    'Set loss="log_loss" or "modified_huber".',
)
# Fewer rows cannot tell a classifier from guessing.
_FEWEST_JUDGED = 20
# Where predicting the mean has a smaller loss than this, tol is a share of that loss.
_SMALL_LOSS = 0.1


class SGDClassifier(Scheduled, RowByRowClassifier):
    """A linear classifier trained by stochastic gradient descent, one class against the rest.

    It suits text, very many rows, and data that comes in batches. Scale the features first.
    Sparse input gives exactly the dense result. If under a fifth of the values are not 0, as in
    text, ``intercept_`` is a running mean over the latest steps, which is steadier than the last.

    Parameters
    ----------
    loss
        "hinge" gives a linear support-vector machine, and "log_loss" a logistic regression. That
        and "modified_huber" give probabilities. A regression loss takes the classes as -1 and 1.

    Examples
    --------
    >>> X, y = [[-1, -1], [-2, -1], [1, 1], [2, 1]], ["no", "no", "yes", "yes"]
    >>> SGDClassifier(random_state=0).fit(X, y).predict([[-0.8, -1]]).tolist()
    ['no']
    """

    loss: _MarginLoss | _RegressionLoss = "hinge"
    # The intercepts that the last call showed, and those that its steps had reached.
    _intercepts: Array | None = field(default=None, init=False)

    _passive_aggressive_loss = "hinge"

    @_if_probabilistic
    def predict_proba(self, X: Data) -> Array:
        """Each class's probability against the rest, scaled so that a row's add up to 1."""
        scores = self._score_columns(X)
        if self.loss == "log_loss":
            return links.class_probabilities(_own_log_shares(scores), may_overwrite=True)
        shares: Array = (scores.clip(-1, 1) + 1) / 2
        if shares.shape[1] == 1:
            return np.hstack([1 - shares, shares])
        # Where every class rules itself out, the one that comes nearest stands, as in predict.
        is_empty = ~shares.any(axis=1)
        shares[is_empty] = scores[is_empty] == scores[is_empty].max(axis=1, keepdims=True)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    @_if_probabilistic
    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of ``predict_proba``."""
        if self.loss == "log_loss":
            return links.class_log_probabilities(_own_log_shares(self._score_columns(X)))
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _score_columns(self, X: Data) -> Array:
        scores = self.decision_function(X)
        return scores.reshape(len(scores), -1)

    def _begin_anew(self) -> None:
        super()._begin_anew()
        self._intercepts = None

    def _plan(self, lesson: Lesson, most_epochs: int) -> Plan:
        # On text a step moves each word's weight a little, and the intercept by its whole size.
        is_wanted = self.fit_intercept and not self.average
        return super()._plan(lesson, most_epochs)._replace(steadies_intercept=is_wanted)

    def _latest_intercept(self, shown: Array) -> Array:
        kept = self._intercepts
        is_unchanged = kept is not None and kept[0].tolist() == shown.tolist()
        return kept[1] if kept is not None and is_unchanged and self.fit_intercept else shown

    def _after_steps(self, lesson: Lesson, latest_intercept: Array) -> None:
        self._intercepts = None if self.average else np.array([self.intercept_, latest_intercept])
        super()._after_steps(lesson, latest_intercept)

    def _fault(self, lesson: Lesson, first_step: float) -> str | None:
        # A bounded slope cannot run away, so a stream is judged only when its length has doubled.
        has_doubled = int(first_step).bit_length() < int(self.t_).bit_length()
        if self.loss in SQUARED_LOSSES or (has_doubled and len(lesson.y) >= _FEWEST_JUDGED):
            return classification_fault(lesson, self._scores, self.loss)
        return None


def _own_log_shares(scores: Array) -> Array:
    """Scores whose softmax is the normalised sigmoids, even where all of those round to 0."""
    return scores if scores.shape[1] == 1 else links.log_sigmoid(scores)


class SGDRegressor(RegressorMixin, Scheduled):
    """A linear regression trained by stochastic gradient descent.

    It suits very many rows, and data that comes in batches. Scale the features first. Sparse
    input gives exactly the dense result. ``tol`` is scaled down for a target that varies little.

    Parameters
    ----------
    loss
        "huber" and "epsilon_insensitive" are robust to outliers among the targets.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The change of the prediction for one unit of each feature.
    intercept_ : ndarray of shape (1,)
        The prediction where all features are 0.

    Examples
    --------
    >>> X, y = [[-1], [0], [1]], [1, 3, 5]
    >>> model = SGDRegressor(eta0=0.1, tol=None).fit(X, y)
    >>> model.predict([[2]]).round(1).tolist()
    [7.0]
    """

    loss: _RegressionLoss = "squared_error"
    _: KW_ONLY
    learning_rate: Schedule = "invscaling"
    power_t: NonNegative = 0.25
    _largest_target: float = field(default=0.0, init=False)

    _passive_aggressive_loss = "epsilon_insensitive"

    def fit(
        self,
        X: Data,
        y: Data,
        coef_init: Data = None,
        intercept_init: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
    ) -> Self:
        """Fit the model, starting from zero, ``coef_init`` or, with ``warm_start``, the last fit.

        Early stopping keeps samples with the same value in ``groups`` together.
        """
        self._check_together(is_partial=False)
        lesson = self._lesson(X, y, goes_on=self.warm_start and is_fitted(self))
        weights = check_weights(sample_weight, len(lesson.y))
        self._fit(lesson._replace(weights=weights), coef_init, intercept_init, groups)
        return self

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train for one epoch on this batch."""
        self._check_together(is_partial=True)
        lesson = self._lesson(X, y, goes_on=is_fitted(self))
        if not is_weightless(sample_weight, len(lesson.y)):
            self._learn(lesson._replace(weights=check_weights(sample_weight, len(lesson.y))), 1)
        return self

    def predict(self, X: Data) -> Array:
        """The fitted values, of shape (n_samples,)."""
        return self._scores(self._rows_to_score(X))[:, 0]

    def _lesson(self, X: Data, y: Data, *, goes_on: bool) -> Lesson:
        if goes_on:
            rows = predict_matrix(self, X, sparse=True)
        else:
            rows = fit_matrix(self, X, sparse=True)
            self._start_at_zero()
        return Lesson(rows, check_targets(y, rows.shape[0]), None, np.ones((1, 2)))

    def _begin_anew(self) -> None:
        super()._begin_anew()
        self._largest_target = 0.0

    def _plan(self, lesson: Lesson, most_epochs: int) -> Plan:
        y = lesson.y if lesson.weights is None else lesson.y[lesson.weights > 0]
        self._largest_target = max(self._largest_target, float(np.abs(y).max()))
        plan = super()._plan(lesson, most_epochs)
        share = 1.0 if most_epochs == 1 or self.early_stopping else self._tolerance_share(y)
        largest_slope = LARGEST_SLOPE * max(1.0, self._largest_target)
        return plan._replace(tolerance=plan.tolerance * share, largest_slope=largest_slope)

    def _tolerance_share(self, y: Array) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            unit = y.var() if self.loss in SQUARED_LOSSES or self.loss == "huber" else y.std()
        return float(unit) if 0 < unit < _SMALL_LOSS else 1.0

    def _fault(self, lesson: Lesson, first_step: float) -> str | None:
        return regression_fault(lesson, self._scores, self._largest_target)
