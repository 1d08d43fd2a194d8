"""Choosing k and the weighting from one neighbour search."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._input.targets import check_labels
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.votes import ballot_boxes
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Kind, Values, check_choice, check_integer
from brisklearn.neighbors._voting import ClassVotes, vote_weights

_DEFAULT_MOST_NEIGHBORS = 30
_VOTES_AT_ONCE = 1 << 18


def _running_winners(codes: Array, weights: Array | None, n_classes: int) -> Iterator[Array]:
    """The winning class of each row after one vote, after two, and so on."""
    rows = np.arange(len(codes))
    boxes, n_boxes = ballot_boxes(codes, n_classes)
    votes = np.zeros((len(codes), n_boxes))
    winner = np.zeros(len(codes), codes.dtype)
    most = np.zeros(len(codes))
    for place, (voted, box) in enumerate(zip(codes.T, boxes.T, strict=True)):
        total = votes[rows, box] + (1.0 if weights is None else weights[:, place])
        votes[rows, box] = total
        winner = np.where((total > most) | ((total == most) & (voted < winner)), voted, winner)
        most = np.maximum(most, total)
        yield winner


class KNeighborsClassifierCV(ClassVotes):
    """A k-NN classifier that chooses ``n_neighbors`` and ``weights`` by leave-one-out.

    All candidates are scored from one search for the largest k. Of equal scores the first wins:
    the smallest k, then the first weighting. ``best_score_`` is a little optimistic, being the
    best of many. If rows are repeated or belong together, pass ``groups`` to ``fit``.

    Parameters
    ----------
    n_neighbors
        The candidates, or a single one. By default 1 to 30, or as many as the rows allow.
    weights : "uniform", "distance" or a list of them
        The candidates for how much each vote counts, as in `KNeighborsClassifier`.
    scoring
        The score that decides.

    Attributes
    ----------
    n_neighbors_ : int
        The chosen number of neighbours.
    weights_ : str
        The chosen weighting.
    best_params_ : dict
        Those two, as "n_neighbors" and "weights".
    best_score_ : float
        Their leave-one-out score.
    cv_results_ : dict
        "params", "param_n_neighbors", "param_weights" and "mean_test_score", for each candidate.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [2.1], [3], [8], [9], [10]], list("aaababbb")
    >>> model = KNeighborsClassifierCV([1, 3], weights="uniform").fit(X, y)
    >>> model.n_neighbors_, model.best_score_
    (3, 0.875)
    """

    n_neighbors: Count | Annotated[Iterable[int], Kind("a list of them", np.iterable)] | None = None
    _: KW_ONLY
    weights: Literal["uniform", "distance"] | Values = ("uniform", "distance")
    scoring: Literal["accuracy", "balanced_accuracy"] = "accuracy"

    def _setting(self, name: str) -> Any:
        return getattr(self, f"{name}_")

    def _candidates(self, n_others: int) -> tuple[list[int], list[str]]:
        given = self.n_neighbors
        if given is None:
            given = range(1, max(1, min(_DEFAULT_MOST_NEIGHBORS, n_others)) + 1)
        names = [self.weights] if isinstance(self.weights, str) else self.weights
        weightings = [str(check_choice("weights", name, ("uniform", "distance"))) for name in names]
        listed = [given] if isinstance(given, int) else given
        counts = sorted({check_integer("n_neighbors", count, 1) for count in listed})
        if not counts or not weightings:
            raise ParameterError("n_neighbors and weights each need at least one candidate.")
        return counts, weightings

    def _scores(self, distances: Array, indices: Array, weighting: str) -> Array:
        """The leave-one-out score for each k up to that of the search."""
        n_classes = len(self.classes_)
        right = np.zeros((indices.shape[1], n_classes), np.int64)
        for block in row_blocks(len(indices), indices.shape[1], cells=_VOTES_AT_ONCE):
            truth, weights = self._codes[block], vote_weights(weighting, distances[block])
            winners = _running_winners(self._codes[indices[block]], weights, n_classes)
            for place, winner in enumerate(winners):
                right[place] += np.bincount(truth[winner == truth], minlength=n_classes)
        if self.scoring == "accuracy":
            return np.asarray(right.sum(axis=1) / len(indices))
        return np.asarray((right / np.bincount(self._codes)).mean(axis=1))

    def fit(self, X: Data, y: Data, *, groups: Data = None) -> Self:
        """Store the rows and their labels, and score every candidate.

        With ``groups``, one for each row, a row is predicted only from those of other groups.
        """
        self._store_rows(X)
        self._store_labels(check_labels(y, self.n_samples_fit_))
        group_of = group_codes(groups, self.n_samples_fit_)
        n_left_out = 1 if group_of is None else int(np.bincount(group_of).max())
        counts, weightings = self._candidates(self.n_samples_fit_ - n_left_out)
        if group_of is None:
            distances, indices = self._nearest(None, counts[-1])
        else:
            distances, indices = self._search().nearest_in_other_groups(
                group_of, counts[-1], self.n_jobs, self.verbose
            )
        scores = {name: self._scores(distances, indices, name) for name in weightings}

        pairs = [(k, name) for k in counts for name in weightings]
        means = np.array([scores[name][k - 1] for k, name in pairs])
        params = [{"n_neighbors": k, "weights": name} for k, name in pairs]
        best = int(means.argmax())
        self.cv_results_ = {
            "params": params,
            "param_n_neighbors": np.array([k for k, _ in pairs]),
            "param_weights": np.array([name for _, name in pairs]),
            "mean_test_score": means,
        }
        self.n_neighbors_, self.weights_ = pairs[best]
        self.best_params_ = params[best]
        self.best_score_ = float(means[best])
        return self
