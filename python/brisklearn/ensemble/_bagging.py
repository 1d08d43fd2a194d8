"""Averaging copies of any estimator, each fitted on a random draw of the rows and columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from brisklearn._meta.seeding import seeded_clone
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.requests import WEIGHTS, Requests, requests_of
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Predictor
from brisklearn._runtime.valid import Count, Jobs, Positive, Share, Verbose, check_integer
from brisklearn._trees.targets import MeanRegressor, ShareClassifier, Targets
from brisklearn.base import clone
from brisklearn.ensemble._bags import RowDraw, TrainingSet, columns_of, draw_columns
from brisklearn.ensemble._committee import Copies
from brisklearn.ensemble._forest_base import check_continuation, count_draws
from brisklearn.ensemble._members import MemberInput, Plurality, row_count, rows_of, weighted_mean
from brisklearn.ensemble._out_of_bag import OOB_ATTRIBUTES, OutOfBag, require_room_for_votes


class Bagging(Copies):
    """Copies of one estimator, each fitted on its own draw.

    Parameters
    ----------
    estimator
        Any estimator or pipeline; by default a decision tree. Each copy gets new seeds. If it takes
        ``sample_weight``, a row drawn twice has weight 2.
    n_estimators
        The number of estimators.
    max_samples
        The number of draws for each estimator, or as a float a share of the rows or of their total
        weight. None draws as many as there are rows.
    max_features
        The number of columns, or as a float their share, drawn once for each estimator.
    bootstrap
        Whether rows are drawn with replacement. Otherwise all have the same chance, and their
        weights go to the estimator.
    bootstrap_features
        Whether columns are drawn with replacement.
    oob_score
        Score each training row by the estimators that did not draw it. Rows count by their weights.
    warm_start
        Keep the fitted estimators, and add more up to ``n_estimators``.
    n_jobs
        How many estimators are fitted at once. By default one, which uses its own threads.

    Attributes
    ----------
    estimators_samples_ : list of ndarray of shape (n_draws,)
        The numbers of the rows that each estimator drew.
    estimators_features_ : list of ndarray of shape (n_columns_drawn,)
        The numbers of the columns that each estimator drew.
    oob_score_ : float
        With ``oob_score``, the out-of-bag accuracy or R².
    n_outputs_ : int
        The number of targets.
    """

    n_estimators: Count = 10
    _: KW_ONLY
    max_samples: Count | Positive | None = None
    max_features: Count | Share = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    oob_score: bool = False
    warm_start: bool = False
    n_jobs: Jobs = None
    verbose: Verbose = 0

    estimators_features_: list[Array] = field(init=False)
    n_outputs_: int = field(init=False)
    _draws: list[RowDraw] = field(init=False)

    def _member_values(self, member: Predictor, X: MemberInput) -> Array:
        """Predictions or a classifier's class shares, of shape (n_samples, width)."""
        return np.reshape(member.predict(X), (-1, self.n_outputs_))

    @property
    def _n_columns(self) -> int:
        return int(getattr(self, "n_features_in_", 0))  # A list of texts has none.

    def _default_requests(self, method: str) -> Requests:
        # Programs for scikit-learn request the ensemble's weights on its member.
        requests = super()._default_requests(method)
        is_requested = method == "fit" and requests_of(self.estimator, method).get(WEIGHTS) is True
        return {**requests, WEIGHTS: True} if is_requested else requests

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit the estimators. With ``bootstrap``, weights are the rows' chances of being drawn.

        ``groups`` go to estimators that take them, and make out-of-bag figures describe new groups.
        """
        template, n_members, replaces = self._checked_template(), self.n_estimators, self.bootstrap
        require_memory(3e3 * n_members, f"{n_members:,} estimators", "Lower n_estimators.")
        is_warm = self.warm_start and hasattr(self, "estimators_")
        if self.oob_score and (is_warm or not replaces):
            raise ParameterError("oob_score needs bootstrap=True, and no warm start.")
        if is_warm and type(template) is not type(self.estimator_):
            self._reader = None
        X = self._predict_input(X) if is_warm else self._fit_input(X, template)
        n_rows = row_count(X)
        targets = Targets.read(self, y, sample_weight, n_rows)
        data = TrainingSet.of(X, targets, groups)
        if self.oob_score:
            require_room_for_votes(targets)
        if is_warm:
            check_continuation(self, n_members, targets)
        else:
            self.estimators_, self.estimators_features_, self._draws = [], [], []
        size = self._count_rows(n_rows, targets.weights)

        seeds = np.random.default_rng(draw_seed(self.random_state)).integers(2**32, size=n_members)
        new_seeds = seeds[len(self.estimators_) :].tolist()
        draws = [RowDraw(n_rows, targets.weights, size, replaces, seed) for seed in new_seeds]
        fitted, columns = self._fit_members(data, draws, self.verbose)

        vars(self).update(targets.attributes())
        self.estimator_ = clone(template)
        self.estimators_ = self.estimators_ + fitted
        self.estimators_features_ = self.estimators_features_ + columns
        self._draws = self._draws + draws
        forget(self, *OOB_ATTRIBUTES)
        if self.oob_score:
            self._score_out_of_bag(data, targets)
        return self

    def _fit_members(
        self, data: TrainingSet, draws: list[RowDraw], verbose: Verbose = False
    ) -> tuple[list[Predictor], list[Array]]:
        """A member for each draw, and its columns."""
        from brisklearn._meta.workers import Workers

        calls, columns, width = [], [], self._count_columns()
        if self.bootstrap_features or width < self._n_columns:
            _refuse_constraints(self._template())
        for draw in draws:
            rng = np.random.default_rng(draw.seed)
            columns.append(draw_columns(rng, self._n_columns, width, self.bootstrap_features))
            member = seeded_clone(self._template(), rng, reseed=True)
            calls.append((data, member, draw, columns[-1], self._n_columns))
        workers = Workers("Bagging", self.n_jobs, verbose)
        return workers.run(TrainingSet.fit_on_draw, calls, len(calls)), columns

    def _count_rows(self, n_rows: int, weights: Array | None) -> int:
        if self.bootstrap:
            return count_draws(self.max_samples, n_rows, weights)
        available = n_rows if weights is None else int(np.count_nonzero(weights))
        size = count_draws(self.max_samples, available, None)
        if size > available:
            raise ValueError(
                f"max_samples={self.max_samples} asks for {size} rows, but without bootstrap only "
                f"{available} can be drawn."
            )
        return size

    def _count_columns(self) -> int:
        wanted, available = self.max_features, self._n_columns
        if available == 0:
            if wanted != 1 or self.bootstrap_features:
                raise ValueError("max_features and bootstrap_features need X to be a 2-D table.")
            return 0
        if isinstance(wanted, int):
            return check_integer("max_features", wanted, 1, available)
        return max(1, int(wanted * available))

    def _score_out_of_bag(self, data: TrainingSet, targets: Targets) -> None:
        last = self._draws[-1]
        votes = OutOfBag(targets, data.groups, last.size)

        def vote(member: Predictor, columns: Array, rows: Array) -> None:
            if len(rows):
                part = columns_of(rows_of(data.X, rows), columns, self._n_columns)
                votes.add(rows, self._member_values(member, part))

        members = zip(self.estimators_, self.estimators_features_, self._draws, strict=True)
        for member, columns, draw in members:
            vote(member, columns, votes.unseen_rows(draw.counts()))
        for rest, seeds, voted in votes.stand_ins(len(self.estimators_), last.seed):
            draws = [replace(last, weights=rest.weights, seed=seed) for seed in seeds]
            fitted = self._fit_members(data, draws)
            for member, columns, unseen in zip(*fitted, voted, strict=True):
                vote(member, columns, unseen)
        if not votes.is_scored.any():
            raise ValueError(
                "oob_score needs a row, and its group if any, that some estimator did not draw; "
                "there is none."
            )
        vars(self).update(votes.attributes(None, "estimator"))

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each estimator drew, in order of their numbers."""
        check_fitted(self)
        return [np.repeat(np.arange(draw.n_rows), draw.counts()) for draw in self._draws]

    def _predict_input(self, X: Data) -> MemberInput:
        X = super()._predict_input(X)
        if self._n_columns and len(getattr(X, "shape", (0, 0))) != 2:
            raise ValueError("X must be a 2-D table, as in fit. Reshape your data.")
        return X

    def _questions(self, X: MemberInput) -> Iterator[tuple[Any, MemberInput]]:
        """Each member, with its columns of ``X``."""
        for member, columns in zip(self.estimators_, self.estimators_features_, strict=True):
            yield member, columns_of(X, columns, self._n_columns)

    def _scores(self, X: MemberInput) -> Array:
        answers = (self._member_values(member, part) for member, part in self._questions(X))
        return weighted_mean(answers, np.ones(len(self.estimators_)))

    def _leaf_values(self, X: Data) -> Array:
        return self._scores(self._predict_input(X))


class BaggingClassifier(Plurality, ShareClassifier, Bagging):
    """Averages copies of any classifier, each fitted on a random draw of the rows.

    Base estimators get ``X`` in its own container, so a pipeline may pick a DataFrame's columns by
    name. Their probabilities are averaged; if they have none, their votes.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With ``oob_score``, each training row's out-of-bag probabilities; NaN for a row that every
        estimator drew.

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> model = BaggingClassifier(KNeighborsClassifier(1), random_state=0).fit(X, y)
    >>> model.predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _member_values = Plurality._shares_of

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    def decision_function(self, X: Data) -> Array:
        """The mean of the estimators' ``decision_function``.

        With two classes, an estimator that drew only one ranks no row above another, and is left
        out.
        """
        questions = self._questions(self._predict_input(X))
        knows_all = [len(member.classes_) == self.n_classes_ for member in self.estimators_]
        if not (any if self.n_classes_ == 2 else all)(knows_all):
            raise ValueError(
                "decision_function needs every estimator to know every class, and some drew no "
                "row of one. Use predict_proba, or raise max_samples."
            )
        answers = (one.decision_function(part) for one, part in compress(questions, knows_all))
        return weighted_mean(answers, np.ones(sum(knows_all)))


class BaggingRegressor(MeanRegressor, Bagging):
    """Averages copies of any regressor, each fitted on a random draw of the rows.

    Base estimators get ``X`` in its own container, so a pipeline may pick a DataFrame's columns by
    name.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        With ``oob_score``, each training row's out-of-bag prediction; NaN for a row that every
        estimator drew.

    Examples
    --------
    >>> model = BaggingRegressor(random_state=0).fit([[x] for x in range(50)], range(50))
    >>> bool(abs(model.predict([[20]])[0] - 20) < 1)
    True
    """

    def _traits(self) -> Traits:
        return replace(super()._traits(), multi_output=traits_of(self._template()).multi_output)


def _refuse_constraints(member: Predictor) -> None:
    for name, value in member.get_params().items():
        is_constraint = name.endswith(("monotonic_cst", "interaction_cst"))
        if is_constraint and not isinstance(value, str | None):
            raise ParameterError(
                f"The estimator's {name} refers to all columns, but each copy gets a random draw "
                "of them. Leave bagging's max_features and bootstrap_features unset."
            )
