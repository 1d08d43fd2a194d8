"""Averaging copies of any estimator, each fitted on a random draw of the rows and columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn import _core
from brisklearn._errors import warn
from brisklearn._estimator import atomic, available_if, check_fitted, forget, store_parameters
from brisklearn._input.frames import as_frame
from brisklearn._memory import require_memory
from brisklearn._parameters import ParameterError, check_flag, check_integer, check_real, draw_seed
from brisklearn._seeding import seeded_clone
from brisklearn._sklearn import traits_of
from brisklearn._traits import Traits
from brisklearn._typing import Array, Data, Estimator, Seed
from brisklearn._weighted_fit import accepts_weights
from brisklearn.base import clone
from brisklearn.ensemble._forest_base import check_continuation, count_draws
from brisklearn.ensemble._members import (
    Committee,
    fit_on_rows,
    refuse_pairwise,
    row_count,
    rows_of,
    shares_of,
    weighted_mean,
)
from brisklearn.tree._decision import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    MeanRegressor,
    ShareClassifier,
    flat_if_single,
)
from brisklearn.tree._growth import Targets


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
    member: Estimator, X: Data, y: Array, draw: RowDraw, columns: Array, n_columns: int
) -> Estimator:
    X = _columns_of(X, columns, n_columns)
    counts = draw.counts()
    rows = np.flatnonzero(counts)
    if not draw.replaces:
        return fit_on_rows(member, X, y, rows, None if draw.weights is None else draw.weights[rows])
    if accepts_weights(member):
        return fit_on_rows(member, X, y, rows, counts[rows].astype(np.float64))
    return fit_on_rows(member, X, y, np.repeat(rows, counts[rows]), None)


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

    def _score_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> float:
        raise NotImplementedError

    @property
    def _n_columns(self) -> int:
        return int(getattr(self, "n_features_in_", 0))  # A list of texts has none.

    @atomic
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the members. With ``bootstrap``, weights are the rows' chances of being drawn."""
        from brisklearn.model_selection._workers import Workers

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
        if is_warm:
            check_continuation(self, n_members, targets)
        else:
            self.estimators_, self.estimators_features_, self._draws = [], [], []
        size, width = self._count_rows(n_rows, targets.weights), self._count_columns()

        seeds = np.random.default_rng(draw_seed(self.random_state)).integers(2**32, size=n_members)
        members, draws, columns = [], [], []
        for seed in seeds[len(self.estimators_) :].tolist():
            rng = np.random.default_rng(seed)
            draws.append(RowDraw(n_rows, targets.weights, size, replaces, seed))
            columns.append(_draw_columns(rng, self._n_columns, width, self.bootstrap_features))
            members.append(seeded_clone(template, rng, reseed=True))
        if targets.classes is None:
            y = flat_if_single(targets.values)
        else:
            self.classes_, self.n_classes_ = targets.classes, targets.width
            y = targets.classes[targets.values]
        calls = (
            (member, X, y, draw, chosen, self._n_columns)
            for member, draw, chosen in zip(members, draws, columns, strict=True)
        )
        fitted = Workers("Bagging", self.n_jobs, self.verbose).run(_fit_member, calls, len(members))

        self.estimator_ = clone(template)
        self.estimators_ = self.estimators_ + fitted
        self.estimators_features_ = self.estimators_features_ + columns
        self._draws = self._draws + draws
        self.n_outputs_ = targets.n_outputs
        forget(self, "oob_score_", "oob_decision_function_", "oob_prediction_")
        if self.oob_score:
            self.oob_score_ = self._score_out_of_bag(*self._out_of_bag(X, targets.width), targets)
        return self

    def _read(self, X: Data, template: Estimator, is_warm: bool) -> Data:
        repeats_columns = check_flag("bootstrap_features", self.bootstrap_features)
        has_all = isinstance(self.max_features, float) and self.max_features == 1
        on_all_columns = has_all and not repeats_columns
        if not is_warm:
            return self._fit_input(X, template if on_all_columns else None)
        if not on_all_columns or type(template) is not type(self.estimator_):
            self._shares_coding = False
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

    def _out_of_bag(self, X: Data, width: int) -> tuple[Array, Array]:
        sums, votes = np.zeros((row_count(X), width)), np.zeros(row_count(X))
        for member, columns, draw in zip(
            self.estimators_, self.estimators_features_, self._draws, strict=True
        ):
            unseen = np.flatnonzero(draw.counts() == 0)
            if len(unseen):
                part = _columns_of(rows_of(X, unseen), columns, self._n_columns)
                sums[unseen] += self._member_values(member, part)
                votes[unseen] += 1
        if not votes.any():
            raise ValueError("oob_score needs a row that some member did not draw; there is none.")
        if not votes.all():
            warn(
                UserWarning,
                f"{np.count_nonzero(votes == 0)} rows were drawn by every member, and oob_score_ "
                "leaves them out. Raise n_estimators.",
            )
        return sums / np.where(votes > 0, votes, np.nan)[:, None], votes > 0

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each member drew, in order of their numbers."""
        check_fitted(self)
        return [draw.rows() for draw in self._draws]

    def _average(self, X: Data, ask: Callable[[Estimator, Data], Array]) -> Array:
        X = self._predict_input(X)
        if self._n_columns and len(getattr(X, "shape", (0, 0))) != 2:
            raise ValueError("X must be a 2-D table, as in fit. Reshape your data.")
        outputs = (
            ask(member, _columns_of(X, columns, self._n_columns))
            for member, columns in zip(self.estimators_, self.estimators_features_, strict=True)
        )
        return weighted_mean(outputs, np.ones(len(self.estimators_)))

    def _leaf_values(self, X: Data) -> Array:
        return self._average(X, self._member_values)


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
        Score each training row by the members that did not draw it.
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

    def _score_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> float:
        self.oob_decision_function_ = means
        return float(np.mean(means[is_scored].argmax(axis=1) == targets.values[is_scored]))

    @available_if(lambda self: hasattr(self._templates()[0], "decision_function"))
    def decision_function(self, X: Data) -> Array:
        """The mean of the members' ``decision_function``."""
        check_fitted(self)
        if any(len(member.classes_) < self.n_classes_ for member in self.estimators_):
            raise ValueError(
                "decision_function needs every member to know every class, and some drew no row "
                "of one. Use predict_proba, or raise max_samples."
            )
        return self._average(X, lambda member, part: member.decision_function(part))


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

    def _score_out_of_bag(self, means: Array, is_scored: Array, targets: Targets) -> float:
        from brisklearn.metrics import r2_score

        self.oob_prediction_ = flat_if_single(means)
        score: Any = r2_score(targets.values[is_scored], means[is_scored])
        return float(score)
