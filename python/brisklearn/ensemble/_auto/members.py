"""The fitted members, which give raw scores.

A raw score is a standardised target, the log-odds of the second of two classes, or the logarithm
of each class's probability plus any constant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.structure import ReadOnlyArrays, Tree

# From a view and a number of threads, of shape (n_samples, n_scores).
Scorer = Callable[[Array, int], Array]


def scores_of(probabilities: Array) -> Array:
    logarithms: Array = np.log(probabilities)
    return logarithms[:, 1:] - logarithms[:, :1] if logarithms.shape[1] == 2 else logarithms


class _Forms:
    """The simple forms that a member's score may have, in which it can be explained exactly."""

    def additive_trees(self) -> TreeEnsemble | None:
        return None

    def line(self) -> tuple[Array, Array] | None:
        return None


@stored_as("ensemble.BoostedMember")
@dataclass(frozen=True, eq=False)
class Boosted(_Forms):
    trees: list[Tree]
    baseline: Array

    def additive_trees(self) -> TreeEnsemble:
        return TreeEnsemble(self.trees, self.trees[0].n_features, self.baseline)

    def scorer(self) -> Scorer:
        return self.additive_trees().predict


@stored_as("ensemble.ForestMember")
@dataclass(frozen=True, eq=False)
class Forested(_Forms):
    trees: list[Tree]
    # For each class, added to its share of the votes, which may be 0. None for a quantity.
    floor: Array | None

    def _ensemble(self) -> TreeEnsemble:
        return TreeEnsemble(self.trees, self.trees[0].n_features, is_mean=True)

    def additive_trees(self) -> TreeEnsemble | None:
        return self._ensemble() if self.floor is None else None

    def scorer(self) -> Scorer:
        ensemble = self._ensemble()
        if (floor := self.floor) is None:
            return ensemble.predict
        return lambda view, threads: scores_of(ensemble.predict(view, threads) + floor)


@stored_as("ensemble.SmoothMember")
@dataclass(frozen=True, eq=False)
class Smooth(_Forms, ReadOnlyArrays):
    """The mean of some networks of one shape. A linear model is one without hidden layers."""

    sizes: tuple[int, ...]  # of the input and of each layer
    weights: Array  # a row for each network: every layer's coefficients, and then its biases

    @classmethod
    def of(cls, networks: list[list[tuple[Array, Array]]]) -> Self:
        """From each network's layers, as (coefficients by input and unit, biases)."""
        sizes = (len(networks[0][0][0]), *(len(biases) for _, biases in networks[0]))
        flat = [[part.ravel() for layer in layers for part in layer] for layers in networks]
        return cls(sizes, np.array(list(map(np.concatenate, flat))))

    def line(self) -> tuple[Array, Array] | None:
        if len(self.sizes) > 2:
            return None
        table = self.weights.mean(axis=0, dtype=np.float64).reshape(-1, self.sizes[1])
        return table[:-1].T, table[-1]

    def scorer(self) -> Scorer:
        n_layers = len(self.sizes) - 1
        activations = (*["relu"] * (n_layers - 1), "identity")
        networks = [_core.Network(self.sizes, activations, each) for each in self.weights]

        def score(view: Array, threads: int) -> Array:
            each = [network.forward(view, 0, n_layers, threads) for network in networks]
            return np.asarray(np.add.reduce(each, dtype=np.float64) / len(each))

        return score


Member = Boosted | Forested | Smooth
