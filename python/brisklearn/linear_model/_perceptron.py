"""Rosenblatt's perceptron."""

from dataclasses import KW_ONLY
from typing import Literal, NoReturn

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.stochastic import Plan, plan_of
from brisklearn._runtime.valid import Positive, Probability, Seed
from brisklearn.linear_model._columns import sample_of
from brisklearn.linear_model._sgd_boundaries import RowByRowClassifier
from brisklearn.linear_model._sgd_training import Lesson, RunningAverage

# Pickles of version 0.1 look for the record in this module.
__all__ = ["Perceptron", "RunningAverage"]


class Perceptron(RowByRowClassifier):
    """Adds each misclassified row to the weights; with several classes, one against the rest.

    It settles only if a hyperplane separates the classes. Scale the inputs first. Sparse input
    gives exactly the dense result.

    Parameters
    ----------
    average
        Predict with the mean of the weights after every step, which is steadier on noise.
        ``partial_fit`` continues this average, and ``fit`` restarts it.
    eta0
        The size of a step.
    tol, n_iter_no_change
        Training ends once the mean loss has not fallen by ``tol`` for ``n_iter_no_change`` epochs.
        ``tol`` is scaled down when small features, sample weights or steps make the loss small.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None, max_iter=20).fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    _: KW_ONLY
    penalty: Literal["l2", "l1", "elasticnet"] | None = None
    l1_ratio: Probability = 0.15
    average: bool = False
    eta0: Positive = 1.0
    validation_fraction: Probability = 0.1
    random_state: Seed = 0

    def _plan(self, lesson: Lesson, most_epochs: int) -> Plan:
        plan = plan_of(
            self,
            "perceptron",
            "constant",
            most_epochs,
            l1_keeps_account=False,
            watches_penalty=False,
        )
        if most_epochs == 1 or self.early_stopping or not self._is_at_zero():
            return plan
        return plan._replace(tolerance=plan.tolerance * min(self._loss_unit(lesson), 1))

    def _is_at_zero(self) -> bool:
        return not (np.any(self.coef_) or np.any(self.intercept_))

    def _loss_unit(self, lesson: Lesson) -> float:
        """The loss is as small as the change that one step makes to a row's own score."""
        weights = lesson.weights
        if weights is None:
            chosen, mean_weight = sample_of(len(lesson.y)), 1.0
        else:
            kept = np.flatnonzero(weights)
            chosen, mean_weight = kept[sample_of(len(kept))], weights[kept].mean()
        sample = lesson.rows[chosen].astype(np.float64)
        entries = sample.data if is_sparse(sample) else sample[sample != 0]
        with np.errstate(over="ignore"):
            squares = np.square(entries).sum() / len(chosen) + self.fit_intercept
            return float(self.eta0 * squares * mean_weight)

    def _refuse_overflow(self, lesson: Lesson, epoch: int) -> NoReturn:
        raise ValueError("X holds values so large that the weights overflow. Scale it.")
