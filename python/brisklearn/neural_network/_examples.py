"""The rows that a network learns from, and the units in which it does, which later calls keep."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import with_values
from brisklearn._meta.early_stopping import hold_out
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Rows
from brisklearn.neural_network._layers import Architecture

# The starting weights and the usual learning rates suit sizes within this factor of 1.
_NEAR = 8
_LARGEST_REPRODUCED = 1024
_HEADROOM = 2.0**24  # for the weights that a unit multiplies


@dataclass(frozen=True)
class Examples:
    X: Rows
    y: Rows  # int32 class codes, or a matrix of targets, which for an autoencoder is X itself
    weights: Array | None
    rows: Array  # those in use

    @classmethod
    def of(cls, X: Rows, y: Rows, weights: Array | None) -> Examples:
        rows = np.arange(X.shape[0]) if weights is None else weights.nonzero()[0]
        return cls(X, y, weights, rows)

    def gathered(self) -> Examples:
        if len(self.rows) == self.X.shape[0]:
            return self
        weights = None if self.weights is None else self.weights[self.rows]
        X = self.X[self.rows]
        return Examples.of(X, X if self.y is self.X else self.y[self.rows], weights)

    def mean_weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights[self.rows].mean())

    def split(self, fraction: float, seed: int, groups: Array | None) -> tuple[Examples, Examples]:
        """Training and validation rows. The second differ in their targets if they can."""
        y, rows, weights = self.y, self.rows, self.weights
        kept, left = hold_out(rows, y if y.ndim == 1 else None, fraction, seed, groups, weights)
        if y.ndim == 2 and not differs_from_row(y[left], 0).any():
            is_other = differs_from_row(y, left[0]).astype(np.int32)
            kept, left = hold_out(rows, is_other, fraction, seed, groups, weights)
        return replace(self, rows=kept), replace(self, rows=left).gathered()

    def mean_and_spread(self) -> tuple[Array, Array]:
        """Of each target. Light rows have little say, yet a few heavy ones do not decide alone."""
        y, shares = self.y[self.rows], np.array(1 / len(self.rows))
        if self.weights is not None:
            weights = self.weights[self.rows, np.newaxis]
            weights = np.minimum(weights, np.median(weights))
            shares = weights / weights.sum()
        means = (y * shares).sum(axis=0)
        return means, np.abs(y * shares - means * shares).sum(axis=0)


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
            largest = largest_value(examples.X)
            if largest == 0 or 1 / _NEAR <= largest <= _LARGEST_REPRODUCED:
                return cls()
            unit = _units(np.array([largest]), examples.X.dtype, "X")
            return cls(float(unit[0]), np.repeat(unit, examples.X.shape[1]))
        if loss not in ("squares", "poisson"):
            return cls()
        means, spreads = examples.mean_and_spread()
        if loss == "poisson":
            return cls(counts=float(_units(means.max(keepdims=True), examples.X.dtype, "y")[0]))
        is_constant = spreads <= np.abs(means) * (16 * np.finfo(examples.X.dtype).eps)
        units = _units(np.where(is_constant, np.abs(means), spreads), examples.X.dtype, "y")
        return cls(outputs=None if (units == 1).all() else units)

    @property
    def of_targets(self) -> float:
        return 1.0 if self.outputs is None else float(self.outputs.max())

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
            X = examples.X
            X = with_values(X, X.data / self.inputs) if is_sparse(X) else X / self.inputs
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


def largest_value(X: Rows) -> float:
    """In magnitude."""
    return _core.largest_magnitude(np.ascontiguousarray(X.data)[None] if is_sparse(X) else X, 1)


def differs_from_row(table: Rows, row: int) -> Array:
    """For each row, whether it is unlike that one."""
    if not is_sparse(table):
        return np.asarray((table != table[row]).any(axis=1))
    lengths = np.diff(table.indptr)
    differs: Array = lengths != lengths[row]
    as_long = np.flatnonzero(~differs)
    differs[as_long] = np.diff((table[as_long] != table[np.full(len(as_long), row)]).indptr) > 0
    return differs


def _units(sizes: Array, dtype: np.dtype[np.floating], name: str) -> Array:
    sizes = np.where((sizes == 0) | ((sizes >= 1 / _NEAR) & (sizes <= _NEAR)), 1, sizes)
    least = float(np.finfo(dtype).tiny) * _HEADROOM
    if (extreme := sizes[(sizes < least) | (sizes > 1 / least)]).size:
        raise ValueError(
            f"{name} has values of about {extreme[0]:.3g}, too near the limits of {dtype}, in "
            f"which the network computes. Rescale {name}."
        )
    return np.ldexp(0.5, np.frexp(sizes)[1])
