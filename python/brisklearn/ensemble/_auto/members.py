"""The fitted members, which give raw scores.

A raw score is a standardised target, the log-odds of the second of two classes, or the logarithm
of each class's probability plus any constant.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.structure import Tree

# From a view and n_jobs, of shape (n_samples, n_scores).
Scorer = Callable[[Array, int | None], Array]
# Keeps the logarithm finite where a network's probability rounds to 0.
_LEAST_PROBABILITY = 1e-12


def scores_of(probabilities: Array) -> Array:
    logarithms: Array = np.log(probabilities)
    return logarithms[:, 1:] - logarithms[:, :1] if logarithms.shape[1] == 2 else logarithms


@stored_as("ensemble.BoostedMember")
@dataclass(frozen=True, eq=False)
class Boosted:
    trees: list[Tree]
    baseline: Array

    def scorer(self) -> Scorer:
        return TreeEnsemble(self.trees, self.trees[0].n_features, self.baseline).predict


@stored_as("ensemble.ForestMember")
@dataclass(frozen=True, eq=False)
class Forested:
    trees: list[Tree]
    # For each class, added to its share of the votes, which may be 0. None for a quantity.
    floor: Array | None

    def scorer(self) -> Scorer:
        ensemble = TreeEnsemble(self.trees, self.trees[0].n_features, is_mean=True)
        if (floor := self.floor) is None:
            return ensemble.predict
        return lambda view, n_jobs: scores_of(ensemble.predict(view, n_jobs) + floor)


@stored_as("ensemble.SmoothMember")
@dataclass(frozen=True, eq=False)
class Smooth:
    """The mean of some networks, or a linear model."""

    models: list[Any]

    def scorer(self) -> Scorer:
        def score(view: Array, n_jobs: int | None) -> Array:
            each = [_raw_scores(model, view, n_jobs) for model in self.models]
            return np.asarray(np.add.reduce(each, dtype=np.float64) / len(each))

        return score


def _raw_scores(model: Any, view: Array, n_jobs: int | None) -> Array:
    if n_jobs != model.n_jobs:
        model = copy.copy(model)
        model.n_jobs = n_jobs
    if not hasattr(model, "classes_"):
        return np.asarray(model.predict(view)[:, np.newaxis])
    return scores_of(model.predict_proba(view) + _LEAST_PROBABILITY)


Member = Boosted | Forested | Smooth
