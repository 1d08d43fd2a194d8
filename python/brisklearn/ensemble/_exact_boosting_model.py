"""What a fitted model of exact boosting holds, and its raw scores."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from typing import Any

import numpy as np

from brisklearn._runtime.fitted import check_fitted, forget, frozen
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.gains import normalised
from brisklearn._trees.growth import ExactTrees
from brisklearn._trees.rounds import IN_BAG, OUT_OF_BAG
from brisklearn.ensemble._exact_boosting_rounds import CLASS_LOSSES, SQUARED_LOSSES, History
from brisklearn.ensemble._exact_boosting_start import starting_scores
from brisklearn.tree import DecisionTreeRegressor


class BoostedTrees(ExactTrees):
    """Starting scores plus the values of many trees.

    Attributes
    ----------
    estimators_ : ndarray of shape (n_estimators_, n_trees_per_iteration_)
        The fitted regression trees. A leaf's value is its step before the learning rate.
    n_estimators_ : int
        The number of rounds that were trained. The ``staged_`` methods and ``apply`` give each.
    best_iteration_ : int
        The number of rounds that predictions use: with early stopping, the last with the least
        validation loss, which may be 0; otherwise ``n_estimators_``.
    n_trees_per_iteration_ : int
        1, or with three or more classes their number.
    init_ : estimator or "zero"
        The fitted model that gives the starting scores.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss, after each round, of the rows that it drew.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        With ``subsample`` below 1, the mean loss of the other training rows, and its fall since
        the round before.
    oob_score_ : float
        The last of ``oob_scores_``.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the fall in the residuals' squared error, over the rounds in use.
    max_features_ : int
        The number of columns that each node draws.
    """

    n_trees_per_iteration_: int = field(init=False)
    _history: History = field(init=False)
    _loss: str = field(init=False)
    _seed: int = field(init=False)
    # A power of two that brings the targets near 1, so that their squares stay in range.
    _unit: float = field(init=False)
    _baseline: Array | None = field(init=False)  # None if the start differs by row
    _template: DecisionTreeRegressor = field(init=False)  # unfitted

    @property
    def _loss_power(self) -> int:
        """The power of the targets' unit in a loss."""
        return 0 if self._loss in CLASS_LOSSES else 2 if self._loss in SQUARED_LOSSES else 1

    @property
    def _impurity_power(self) -> int:
        """Other losses fit trees to residuals that have no unit."""
        return 2 if self._loss in SQUARED_LOSSES else 0

    def _in_core_units(self, value: float, power: int) -> float:
        for _ in range(power):
            value /= self._unit
        return value

    def _in_users_units(self, values: Array, power: int) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            for _ in range(power):
                values = values * self._unit
        return values.copy()

    def _tree_seed(self, position: int) -> int:
        return (self._seed + 2**32 * position) % 2**63

    def _record(self, history: History) -> None:
        self._history, self.n_estimators_ = history, len(history.rates)
        self.best_iteration_ = int(history.best_rounds[-1])
        self.train_score_ = self._in_users_units(history.losses[:, IN_BAG], self._loss_power)
        forget(self, "oob_scores_", "oob_improvement_", "oob_score_")
        if not np.isnan(oob_losses := history.losses[:, OUT_OF_BAG]).all():
            self.oob_scores_ = self._in_users_units(oob_losses, self._loss_power)
            self.oob_improvement_ = self._in_users_units(history.oob_improvements, self._loss_power)
            self.oob_score_ = float(self.oob_scores_[-1])

    def _cached(self, key: object, make: Callable[[], Any]) -> Any:
        cache: dict[object, Any] = self._native(dict)
        if key not in cache:
            cache[key] = make()
        return cache[key]

    def _first_rounds(self, count: int) -> TreeEnsemble:
        return self._cached(count, lambda: self._new_ensemble(count))  # type: ignore[no-any-return]

    def _new_ensemble(self, count: int) -> TreeEnsemble:
        width = self.n_trees_per_iteration_
        # An ensemble needs a tree for each score, even if they add nothing.
        rates = np.repeat(self._history.rates[:count] if count else 0.0, width).tolist()
        trees = [
            replace(tree, _values=rate * tree.value * self._unit)
            for tree, rate in zip(self._history.trees, rates, strict=False)
        ]
        baseline = np.zeros(width) if self._baseline is None else self._baseline
        return TreeEnsemble(trees, self.n_features_in_, baseline)

    def _ensemble(self) -> TreeEnsemble:
        return self._first_rounds(self.best_iteration_)

    def _starts(self, X: Data, rows: Rows) -> Array | float:
        """What the ensemble's own baseline leaves out."""
        if self._baseline is not None:
            return 0.0
        shape = (rows.shape[0], self.n_trees_per_iteration_)
        return starting_scores(vars(self)["init_"], X, self._loss, shape)

    def _predict(self, X: Data, finish: Callable[[Array], Array]) -> Array:
        """``finish`` of the raw scores."""
        rows = self._coded(X)
        if self._baseline is None:
            return finish(self._starts(X, rows) + self._ensemble().predict(rows, self.n_jobs))
        return self._ensemble().predict_in_blocks(rows, self.n_jobs, finish)

    def _staged(self, X: Data, finish: Callable[[Array], Array]) -> Iterator[Array]:
        rows = self._coded(X)
        starts = self._starts(X, rows)
        for scores in self._first_rounds(self.n_estimators_).stages(rows, self.n_jobs):
            yield finish(starts + scores)

    def _leaves(self, X: Data) -> Array:
        """Of shape (n_samples, n_estimators_, n_trees_per_iteration_)."""
        rows = self._coded(X)
        n_rows, n_trees = rows.shape[0], len(self._history.trees)
        require_memory(8.0 * n_rows * n_trees, "The leaves", "Pass fewer rows.")
        leaves = self._first_rounds(self.n_estimators_).leaves(rows, self.n_jobs)
        return leaves.reshape(n_rows, self.n_estimators_, -1)

    def _members(self) -> Array:
        shared = vars(self._template) | self._column_state()
        shared |= {"n_outputs_": 1, "max_features_": vars(self)["max_features_"]}
        members = np.empty(len(self._history.trees), object)
        for i, tree in enumerate(self._history.trees):
            # A leaf holds a step, and any other node the mean of its residuals.
            steps, means = (
                self._in_users_units(tree.value, power) for power in (1, self._impurity_power // 2)
            )
            values = np.where(tree.children_left[:, None, None] < 0, steps, means)
            impurity = self._in_users_units(tree.impurity, self._impurity_power)
            members[i] = member = object.__new__(DecisionTreeRegressor)
            vars(member).update(shared, _takes_arrays=True, random_state=self._tree_seed(i))
            member.tree_ = replace(tree, _values=values, impurity=impurity)
        return frozen(members.reshape(self.n_estimators_, -1))

    @property
    def estimators_(self) -> Array:
        """The trees, with a row for each round."""
        check_fitted(self)
        members: Array = self._cached("members", self._members)
        return members

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in the residuals' squared error."""
        check_fitted(self)
        totals = np.zeros(self.n_features_in_)
        for tree in self._ensemble().trees if self.best_iteration_ else ():
            weights, splits = tree.weighted_n_node_samples, np.flatnonzero(tree.children_left >= 0)
            risks = tree.impurity * (weights / weights[0])
            kept = risks[tree.children_left[splits]] + risks[tree.children_right[splits]]
            np.add.at(totals, tree.feature[splits], np.maximum(risks[splits] - kept, 0))
        return normalised(totals)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]
