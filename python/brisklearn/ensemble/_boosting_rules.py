"""Boosting's parameters, checked, and the units in which the core sees the targets."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn._runtime.checks import ParameterError, check_integer, check_real, refuse_unless_none
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array
from brisklearn._trees.growth import check_limit

LOGARITHMIC_LOSSES = ("poisson", "gamma")
_FAR = 10  # times the next target's distance from the median
# More far targets than this are a part of the data, whose share of the mean can be estimated.
_MOST_FAR = 20
_LIGHTEST = 2.0**-100


@dataclass(frozen=True)
class Rules:
    """The core reads these by name."""

    loss: str
    quantile: float
    max_leaf_nodes: int
    max_depth: int
    min_samples_leaf: int
    max_features: int
    max_bins: int
    l2: float
    lightest_event: float = 1.0  # a row's weight, or with the Poisson loss that times its count

    @classmethod
    def of(cls, model: Any, loss: str) -> Rules:
        refuse_unless_none("monotonic_cst", model.monotonic_cst)
        refuse_unless_none("interaction_cst", model.interaction_cst)
        share = check_real("max_features", model.max_features, 0, 1, "(]")
        return cls(
            loss,
            check_real("quantile", model.quantile, 0, 1, "()") if loss == "quantile" else 0.5,
            check_limit("max_leaf_nodes", model.max_leaf_nodes, 2),
            check_limit("max_depth", model.max_depth, 1),
            check_integer("min_samples_leaf", model.min_samples_leaf, 1),
            math.ceil(share * model.n_features_in_),
            check_integer("max_bins", model.max_bins, 2, 255),
            check_real("l2_regularization", model.l2_regularization, 0),
        )

    def best_constant(self, y: Array, weights: Array | None, n_classes: int) -> Array:
        """The scores before the first tree."""
        if self.loss == "log_loss":
            totals = np.bincount(y.astype(np.intp), weights, n_classes)
            present = totals > 0
            logs: Array = np.log(np.where(present, totals, totals[present].min()))
            logs[~present] += math.log(1e-15)
            return np.diff(logs) if n_classes == 2 else logs - logs.mean()
        if self.loss in ("absolute_error", "quantile"):
            return np.array([np.quantile(y, self.quantile, method="inverted_cdf", weights=weights)])
        # Each round undoes only a share of the start's error, so far targets must not set it.
        is_near = ~far_targets(y)
        if not is_near.all():
            y, weights = y[is_near], None if weights is None else weights[is_near]
        mean = y[0] + np.average(y - y[0], weights=weights, keepdims=True)
        if self.loss in LOGARITHMIC_LOSSES and mean[0] <= 0:
            raise ValueError(f"loss={self.loss!r} needs some positive y to train on.")
        return np.asarray(np.log(mean) if self.loss in LOGARITHMIC_LOSSES else mean)


def far_targets(y: Array) -> Array:
    """Flags the few targets that a wide gap sets apart from the others."""
    distances = np.abs(y - np.median(y))
    off_centre = np.sort(distances[distances > 0])
    top = off_centre[-1 - min(math.ceil(len(off_centre) / 10), len(y) // 10, _MOST_FAR) :]
    before_gaps = top[:-1][top[1:] / _FAR > top[:-1]]
    is_far: Array = distances > before_gaps.min(initial=np.inf)
    return is_far


def power_of_two_near(magnitude: float) -> float:
    return math.ldexp(0.5, math.frexp(magnitude)[1]) if magnitude > 0 else 1.0


@dataclass(frozen=True)
class Units:
    """Gradients are float32, so targets and weights are brought near 1, by powers of two."""

    loss: str
    target: float
    weight: float

    @classmethod
    def of(cls, loss: str, y: Array, weights: Array | None) -> Units:
        if loss in LOGARITHMIC_LOSSES:
            size = float((y / len(y)).sum()) or float(y.max())
        else:
            size = float(y.max() / 2 - y.min() / 2) or abs(float(y[0]))
        weight = 1.0 if weights is None else power_of_two_near(weights.mean())
        return cls(loss, 1.0 if loss == "log_loss" else power_of_two_near(size), weight)

    @property
    def step(self) -> float:
        """The unit of a leaf's value."""
        return 1.0 if self.loss in LOGARITHMIC_LOSSES else self.target

    @property
    def origin(self) -> float:
        """The user's score where the core's is zero."""
        return math.log(self.target) if self.loss in LOGARITHMIC_LOSSES else 0.0

    @property
    def of_loss(self) -> float:
        if self.loss == "gamma":
            return 1.0
        return self.target * self.target if self.loss == "squared_error" else self.target

    def of_weights(self, weights: Array | None) -> Array | None:
        """No row is left so light that float32 would lose its gradient."""
        return None if weights is None else np.maximum(weights / self.weight, _LIGHTEST)

    def convert(self, rules: Rules, y: Array, least_weight: float) -> Rules:
        lightest, l2 = max(least_weight / self.weight, _LIGHTEST), rules.l2 / self.weight
        if self.loss == "poisson":
            lightest *= float(y.min(initial=self.target, where=y > 0)) / self.target
            l2 /= self.target
        return replace(rules, l2=l2, lightest_event=lightest)


def declared_categories(model: Any) -> list[int]:
    """The positions of the columns that ``categorical_features`` names."""
    given, n_columns = model.categorical_features, model.n_features_in_
    if given is None or (isinstance(given, str) and given == "from_dtype"):
        return []
    items = np.asarray(given)
    if items.ndim == 1 and items.dtype.kind in "OU":
        names = list(getattr(model, "feature_names_in_", ()))
        if unknown := [name for name in items.tolist() if name not in names]:
            raise ParameterError(
                f"categorical_features names {listing(unknown)}, but X has no such column."
            )
        return [names.index(name) for name in items.tolist()]
    if items.dtype.kind == "b" and items.shape == (n_columns,):
        return [int(index) for index in np.flatnonzero(items)]
    if items.ndim == 1 and items.dtype.kind != "b":
        return [check_integer("categorical_features", i, 0, n_columns - 1) for i in items.tolist()]
    raise ParameterError(
        "categorical_features must be 'from_dtype', None, or a list of names, of positions or of "
        f"one flag for each of the {n_columns} columns; got {given!r}."
    )
