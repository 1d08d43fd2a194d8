"""The model whose scores exact boosting starts from."""

from typing import Any

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Array, Data
from brisklearn.dummy import DummyClassifier, DummyRegressor
from brisklearn.ensemble._exact_boosting_rounds import CLASS_LOSSES

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_LEAST_TIED_SHARE = 0.1


def best_constant(loss: str, quantile: float) -> DummyClassifier | DummyRegressor:
    if loss in CLASS_LOSSES:
        return DummyClassifier()
    if loss == "squared_error":
        return DummyRegressor()
    return DummyRegressor(strategy="quantile", quantile=quantile if loss == "quantile" else 0.5)


def check_init(init: Any, loss: str) -> None:
    method = "predict_proba" if loss in CLASS_LOSSES else "predict"
    if not hasattr(init, method):
        raise ParameterError(f"init must be 'zero', None or have {method}; got {init!r:.60}.")


def starting_scores(init: Any, X: Data, loss: str, shape: tuple[int, int]) -> Array:
    """Of that shape, which is (n_samples, n_trees_per_iteration_)."""
    has_classes = loss in CLASS_LOSSES
    outputs = np.asarray(init.predict_proba(X) if has_classes else init.predict(X), np.float64)
    width = max(2, shape[1]) if has_classes else 1
    if outputs.size != shape[0] * width or not np.isfinite(outputs).all():
        raise ValueError(
            f"init must predict {width} finite number(s) for each of the {shape[0]} rows; it gave "
            f"an array of shape {outputs.shape} with {np.isfinite(outputs).sum()} of them."
        )
    outputs = outputs.reshape(shape[0], width)
    if not has_classes:
        return outputs
    shares = outputs.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if width == 2:
        log_odds: Array = np.log(shares[:, 1:] / (1 - shares[:, 1:]))
        return log_odds / 2 if loss == "exponential" else log_odds
    logarithms: Array = np.log(shares)
    logarithms -= logarithms.mean(axis=1, keepdims=True)
    return logarithms


def starts_on_a_tie(y: Array, weights: Array | None, baseline: Array | None) -> bool:
    """Whether many targets equal the start, as with counts that are mostly zero.

    scikit-learn gives those the residual of the targets above, so no split can tell them apart.
    """
    if baseline is None:
        return False
    is_tied = y == baseline[0]
    return bool(is_tied.sum() > 1 and np.average(is_tied, weights=weights) >= _LEAST_TIED_SHARE)
