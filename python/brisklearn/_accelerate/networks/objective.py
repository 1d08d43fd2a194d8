"""scikit-learn's loss on some rows, as a trainer of the core."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.neural_network._base import ACTIVATIONS, DERIVATIVES, LOSS_FUNCTIONS

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.networks.layers import Layers, require_stock, sparse_rows
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# By `loss` and output units: the core's loss, and the key and name of scikit-learn's function.
_LOSSES = {
    ("log_loss", "softmax"): ("softmax_entropy", "log_loss", "log_loss"),
    ("log_loss", "logistic"): ("sigmoid_entropy", "binary_log_loss", "binary_log_loss"),
    ("squared_error", "identity"): ("squares", "squared_error", "squared_loss"),
    ("poisson", "exp"): ("poisson", "poisson", "poisson_loss"),
}
# Skipping zeros changes no bit, and is faster up to this share of other values, in wide tables.
_DENSEST_SHARE, _FEWEST_COLUMNS = 0.25, 100
# Listing the other values takes as long as is won in a few passes.
_FEWEST_PASSES = 5
_SAMPLE_ROWS = 64


def loss_of(model: Any) -> str:
    """The core's name for it."""
    units, outputs = model.activation, model.out_activation_
    require((model.loss, outputs) in _LOSSES, "a custom activation or loss")
    ours, key, name = _LOSSES[model.loss, outputs]
    require_stock(LOSS_FUNCTIONS, key, name)
    require_stock(ACTIVATIONS, units, f"inplace_{units}")
    require_stock(ACTIVATIONS, outputs, f"inplace_{outputs}")
    require_stock(DERIVATIVES, units, f"inplace_{units}_derivative")
    return ours


def trainer_for(
    layers: Layers, loss: str, X: Any, y: Array, weights: Array | None, dtype: Any, passes: int
) -> _core.NetworkTrainer:
    if loss == "softmax_entropy":
        targets = y.argmax(axis=1).astype(np.int32)
    else:
        targets = np.ascontiguousarray(y, np.float64)
    return _core.NetworkTrainer(
        layers.sizes,
        layers.activations,
        loss,
        _inputs(X, dtype, passes),
        targets,
        None if weights is None else np.ascontiguousarray(weights, np.float64),
        np.arange(len(y)),
        0,
        thread_count(None),
        # scikit-learn clips probabilities, and tells the mean of the squares whose sum it descends.
        loss_ceiling=-math.log(np.finfo(dtype).eps) if "entropy" in loss else math.inf,
        loss_factor=1 / y.shape[1] if loss == "squares" else 1,
        may_halve=True,
    )


def _inputs(X: Any, dtype: Any, passes: int) -> Rows:
    if issparse(X):
        return sparse_rows(X, dtype)
    if passes < _FEWEST_PASSES or not _is_mostly_zero(X):
        return np.ascontiguousarray(X, dtype)
    places = np.flatnonzero(X != 0)
    starts = places.searchsorted(np.arange(len(X) + 1) * X.shape[1])
    return csr_array((X.ravel()[places].astype(dtype), places % X.shape[1], starts), X.shape)


def _is_mostly_zero(X: Array) -> bool:
    sample = X[:: 1 + len(X) // _SAMPLE_ROWS]
    is_wide = X.shape[1] >= _FEWEST_COLUMNS
    return bool(is_wide and np.count_nonzero(sample) <= _DENSEST_SHARE * sample.size)
