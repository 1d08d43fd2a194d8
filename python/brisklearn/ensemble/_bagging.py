"""Averaging copies of any estimator, each fitted on a random draw of the rows and columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np

from brisklearn import _core
from brisklearn._base.fitting import store_parameters
from brisklearn._input.frames import as_frame
from brisklearn._input.groups import group_codes
from brisklearn._meta.routing import accepts_weights
from brisklearn._meta.seeding import seeded_clone
from brisklearn._runtime.checks import ParameterError, check_flag, check_integer, check_real
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.methods import available_if
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.traits import Traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Seed
from brisklearn._trees.growth import Targets
from brisklearn._trees.model import CodedTable
from brisklearn._trees.outputs import MeanRegressor, ShareClassifier, flat_if_single
from brisklearn.base import clone
from brisklearn.ensemble._forest_base import check_continuation, count_draws
from brisklearn.ensemble._members import (
    Committee,
    best_by_blocks,
    fit_on_copies,
    fit_on_rows,
    refuse_pairwise,
    row_count,
    rows_of,
    shares_of,
    weighted_mean,
)
from brisklearn.ensemble._mixed_columns import lacking_rows, rows_by_kind
from brisklearn.ensemble._out_of_bag import OutOfBag, require_room_for_votes
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


@stored_as("ensemble.RowDraw")
@dataclass(frozen=True, eq=False)
class RowDraw:
    """One member's rows, as the recipe that finds them again."""

    n_rows: int
    weights: Array | None
    size: int
    replaces: bool
    seed: int

    def counts(self) -> Array:
        """How often each row is drawn."""
        if self.replaces:
            return _core.Bootstrap(self.n_rows, self.weights, self.size).counts(self.seed)
        pool = np.arange(self.n_rows) if self.weights is None else np.flatnonzero(self.weights)
        # Unlike a Generator's, this stream is the same in every version of NumPy.
        drawn = np.random.RandomState(self.seed).permutation(pool)[: self.size]
        return np.bincount(drawn, minlength=self.n_rows)

    def rows(self) -> Array:
        return np.repeat(np.arange(self.n_rows), self.counts())


def _draw_columns(rng: np.random.Generator, n_columns: int, size: int, replaces: bool) -> Array:
    """The distinct columns in their order, and then any repeats."""
    distinct, counts = np.unique(rng.choice(n_columns, size, replaces), return_counts=True)
    return np.append(distinct, np.repeat(distinct, counts - 1))


def _columns_of(X: Data, columns: Array, n_columns: int) -> Data:
    if np.array_equal(columns, np.arange(n_columns)):
        return X
    if isinstance(X, CodedTable):
        return X.take_columns(columns)
    frame = as_frame(X)
    if frame is None:
        return X[:, columns]
    # A DataFrame cannot hold two columns of one name.
    uses = Counter(columns.tolist())
    repeats = [
        frame.get_column(frame.columns[column]).alias(f"{frame.columns[column]} (copy {copy})")
        for column, count in uses.items()
        for copy in range(1, count)
    ]
    return frame[:, list(uses)].with_columns(repeats).to_native()


def _fit_member(
    member: Estimator,
    X: Data,
    y: Array,
    groups: Array | None,
    draw: RowDraw,
    columns: Array,
    n_columns: int,
    kinds: list[Array],
) -> Estimator:
    X = _columns_of(X, columns, n_columns)
    counts = draw.counts()
    # These show the member what its columns hold, and have no weight if it takes weights.
    shown = counts.copy()
    shown[lacking_rows(kinds, counts)] = 1
    rows, weights = np.flatnonzero(shown), counts.astype(np.float64)
    if not draw.replaces and draw.weights is not None:
        return fit_on_rows(member, X, y, rows, (weights * draw.weights)[rows], groups)
    if accepts_weights(member) and (draw.replaces or len(rows) > draw.size):
        return fit_on_rows(member, X, y, rows, weights[rows], groups)
    if draw.replaces:
        return fit_on_copies(member, X, y, shown, groups)
    return fit_on_rows(member, X, y, rows, None, groups)


class Bagging(Committee):
    estimator: Estimator
    n_estimators: int
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool
    warm_start: bool
    n_jobs: int | None
    random_state: Seed
    verbose: bool | int
    estimators_features_: list[Array]
    _draws: list[RowDraw]

    def __init__(
        self,
        estimator: Estimator = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | int = 0,
    ) -> None:
        store_parameters(self, locals())

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        raise NotImplementedError

    def _member_values(self, member: Estimator, X: Data) -> Array:
        """Class shares or predictions, of shape (n_samples, width)."""
        raise NotImplementedError

    def _keep_out_of_bag(self, means: Array) -> None:
        raise NotImplementedError

    @property
    def _n_columns(self) -> int:
        return int(getattr(self, "n_features_in_", 0))  # A list of texts has none.

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit the members. With ``bootstrap``, weights are the rows' chances of being drawn.

        ``groups`` go to members that take them, and make out-of-bag figures describe new groups.
        """
        template = self._check_member(self._templates()[0])
        refuse_pairwise(template)
        n_members = check_integer("n_estimators", self.n_estimators, 1)
        require_memory(3e3 * n_members, f"{n_members:,} members", "Lower n_estimators.")
        replaces = check_flag("bootstrap", self.bootstrap)
        is_warm = check_flag("warm_start", self.warm_start) and hasattr(self, "estimators_")
        if check_flag("oob_score", self.oob_score) and (is_warm or not replaces):
            raise ParameterError("oob_score needs bootstrap=True, and no warm start.")
        X = self._read(X, template, is_warm)
        n_rows = row_count(X)
        targets = self._targets(y, sample_weight, n_rows)
        groups = group_codes(groups, n_rows)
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
        fitted, columns = self._fit_members(X, targets, groups, draws, self.verbose)

        if targets.classes is not None:
            self.classes_, self.n_classes_ = targets.classes, targets.width
        self.estimator_ = clone(template)
        self.estimators_ = self.estimators_ + fitted
        self.estimators_features_ = self.estimators_features_ + columns
        self._draws = self._draws + draws
        self.n_outputs_ = targets.n_outputs
        forget(self, "oob_score_", "oob_decision_function_", "oob_prediction_")
        if self.oob_score:
            self._score_out_of_bag(X, targets, groups)
        return self

    def _fit_members(
        self,
        X: Data,
        targets: Targets,
        groups: Array | None,
        draws: list[RowDraw],
        verbose: bool | int = False,
    ) -> tuple[list[Estimator], list[Array]]:
        """A member for each draw, and its columns."""
        from brisklearn._meta.workers import Workers

        members, columns, width = [], [], self._count_columns()
        for draw in draws:
            rng = np.random.default_rng(draw.seed)
            columns.append(_draw_columns(rng, self._n_columns, width, self.bootstrap_features))
            members.append(seeded_clone(self._templates()[0], rng, reseed=True))
        classes = targets.classes
        y = flat_if_single(targets.values) if classes is None else classes[targets.values]
        kinds = rows_by_kind(X)
        calls = (
            (member, X, y, groups, draw, chosen, self._n_columns, kinds)
            for member, draw, chosen in zip(members, draws, columns, strict=True)
        )
        return Workers("Bagging", self.n_jobs, verbose).run(_fit_member, calls, len(draws)), columns

    def _read(self, X: Data, template: Estimator, is_warm: bool) -> Data:
        check_flag("bootstrap_features", self.bootstrap_features)
        if not is_warm:
            return self._fit_input(X, template)
        if type(template) is not type(self.estimator_):
            self._reader = None
        return self._predict_input(X)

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
        if isinstance(wanted, Integral):
            return check_integer("max_features", wanted, 1, available)
        return max(1, int(check_real("max_features", wanted, 0, 1, "(]") * available))

    def _score_out_of_bag(self, X: Data, targets: Targets, groups: Array | None) -> None:
        last = self._draws[-1]
        votes = OutOfBag(targets, groups, last.size)

        def vote(member: Estimator, columns: Array, rows: Array) -> None:
            if len(rows):
                part = _columns_of(rows_of(X, rows), columns, self._n_columns)
                votes.add(rows, self._member_values(member, part))

        for member, columns, draw in zip(
            self.estimators_, self.estimators_features_, self._draws, strict=True
        ):
            vote(member, columns, votes.unseen_rows(draw.counts()))
        for rest, seeds, voted in votes.stand_ins(len(self.estimators_), last.seed):
            draws = [replace(last, weights=rest.weights, seed=seed) for seed in seeds]
            fitted = self._fit_members(X, rest, groups, draws)
            for member, columns, unseen in zip(*fitted, voted, strict=True):
                vote(member, columns, unseen)
        if not votes.is_scored.any():
            raise ValueError(
                "oob_score needs a row, and its group if any, that some member did not draw; "
                "there is none."
            )
        means = votes.means()
        self._keep_out_of_bag(means)
        self.oob_score_ = votes.score(means, None, "member")

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each member drew, in order of their numbers."""
        check_fitted(self)
        return [draw.rows() for draw in self._draws]

    def _predict_input(self, X: Data) -> Data:
        X = super()._predict_input(X)
        if self._n_columns and len(getattr(X, "shape", (0, 0))) != 2:
            raise ValueError("X must be a 2-D table, as in fit. Reshape your data.")
        return X

    def _average(
        self,
        X: Data,
        ask: Callable[[Estimator, Data], Array],
        has_say: Callable[[Estimator], bool] = lambda member: True,
    ) -> Array:
        """Of the members' answers for input that has been read."""
        members = zip(self.estimators_, self.estimators_features_, strict=True)
        asked = [(member, columns) for member, columns in members if has_say(member)]
        outputs = (ask(one, _columns_of(X, columns, self._n_columns)) for one, columns in asked)
        return weighted_mean(outputs, np.ones(len(asked)))

    def _leaf_values(self, X: Data) -> Array:
        return self._average(self._predict_input(X), self._member_values)


class BaggingClassifier(ShareClassifier, Bagging):
    """Averages copies of any classifier, each fitted on a random draw of the rows.

    Members get ``X`` in its own container, so a pipeline may pick a DataFrame's columns by name.
    Their probabilities are averaged; if they have none, their votes.

    Parameters
    ----------
    estimator : by default a ``tree.DecisionTreeClassifier``
        Each copy gets new seeds. If it takes ``sample_weight``, a row drawn twice has weight 2.
    n_estimators
    max_samples : None, a number of draws, or a share of the rows or of their total weight
    max_features : a number or a share of the columns, drawn once for each member
    bootstrap, bootstrap_features
        Whether rows, and columns, are drawn with replacement. Without ``bootstrap``, all rows have
        the same chance and their weights go to the member.
    oob_score
        Score each training row by the members that did not draw it. Rows count by their weights.
    warm_start
        Keep the fitted members, and add more up to ``n_estimators``.
    n_jobs
        How many members are fitted at once. By default one, which uses its own threads.
    random_state, verbose

    Attributes
    ----------
    estimators_, estimators_samples_, estimators_features_ : lists with an entry for each member
    oob_score_, oob_decision_function_ : with ``oob_score``; NaN for a row that every member drew
    classes_, n_classes_

    Examples
    --------
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> model = BaggingClassifier(KNeighborsClassifier(1), random_state=0).fit(X, y)
    >>> model.predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    def _templates(self) -> list[Estimator]:
        return [DecisionTreeClassifier() if self.estimator is None else self.estimator]

    def _targets(self, y: Data, sample_weight: Data, n_rows: int) -> Targets:
        return Targets.of_classes(y, sample_weight, n_rows, None)

    def _member_values(self, member: Estimator, X: Data) -> Array:
        return shares_of(member, X, self.classes_)

    def _keep_out_of_bag(self, means: Array) -> None:
        self.oob_decision_function_ = means

    def _best_classes(self, X: Data) -> Array:
        X = self._predict_input(X)
        return best_by_blocks(
            lambda part: self._average(part, self._member_values), X, self.n_classes_
        )

    @available_if(lambda self: hasattr(self._templates()[0], "decision_function"))
    def decision_function(self, X: Data) -> Array:
        """The mean of the members' ``decision_function``.

        With two classes, a member that drew only one ranks no row above another, and is left out.
        """
        X = self._predict_input(X)

        def knows_all(member: Estimator) -> bool:
            return len(member.classes_) == self.n_classes_

        if not (any if self.n_classes_ == 2 else all)(map(knows_all, self.estimators_)):
            raise ValueError(
                "decision_function needs every member to know every class, and some drew no row "
                "of one. Use predict_proba, or raise max_samples."
            )
        return self._average(X, lambda member, part: member.decision_function(part), knows_all)


class BaggingRegressor(MeanRegressor, Bagging):
    """``BaggingClassifier`` for any regressor; by default a ``tree.DecisionTreeRegressor``.

    Attributes
    ----------
    estimators_, estimators_samples_, estimators_features_ : lists with an entry for each member
    oob_score_, oob_prediction_ : with ``oob_score``; the score is R²

    Examples
    --------
    >>> model = BaggingRegressor(random_state=0).fit([[x] for x in range(50)], range(50))
    >>> bool(abs(model.predict([[20]])[0] - 20) < 1)
    True
    """

    def _templates(self) -> list[Estimator]:
        return [DecisionTreeRegressor() if self.estimator is None else self.estimator]

    def _traits(self) -> Traits:
        return replace(super()._traits(), multi_output=traits_of(self._templates()[0]).multi_output)

    def _member_values(self, member: Estimator, X: Data) -> Array:
        return np.reshape(member.predict(X), (-1, self.n_outputs_))

    def _keep_out_of_bag(self, means: Array) -> None:
        self.oob_prediction_ = flat_if_single(means)
