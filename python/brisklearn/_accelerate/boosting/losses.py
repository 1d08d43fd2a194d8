"""The parts of boosting's losses that would take longer than its trees."""

from itertools import repeat
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn._loss.loss import AbsoluteError, PinballLoss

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
    sizes = nodes["count"][leaves].astype(np.intp)
    starts = np.cumsum(sizes) - sizes
    residuals = (y_true - raw_prediction).take(rows_by_leaf)
    parts = np.split(residuals, starts[1:])
    if sample_weight is None and type(loss) in (AbsoluteError, PinballLoss):
        for part in parts:
            part.sort()
        best = _sorted_quantiles(residuals, starts, sizes, loss)
    else:
        weights: Any = repeat(None)
        if sample_weight is not None:
            weights = np.split(sample_weight.take(rows_by_leaf), starts[1:])
        best = np.array([*map(loss.fit_intercept_only, parts, weights)])
    nodes["value"][leaves] = rate * best


def _sorted_quantiles(values: Array, starts: Array, sizes: Array, loss: Any) -> Any:
    """Of each sorted run, what ``np.median`` or ``np.percentile`` gives, to the last bit."""
    is_median = type(loss) is AbsoluteError
    places = (sizes - 1) * (0.5 if is_median else 100 * loss.closs.quantile / 100)
    low, high = (values[starts + near(places).astype(np.intp)] for near in (np.floor, np.ceil))
    if is_median:
        return (low + high) / 2
    share, span = places % 1, high - low
    return np.where(share < 0.5, low + span * share, high - span * (1 - share))
