"""Naive Bayes models in the form that the native pass scores."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array, Rows

Answer = Literal["best", "joint", "log_proba", "proba"]
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def class_totals(codes: Array, weights: Array | None, n_classes: int) -> Array:
    return np.bincount(codes, weights, n_classes).astype(np.float64, copy=False)


def threshold_for(X: Rows, threshold: float | None) -> float | None:
    """Rounded as X's values were, so that 0.1 in float32 does not exceed 0.1."""
    if threshold is None or X.dtype != np.float32:
        return threshold
    return float(np.float32(min(threshold, _LARGEST_SINGLE)))


def merged_moments(
    means: Array, variances: Array, totals: Array, *others: Array
) -> tuple[Array, Array]:
    """Each class's means and variances over two sets of rows, given the same three of each."""
    other_means, other_variances, other_totals = others
    both = np.where(totals + other_totals > 0, totals + other_totals, 1)
    ours, theirs = (totals / both)[:, np.newaxis], (other_totals / both)[:, np.newaxis]
    gap = np.where((ours > 0) & (theirs > 0), other_means - means, 0)
    within = ours * variances + theirs * other_variances
    return np.where(ours > 0, means + theirs * gap, other_means), within + ours * theirs * gap**2


def _by_column(table: Array) -> Array:
    values = np.zeros(table.size + _core.BAYES_PADDING)
    values[: table.size].reshape(table.shape[::-1])[:] = table.T
    return values


class Scorer(NamedTuple):
    """The tables that make one have a row for each class."""

    factors: Array
    centres: Array | None
    biases: Array
    threshold: float | None

    @classmethod
    def linear(cls, weights: Array, biases: Array, threshold: float | None) -> Scorer:
        return cls(_by_column(weights), None, biases, threshold)

    @classmethod
    def normal(
        cls, means: Array, variances: Array, priors: Array, is_ignored: Array | bool = False
    ) -> Scorer:
        """The columns that are ignored add nothing to any class's score."""
        with np.errstate(divide="ignore"):
            log_widths = np.where(is_ignored, 0, np.log(2 * np.pi * variances))
            biases = np.log(priors) - log_widths.sum(axis=1) / 2
            scales = np.where(is_ignored, 0, 1 / np.sqrt(variances))
        return cls(_by_column(scales), _by_column(means), biases, None)

    def answer(self, X: Rows, kind: Answer, threads: int) -> tuple[Array, int]:
        """With the first row whose best score is not finite, or else the number of rows."""
        threshold = threshold_for(X, self.threshold)
        return _core.bayes_answers(
            X, self.factors, self.centres, self.biases, threshold, kind, threads
        )
