"""The rows that a network learns from, and the objective that they define."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import numpy as np

from brisklearn import _core
from brisklearn._typing import Array
from brisklearn.neural_network._layers import Architecture
from brisklearn.neural_network._plan import Plan

# A loss this many times the data's squared scale has run away, though it is still finite.
_RUNAWAY = 1e10
_ROWS_IN_CHECKSUM = 64


@dataclass(frozen=True)
class Examples:
    X: Array
    y: Array  # int32 class codes, or a matrix of targets
    weights: Array | None
    rows: Array  # those in use

    @classmethod
    def of(cls, X: Array, y: Array, weights: Array | None) -> Examples:
        return cls(X, y, weights, np.arange(len(X)) if weights is None else weights.nonzero()[0])

    def only(self, rows: Array) -> Examples:
        return replace(self, rows=rows)

    def gathered(self) -> Examples:
        if len(self.rows) == len(self.X):
            return self
        weights = None if self.weights is None else self.weights[self.rows]
        return Examples.of(self.X[self.rows], self.y[self.rows], weights)

    def mean_weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[self.rows].mean())


class Problem:
    def __init__(
        self,
        architecture: Architecture,
        loss: str,
        examples: Examples,
        plan: Plan,
        n_frozen: int,
        threads: int,
    ) -> None:
        self.architecture, self.examples, self.plan = architecture, examples, plan
        self.loss, self.n_frozen, self.threads = loss, n_frozen, threads
        self.trainer = _core.NetworkTrainer(
            architecture.sizes,
            architecture.activations,
            loss,
            examples.X,
            examples.y,
            examples.weights,
            examples.rows,
            n_frozen,
            threads,
        )

    @property
    def batch_size(self) -> int:
        n_rows = len(self.examples.rows)
        return n_rows if self.plan.rule == "lbfgs" else min(self.plan.batch_size, n_rows)

    def checksum(self) -> int:
        """Of the settings and a sample of the rows: whether two fits' losses can be compared."""
        examples, plan = self.examples, self.plan
        n_rows = len(examples.rows)
        sample = examples.rows[:: -(-n_rows // _ROWS_IN_CHECKSUM)]
        settings = [n_rows, self.batch_size, self.n_frozen, plan.l2, plan.l1, plan.dropout]
        scales = [plan.rate, examples.mean_weight()]
        numbers = np.concatenate([settings, scales, examples.X[sample], examples.y[sample]], None)
        return zlib.crc32(f"{self.loss} {plan.schedule}".encode() + numbers.astype("<f8").tobytes())

    def objective(self, flat: Array, gradient: Array | None = None) -> float:
        """The penalised loss on all rows. Its gradient is written to ``gradient``, if given."""
        self.trainer.write("weights", flat)
        total = self.trainer.evaluate(gradient is not None)
        if gradient is not None:
            gradient[:] = self.trainer.read("gradient")
        batch_weight = self.batch_size * self.examples.mean_weight()
        l2, l1 = self.plan.l2 / batch_weight, self.plan.l1 / batch_weight
        with np.errstate(over="ignore", invalid="ignore"):
            for layer, coef in enumerate(self.architecture.split(flat)[0]):
                if layer < self.n_frozen:
                    continue
                total += float((l2 / 2 * coef * coef + l1 * np.abs(coef)).sum(dtype=np.float64))
                if gradient is not None:
                    self.architecture.split(gradient)[0][layer] += l2 * coef + l1 * np.sign(coef)
        return total

    def check_loss(self, loss: float) -> None:
        if not (loss < _RUNAWAY or loss < _RUNAWAY * (scale := max(self._scales())) * scale):
            raise self.divergence()

    def _scales(self) -> tuple[float, float]:
        X, y = self.examples.X, self.examples.y
        has_quantities = y.ndim == 2 and y is not X
        return _core.largest_magnitude(X, 1), _core.largest_magnitude(y, 1) if has_quantities else 0

    def divergence(self) -> ValueError:
        inputs, targets = self._scales()
        is_stepwise = self.plan.rule != "lbfgs"
        return ValueError(
            "Training diverged"
            + f" at the learning rate learning_rate_init={self.plan.rate:g}" * is_stepwise
            + f", with inputs as large as {inputs:.3g}"
            + f" and targets as large as {targets:.3g}" * (targets > 1)
            + ". Scale the data to about 1, for example with preprocessing.StandardScaler"
            + ", or lower the learning rate" * is_stepwise
            + "."
        )
