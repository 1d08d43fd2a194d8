"""Linear experts, the softmax gate over them, and their expectation-maximisation.

A design matrix holds standardised columns and then a column of ones. Every update starts from the
present values and only improves on them, so the penalised likelihood cannot fall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Problem:
    design: Array
    # With far cells pulled in, which would otherwise stall every step of a softmax.
    tame_design: Array
    y: Array
    alpha: float

    def improve_softmax(self, targets: Array, weights: Array) -> Array:
        """Better weights for ``targets``, which hold how much each row counts for each outcome."""
        design, alpha, targets = self.tame_design, self.alpha, np.asfortranarray(targets)
        totals = targets.sum(axis=1, keepdims=True)

        def loss(flat: Array) -> tuple[float, Array]:
            logs = log_softmax(design, flat.reshape(weights.shape))
            gradient = (totals * np.exp(logs) - targets).T @ design
            value = float(alpha / 2 * flat @ flat - np.vdot(targets.T, logs.T))
            return value, gradient.ravel() + alpha * flat

        return _descend(loss, weights, maxiter=_STEPS_PER_UPDATE)


@dataclass(frozen=True)
class Regressions:
    weights: Array  # (n_experts, n_columns)
    variances: Array

    def log_likelihoods(self, problem: Problem) -> Array:
        """Of each row under each expert: (n_samples, n_experts)."""
        squares = (problem.y[:, None] - problem.design @ self.weights.T) ** 2
        logs: Array = -0.5 * (squares / self.variances + np.log(2 * np.pi * self.variances))
        return logs

    def penalty(self, alpha: float) -> float:
        prior = np.log(self.variances) + _PRIOR_VARIANCE / self.variances
        return float(alpha * (self.weights**2).sum() + prior.sum()) / 2

    def improved(self, problem: Problem, shares: Array) -> Regressions:
        design, y = problem.design, problem.y
        weights = np.empty_like(self.weights)
        for expert, (share, variance) in enumerate(zip(shares.T, self.variances, strict=True)):
            weighted = design.T * share
            gram = weighted @ design + problem.alpha * variance * np.eye(design.shape[1])
            # With a unit diagonal, one far cell does not make the other columns look like rounding.
            sizes = np.sqrt(gram.diagonal())
            solution = np.linalg.lstsq(gram / sizes / sizes[:, None], weighted @ y / sizes)[0]
            weights[expert] = solution / sizes
        squares = (shares * (y[:, None] - design @ weights.T) ** 2).sum(axis=0)
        return Regressions(weights, (squares + _PRIOR_VARIANCE) / (shares.sum(axis=0) + 1))


@dataclass(frozen=True)
class Classifications:
    weights: Array  # (n_experts, n_classes, n_columns)

    def log_likelihoods(self, problem: Problem) -> Array:
        own = np.arange(len(problem.y)), problem.y
        return np.array([log_softmax(problem.tame_design, each)[own] for each in self.weights]).T

    def penalty(self, alpha: float) -> float:
        return alpha / 2 * float((self.weights**2).sum())

    def improved(self, problem: Problem, shares: Array) -> Classifications:
        is_class = problem.y[:, None] == np.arange(self.weights.shape[1])
        weights = [
            problem.improve_softmax(is_class * share[:, None], each)
            for each, share in zip(self.weights, shares.T, strict=True)
        ]
        return Classifications(np.array(weights))


@dataclass(frozen=True)
class Mixture:
    gate: Array  # (n_experts, n_columns)
    experts: Regressions | Classifications

    def expect(self, problem: Problem) -> tuple[Array, float]:
        """Each expert's share in each row, and the penalised log-likelihood per row."""
        joint = log_softmax(problem.tame_design, self.gate) + self.experts.log_likelihoods(problem)
        log_shares, log_likelihoods = log_softmax_and_sum(joint)
        penalty = problem.alpha / 2 * (self.gate**2).sum() + self.experts.penalty(problem.alpha)
        return np.exp(log_shares), float(log_likelihoods.sum() - penalty) / len(joint)

    def maximise(self, problem: Problem, shares: Array) -> Mixture:
        gate = problem.improve_softmax(shares, self.gate)
        return Mixture(gate, self.experts.improved(problem, shares))


def climb(
    mixture: Mixture, problem: Problem, shares: Array, max_iter: int, tol: float
) -> tuple[Mixture, list[float], bool]:
    """Where one start leads, its objective after each step, and whether it has converged."""
    curve: list[float] = []
    ends_jointly, is_joint = isinstance(mixture.experts, Classifications), False
    for _ in range(max_iter):
        mixture = _step_jointly(mixture, problem) if is_joint else mixture.maximise(problem, shares)
        shares, objective = mixture.expect(problem)
        curve.append(objective)
        has_stalled = len(curve) > 1 and objective - curve[-2] <= tol
        if ends_jointly and not is_joint:
            is_joint = has_stalled or len(curve) == _STEPS_BEFORE_JOINT
        elif has_stalled:
            return mixture, curve, True
    return mixture, curve, False


def _step_jointly(mixture: Mixture, problem: Problem) -> Mixture:
    """Better classifiers and gate, by steps on the likelihood itself.

    Expectation-maximisation crawls where labels tell little of which expert made them, as they do
    if one class is rare.
    """
    design, alpha, n_experts = problem.tame_design, problem.alpha, len(mixture.gate)
    is_class = np.arange(mixture.experts.weights.shape[1])[:, None] == problem.y

    def unpacked(flat: Array) -> Mixture:
        weights = flat.reshape(n_experts, -1, design.shape[1])
        return Mixture(weights[:, 0].copy(), Classifications(weights[:, 1:].copy()))

    def loss(flat: Array) -> tuple[float, Array]:
        trial = unpacked(flat)
        gate = log_softmax(design, trial.gate).T
        logs = [log_softmax(design, each).T for each in trial.experts.weights]
        joint = gate + [(each * is_class).sum(axis=0) for each in logs]
        log_shares, log_likelihoods = log_softmax_and_sum(joint.T)
        gradient = [
            np.vstack([np.exp(prior) - share, (np.exp(each) - is_class) * share]) @ design
            for prior, share, each in zip(gate, np.exp(log_shares.T), logs, strict=True)
        ]
        value = float(alpha / 2 * flat @ flat - log_likelihoods.sum())
        return value, np.ravel(gradient) + alpha * flat

    start = np.hstack([mixture.gate[:, None], mixture.experts.weights])
    return unpacked(_descend(loss, start, maxiter=_JOINT_STEPS, maxcor=_JOINT_STEPS))


def random_shares(design: Array, n_experts: int, rng: np.random.Generator) -> Array:
    """Soft regions around random rows, as a start that a linear gate can express."""
    centres = design[rng.choice(len(design), n_experts, replace=False)]
    # The jitter parts centres that fell on equal rows.
    centres = centres + rng.normal(0, 0.1, centres.shape)
    closeness = 2 * design @ centres.T - (centres**2).sum(axis=1)
    shares: Array = np.exp(log_softmax_and_sum(4 * closeness / np.sqrt(design.shape[1]))[0])
    return shares
