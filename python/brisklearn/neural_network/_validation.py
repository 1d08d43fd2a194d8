"""Holding rows out, and judging a network's epochs on them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from brisklearn._meta.early_stopping import hold_out
from brisklearn._runtime.types import Array
from brisklearn.neural_network._problem import Examples, Problem


def are_all_equal(targets: Array) -> bool:
    return bool((targets == targets[0]).all())


def split(
    examples: Examples, fraction: float, seed: int, groups: Array | None
) -> tuple[Examples, Examples]:
    """Training and validation rows. The second differ in their targets if they can."""
    y, rows, weights = examples.y, examples.rows, examples.weights
    kept, left = hold_out(rows, y if y.ndim == 1 else None, fraction, seed, groups, weights)
    if y.ndim == 2 and are_all_equal(y[left]):
        is_other = (y != y[left[0]]).any(axis=1).astype(np.int32)
        kept, left = hold_out(rows, is_other, fraction, seed, groups, weights)
    return replace(examples, rows=kept), replace(examples, rows=left).gathered()


@dataclass
class Verdict:
    loss: float = math.inf
    score: float = -math.inf
    beats_constant: bool = False

    def gain_over(self, other: Verdict) -> float:
        """In score; or in loss, until either has a better score than a constant prediction.

        With a rare class, accuracy stands still for many epochs while the network learns.
        """
        if self.beats_constant or other.beats_constant:
            return self.score - other.score
        return other.loss - self.loss


@dataclass(frozen=True)
class Judge:
    problem: Problem
    score: Callable[[Array, Examples], float]
    constant_score: float  # the best that equal predictions get; NaN where scores are undefined

    def __call__(self, weights: Array) -> Verdict:
        problem = self.problem
        problem.trainer.write("weights", weights)
        loss = problem.trainer.evaluate(False)
        if not math.isfinite(loss):
            raise problem.divergence()
        if math.isnan(self.constant_score):
            return Verdict(loss, math.nan)
        n_layers = len(problem.architecture.activations)
        network = problem.architecture.compile(weights)
        outputs = network.forward(problem.examples.X, 0, n_layers, problem.threads)
        score = self.score(outputs, problem.examples)
        return Verdict(loss, score, score > self.constant_score)
