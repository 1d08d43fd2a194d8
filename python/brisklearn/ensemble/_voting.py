"""Different models that vote, or are averaged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._input.groups import group_codes
from brisklearn._input.targets import (
    check_labels,
    check_targets,
    check_weights,
    labels_judged,
    learn_classes,
)
from brisklearn._meta.routing import Arguments, share_out
from brisklearn._runtime.bunch import Bunch
from brisklearn._runtime.errors import ParameterError, listing
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.requests import Part
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data, Predictor
from brisklearn._runtime.valid import Jobs, Values, parameter
from brisklearn.base import RegressorMixin, clone
from brisklearn.ensemble._committee import NamedMembers
from brisklearn.ensemble._members import MemberInput, Plurality, weighted_mean


def _fit_voter(member: Predictor, X: Data, y: Array, arguments: Arguments) -> Predictor:
    with labels_judged():
        member.fit(X, y, **arguments)
    return member


class Voting(NamedMembers):
    """Different estimators, each fitted on all rows.

    Parameters
    ----------
    estimators : list of (name, estimator)
        Each gets ``X`` as it was given. "drop" in place of an estimator leaves it out.
    weights : array of shape (n_estimators,), or None
        How much each estimator counts. They may be changed without a new fit.
    n_jobs
        How many estimators are fitted at once. By default one, which uses its own threads.

    Attributes
    ----------
    named_estimators_ : Bunch
        The fitted estimators by name.
    """

    _: KW_ONLY
    weights: Values | None = None
    n_jobs: Jobs = None

    def _active(self) -> dict[str, Predictor]:
        return {name: member for name, member in self._named_members().items() if member != "drop"}

    def _routed_parts(self, method: str) -> list[Part]:
        members = self._active().items() if method == "fit" else ()
        return [Part(name, member, method) for name, member in members]

    def _templates(self) -> list[Predictor]:
        return list(self._active().values())

    def _read_targets(self, y: Data, n_rows: int) -> Array:
        return check_targets(y, n_rows)

    def _member_weights(self) -> Array:
        names, active = list(self._named_members()), self._active()
        if self.weights is None:
            return np.ones(len(active))
        if np.shape(self.weights) != (len(names),):
            raise ParameterError(
                f"weights needs a number for each of the {len(names)} estimators, "
                f"got {self.weights!r:.60}."
            )
        kept = np.asarray(self.weights)[[name in active for name in names]]
        return np.array(check_weights(kept, len(kept), "weights"))

    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None, **params: Any
    ) -> Self:
        """Fit a copy of each estimator on all rows.

        With weights, every estimator must take them. ``groups`` and other arguments go to the
        estimators that take or request them.
        """
        from brisklearn._meta.workers import Workers

        members = self._active()
        self._check_pairs(bool(members), "not all of them 'drop'")
        for name, member in members.items():
            self._check_member(member, f"Estimator {name!r}", "predict")
        self._member_weights()
        X = self._fit_input(X)
        y = self._read_targets(y, count_rows(X))
        weights = check_weights(sample_weight, len(y))
        given = {"sample_weight": weights, "groups": group_codes(groups, len(y)), **params}
        shares = share_out(self._routed_parts("fit"), given)
        calls = ((clone(member), X, y, shares[name]) for name, member in members.items())
        workers = Workers("Voting", self.n_jobs, self.verbose)
        self.estimators_ = workers.run(_fit_voter, calls, len(members))
        self._fitted_names = list(members)
        return self

    @property
    def named_estimators_(self) -> Any:
        """The fitted estimators by name, as entries or attributes."""
        check_fitted(self)
        return Bunch(zip(self._fitted_names, self.estimators_, strict=True))

    def _average(self, X: MemberInput, ask: Callable[[Predictor, MemberInput], Array]) -> Array:
        """Of the members' answers for input that has been read."""
        if list(self._active()) != self._fitted_names:
            raise ValueError("estimators has changed since fit; fit again.")
        # Read here, so that other weights can be tried without a refit.
        weights = self._member_weights()
        return weighted_mean((ask(member, X) for member in self.estimators_), weights)


class VotingClassifier(Plurality, Voting):
    """The majority vote, or the mean probabilities, of different classifiers.

    Parameters
    ----------
    voting
        "hard" counts the predicted labels, and "soft" averages ``predict_proba``.

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> from brisklearn.tree import DecisionTreeClassifier
    >>> members = [("near", KNeighborsClassifier(4)), ("tree", DecisionTreeClassifier())]
    >>> model = VotingClassifier(members, voting="soft").fit([[0], [1], [8], [9]], list("aabb"))
    >>> model.predict_proba([[2]]).tolist()
    [[0.75, 0.25]]
    """

    _: KW_ONLY
    voting: Literal["hard", "soft"] = "hard"

    def _is_soft(self) -> bool:
        if parameter(self, "voting") == "hard":
            return False
        if lacking := [n for n, one in self._active().items() if not hasattr(one, "predict_proba")]:
            raise ParameterError(f"voting='soft' needs predict_proba; {listing(lacking)} has none.")
        return True

    def _read_targets(self, y: Data, n_rows: int) -> Array:
        self._is_soft()
        labels = check_labels(y, n_rows)
        self.classes_ = learn_classes(labels)[0]
        return labels

    def _scores(self, X: MemberInput) -> Array:
        return self._average(X, self._shares_of if self._is_soft() else self._votes_of)

    @available_if(lambda self: self.voting == "soft", "Set voting='soft'.")
    def predict_proba(self, X: Data) -> Array:
        """The weighted mean of the estimators' probabilities, of shape (n_samples, n_classes)."""
        return self._scores(self._predict_input(X))


class VotingRegressor(RegressorMixin, Voting):
    """The weighted mean of different regressors.

    Examples
    --------
    >>> from brisklearn.dummy import DummyRegressor
    >>> from brisklearn.tree import DecisionTreeRegressor
    >>> members = [("mean", DummyRegressor()), ("tree", DecisionTreeRegressor())]
    >>> VotingRegressor(members, weights=[1, 3]).fit([[0], [1]], [0, 8]).predict([[1]]).tolist()
    [7.0]
    """

    def predict(self, X: Data) -> Array:
        """The weighted mean of the estimators' predictions, of shape (n_samples,)."""
        X = self._predict_input(X)
        return self._average(X, lambda member, X: np.reshape(member.predict(X), -1))
