"""The kinds of member, and their settings for a table of a given size.

The settings were chosen on the development tables of benchmarks/accuracy.py.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.ensemble._auto.members import Boosted, Forested, Member, Smooth
from brisklearn.ensemble._auto.task import Task
from brisklearn.ensemble._boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from brisklearn.ensemble._forests import ExtraTreesClassifier, ExtraTreesRegressor

# These keep the prediction of one row well under a millisecond.
_MOST_ROUNDS, _MOST_TREES = 1200, 4000
# Below this a second booster pays, and a second network.
_SMALL_TABLE = 10_000
# Beyond these, more rows help only the boosters enough to be worth their time.
_FOREST_ROWS, _SMOOTH_ROWS = 30_000, 200_000
# With more columns, a node that draws a few would seldom see the one that matters.
_WIDE_TABLE = 250


@dataclass(frozen=True)
class Examples:
    X: Array
    y: Array
    weights: Array | None


@dataclass(frozen=True)
class Recipe:
    name: str
    view: str
    task: Task
    effort: float

    most_rows: ClassVar[float] = math.inf

    def fit(self, train: Examples, test: Examples | None, seed: int, threads: int) -> Any:
        """A fold's model, or without ``test`` the final one."""
        raise NotImplementedError

    def members(self, models: list[Any]) -> list[Member]:
        """Each fold's model as a member, in a form that its own test rows have not shaped."""
        return models

    def after_folds(self, members: list[Any], sizes: list[int]) -> "Recipe":
        """The recipe for all rows, given the members of folds that trained on so many."""
        return self


@dataclass(frozen=True)
class Boosting(Recipe):
    rate: float
    rounds: int
    settings: dict[str, Any]
    if_wide: dict[str, Any]  # these replace other settings

    def fit(self, train: Examples, test: Examples | None, seed: int, threads: int) -> Any:
        is_regression = self.task.n_classes == 0
        model = (
            HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
        )(
            learning_rate=self.rate,
            max_iter=self.rounds,
            # Small tables choose among all columns too greedily, and wide ones too slowly.
            max_features=min(
                _by_size(self.task, {1e3: 0.3, 3e4: 0.6}), 4 / train.X.shape[1] ** 0.5
            ),
            min_samples_leaf=5 if len(self.task.y) < _SMALL_TABLE else 20,
            l2_regularization=1.0,
            early_stopping=test is not None,
            n_iter_no_change=math.ceil(2 / self.rate),
            random_state=seed,
            n_jobs=threads,
            **self.settings,
        )
        if train.X.shape[1] > _WIDE_TABLE:
            model.set_params(**self.if_wide)
        if test is None:
            return model.fit(train.X, train.y, train.weights)
        watched = {"X_val": test.X, "y_val": test.y, "sample_weight_val": test.weights}
        return model.fit(train.X, train.y, train.weights, **watched)

    def members(self, models: list[Any]) -> list[Member]:
        """Each keeps the number of rounds that the other folds found best."""
        if len(models) == 1:
            return [_first_rounds(models[0], models[0].best_iteration_)]
        curves = [model.validation_score_ for model in models]
        longest = max(map(len, curves))
        padded = np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves])
        best = (padded.sum(axis=0) - padded).argmax(axis=1).tolist()
        return list(map(_first_rounds, models, best))

    def after_folds(self, members: list[Any], sizes: list[int]) -> Recipe:
        n_rows = len(self.task.y)
        rounds = np.array([len(member.trees) / len(member.baseline) for member in members])
        # More rows bear more rounds, but not in proportion.
        best = np.mean(rounds * np.sqrt(n_rows / np.array(sizes)))
        # Shorter steps are a little better, where they are cheap.
        finer = 2 if self.task.n_classes <= 2 and n_rows < 100_000 else 1
        return replace(self, rate=self.rate / finer, rounds=math.ceil(finer * best))


def _first_rounds(model: Any, n_rounds: int) -> Member:
    return Boosted(model._trees[: max(1, n_rounds) * len(model._baseline)], model._baseline)


class ExtraTrees(Recipe):
    most_rows = _FOREST_ROWS

    def fit(self, train: Examples, test: Examples | None, seed: int, threads: int) -> Forested:
        task = self.task
        n_trees = _by_size(task, {1e3: 120, 2e4: 50}) * (1 if test is None else 0.3)
        model = (ExtraTreesClassifier if task.n_classes else ExtraTreesRegressor)(
            math.ceil(self.effort * n_trees),
            # This bounds the size of the model.
            min_samples_leaf=math.ceil(min(len(task.y), self.most_rows) / 6000),
            max_features=min(0.5, 3 / math.sqrt(train.X.shape[1])),
            random_state=seed,
            n_jobs=threads,
        )
        model.fit(train.X, train.y, train.weights)
        floor = 0.02 * task.class_shares() if task.n_classes else None
        return Forested([each.tree_ for each in model.estimators_], floor)


@dataclass(frozen=True)
class Network(Recipe):
    layers: tuple[int, ...]
    rate: float
    penalty: float
    dropout: float
    epochs: float  # for 1,000 rows

    most_rows = _SMOOTH_ROWS

    def fit(self, train: Examples, test: Examples | None, seed: int, threads: int) -> Smooth:
        count = 2 if test is None and len(train.y) < _SMALL_TABLE else 1
        return Smooth.of([self._layers(train, seed + turn, threads) for turn in range(count)])

    def _layers(self, train: Examples, seed: int, threads: int) -> list[tuple[Array, Array]]:
        """A fixed schedule does as well as early stopping, and leaves the test rows unseen."""
        from brisklearn.neural_network import MLPClassifier, MLPRegressor

        n_rows = len(train.y)
        epochs = math.ceil(self.effort * self.epochs * (max(n_rows, 200) / 1000) ** -0.3)
        batch_size = min(n_rows, 64 if n_rows < 4000 else 128 if n_rows < 30_000 else 256)
        model = (MLPClassifier if self.task.n_classes else MLPRegressor)(
            hidden_layer_sizes=self.layers,
            alpha=self.penalty * batch_size / n_rows,
            dropout=self.dropout,
            batch_size=batch_size,
            learning_rate="cosine",
            learning_rate_init=self.rate,
            max_iter=epochs,
            n_iter_no_change=epochs,
            # The end of the schedule is no failure to converge.
            callback=lambda fitted: fitted.n_iter_ == epochs or self.task.abandoned.is_set(),
            random_state=seed,
            n_jobs=threads,
        )
        model.fit(train.X, train.y, train.weights)
        return list(zip(model.coefs_, model.intercepts_, strict=True))


class Linear(Recipe):
    most_rows = _SMOOTH_ROWS

    def fit(self, train: Examples, test: Examples | None, seed: int, threads: int) -> Smooth:
        from brisklearn.linear_model import LogisticRegression, RidgeCV

        model: Any = RidgeCV(np.logspace(-3, 4, 8), n_jobs=threads)
        if self.task.n_classes:
            model = LogisticRegression(C=0.1, tol=1e-3, max_iter=2000, n_jobs=threads)
        model.fit(train.X, train.y, train.weights)
        return Smooth.of([[(np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_))]])


def _by_size(task: Task, by_rows: dict[float, float]) -> float:
    """A setting that moves evenly with the logarithm of the rows, between the sizes given."""
    return float(np.interp(np.log(len(task.y)), np.log(list(by_rows)), list(by_rows.values())))


def recipes_for(task: Task, effort: float) -> list[Recipe]:
    """The slowest come first, so that threads finish together."""
    n_scores = task.n_classes if task.n_classes > 2 else 1
    rounds = math.ceil(effort * min(_MOST_ROUNDS, _MOST_TREES / n_scores))
    # Each class needs its own trees, so with many the steps are longer.
    rate = min(0.3, _by_size(task, {1e3: 0.08, 1e4: 0.1}) * max(1, n_scores / 3) ** 0.5 / effort)
    leaves = round(_by_size(task, {3e3: 16, 3e4: 31, 1e6: 127, 1e7: 255}))
    deep, shallow = {"max_leaf_nodes": leaves}, {"max_depth": 4, "subsample": 0.7}
    recipes = [
        Network("network", "bells", task, effort, (128, 96), 0.012, 3.0, 0.1, 50),
        Boosting("boosting", "trees with flags", task, effort, rate, rounds, deep, {}),
        Network("network on bins", "bells and ramps", task, effort, (48, 48), 0.02, 6.0, 0.0, 32),
        ExtraTrees("extra trees", "trees", task, effort),
        Linear("linear", "lines and ramps", task, effort),
    ]
    if len(task.y) < _SMALL_TABLE * effort and n_scores <= 5:
        if_wide = {"max_features": 1.0, "max_depth": 2}
        recipes.insert(
            2, Boosting("shallow boosting", "trees", task, effort, rate, rounds, shallow, if_wide)
        )
    return recipes
