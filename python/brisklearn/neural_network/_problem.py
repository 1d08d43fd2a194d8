"""The objective that some rows define for a network, and how well given weights do on them."""

import functools
import math
import zlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import dense_rows, row_blocks
from brisklearn._numeric.moments import centres_and_variances
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows
from brisklearn.neural_network._examples import Examples, Scales, largest_value
from brisklearn.neural_network._layers import Architecture
from brisklearn.neural_network._plan import Plan

# A loss this many times the data's squared scale has run away, though it is still finite.
_RUNAWAY = 1e10
_MOST_PASSES = 1000
_USUAL_BATCH = 200
_ROWS_IN_CHECKSUM = 64
_ROWS_IN_VARIANCE = 2048

# From rows to the last layer's sums.
Forward = Callable[[Rows], Array]


class Verdict(NamedTuple):
    loss: float = math.inf
    score: float = -math.inf
    beats_constant: bool = False

    def gain_over(self, other: "Verdict") -> float:
        """In score; or in loss, until either has a better score than a constant prediction.

        With a rare class, accuracy stands still for many epochs while the network learns.
        """
        if self.beats_constant or other.beats_constant:
            return self.score - other.score
        return other.loss - self.loss


class Problem:
    """It holds ``examples`` in the units of ``scales``.

    A row of ``usual_weight``, by default the mean, counts as one. Adam takes the same step
    on a gradient of any length, so rows that are much heavier than that get several ``passes``,
    and lighter ones make only a ``share`` of the change.
    """

    def __init__(
        self,
        plan: Plan,
        architecture: Architecture,
        loss: str,
        examples: Examples,
        scales: Scales,
        n_frozen: int = 0,
        usual_weight: float | None = None,
    ) -> None:
        examples, mean_weight = scales.apply(examples), examples.mean_weight()
        self.architecture, self.examples, self.plan = architecture, examples, plan
        self.loss, self.n_frozen, self.threads = loss, n_frozen, thread_count(plan.n_jobs)
        self.scales, usual_weight = scales, usual_weight or mean_weight
        sgd_rule = "nesterov" if plan.nesterovs_momentum else "momentum"
        self.rule = sgd_rule if plan.solver == "sgd" else plan.solver
        self.schedule, n_rows = plan._schedule(), len(examples.rows)
        wanted = _USUAL_BATCH if plan.batch_size == "auto" else plan.batch_size
        self.batch_size = n_rows if plan.solver == "lbfgs" else min(wanted, n_rows)
        ratio = min(mean_weight / usual_weight, _MOST_PASSES)
        self.share = min(1.0, ratio)
        # A longer gradient is less noisy than more passes, but only Adam is sure to bear it.
        self.passes = max(1, int(ratio**0.5 if self.rule == "adam" else ratio))
        heaviness = max(1.0, ratio / self.passes)
        self.loss_unit = scales.counts * scales.of_targets * scales.of_targets / heaviness
        # Against the penalties a batch weighs at least one row, or they would swamp tiny weights.
        penalised_weight = max(usual_weight, 1 / self.batch_size)
        self.l2, self.l1 = plan.alpha / penalised_weight, plan.l1_alpha / penalised_weight
        self._weights = None if examples.weights is None else examples.weights / mean_weight
        self.trainer = _core.NetworkTrainer(
            architecture.sizes,
            architecture.activations,
            loss,
            examples.X,
            examples.y,
            self._weights,
            examples.rows,
            n_frozen,
            self.threads,
            heaviness / scales.counts,
        )

    def run_epoch(self, rate: float, seed: int, epoch: int, steps: int) -> float:
        """The mean penalised loss of one pass, after so many earlier ``steps``."""
        plan = self.plan
        optimizer = SimpleNamespace(
            rule=self.rule,
            momentum=plan.beta_1 if self.rule == "adam" else plan.momentum,
            second_decay=plan.beta_2,
            epsilon=plan.epsilon,
            dropout=plan.dropout,
            batch_size=self.batch_size,
            shuffles=plan.shuffle,
        )
        return self.trainer.run_epoch(optimizer, rate, self.l2, self.l1, seed, epoch, steps)

    @functools.cached_property
    def constant_loss(self) -> float:
        """The least loss of a network that ignores its inputs."""
        X, y, rows = self.examples.X, self.examples.y, self.examples.rows
        if y is X:
            rows = rows[:: -(-len(rows) // _ROWS_IN_VARIANCE)]
        y, weights = y[rows], None if self._weights is None else self._weights[rows]
        if is_sparse(y):
            return float(centres_and_variances(y, weights, self.threads)[1].sum() / 2)
        if y.ndim == 1:
            totals = np.bincount(y, weights)
            means = (totals / totals.sum())[int(self.architecture.sizes[-1] == 1) :]
        else:
            y = y.astype(np.float64, copy=False)
            means = np.average(y, 0, weights)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.loss == "squares":
                losses = np.average((y - means) ** 2, 0, weights) / 2
            elif self.loss == "poisson":
                losses = np.average(_x_log(y, y / means), 0, weights) / self.scales.counts
            elif self.loss == "sigmoid_squares":
                losses = means * (1 - means) / 2
            else:
                rest = 1 - means if self.loss == "sigmoid_entropy" else np.zeros(1)
                losses = -_x_log(means, means) - _x_log(rest, rest)
        return float(losses.sum())

    @property
    def tolerance_unit(self) -> float:
        """``tol`` is meant for even classes or targets of variance 1, and shrinks with the loss."""
        return min(1.0, 2 * self.constant_loss) if self.constant_loss > 0 else 1.0

    def checksum(self) -> int:
        """Of the settings and a sample of the rows: whether two fits' losses can be compared."""
        examples, plan = self.examples, self.plan
        n_rows = len(examples.rows)
        sample = examples.rows[:: -(-n_rows // _ROWS_IN_CHECKSUM)]
        settings = [n_rows, self.batch_size, self.n_frozen, plan.alpha, plan.l1_alpha, plan.dropout]
        scales = [plan.learning_rate_init, examples.mean_weight()]
        numbers = np.array(settings + scales, "<f8")
        checksum = zlib.crc32(f"{self.loss} {self.schedule}".encode() + numbers.tobytes())
        for table in (examples.X, examples.y):
            for block in row_blocks(len(sample), math.prod(table.shape[1:])):
                values = dense_rows(table[sample[block]])
                checksum = zlib.crc32(np.ascontiguousarray(values, "<f8").data, checksum)
        return checksum

    def objective(self, flat: Array, gradient: Array | None = None) -> float:
        """The penalised loss on all rows. Its gradient is written to ``gradient``, if given."""
        self.trainer.write("weights", flat)
        total = self.trainer.evaluate(gradient is not None)
        if gradient is not None:
            gradient[:] = self.trainer.read("gradient")
        l2, l1 = self.l2 / self.batch_size, self.l1 / self.batch_size
        coefs = self.architecture.split(flat)[0][self.n_frozen :]
        with np.errstate(over="ignore", invalid="ignore"):
            for layer, coef in enumerate(coefs, self.n_frozen):
                total += float((l2 / 2 * coef * coef + l1 * np.abs(coef)).sum(dtype=np.float64))
                if gradient is not None:
                    self.architecture.split(gradient)[0][layer] += l2 * coef + l1 * np.sign(coef)
        return total

    def judge(
        self, score: Callable[[Forward, Examples], float], bar: float, flat: Array
    ) -> Verdict:
        """``bar`` is the best score of a constant prediction, or NaN if scores are undefined."""
        self.trainer.write("weights", flat)
        loss = self.trainer.evaluate(False)
        self.trainer.clear("weights")
        if not math.isfinite(loss):
            raise self.divergence()
        if math.isnan(bar):
            return Verdict(loss, math.nan)
        network, n_layers = self.architecture.compile(flat), len(self.architecture.activations)
        reached = score(
            lambda rows: network.forward(rows, 0, n_layers, self.threads), self.examples
        )
        return Verdict(loss, reached, reached > bar)

    def check_loss(self, loss: float) -> None:
        if not (loss < _RUNAWAY or loss < _RUNAWAY * (scale := max(self._magnitudes())) * scale):
            raise self.divergence()

    def _magnitudes(self) -> tuple[float, float]:
        X, y = self.examples.X, self.examples.y
        has_quantities = y.ndim == 2 and y is not X
        return largest_value(X), largest_value(y) if has_quantities else 0

    def divergence(self) -> ValueError:
        inputs, targets = self._magnitudes()
        inputs, targets = inputs * self.scales.inputs, targets * self.scales.of_targets
        has_rate, rate = self.rule != "lbfgs", self.plan.learning_rate_init
        return ValueError(
            "Training diverged"
            + f" at the learning rate learning_rate_init={rate:g}" * has_rate
            + f", with inputs as large as {inputs:.3g}"
            + f" and targets as large as {targets:.3g}" * (targets > 1)
            + ". Scale the data to about 1, for example with preprocessing.StandardScaler"
            + ", or lower the learning rate" * has_rate
            + "."
        )


def _x_log(x: Array, values: Array) -> Array:
    """x log(values), and zero where x is."""
    product: Array = x * np.log(np.where(x > 0, values, 1))
    return product
