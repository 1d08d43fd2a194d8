"""A network's shape, and its weights in the flat form that the core takes."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Kind, Range, Values, check_value

Units = Annotated[int, Range(1, 2**28 - 1)]


def _listed_sizes(sizes: Any) -> list[int]:
    listed = sizes if np.iterable(sizes) else [sizes]
    return [check_value("Each of hidden_layer_sizes", size, Units) for size in listed]


HiddenSizes = Annotated[int | Values, lambda name, sizes: _listed_sizes(sizes)]
Activation = Literal["relu", "logistic", "tanh", "identity"]


@stored_as("neural_network.Architecture")
@dataclass(frozen=True)
class Architecture:
    sizes: tuple[int, ...]  # of the input and of each layer
    activations: tuple[str, ...]  # the last is "identity": output units belong to the loss

    @classmethod
    def of(cls, n_inputs: int, hidden: HiddenSizes, activation: str, n_outputs: int) -> Self:
        sizes = _listed_sizes(hidden)
        return cls((n_inputs, *sizes, n_outputs), (*[activation] * len(sizes), "identity"))

    def n_parameters(self, n_layers: int | None = None) -> int:
        """Of all layers, or of the first few."""
        shapes = itertools.islice(itertools.pairwise(self.sizes), n_layers)
        return sum((inputs + 1) * outputs for inputs, outputs in shapes)

    def split(self, flat: Array) -> tuple[list[Array], list[Array]]:
        """Views of each layer's weights and of its biases."""
        coefs, intercepts = [], []
        for inputs, outputs in itertools.pairwise(self.sizes):
            layer = flat[: (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            coefs.append(layer[:-1])
            intercepts.append(layer[-1])
            flat = flat[layer.size :]
        return coefs, intercepts

    def join(self, coefs: list[Array], intercepts: list[Array]) -> Array:
        """The flat form of fitted attributes, which a user may have replaced."""
        shapes = list(itertools.pairwise(self.sizes))
        if list(map(np.shape, [*coefs, *intercepts])) != shapes + [shape[1:] for shape in shapes]:
            raise ValueError(f"coefs_ and intercepts_ do not match layers of sizes {self.sizes}.")
        layers = zip(coefs, intercepts, strict=True)
        flat = np.concatenate([np.ravel(part) for layer in layers for part in layer])
        if not np.isfinite(flat).all():
            raise ValueError("coefs_ and intercepts_ must be finite.")
        return flat

    def of_inputs(self, flat: Array, inputs: Array) -> Array:
        """The flat form of the network that has only these inputs."""
        first = self.split(flat)[0][0]
        return np.concatenate([first[inputs].ravel(), flat[first.size :]])

    def draw_weights(self, seed: int) -> Array:
        """Glorot and Bengio's uniform start, narrower for logistic units as in scikit-learn."""
        flat = np.random.default_rng(seed).uniform(-1, 1, self.n_parameters())
        spread = 2 if "logistic" in self.activations else 6
        for coef, biases in zip(*self.split(flat), strict=True):
            bound = np.sqrt(spread / sum(coef.shape))
            coef *= bound
            biases *= bound
        return flat

    def compile(self, flat: Array) -> _core.Network:
        return _core.Network(self.sizes, self.activations, flat)


@stored_as("neural_network.PretrainedLayers")
@dataclass(frozen=True, eq=False, repr=False)
class PretrainedLayers:
    """Hidden layers that another network learned. As a parameter they survive ``clone``."""

    architecture: Architecture
    weights: Array
    column_labels: Array | None  # a DataFrame's names, as objects, or its numbers

    def __repr__(self) -> str:
        return f"<trained layers {'-'.join(map(str, self.architecture.sizes))}>"

    def check_start_of(self, network: Architecture) -> None:
        sizes, activations = self.architecture.sizes, self.architecture.activations
        if network.sizes[0] != sizes[0]:
            raise ValueError(
                f"X has {network.sizes[0]} features, but the pretrained layers take {sizes[0]}."
            )
        start = network.sizes[:-1][: len(sizes)], network.activations[: len(activations)]
        if start != (sizes, activations):
            raise ParameterError(
                f"The pretrained layers need activation={activations[0]!r} and hidden_layer_sizes "
                f"that start with {sizes[1:]}."
            )


Pretrained = Annotated[
    PretrainedLayers,
    Kind("the layers that transfer_network sets", lambda it: isinstance(it, PretrainedLayers)),
]
