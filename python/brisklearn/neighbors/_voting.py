"""Predicting from the neighbours' labels and targets."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.targets import check_labels, check_targets, flatten_column, learn_classes
from brisklearn._numeric.votes import count_votes, winning_codes
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, Function, Unsupported, check_choice
from brisklearn.base import ClassifierMixin, RegressorMixin
from brisklearn.neighbors._search import NeighborSearch


def vote_weights(weighting: str | Function | None, distances: Array) -> Array | None:
    """Each neighbour's weight, or None if all are equal."""
    if callable(weighting):
        weights = np.asarray(weighting(distances), dtype=np.float64)
        is_usable = weights.shape == distances.shape and np.isfinite(weights).all()
        if not (is_usable and weights.min() >= 0 and weights.any(axis=1).all()):
            raise ValueError(
                "The weights function must give each distance a finite weight, none negative, "
                "and at least one above zero for each query."
            )
        return weights
    if check_choice("weights", weighting, ("uniform", "distance", None)) != "distance":
        return None
    # Relative to the nearest, so that nothing overflows and exact matches share all the weight.
    relative: Array = np.divide(
        distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
    )
    return relative


class _Poll(NeighborSearch):
    def _ballots(self, X: Data) -> tuple[Array, Array | None]:
        """Each query's neighbours, and their weights."""
        distances, indices = self._nearest(X)
        return indices, vote_weights(self._setting("weights"), distances)


class _Voter(_Poll):
    """A model that answers from the nearest training rows.

    Parameters
    ----------
    n_neighbors
        The number of neighbours to use.
    weights
        How much each neighbour counts. "uniform" weights them equally, and "distance" by
        1/distance, so that exact matches outvote all others. A function gets the array of distances
        and returns the weights.
    leaf_size
        Accepted for compatibility; it has no effect.
    """

    n_neighbors: Count | Unsupported[None] = 5
    _: KW_ONLY
    weights: Literal["uniform", "distance"] | Function | None = "uniform"
    leaf_size: Count = 30

    _traits = with_traits(multi_output=True, multi_label=True)


class ClassVotes(ClassifierMixin, _Poll):
    """A classifier whose nearest training rows vote.

    Attributes
    ----------
    classes_
    """

    def _store_labels(self, labels: Array) -> None:
        self.classes_: Any
        if labels.ndim == 1:
            self.classes_, self._codes = learn_classes(labels)
        else:
            classes, codes = zip(*map(learn_classes, labels.T), strict=True)
            self.classes_, self._codes = list(classes), np.column_stack(codes)

    def _each_output(self, X: Data, tally: Callable[[Array, Array, Array | None], Array]) -> Any:
        indices, weights = self._ballots(X)
        if self._codes.ndim == 1:
            return tally(self.classes_, self._codes[indices], weights)
        outputs = zip(self.classes_, self._codes.T, strict=True)
        return [tally(classes, codes[indices], weights) for classes, codes in outputs]

    def predict(self, X: Data) -> Array:
        """The class with most votes; a tie goes to the first in ``classes_``.

        With ``X=None``, each fitted row's class as predicted by the others.
        """
        winners = self._each_output(X, _winners)
        return np.column_stack(winners) if isinstance(winners, list) else np.asarray(winners)

    def predict_proba(self, X: Data) -> Output:
        """Each class's share of the votes, of shape (n_queries, n_classes); a list per output."""
        return self._each_output(X, _shares)


def _winners(classes: Array, codes: Array, weights: Array | None) -> Array:
    return classes[winning_codes(codes, weights, len(classes))]


def _shares(classes: Array, codes: Array, weights: Array | None) -> Array:
    require_memory(16.0 * len(codes) * len(classes), "These probabilities", "Query fewer rows.")
    votes = count_votes(codes, weights, len(classes))
    shares: Array = votes / votes.sum(axis=1, keepdims=True)
    return shares


class KNeighborsClassifier(ClassVotes, _Voter):
    """Classifies a row by a vote among its nearest training rows.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [8], [9]], list("aaabb"))
    >>> model.predict([[7]]).tolist(), model.predict_proba([[7]]).round(2)
    (['b'], array([[0.33, 0.67]]))
    """

    def fit(self, X: Data, y: Data) -> Self:
        """Store the rows and their labels, of shape (n_samples,) or (n_samples, n_outputs)."""
        self._store_rows(X)
        self._store_labels(flatten_column(check_labels(y, self.n_samples_fit_, two_d=True)))
        return self


class KNeighborsRegressor(RegressorMixin, _Voter):
    """Predicts the mean target of the nearest training rows.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    def fit(self, X: Data, y: Data) -> Self:
        """Store the rows and their targets, of shape (n_samples,) or (n_samples, n_outputs)."""
        self._store_rows(X)
        self._targets = check_targets(y, self.n_samples_fit_, two_d=True).copy()
        return self

    def predict(self, X: Data) -> Array:
        """The neighbours' mean target. With ``X=None``, each fitted row's, from the others."""
        indices, weights = self._ballots(X)
        targets = self._targets[indices]
        if weights is not None:
            weights = weights.reshape(weights.shape + (1,) * (targets.ndim - 2))
        try:
            with np.errstate(over="raise"):
                if weights is None:
                    return np.asarray(targets.mean(axis=1))
                return np.asarray((targets * weights).sum(axis=1) / weights.sum(axis=1))
        except FloatingPointError:
            # A mean fits in float64 even where the sum does not.
            shares = np.ones_like(targets) if weights is None else weights / weights.max()
            halves = (targets * (shares / (2 * shares.sum(axis=1, keepdims=True)))).sum(axis=1)
            return np.asarray(2 * halves.clip(targets.min(axis=1) / 2, targets.max(axis=1) / 2))
