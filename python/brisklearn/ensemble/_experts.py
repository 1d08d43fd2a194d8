"""Linear experts, the softmax gate over them, and their expectation-maximisation.

A design matrix holds standardised columns and then a column of ones. Every update starts from the
present values and only improves on them, so the penalised likelihood cannot fall.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from brisklearn._numeric.links import log_softmax_and_sum
from brisklearn._runtime.types import Array

_STEPS_PER_UPDATE = 10
_JOINT_STEPS = 40
# The first steps settle which region each classifier takes.
_STEPS_BEFORE_JOINT = 5
# Each expert's variance counts one imaginary residual of this squared size. Without it, an expert
# that passes exactly through a few rows would have an infinite likelihood.
_PRIOR_VARIANCE = 1e-3


def log_softmax(design: Array, weights: Array) -> Array:
    # In column order, since NumPy is slow to reduce many short rows.
    return log_softmax_and_sum((weights @ design.T).T)[0]


def _descend(loss: Callable[[Array], tuple[float, Array]], start: Array, **options: int) -> Array:
    from scipy.optimize import minimize

    result = minimize(loss, start.ravel(), method="L-BFGS-B", jac=True, options=options)
    better: Array = result.x.reshape(start.shape)
    return better


class Mixture:
    """One start. ``tame`` is the design with far cells pulled in, which would stall a softmax."""

    def __init__(self, design: Array, tame: Array, y: Array, alpha: float, *shape: int) -> None:
        """``shape`` is the number of experts, and then for classifiers the number of classes."""
        self.design, self.tame, self.y, self.alpha = design, tame, y, alpha
        self.weights = np.zeros((*shape, design.shape[1]))
        self.gate = np.zeros((shape[0], design.shape[1]))
        self.variances = np.ones(shape[0])  # of regressions
        self.curve: list[float] = []  # the penalised log-likelihood per row, after each step
        self.has_converged = False

    def random_shares(self, rng: np.random.Generator) -> Array:
        """Soft regions around random rows, as a start that a linear gate can express."""
        design = self.tame
        centres = design[rng.choice(len(design), len(self.gate), replace=False)]
        # The jitter parts centres that fell on equal rows.
        centres = centres + rng.normal(0, 0.1, centres.shape)
        closeness = 2 * design @ centres.T - (centres**2).sum(axis=1)
        shares: Array = np.exp(log_softmax_and_sum(4 * closeness / np.sqrt(design.shape[1]))[0])
        return shares

    def climb(self, shares: Array, max_iter: int, tol: float) -> None:
        """Go on from each expert's share in each row, until a step gains at most ``tol``."""
        while len(self.curve) < max_iter and not self.has_converged:
            self.gate = self._improved_softmax(shares, self.gate)
            self._improve_experts(shares)
            shares = self._expect(tol)

    def _improve_experts(self, shares: Array) -> None:
        raise NotImplementedError

    def _fit_of_experts(self) -> tuple[Array, float]:
        """The log-likelihood of each row under each expert, and the experts' penalty."""
        raise NotImplementedError

    def _expect(self, tol: float) -> Array:
        """Note where a step has led, and return each expert's share in each row."""
        logs, penalty = self._fit_of_experts()
        log_shares, totals = log_softmax_and_sum(log_softmax(self.tame, self.gate) + logs)
        penalty += self.alpha / 2 * (self.gate**2).sum()
        self.curve.append(float(totals.sum() - penalty) / len(totals))
        self.has_converged = len(self.curve) > 1 and self.curve[-1] - self.curve[-2] <= tol
        shares: Array = np.exp(log_shares)
        return shares

    def _improved_softmax(self, targets: Array, weights: Array) -> Array:
        """Better weights for ``targets``, which hold how much each row counts for each outcome."""
        design, alpha, targets = self.tame, self.alpha, np.asfortranarray(targets)
        totals = targets.sum(axis=1, keepdims=True)

        def loss(flat: Array) -> tuple[float, Array]:
            logs = log_softmax(design, flat.reshape(weights.shape))
            gradient = (totals * np.exp(logs) - targets).T @ design
            value = float(alpha / 2 * flat @ flat - np.vdot(targets.T, logs.T))
            return value, gradient.ravel() + alpha * flat

        return _descend(loss, weights, maxiter=_STEPS_PER_UPDATE)


class Regressions(Mixture):
    def _improve_experts(self, shares: Array) -> None:
        design, y = self.design, self.y
        for expert, (share, variance) in enumerate(zip(shares.T, self.variances, strict=True)):
            weighted = design.T * share
            gram = weighted @ design + self.alpha * variance * np.eye(design.shape[1])
            # With a unit diagonal, one far cell does not make the other columns look like rounding.
            sizes = np.sqrt(gram.diagonal())
            solution = np.linalg.lstsq(gram / sizes / sizes[:, None], weighted @ y / sizes)[0]
            self.weights[expert] = solution / sizes
        squares = (shares * (y[:, None] - design @ self.weights.T) ** 2).sum(axis=0)
        self.variances = (squares + _PRIOR_VARIANCE) / (shares.sum(axis=0) + 1)

    def _fit_of_experts(self) -> tuple[Array, float]:
        squares = (self.y[:, None] - self.design @ self.weights.T) ** 2
        logs = -0.5 * (squares / self.variances + np.log(2 * np.pi * self.variances))
        prior = np.log(self.variances) + _PRIOR_VARIANCE / self.variances
        return logs, float(self.alpha * (self.weights**2).sum() + prior.sum()) / 2


class Classifications(Mixture):
    def climb(self, shares: Array, max_iter: int, tol: float) -> None:
        """End with steps on the likelihood itself, for the classifiers and the gate together.

        Expectation-maximisation crawls where labels tell little of which expert made them, as they
        do if one class is rare.
        """
        super().climb(shares, min(max_iter, _STEPS_BEFORE_JOINT), tol)
        self.has_converged = False
        while len(self.curve) < max_iter and not self.has_converged:
            start = np.hstack([self.gate[:, None], self.weights])
            both = _descend(self._joint_loss, start, maxiter=_JOINT_STEPS, maxcor=_JOINT_STEPS)
            self.gate, self.weights = both[:, 0].copy(), both[:, 1:].copy()
            self._expect(tol)

    def _improve_experts(self, shares: Array) -> None:
        is_class = self.y[:, None] == np.arange(self.weights.shape[1])
        for weights, share in zip(self.weights, shares.T, strict=True):
            weights[:] = self._improved_softmax(is_class * share[:, None], weights)

    def _fit_of_experts(self) -> tuple[Array, float]:
        own = np.arange(len(self.y)), self.y
        logs = np.array([log_softmax(self.tame, each)[own] for each in self.weights]).T
        return logs, self.alpha / 2 * float((self.weights**2).sum())

    def _joint_loss(self, flat: Array) -> tuple[float, Array]:
        design, alpha = self.tame, self.alpha
        both = flat.reshape(len(self.gate), -1, design.shape[1])
        is_class = np.arange(self.weights.shape[1])[:, None] == self.y
        gate = log_softmax(design, both[:, 0].copy()).T
        logs = [log_softmax(design, each).T for each in both[:, 1:]]
        joint = gate + [(each * is_class).sum(axis=0) for each in logs]
        log_shares, log_likelihoods = log_softmax_and_sum(joint.T)
        gradient = [
            np.vstack([np.exp(prior) - share, (np.exp(each) - is_class) * share]) @ design
            for prior, share, each in zip(gate, np.exp(log_shares.T), logs, strict=True)
        ]
        value = float(alpha / 2 * flat @ flat - log_likelihoods.sum())
        return value, np.ravel(gradient) + alpha * flat
