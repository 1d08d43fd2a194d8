"""Linear experts, the softmax gate over them, and their expectation-maximisation.

A design matrix holds standardised columns and then a column of ones. Every update starts from the
present values and only improves on them, so the penalised likelihood cannot fall.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from brisklearn._numeric.links import log_softmax_and_sum
from brisklearn._runtime.types import Array

_STEPS_PER_UPDATE = 10
_JOINT_STEPS = 40
# Each expert's variance counts one imaginary residual of this squared size. Without it, an expert
# that passes exactly through a few rows would have an infinite likelihood.
_PRIOR_VARIANCE = 1e-3


def log_softmax(design: Array, weights: Array) -> Array:
    # In column order, since NumPy is slow to reduce many short rows.
    return log_softmax_and_sum((weights @ design.T).T)[0]


def _improve_softmax(design: Array, targets: Array, weights: Array, alpha: float) -> Array:
    """Better weights for ``targets``, which hold how much each row counts for each outcome."""
    from scipy.optimize import minimize

    targets = np.asfortranarray(targets)
    totals = targets.sum(axis=1, keepdims=True)

    def loss(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(design, flat.reshape(weights.shape))
        gradient = (totals * np.exp(logs) - targets).T @ design
        value = float(alpha / 2 * flat @ flat - np.vdot(targets.T, logs.T))
        return value, gradient.ravel() + alpha * flat

    options = {"maxiter": _STEPS_PER_UPDATE}
    result = minimize(loss, weights.ravel(), method="L-BFGS-B", jac=True, options=options)
    better: Array = result.x.reshape(weights.shape)
    return better


@dataclass(frozen=True)
class Rows:
    design: Array
    # With far cells pulled in, which would otherwise stall every step of a softmax.
    tame_design: Array
    y: Array


class Experts(Protocol):
    @property
    def weights(self) -> Array: ...

    def log_likelihoods(self, rows: Rows) -> Array:
        """Of each row under each expert: (n_samples, n_experts)."""

    def penalty(self, alpha: float) -> float: ...

    def improved(self, rows: Rows, shares: Array, alpha: float) -> Self: ...


@dataclass(frozen=True)
class Regressions:
    weights: Array  # (n_experts, n_columns)
    variances: Array

    def log_likelihoods(self, rows: Rows) -> Array:
        squares = (rows.y[:, None] - rows.design @ self.weights.T) ** 2
        logs: Array = -0.5 * (squares / self.variances + np.log(2 * np.pi * self.variances))
        return logs

    def penalty(self, alpha: float) -> float:
        prior = np.log(self.variances) + _PRIOR_VARIANCE / self.variances
        return float(alpha * (self.weights**2).sum() + prior.sum()) / 2

    def improved(self, rows: Rows, shares: Array, alpha: float) -> Regressions:
        design, y = rows.design, rows.y
        weights = np.empty_like(self.weights)
        for expert, (share, variance) in enumerate(zip(shares.T, self.variances, strict=True)):
            weighted = design.T * share
            gram = weighted @ design + alpha * variance * np.eye(design.shape[1])
            # With a unit diagonal, one far cell does not make the other columns look like rounding.
            sizes = np.sqrt(gram.diagonal())
            solution = np.linalg.lstsq(gram / sizes / sizes[:, None], weighted @ y / sizes)[0]
            weights[expert] = solution / sizes
        squares = (shares * (y[:, None] - design @ weights.T) ** 2).sum(axis=0)
        return Regressions(weights, (squares + _PRIOR_VARIANCE) / (shares.sum(axis=0) + 1))


@dataclass(frozen=True)
class Classifications:
    weights: Array  # (n_experts, n_classes, n_columns)

    def log_likelihoods(self, rows: Rows) -> Array:
        own = np.arange(len(rows.y)), rows.y
        return np.array([log_softmax(rows.tame_design, each)[own] for each in self.weights]).T

    def penalty(self, alpha: float) -> float:
        return alpha / 2 * float((self.weights**2).sum())

    def improved(self, rows: Rows, shares: Array, alpha: float) -> Classifications:
        is_class = rows.y[:, None] == np.arange(self.weights.shape[1])
        weights = [
            _improve_softmax(rows.tame_design, is_class * share[:, None], each, alpha)
            for each, share in zip(self.weights, shares.T, strict=True)
        ]
        return Classifications(np.array(weights))


@dataclass(frozen=True)
class Mixture:
    gate: Array  # (n_experts, n_columns)
    experts: Experts

    def expect(self, rows: Rows, alpha: float) -> tuple[Array, float]:
        """Each expert's share in each row, and the penalised log-likelihood per row."""
        joint = log_softmax(rows.tame_design, self.gate) + self.experts.log_likelihoods(rows)
        log_shares, log_likelihoods = log_softmax_and_sum(joint)
        penalty = alpha / 2 * (self.gate**2).sum() + self.experts.penalty(alpha)
        return np.exp(log_shares), float(log_likelihoods.sum() - penalty) / len(joint)

    def maximise(self, rows: Rows, shares: Array, alpha: float) -> Mixture:
        gate = _improve_softmax(rows.tame_design, shares, self.gate, alpha)
        return Mixture(gate, self.experts.improved(rows, shares, alpha))


def climb_jointly(mixture: Mixture, rows: Rows, alpha: float) -> Mixture:
    """Better classifiers and gate, by steps on the likelihood itself.

    Expectation-maximisation crawls where labels tell little of which expert made them, as they do
    if one class is rare.
    """
    from scipy.optimize import minimize

    design, n_experts = rows.tame_design, len(mixture.gate)
    is_class = np.arange(mixture.experts.weights.shape[1])[:, None] == rows.y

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

    start = np.hstack([mixture.gate[:, None], mixture.experts.weights]).ravel()
    options = {"maxiter": _JOINT_STEPS, "maxcor": _JOINT_STEPS}
    return unpacked(minimize(loss, start, method="L-BFGS-B", jac=True, options=options).x)


def random_shares(design: Array, n_experts: int, rng: np.random.Generator) -> Array:
    """Soft regions around random rows, as a start that a linear gate can express."""
    centres = design[rng.choice(len(design), n_experts, replace=False)]
    # The jitter parts centres that fell on equal rows.
    centres = centres + rng.normal(0, 0.1, centres.shape)
    closeness = 2 * design @ centres.T - (centres**2).sum(axis=1)
    shares: Array = np.exp(log_softmax_and_sum(4 * closeness / np.sqrt(design.shape[1]))[0])
    return shares
