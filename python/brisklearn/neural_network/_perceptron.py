"""What the networks that learn from targets share."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Annotated, Self

from brisklearn._runtime.types import Data
from brisklearn._runtime.valid import Kind, Natural
from brisklearn.neural_network._layers import (
    Activation,
    Architecture,
    HiddenSizes,
    PretrainedLayers,
    listed_sizes,
)
from brisklearn.neural_network._network import Network

_Pretrained = Annotated[
    PretrainedLayers,
    Kind("the layers that transfer_network sets", lambda it: isinstance(it, PretrainedLayers)),
]


class Perceptron(Network):
    """Hidden layers, and an output for each target.

    Parameters
    ----------
    pretrained
        Hidden layers from which every fit starts.
    freeze
        How many of the pretrained layers, counted from the input, stay as they are.
    """

    loss: str  # It stands here since it is the regressor's first parameter.
    hidden_layer_sizes: HiddenSizes = (100,)
    activation: Activation = "relu"
    _: KW_ONLY
    pretrained: _Pretrained | None = None
    freeze: Natural = 0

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
        """Learn from ``y``, of shape (n_samples,) or (n_samples, n_outputs).

        For a classifier, several columns are yes-or-no labels, and hold 0 and 1. Early stopping
        watches ``X_val`` and ``y_val`` if they are given, else a share of ``X``, which takes whole
        ``groups``.
        """
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), groups)

    def _design(self) -> Architecture:
        hidden = listed_sizes(self.hidden_layer_sizes)
        sizes = (self.n_features_in_, *hidden, self.n_outputs_)
        return Architecture(sizes, (*[self.activation] * len(hidden), "identity"))
