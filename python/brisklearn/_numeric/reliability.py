"""Predicted probabilities in bins, beside how often the event came about in each."""

from typing import Any, Literal, NamedTuple

import numpy as np

from brisklearn._input.labels import refuse_multi_label
from brisklearn._input.scores import Scored
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data

Strategy = Literal["uniform", "quantile"]


class Forecasts(NamedTuple):
    """The rows that have weight: whether each is positive, and its probability of that."""

    is_positive: Array
    probabilities: Array
    weights: Array | None


class Bins(NamedTuple):
    """One value for each bin that holds a row."""

    observed: Array
    predicted: Array
    # The number of equally weighted rows that would make ``observed`` as precise.
    sizes: Array


def read_forecasts(y_true: Data, y_prob: Data, pos_label: Any, sample_weight: Data) -> Forecasts:
    scored = Scored(y_true, y_prob, sample_weight, "y_prob")
    refuse_multi_label(scored.true, "A calibration curve")
    probabilities = scored.scores.astype(np.float64, copy=False)
    if probabilities.ndim == 2:
        raise ValueError(
            f"y_prob must hold one probability per row, but has shape {probabilities.shape}. "
            "Pass the positive class's column, such as predict_proba(X)[:, 1]."
        )
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError(
            "y_prob has values outside [0, 1]. Pass a column of predict_proba; "
            "CalibratedClassifierCV gives that method to a model that lacks it."
        )
    is_positive, weights = scored.positives(pos_label), scored.weights
    if weights is None:
        return Forecasts(is_positive, probabilities, None)
    counts = weights > 0
    return Forecasts(is_positive[counts], probabilities[counts], weights[counts])


def _inner_edges(forecasts: Forecasts, n_bins: int, strategy: Strategy) -> Array:
    _, probabilities, weights = forecasts
    shares = np.linspace(0, 1, n_bins + 1)[1:-1]
    if strategy == "uniform":
        return shares
    if weights is None:
        return np.asarray(np.percentile(probabilities, 100 * shares))
    order = np.argsort(probabilities, kind="stable")
    # In these units whole weights give the bins of repeated rows, and tiny ones lose nothing.
    totals = np.cumsum(weights[order])
    places = np.searchsorted(totals, shares * (totals[-1] - min(1, weights.min())), "right")
    return np.asarray(probabilities[order.take(places, mode="clip")])


def in_bins(forecasts: Forecasts, n_bins: int, strategy: Strategy) -> Bins:
    """A probability on the edge between two bins is in the lower."""
    require_memory(48 * n_bins, f"{n_bins:,} bins", "Lower n_bins.")
    is_positive, probabilities, weights = forecasts
    bins = np.searchsorted(_inner_edges(forecasts, n_bins, strategy), probabilities)
    totals = np.bincount(bins, weights)
    shares = (1 if weights is None else weights) / totals[bins]
    is_used = totals > 0

    def mean(values: Array) -> Array:
        sums = np.bincount(bins, values if weights is None else weights * values)
        return np.asarray(sums[is_used] / totals[is_used])

    return Bins(mean(is_positive), mean(probabilities), 1 / mean(shares))
