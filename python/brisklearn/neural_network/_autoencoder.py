"""The network that learns a short code for its own input."""

from __future__ import annotations

from typing import Self

import numpy as np

from brisklearn._input.features import input_names, numbered_names, predict_matrix
from brisklearn._input.frames import is_sparse
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_weights
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.moments import centres_and_variances
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output, Rows
from brisklearn.base import TransformerMixin
from brisklearn.neural_network._examples import Examples, largest_value
from brisklearn.neural_network._layers import Activation, Architecture, HiddenSizes, Units
from brisklearn.neural_network._network import Network, stepwise
from brisklearn.neural_network._problem import Forward

# A block of fewer would read all the weights for little work.
_FEWEST_ROWS = 24


class Autoencoder(TransformerMixin, Network):
    """Non-linear dimensionality reduction by a neural network that reconstructs its input.

    Scale the inputs first. The loss is half the summed squared error of a reproduced row. ``X`` may
    be sparse, but every row is reproduced in full, so that saves memory and at most half the time.

    Parameters
    ----------
    n_components
        The number of features in the code, which is the narrow, linear layer in the middle.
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

        Early stopping uses ``X_val`` if it is given. Otherwise it holds out part of ``X``, keeping
        samples with the same value in ``groups`` together.
        """
        return self._fit(X, None, sample_weight, (X_val, X_val, sample_weight_val), groups)

    @stepwise
    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Train for one epoch on this batch."""
        return self._fit(X, None, sample_weight, is_partial=True)

    def _read_targets(
        self, X: Rows, y: Data, weights: Array | None, name: str, is_new: bool
    ) -> Examples:
        self.n_outputs_ = X.shape[1]
        return Examples.of(X, X, weights)

    def _validation_score(self, forward: Forward, examples: Examples) -> float:
        X, weights, n_rows = examples.X, examples.weights, examples.X.shape[0]
        if not is_sparse(X):
            return super()._validation_score(forward, examples)
        # Reproduced rows are dense, so they are compared a few at a time.
        shares = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
        unit, errors = largest_value(X) or 1.0, np.zeros(X.shape[1])
        for rows in row_blocks(n_rows, X.shape[1], fewest=_FEWEST_ROWS):
            misses = (forward(X[rows]) - X[rows].toarray().astype(np.float64)) / unit
            errors += np.einsum("i,ij,ij->j", shares[rows], misses, misses)
        variances = centres_and_variances(X.astype(np.float64) / unit, weights, 1)[1]
        if not variances.any():
            return float(np.mean(errors == 0)) if n_rows > 1 else np.nan
        return float(1 - errors[variances > 0].sum() / variances.sum())

    def _design(self) -> Architecture:
        hidden, activation = self.hidden_layer_sizes, self.activation
        half = Architecture.of(self.n_features_in_, hidden, activation, self.n_components)
        return Architecture(half.sizes + half.sizes[-2::-1], 2 * half.activations)

    def transform(self, X: Data) -> Output:
        """Each row's code, of shape (n_samples, n_components)."""
        rows = predict_matrix(self, X, sparse=True)
        return self._forward(rows, 0, len(self.coefs_) // 2)

    def inverse_transform(self, X: Data) -> Array:
        """Reconstruct samples from their codes."""
        check_fitted(self)
        codes, middle = check_matrix(X, sparse=True), len(self.coefs_) // 2
        if codes.shape[1] != (length := self._architecture.sizes[middle]):
            raise ValueError(f"X has {codes.shape[1]} columns, but a code has {length}.")
        return self._forward(codes, middle)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The share of the rows' total variance that is reproduced."""
        rows = predict_matrix(self, X, sparse=True)
        examples = Examples.of(rows, rows, check_weights(sample_weight, rows.shape[0]))
        return self._validation_score(self._forward, examples)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of ``transform``'s columns: autoencoder0, autoencoder1, ..."""
        input_names(self, input_features)
        return numbered_names("autoencoder", self._architecture.sizes[len(self.coefs_) // 2])
