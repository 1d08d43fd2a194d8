"""scikit-learn's own solvers, with backpropagation done by the core."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.fallback import is_from_a_signal, require, require_gain
from brisklearn._accelerate.networks.epochs import DIVERGED, Epochs
from brisklearn._accelerate.networks.layers import Layers
from brisklearn._accelerate.networks.objective import loss_of, trainer_for
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array

# Laying out many weights and the optimiser's state takes as long as training on some hundred rows.
_FEW_WEIGHTS, _FEWEST_ROWS = 10_000, 400
# A program's own version of these would not run, or would see the weights of an earlier epoch.
_BYPASSED_METHODS = (
    *("_backprop", "_compute_loss_grad", "_forward_pass", "_loss_grad_lbfgs"),
    "_update_no_improvement_count",
)


class _StandIn:
    """The model with another ``_backprop``. The model itself can thus be pickled at any time."""

    __slots__ = ("__dict__", "_backprop", "_model")

    def __init__(self, model: Any, backprop: Function) -> None:
        self.__dict__, self._backprop, self._model = vars(model), backprop, model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def _loss_grad_lbfgs(self, *arguments: Any) -> Any:
        return type(self._model)._loss_grad_lbfgs(self, *arguments)


def _fit_stochastic(self: Any, X: Any, y: Any, sample_weight: Array | None, *rest: Any) -> None:
    is_partial = rest[-1]
    layers = _layers_for(self, y, len(rest[0]))
    most_epochs = 1 if is_partial else self.max_iter
    is_small = sum(array.size for array in layers.arrays) <= _FEW_WEIGHTS
    require_gain(is_small or len(y) * most_epochs >= _FEWEST_ROWS)
    kept = getattr(self, "_optimizer", None) if is_partial else None
    require(kept is None or type(kept) in (AdamOptimizer, SGDOptimizer), "a custom optimiser")
    dtype = np.result_type(X.dtype, *layers.arrays)
    epochs = Epochs(self, layers, dtype, most_epochs)
    loop = original(
        type(self)._fit_stochastic,
        shuffle=epochs.shuffle,
        gen_batches=epochs.one_batch,
        _safe_indexing=lambda X, rows: X,
    )
    with _undone_on_error(self, layers):
        loop(_StandIn(self, epochs.run), X, y, sample_weight, *rest)
        epochs.hand_back()


def _fit_lbfgs(self: Any, X: Any, y: Any, sample_weight: Array | None, *rest: Any) -> None:
    layers = _layers_for(self, y, len(rest[0]))
    # SciPy's solver works in float64, whatever the type of X.
    trainer = trainer_for(layers, loss_of(self), X, y, sample_weight, np.float64, self.max_iter)
    l2 = self.alpha / (len(y) if sample_weight is None else float(sample_weight.sum()))

    def backprop(*_: Any) -> tuple[Any, list[Array], list[Array]]:
        trainer.write("weights", layers.flatten(self.coefs_ + self.intercepts_, np.float64))
        loss = np.float64(trainer.evaluate(True))
        require(math.isfinite(loss), DIVERGED)
        gradients = layers.unflatten(trainer.read("gradient"))
        for gradient, coef in zip(gradients, self.coefs_, strict=False):
            gradient += l2 * coef
            loss += l2 / 2 * np.vdot(coef, coef)
        return loss, gradients[: layers.count], gradients[layers.count :]

    with _undone_on_error(self, layers), single_threaded_blas():
        original(type(self)._fit_lbfgs)(_StandIn(self, backprop), X, y, sample_weight, *rest)


def _layers_for(model: Any, y: Any, n_layers: int) -> Layers:
    require(not issparse(y) and y.dtype.kind in "biuf", "y is not an array of numbers")
    for name in _BYPASSED_METHODS:
        home = getattr(getattr(model, name), "__module__", None) or ""
        require(home.startswith("sklearn.") and name not in vars(model), "a method was replaced")
    layers = Layers(model)
    is_alike = len(layers.sizes) == n_layers and layers.sizes[-1] == y.shape[1]
    require(is_alike, "the layers do not match")
    require(model.loss != "poisson" or y.min() >= 0, "negative counts")
    require(all(array.flags.writeable for array in layers.arrays), "coefs_ are read-only")
    return layers


@contextmanager
def _undone_on_error(model: Any, layers: Layers) -> Iterator[None]:
    """Put back what training changes in place, so that scikit-learn can fail in its own way."""
    draws = model._random_state.get_state(legacy=False)
    weights = layers.flatten(layers.arrays, None)
    names = ("coefs_", "intercepts_", "loss_curve_", "validation_scores_")
    lists = [(old, old.copy()) for old in map(vars(model).get, names) if isinstance(old, list)]
    optimizer = getattr(getattr(model, "_optimizer", None), "__dict__", {})
    before = optimizer.copy()
    try:
        yield
    except Exception as error:
        if is_from_a_signal(error):
            raise
        model._random_state.set_state(draws)
        optimizer.update(before)
        for changed, items in lists:
            changed[:] = items
        layers.overwrite(weights)
        raise
