"""The units in which a network trains, which later calls keep."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from brisklearn import _core
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn.neural_network._layers import Architecture
from brisklearn.neural_network._problem import Examples

# The starting weights and the usual learning rates suit sizes within this factor of 1.
_NEAR = 8
_FAR_TO_WALK = 2
_LARGEST_REPRODUCED = 1024
_HEADROOM = 2.0**24  # for the weights that a unit multiplies


@stored_as("neural_network.Scales")
@dataclass(frozen=True)
class Scales:
    """The units are powers of two, so weights pass to and from the user's units unrounded."""

    inputs: float = 1.0  # an autoencoder's, which are its targets too
    outputs: Array | None = None  # of each output, or None for ones
    counts: float = 1.0  # of the Poisson loss
    mean_weight: float = 1.0  # of the last fit's rows, and all given to partial_fit since
    n_rows: int = 0

    @classmethod
    def of(cls, examples: Examples, loss: str) -> Scales:
        if examples.y is examples.X:
            largest = _core.largest_magnitude(examples.X, 1)
            if largest == 0 or 1 / _NEAR <= largest <= _LARGEST_REPRODUCED:
                return cls()
            unit = _units(np.array([largest]), examples.X.dtype, "X")
            return cls(float(unit[0]), np.repeat(unit, examples.X.shape[1]))
        if loss not in ("squares", "poisson"):
            return cls()
        y, shares = _targets_and_shares(examples)
        means = (y * shares).sum(axis=0)
        if loss == "poisson":
            return cls(counts=float(_units(means.max(keepdims=True), examples.X.dtype, "y")[0]))
        spreads = np.abs(y * shares - means * shares).sum(axis=0)
        is_constant = spreads <= np.abs(means) * (16 * np.finfo(examples.X.dtype).eps)
        units = _units(np.where(is_constant, np.abs(means), spreads), examples.X.dtype, "y")
        return cls(outputs=None if (units == 1).all() else units)

    @property
    def of_targets(self) -> float:
        return 1.0 if self.outputs is None else float(self.outputs.max())

    @property
    def of_loss(self) -> float:
        return self.counts * self.of_targets * self.of_targets

    def weighing(self, examples: Examples, is_partial: bool) -> tuple[Scales, float]:
        """The scales after these rows, and the weight that counts as one row among them."""
        own, count = examples.mean_weight(), len(examples.rows)
        if not (is_partial and self.n_rows):
            # A stream's first row has no others to be compared with, only the default weight.
            usual = 1.0 if is_partial and count == 1 else own
            return replace(self, mean_weight=own, n_rows=count), usual
        n_rows = self.n_rows + count
        mean = self.mean_weight + (own - self.mean_weight) * (count / n_rows)
        return replace(self, mean_weight=mean, n_rows=n_rows), mean

    def apply(self, examples: Examples) -> Examples:
        if self.outputs is None:
            return examples
        with np.errstate(over="ignore"):
            if examples.y is not examples.X:
                return replace(examples, y=examples.y / self.outputs)
            X = examples.X / self.inputs
        return replace(examples, X=X, y=X)

    def convert(self, architecture: Architecture, flat: Array, *, to_users: bool) -> Array:
        """Weights for the user's rows and targets from those that are trained, or the reverse."""
        if self.outputs is None:
            return flat
        flat, power = flat.copy(), 1 if to_users else -1
        coefs, intercepts = architecture.split(flat)
        coefs[0] /= self.inputs**power
        coefs[-1] *= self.outputs**power
        intercepts[-1] *= self.outputs**power
        return flat


def first_biases(examples: Examples, loss: str) -> Array | float:
    """Outputs start at their targets' mean, where that is too far to walk."""
    if loss not in ("squares", "poisson") or examples.y is examples.X:
        return 0.0
    y, shares = _targets_and_shares(examples)
    means = (y * shares).sum(axis=0)
    if loss == "poisson":
        logs = np.log(np.where(means > 0, means, 1))
        return np.where(np.abs(logs) > _FAR_TO_WALK, logs, 0)
    return np.where(np.abs(means) > _FAR_TO_WALK, means, 0)


def _targets_and_shares(examples: Examples) -> tuple[Array, Array | float]:
    """Light rows have little say in the units, yet a few heavy ones do not set them alone."""
    y = examples.y[examples.rows]
    if examples.weights is None:
        return y, 1 / len(y)
    weights = examples.weights[examples.rows, np.newaxis]
    weights = np.minimum(weights, np.median(weights))
    return y, weights / weights.sum()


def _units(sizes: Array, dtype: np.dtype[np.floating], name: str) -> Array:
    sizes = np.where((sizes == 0) | ((sizes >= 1 / _NEAR) & (sizes <= _NEAR)), 1, sizes)
    least = float(np.finfo(dtype).tiny) * _HEADROOM
    if (extreme := sizes[(sizes < least) | (sizes > 1 / least)]).size:
        raise ValueError(
            f"{name} has values of about {extreme[0]:.3g}, too near the limits of {dtype}, in "
            f"which the network computes. Rescale {name}."
        )
    return np.ldexp(0.5, np.frexp(sizes)[1])
