"""The network that predicts quantities."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np

from brisklearn._base.fitting import fitting
from brisklearn._input.features import predict_matrix
from brisklearn._input.targets import check_targets
from brisklearn._runtime.traits import available_if, with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn.base import RegressorMixin
from brisklearn.neural_network._network import has_steps
from brisklearn.neural_network._perceptron import Perceptron
from brisklearn.neural_network._problem import Examples


class MLPRegressor(RegressorMixin, Perceptron):
    """A multilayer perceptron for one or more quantities. Scale the inputs first.

    The network computes in float32 if ``X`` is float32, and otherwise, or with L-BFGS, in float64.
    The validation score is R².

    Parameters
    ----------
    loss
        Half the squared error, or for counts half the Poisson deviance of an exponential output;
        either is summed over the outputs.

    Examples
    --------
    >>> X = [[-1.0], [-0.5], [0.0], [0.5], [1.0]]
    >>> model = MLPRegressor(activation="tanh", solver="lbfgs", tol=1e-3, random_state=0)
    >>> model.fit(X, [1.0, 0.25, 0.0, 0.25, 1.0]).predict([[0.7]]).round(1).tolist()
    [0.5]
    """

    loss: Literal["squared_error", "poisson"] = "squared_error"

    _traits = with_traits(multi_output=True)

    @available_if(has_steps, "Use solver='sgd' or 'adam'.")
    @fitting
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """One epoch on these rows. If no ``fit`` came first, scale the targets to about 1."""
        return self._fit(X, y, sample_weight, is_partial=True)

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        targets = check_targets(y, len(X), name, two_d=True).reshape(len(X), -1)
        if is_new:
            self.n_outputs_ = targets.shape[1]
        elif targets.shape[1] != self.n_outputs_:
            raise ValueError(
                f"{name} has {targets.shape[1]} output(s), but the network has {self.n_outputs_}."
            )
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError(f"loss='poisson' is for counts, but {name} has negative values.")
        return Examples.of(X, targets, weights)

    def _choose_loss(self) -> str:
        return "poisson" if self.loss == "poisson" else "squares"

    def _outputs(self, scores: Array) -> Array:
        return np.exp(scores) if self.out_activation_ == "exp" else scores

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        from brisklearn.metrics import r2_score

        return float(r2_score(examples.y, self._outputs(scores), sample_weight=examples.weights))

    def predict(self, X: Data) -> Array:
        """Of shape (n_samples,) for one output, else (n_samples, n_outputs)."""
        outputs = self._outputs(self._forward(predict_matrix(self, X)))
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs
