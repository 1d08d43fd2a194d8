"""The network that predicts quantities."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from brisklearn._base.fitting import fitting, store_parameters
from brisklearn._input.features import predict_matrix
from brisklearn._input.targets import check_targets
from brisklearn._runtime.checks import check_choice
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import RegressorMixin
from brisklearn.neural_network._network import Network, has_steps
from brisklearn.neural_network._problem import Examples


class MLPRegressor(RegressorMixin, Network):
    """A multilayer perceptron for one or more quantities. Scale the inputs first.

    The other parameters and the attributes are those of ``MLPClassifier``; the validation score
    is R².

    Parameters
    ----------
    loss : "squared_error" or "poisson"
        Half the squared error, or for counts half the Poisson deviance of an exponential output;
        either is summed over the outputs.

    Examples
    --------
    >>> X = [[-1.0], [-0.5], [0.0], [0.5], [1.0]]
    >>> model = MLPRegressor(activation="tanh", solver="lbfgs", tol=1e-3, random_state=0)
    >>> model.fit(X, [1.0, 0.25, 0.0, 0.25, 1.0]).predict([[0.7]]).round(1).tolist()
    [0.5]
    """

    loss: str

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        l1_alpha: float = 0.0,
        dropout: float = 0.0,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Seed = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        n_init: int = 1,
        callback: Callable[[Any], object] | None = None,
        n_jobs: int | None = None,
        pretrained: Any = None,
        freeze: int = 0,
    ) -> None:
        store_parameters(self, locals())

    _traits = with_traits(multi_output=True)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        X_val: Data = None,
        y_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn from ``y`` of shape (n_samples,) or (n_samples, n_outputs).

        Early stopping watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``,
        which takes whole ``groups``.
        """
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), groups)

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
        is_poisson = check_choice("loss", self.loss, ("squared_error", "poisson")) == "poisson"
        self.out_activation_ = "exp" if is_poisson else "identity"
        return "poisson" if is_poisson else "squares"

    def _outputs(self, scores: Array) -> Array:
        return np.exp(scores) if self.out_activation_ == "exp" else scores

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        from brisklearn.metrics import r2_score

        return float(r2_score(examples.y, self._outputs(scores), sample_weight=examples.weights))

    def predict(self, X: Data) -> Array:
        """Of shape (n_samples,) for one output, else (n_samples, n_outputs)."""
        outputs = self._outputs(self._forward(predict_matrix(self, X)))
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs
