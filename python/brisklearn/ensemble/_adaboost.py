"""AdaBoost for any number of classes (SAMME).

The rows' weights are kept as logarithms, so they cannot overflow, and a row whose weight has
rounded to zero can still come back.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Self, cast

import numpy as np

from brisklearn import _core
from brisklearn._meta.routing import accepts_weights
from brisklearn._meta.seeding import seeded_clone
from brisklearn._numeric.links import softmax
from brisklearn._runtime.errors import warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Count, Positive
from brisklearn._trees.ensemble import TreeEnsemble, require_room_for_shares
from brisklearn._trees.gains import normalised
from brisklearn._trees.structure import Tree, node_classes
from brisklearn._trees.targets import Targets
from brisklearn.base import clone
from brisklearn.ensemble._bags import TrainingSet
from brisklearn.ensemble._committee import Copies
from brisklearn.ensemble._members import MemberInput, Plurality, row_count, weighted_mean
from brisklearn.exceptions import ConvergenceWarning, UnsupportedParameterError
from brisklearn.tree import DecisionTreeClassifier

_LARGEST_RATE = 1e6
# A member that is fitted on drawn rows may fail to beat chance by bad luck.
_MOST_DRAWS_PER_ROUND = 10


def _check_rate(name: str, rate: float) -> None:
    if rate > _LARGEST_RATE:
        raise UnsupportedParameterError(f"{name} must be at most {_LARGEST_RATE:g}, got {rate}.")


class AdaBoostClassifier(Plurality, Copies):
    """A weighted vote of classifiers, each fitted with more weight on the rows the last missed.

    Fitting ends early at an estimator that makes no error, which then outvotes all the others; at
    one that is no better than chance; or, with a warning, when the rows still missed have no
    weight.

    Parameters
    ----------
    estimator
        Any classifier or pipeline; by default a decision stump, a tree with one split. It gets
        weights that sum to 1. If it takes none, it gets rows drawn by their weights.
    n_estimators
        The most rounds.
    learning_rate
        Multiplies each estimator's vote, and so the change in the rows' weights. At most a million.

    Attributes
    ----------
    estimator_weights_ : ndarray of shape (len(estimators_),)
        Each estimator's vote.
    estimator_errors_ : ndarray of shape (len(estimators_),)
        The share of the weight, in its own round, of the rows that each estimator misses.
    feature_importances_ : ndarray of shape (n_features,)
        The estimators' importances, if they have any, weighted by their votes.
    n_classes_ : int
        The number of classes.

    Examples
    --------
    >>> X, y = [[x] for x in range(9)], list("aaabbbaaa")
    >>> "".join(AdaBoostClassifier(n_estimators=10).fit(X, y).predict(X))
    'aaabbbaaa'
    """

    _: KW_ONLY
    n_estimators: Count = 50
    learning_rate: Annotated[Positive, _check_rate] = 1.0

    _default_depth = 1

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit the estimators in turn, starting from ``sample_weight``; each gets the ``groups``."""
        template = self._checked_template(may_weigh=True)
        rng = np.random.default_rng(draw_seed(self.random_state))
        X = self._fit_input(X, template)
        targets = Targets.read(self, y, sample_weight, row_count(X))
        assert targets.classes is not None
        self.classes_, self.n_classes_, codes = targets.classes, targets.width, targets.values
        data = TrainingSet.of(X, targets, groups)
        n_tries = 1 if accepts_weights(template) else _MOST_DRAWS_PER_ROUND
        with np.errstate(divide="ignore"):
            logarithms = np.log(targets.row_weights)

        self.estimator_, self.estimators_ = clone(template), []
        votes: list[float] = []
        errors: list[float] = []
        # Our own trees leave X as it is, so the first can rank it for all.
        sharing = nullcontext() if self._reader is None else sharing_work(Preparations(X))
        with sharing, progress_bar(self.verbose, self.n_estimators, "AdaBoost", "round") as bar:
            for _ in range(self.n_estimators):
                weights = softmax(logarithms)
                for _ in range(n_tries):
                    member = seeded_clone(template, rng, reseed=True)
                    member = data.fit_by_weights(member, weights, rng)
                    missed = (self._positions(member.predict(X)) != codes) & np.isfinite(logarithms)
                    error = float(weights[missed].sum())
                    if not missed.any() or self._beats_chance(error):
                        break
                if missed.any() and not self._is_useful(error):
                    break
                self.estimators_.append(member)
                errors.append(error)
                bar.update()
                if not missed.any():
                    # Its vote would be infinite; any that exceeds the others' sum decides alike.
                    votes.append(1.0 + 2 * sum(votes))
                    break
                # Only in the first round can the missed rows' weight be zero here.
                log_odds = math.log1p(-error) - math.log(max(error, math.ulp(0)))
                votes.append(self.learning_rate * (log_odds + math.log(self.n_classes_ - 1)))
                logarithms = logarithms + votes[-1] * missed
                logarithms -= logarithms.max()
        self.estimator_weights_, self.estimator_errors_ = np.array(votes), np.array(errors)
        return self

    def _beats_chance(self, error: float) -> bool:
        # The last member's error on the new weights is exactly chance, up to rounding.
        return error < 1 - 1 / self.n_classes_ - 1e-12

    def _is_useful(self, error: float) -> bool:
        """Whether a member that misses some rows, of this total weight, deserves a vote."""
        chance, n_before = 1 - 1 / self.n_classes_, len(self.estimators_)
        if n_before == 0 and not self._beats_chance(error):
            raise ValueError(
                f"The first estimator's error is {error:.3g}, no better than the {chance:.3g} of "
                "random guessing, so it cannot be boosted. Choose a stronger estimator."
            )
        if n_before and error == 0:
            warn(
                ConvergenceWarning,
                f"AdaBoost stopped after {n_before} round(s): the weights of the rows that it "
                "still misses have shrunk to zero. Lower learning_rate.",
            )
            return False
        return self._beats_chance(error)

    def _tallies(self, X: MemberInput) -> Iterator[tuple[Array, float]]:
        """After each round, each class's votes and their total. The array is reused."""
        require_room_for_shares(row_count(X), self.n_classes_)
        tally, total = np.zeros((row_count(X), self.n_classes_)), 0.0
        rows = np.arange(len(tally))
        for member, vote in zip(self.estimators_, self.estimator_weights_, strict=True):
            tally[rows, self._positions(member.predict(X))] += vote
            total += vote
            yield tally, total

    def _last_tally(self, X: MemberInput) -> tuple[Array, float]:
        if (voters := self._voting_trees()) is None:
            return deque(self._tallies(X), maxlen=1)[0]
        tally = voters.predict(X.matrix, self.estimators_[0].n_jobs)
        return tally, np.cumsum(self.estimator_weights_)[-1]

    def _voting_trees(self) -> TreeEnsemble | None:
        """If the members are our own trees: copies whose leaves hold their votes."""
        members, votes = self.estimators_, np.asarray(self.estimator_weights_)
        are_trees = all(type(member) is DecisionTreeClassifier for member in members)
        if self._reader is None or not are_trees or self.n_classes_ > _core.MOST_DENSE_CLASSES:
            return None
        # Members and votes can be changed in place.
        key = [member.tree_ for member in members], votes.tobytes()
        cache: dict[str, Any] = self._native(dict)
        known, voters = cache.get("voters", (None, None))
        if known != key:
            trees = [self._voting_tree(*pair) for pair in zip(members, votes, strict=True)]
            voters = TreeEnsemble(trees, trees[0].n_features)
            cache["voters"] = key, voters
        return cast(TreeEnsemble, voters)

    def _voting_tree(self, member: DecisionTreeClassifier, vote: float) -> Tree:
        chosen = self._positions(member.classes_)[node_classes(member.tree_)]
        return replace(member.tree_, _values=vote * np.eye(self.n_classes_)[chosen, None])

    def _scores(self, X: MemberInput) -> Array:
        return self._last_tally(X)[0]

    def _margins(self, tally: Array, total: float) -> Array:
        """Each class's share of the votes, less the mean share of the other classes."""
        shares = tally / total
        return shares - (1 - shares) / max(1, self.n_classes_ - 1)

    def _decision(self, tally: Array, total: float) -> Array:
        margins = self._margins(tally, total)
        return margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins

    def _probabilities(self, tally: Array, total: float) -> Array:
        return softmax(self._margins(tally, total) / max(1, self.n_classes_ - 1))

    def decision_function(self, X: Data) -> Array:
        """The margins, (n_samples, n_classes); with two classes, the second's less the first's."""
        return self._decision(*self._last_tally(self._predict_input(X)))

    def predict_proba(self, X: Data) -> Array:
        """A softmax of the margins, (n_samples, n_classes). It ranks, but is not calibrated."""
        return self._probabilities(*self._last_tally(self._predict_input(X)))

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of ``predict_proba``."""
        logarithms: Array = np.log(self.predict_proba(X))
        return logarithms

    def staged_decision_function(self, X: Data) -> Iterator[Array]:
        """``decision_function`` after each round."""
        return (self._decision(*stage) for stage in self._tallies(self._predict_input(X)))

    def staged_predict_proba(self, X: Data) -> Iterator[Array]:
        """``predict_proba`` after each round."""
        return (self._probabilities(*stage) for stage in self._tallies(self._predict_input(X)))

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """``predict`` after each round."""
        X = self._predict_input(X)
        # Hold whichever is smaller: every class's votes, or every round's winners.
        if self.n_classes_ <= len(self.estimators_):
            return (self.classes_[tally.argmax(axis=1)] for tally, _ in self._tallies(X))
        blocks = self._in_parts(X)
        winners = [[tally.argmax(axis=1) for tally, _ in self._tallies(part)] for part in blocks]
        return (self.classes_[np.concatenate(stage)] for stage in zip(*winners, strict=True))

    def staged_score(self, X: Data, y: Data, sample_weight: Data = None) -> Iterator[float]:
        """``score`` after each round."""
        from brisklearn.metrics import accuracy_score

        for predicted in self.staged_predict(X):
            yield float(accuracy_score(y, predicted, sample_weight=sample_weight))

    @property
    def feature_importances_(self) -> Array:
        """The estimators' importances, weighted by their votes."""
        check_fitted(self)
        each = (member.feature_importances_ for member in self.estimators_)
        return normalised(weighted_mean(each, self.estimator_weights_))
