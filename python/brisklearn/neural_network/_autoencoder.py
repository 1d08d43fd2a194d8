"""The network that learns a short code for its own input."""

from __future__ import annotations

from typing import Self

from brisklearn._input.features import input_names, numbered_names, predict_matrix
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.base import TransformerMixin
from brisklearn.neural_network._examples import Examples
from brisklearn.neural_network._layers import Activation, Architecture, HiddenSizes, Units
from brisklearn.neural_network._network import Network, stepwise


class Autoencoder(TransformerMixin, Network):
    """Non-linear reduction: a network that reproduces its input through a narrow, linear layer.

    Scale the inputs first. The loss is half the summed squared error of a reproduced row.

    Parameters
    ----------
    n_components
        The length of the code.
    hidden_layer_sizes
        The number of units in each layer from the input to the code. Those after it mirror them.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.linspace(-1, 1, 50)
    >>> X = np.column_stack([t, t**2])
    >>> model = Autoencoder(1, (8,), "tanh", solver="lbfgs", tol=1e-3, random_state=0).fit(X)
    >>> model.transform(X).shape, model.score(X) > 0.99
    ((50, 1), True)
    """

    n_components: Units = 2
    hidden_layer_sizes: HiddenSizes = (100,)
    activation: Activation = "relu"

    _traits = with_traits(preserves_dtypes=("float64", "float32"))
    _r2_average = "variance_weighted"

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

    @stepwise
    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """One epoch on these rows."""
        return self._fit(X, None, sample_weight, is_partial=True)

    def _read_targets(
        self, X: Array, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        self.n_outputs_ = X.shape[1]
        return Examples.of(X, X, weights)

    def _design(self) -> Architecture:
        hidden, activation = self.hidden_layer_sizes, self.activation
        half = Architecture.of(self.n_features_in_, hidden, activation, self.n_components)
        return Architecture(half.sizes + half.sizes[-2::-1], 2 * half.activations)

    def transform(self, X: Data) -> Output:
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
