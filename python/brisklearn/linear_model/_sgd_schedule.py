"""What SGDClassifier and SGDRegressor add to the perceptron: any loss, and a falling rate."""

from dataclasses import KW_ONLY, field
from typing import Any, ClassVar, Literal, NoReturn, Self

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_finite
from brisklearn._input.sparse import with_checked_indices
from brisklearn._numeric.stochastic import Plan, plan_of
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import NonNegative
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._sgd_divergence import cause_and_mend
from brisklearn.linear_model._sgd_training import Lesson, RowByRow

Schedule = Literal["optimal", "invscaling", "constant", "adaptive", "pa1", "pa2"]


class Scheduled(RowByRow):
    """Stochastic gradient descent on the mean loss plus ``alpha`` times a penalty.

    Parameters
    ----------
    learning_rate
        The rate of step t. "optimal" is 1 / (``alpha`` (t + t₀)), and "invscaling" is
        ``eta0`` / t^``power_t``. "constant" is ``eta0``. "adaptive" starts there, and is divided
        by 5 whenever training would end, down to 1e-6. "pa1" and "pa2" take passive-aggressive
        steps, whose aggressiveness is ``eta0``.
    eta0, power_t
        See ``learning_rate``.
    epsilon
        The error up to which "huber" is squared, and the epsilon-insensitive losses are 0.
    average
        Predict with the mean of the weights after every step, or from this step on.
        ``partial_fit`` continues this average, and ``fit`` restarts it.
    tol, n_iter_no_change
        Training ends once the loss plus the penalty has not fallen by ``tol`` for
        ``n_iter_no_change`` epochs. With None, it takes ``max_iter`` epochs.

    Attributes
    ----------
    t_ : float
        The number of steps so far (epochs times samples), plus 1. ``partial_fit`` continues it.
    """

    loss: str
    _: KW_ONLY
    learning_rate: Schedule = "optimal"
    power_t: NonNegative = 0.5
    epsilon: NonNegative = 0.1
    t_: float = field(init=False)

    _passive_aggressive_loss: ClassVar[str]

    def sparsify(self) -> Self:
        """Keep ``coef_`` as a sparse matrix, which saves memory if most of it is 0."""
        from scipy.sparse import csr_array

        check_fitted(self)
        if not is_sparse(self.coef_):
            self.coef_ = csr_array(np.atleast_2d(self.coef_))
        return self

    def densify(self) -> Self:
        """Undo ``sparsify``. Further training does so too."""
        check_fitted(self)
        coef: Any = self.coef_
        if is_sparse(coef):
            self.coef_ = with_checked_indices(coef).toarray().reshape(self._shape())
        return self

    def _scores(self, matrix: Any) -> Array:
        if not is_sparse(self.coef_):
            return super()._scores(matrix)
        products = matrix @ with_checked_indices(self.coef_).T
        scores: Array = (products.toarray() if is_sparse(products) else products) + self.intercept_
        return check_finite(scores, "The product of X and coef_")

    def _check_together(self, *, is_partial: bool) -> None:
        super()._check_together(is_partial=is_partial)
        if self.learning_rate == "optimal" and self.alpha == 0:
            raise ParameterError(
                "alpha must be > 0 since learning_rate is 'optimal', whose rate is computed from "
                "it. For no penalty, set penalty=None."
            )
        if self.learning_rate in ("pa1", "pa2") and self.loss != self._passive_aggressive_loss:
            raise ParameterError(
                f"Learning rate {self.learning_rate!r} only works with loss "
                f"{self._passive_aggressive_loss!r}."
            )

    def _begin_anew(self) -> None:
        super()._begin_anew()
        self.t_ = 1.0

    def _next_step(self) -> float:
        """A model whose fitted attributes were all assigned by its user has taken no step."""
        return float(getattr(self, "t_", 1.0))

    def _plan(self, lesson: Lesson, most_epochs: int) -> Plan:
        return plan_of(
            self,
            self.loss,
            self.learning_rate,
            most_epochs,
            epsilon=self.epsilon,
            power_t=self.power_t,
            first_step=self._next_step(),
            average_from=float(self.average),
        )

    def _after_steps(self, lesson: Lesson, latest_intercept: Array) -> None:
        n_rows = len(lesson.y) if lesson.weights is None else np.count_nonzero(lesson.weights)
        before = self._next_step()
        self.t_ = float(before + self.n_iter_ * n_rows)
        if n_rows and (fault := self._fault(lesson, before)):
            warn(ConvergenceWarning, self._divergence(lesson, fault))

    def _fault(self, lesson: Lesson, first_step: float) -> str | None:
        """In what way the model has diverged, if it has."""
        raise NotImplementedError

    def _refuse_overflow(self, lesson: Lesson, epoch: int) -> NoReturn:
        raise ValueError(self._divergence(lesson, f"its numbers overflowed in epoch {epoch}"))

    def _divergence(self, lesson: Lesson, fault: str) -> str:
        advice = cause_and_mend(lesson, self.learning_rate, self.loss)
        return f"{type(self).__name__} has diverged: {fault}. {advice}"
