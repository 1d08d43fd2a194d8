"""The network that learns a short code for its own input."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from brisklearn._base.fitting import fitting, store_parameters
from brisklearn._input.features import input_names, numbered_names, predict_matrix
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._runtime.checks import check_integer
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Seed
from brisklearn.base import TransformerMixin
from brisklearn.neural_network._layers import Architecture, check_activation, check_hidden_sizes
from brisklearn.neural_network._network import Network, has_steps
from brisklearn.neural_network._problem import Examples


class Autoencoder(TransformerMixin, Network):
    """Non-linear reduction: a network that reproduces its input through a narrow, linear layer.

    Scale the inputs first. The other parameters and the attributes are those of ``MLPClassifier``;
    the loss is half the summed squared error of a reproduced row.

    Parameters
    ----------
    n_components : the length of the code
    hidden_layer_sizes : the layers from the input to the code; those after it mirror them

    Examples
    --------
    >>> import numpy as np
    >>> t = np.linspace(-1, 1, 50)
    >>> X = np.column_stack([t, t**2])
    >>> model = Autoencoder(1, (8,), "tanh", solver="lbfgs", tol=1e-3, random_state=0).fit(X)
    >>> model.transform(X).shape, model.score(X) > 0.99
    ((50, 1), True)
    """

    n_components: int

    def __init__(
        self,
        n_components: int = 2,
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
    ) -> None:
        store_parameters(self, locals())

    _traits = with_traits(preserves_dtypes=("float64", "float32"))

    def fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        X_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn to reproduce ``X``.

        Early stopping watches ``X_val``, else a share of ``X``, which takes whole ``groups``.
        """
        return self._fit(X, None, sample_weight, (X_val, X_val, sample_weight_val), groups)

    @available_if(has_steps, "Use solver='sgd' or 'adam'.")
    @fitting
    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """One epoch on these rows."""
        return self._fit(X, None, sample_weight, is_partial=True)

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        self.n_outputs_ = X.shape[1]
        return Examples.of(X, X, weights)

    def _choose_loss(self) -> str:
        self.out_activation_ = "identity"
        return "squares"

    def _design(self) -> Architecture:
        code = check_integer("n_components", self.n_components, 1, 2**28 - 1)
        half = (self.n_features_in_, *check_hidden_sizes(self.hidden_layer_sizes))
        activations = (*[check_activation(self.activation)] * (len(half) - 1), "identity")
        return Architecture((*half, code, *half[::-1]), 2 * activations)

    def _validation_score(self, scores: Array, examples: Examples) -> float:
        from brisklearn.metrics import r2_score

        X, weights = examples.X, examples.weights
        return float(r2_score(X, scores, sample_weight=weights, multioutput="variance_weighted"))

    def transform(self, X: Data) -> Data:
        """Each row's code, of shape (n_samples, n_components)."""
        rows = predict_matrix(self, X)
        return self._forward(rows, 0, len(self.coefs_) // 2)

    def inverse_transform(self, X: Data) -> Array:
        """The rows that these codes stand for."""
        check_fitted(self)
        codes, middle = check_matrix(X), len(self.coefs_) // 2
        if codes.shape[1] != (length := self._architecture.sizes[middle]):
            raise ValueError(f"X has {codes.shape[1]} columns, but a code has {length}.")
        return self._forward(codes, middle)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The share of the rows' total variance that is reproduced."""
        rows = predict_matrix(self, X)
        examples = Examples.of(rows, rows, check_weights(sample_weight, len(rows)))
        return self._validation_score(self._forward(rows), examples)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of ``transform``'s columns: autoencoder0, autoencoder1, ..."""
        input_names(self, input_features)
        return numbered_names("autoencoder", self._architecture.sizes[len(self.coefs_) // 2])
