"""Whole epochs in the core, which scikit-learn's loop takes for single batches.

That loop still splits off validation rows, keeps the curves, prints, sets the learning rate and
decides to stop. It gets no gradients, so its optimiser changes no weight.
"""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.networks.layers import Layers
from brisklearn._accelerate.networks.objective import loss_of, trainer_for
from brisklearn._runtime.types import Array

DIVERGED = "the loss is not finite"
# The optimisers' attributes, and the core's slots for them.
_SLOTS = {"velocities": "velocity", "ms": "velocity", "vs": "second_moment"}
# Threads and signal handlers see the model while it learns. It lags by no more rows than these.
_ROWS_PER_HAND_BACK = 10_000


class Epochs:
    def __init__(self, model: Any, layers: Layers, dtype: Any, most_epochs: int) -> None:
        self._model, self._layers, self._loss = model, layers, loss_of(model)
        self._dtype, self._most_epochs = dtype, most_epochs
        self._trainer: _core.NetworkTrainer | None = None
        self._order: Array | None = None
        self._unseen_rows = 0

    def shuffle(self, rows: Array, random_state: Any) -> Array:
        """Draws as scikit-learn does, but keeps the order, so that no row is copied."""
        self._order = (rows if self._order is None else self._order)[
            random_state.permutation(len(rows))
        ]
        return rows

    def one_batch(self, n_rows: int, batch_size: int) -> Iterator[slice]:
        self._batch_size, state = batch_size, vars(self._model._optimizer)
        moments = {name: state[name] for name in _SLOTS.keys() & state.keys()}
        yield slice(0, n_rows)
        # A step without gradients has emptied them.
        state.update(moments)
        if self._model.early_stopping or self._unseen_rows >= _ROWS_PER_HAND_BACK:
            self.hand_back()

    def run(
        self, X: Any, y: Array, weights: Array | None, *_: Any
    ) -> tuple[Any, list[Any], list[Any]]:
        model, optimizer = self._model, self._model._optimizer
        trainer = self._trainer or self._start(X, y, weights)
        order = np.arange(len(y)) if self._order is None else self._order
        plan = SimpleNamespace(batch_size=self._batch_size, dropout=0, shuffles=False)
        if is_adam := type(optimizer) is AdamOptimizer:
            plan.rule, plan.momentum = "adam", optimizer.beta_1
            plan.second_decay, plan.epsilon = optimizer.beta_2, optimizer.epsilon
            rate, steps = optimizer.learning_rate_init, optimizer.t
        else:
            plan.rule = "nesterov" if optimizer.nesterov else "momentum"
            plan.momentum, plan.second_decay, plan.epsilon = optimizer.momentum, 0, 0
            rate, steps = optimizer.learning_rate, 0
        self._unseen_rows += len(y)
        loss = trainer.run_in_order(plan, rate, model.alpha, order, steps)
        require(math.isfinite(loss), DIVERGED)
        if is_adam:
            # It counts the last step itself.
            optimizer.t += math.ceil(len(y) / self._batch_size) - 1
        return self._loss_type.type(loss), [], []

    def _start(self, X: Any, y: Array, weights: Array | None) -> _core.NetworkTrainer:
        layers, dtype, state = self._layers, self._dtype, vars(self._model._optimizer)
        trainer = trainer_for(layers, self._loss, X, y, weights, dtype, self._most_epochs)
        trainer.write("weights", layers.flatten(layers.arrays, dtype))
        for name in _SLOTS.keys() & state.keys():
            layers.require_alike(state[name])
            trainer.write(_SLOTS[name], layers.flatten(state[name], dtype))
        self._gradient_type = np.result_type(dtype, y.dtype)
        weight_type = dtype if weights is None else weights.dtype
        self._loss_type = np.result_type(weight_type, self._gradient_type, self._log_type(y))
        self._trainer = trainer
        return trainer

    def _log_type(self, y: Array) -> Any:
        """Of scikit-learn's products with logarithms. It varies with the version of SciPy."""
        if "entropy" not in self._loss:
            return self._dtype
        # A binary loss also takes 1 - y, which for booleans is a wide integer.
        factor = 1 - y[:0] if self._loss == "sigmoid_entropy" else y[:0]
        return xlogy(factor, np.empty(factor.shape, self._dtype)).dtype

    def hand_back(self) -> None:
        """Leave the weights and the optimiser as scikit-learn's own steps would have."""
        if self._trainer is None or not self._unseen_rows:
            return
        state = vars(self._model._optimizer)
        for name in _SLOTS.keys() & state.keys():
            flat = self._trainer.read(_SLOTS[name])
            require(np.isfinite(flat).all(), DIVERGED)
            state[name] = self._layers.unflatten(flat.astype(self._gradient_type, copy=False))
        self._layers.overwrite(self._trainer.read("weights"))
        self._unseen_rows = 0
