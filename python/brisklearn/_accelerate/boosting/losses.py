"""The parts of boosting's losses that would take longer than its trees."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.types import Array

_LOG_LOSS = SimpleNamespace(loss="log_loss", quantile=0.5)


class Entropy:
    """Stands in for a classifier's loss during a fit."""

    constant_hessian, differentiable = False, True

    def __init__(self, theirs: Any, threads: int) -> None:
        self.theirs, self._threads = theirs, threads

    def predict_proba(self, raw_prediction: Array) -> Any:
        return self.theirs.predict_proba(raw_prediction)

    def __call__(
        self, y_true: Array, raw_prediction: Array, sample_weight: Array | None, n_threads: int
    ) -> Any:
        if (weight := len(y_true) if sample_weight is None else sample_weight.sum()) == 0:
            return self.theirs(y_true, raw_prediction, sample_weight)
        lines = raw_prediction.T
        total = _core.boosting_loss(y_true, sample_weight, lines, _LOG_LOSS, self._threads)
        return np.float64(total / weight)

    def gradient_hessian(
        self,
        y_true: Array,
        raw_prediction: Array,
        sample_weight: Array | None,
        gradient_out: Array,
        hessian_out: Array,
        n_threads: int,
    ) -> None:
        _core.write_entropy_derivatives(
            y_true, sample_weight, raw_prediction, gradient_out, hessian_out, self._threads
        )


def set_leaves_to_quantiles(
    nodes: Array,
    rows_by_leaf: Array,
    rate: float,
    loss: Any,
    y_true: Array,
    raw_prediction: Array,
    sample_weight: Array | None,
) -> None:
    """For a loss without curvature, a leaf takes the best constant for its residuals."""
    leaves = np.flatnonzero(nodes["is_leaf"])
    ends = np.cumsum(nodes["count"][leaves])[:-1]
    residuals = np.split((y_true - raw_prediction).take(rows_by_leaf), ends)
    weights: Any = [None] * len(leaves)
    if sample_weight is not None:
        weights = np.split(sample_weight.take(rows_by_leaf), ends)
    nodes["value"][leaves] = rate * np.array([*map(loss.fit_intercept_only, residuals, weights)])
