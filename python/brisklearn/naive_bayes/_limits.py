"""Scoring counts, also without smoothing.

With alpha=0, a feature that a class never showed has the probability 0, and a row may be
impossible in every class. Answers are those of the limit as alpha falls to 0: each logarithm is a
finite part plus some order times log(alpha), and the classes of the least order share the row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brisklearn._numeric.bayes import Answer, Scorer
from brisklearn._numeric.links import log_softmax_and_sum, softmax
from brisklearn._runtime.types import Array, Rows
from brisklearn.naive_bayes._base import checked_answer


def with_orders(logs: Array, totals: Array) -> Array:
    """The finite parts, and below them the orders, of ±log(count / the total of its class)."""
    is_infinite = np.isinf(logs)
    orders = np.where(is_infinite, -np.sign(logs), 0)
    log_totals = np.log(np.where(totals > 0, totals, 1))[:, np.newaxis]
    return np.vstack([np.where(is_infinite, -orders * log_totals, logs), orders])


class CountScorer(NamedTuple):
    scorer: Scorer
    has_orders: bool

    @classmethod
    def of(
        cls, weights: Array, base: Array, log_priors: Array, threshold: float | None
    ) -> CountScorer:
        """A row of zeros scores ``base``. It and the weights may come ``with_orders``."""
        biases = base.copy()
        biases[: len(log_priors)] += log_priors
        return cls(Scorer.linear(weights, biases, threshold), len(base) > len(log_priors))

    def answer(self, rows: Rows, kind: Answer, threads: int) -> Array:
        if not self.has_orders:
            return checked_answer(self.scorer, rows, kind, threads)
        scores, orders = np.hsplit(checked_answer(self.scorer, rows, "joint", threads), 2)
        orders = np.where(scores > -np.inf, orders, np.inf)
        if kind == "joint":
            return np.where(orders == 0, scores, np.copysign(np.inf, -orders))
        scores = np.where(orders == orders.min(axis=1, keepdims=True), scores, -np.inf)
        if not np.isfinite(scores.max(axis=1)).all():
            raise ValueError("X holds values so large that their scores overflow. Rescale it.")
        if kind == "best":
            return np.asarray(scores.argmax(axis=1))
        return softmax(scores) if kind == "proba" else log_softmax_and_sum(scores)[0]
