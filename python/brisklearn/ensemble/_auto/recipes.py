"""The kinds of member, and their settings for a table of a given size.

The settings were chosen on the development tables of benchmarks/accuracy.py.
"""

import copy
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

# Of all boosters and folds together. One row walks so many in well under a millisecond.
_MOST_TREES = 8000
_MOST_ROUNDS = 2000
# With more classes, each of which needs its own trees, one booster is dear enough.
_MOST_CLASSES_FOR_TWO_BOOSTERS = 5
# Beyond these, more rows help only the boosters enough to be worth their time.
_FOREST_ROWS, _SMOOTH_ROWS = 30_000, 200_000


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
    n_folds: int

    most_rows: ClassVar[float] = math.inf

    def fit(self, train: Examples, test: Examples | None, options: dict[str, Any]) -> Any:
        """One fold's model. ``options`` are ``random_state`` and ``n_jobs``."""
        raise NotImplementedError

    def members(self, models: list[Any]) -> list[Member]:
        """Each fold's model as a member, in a form that its own test rows have not shaped."""
        return [Smooth([model]) for model in models]

    def joined(self, members: list[Any]) -> Member:
        return Smooth([model for member in members for model in member.models])

    def for_all_rows(self, members: list[Any], sizes: list[int]) -> "Recipe":
        """The recipe for a fit without test rows, after folds that trained on these ``sizes``."""
        return self


@dataclass(frozen=True)
class Boosting(Recipe):
    settings: dict[str, Any]

    def fit(self, train: Examples, test: Examples | None, options: dict[str, Any]) -> Any:
        is_regression = self.task.n_classes == 0
        kind = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
        model = kind(early_stopping=test is not None, **self.settings, **options)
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

    def joined(self, members: list[Any]) -> Member:
        trees = [tree for member in members for tree in member.trees]
        baseline = np.sum([member.baseline for member in members], axis=0)
        return Boosted(trees, baseline, len(members))

    def for_all_rows(self, members: list[Any], sizes: list[int]) -> Recipe:
        rounds = np.array([len(member.trees) / len(member.baseline) for member in members])
        # More rows bear more rounds, but not in proportion.
        most = math.ceil(np.mean(rounds * np.sqrt(len(self.task.y) / np.array(sizes))))
        return replace(self, settings={**self.settings, "max_iter": most})


def _first_rounds(model: Any, n_rounds: int) -> Member:
    return Boosted(model._trees[: max(1, n_rounds) * len(model._baseline)], model._baseline, 1)


class ExtraTrees(Recipe):
    most_rows = _FOREST_ROWS

    def fit(self, train: Examples, test: Examples | None, options: dict[str, Any]) -> Any:
        n_rows, n_columns = train.X.shape
        in_all = self.effort * float(np.clip(400_000 / n_rows, 40, 200))
        kind = ExtraTreesClassifier if self.task.n_classes else ExtraTreesRegressor
        model = kind(
            math.ceil(in_all / (1 if test is None else self.n_folds)),
            # This bounds the size of the model.
            min_samples_leaf=math.ceil(n_rows / 6000),
            max_features=min(0.5, 3 / math.sqrt(n_columns)),
            **options,
        )
        return model.fit(train.X, train.y, train.weights)

    def members(self, models: list[Any]) -> list[Member]:
        floor = None
        if self.task.n_classes:
            floor = 0.02 * np.bincount(self.task.y, self.task.weights) / len(self.task.y)
        return [Forested([each.tree_ for each in model.estimators_], floor) for model in models]

    def joined(self, members: list[Any]) -> Member:
        return Forested([tree for member in members for tree in member.trees], members[0].floor)


@dataclass(frozen=True)
class Network(Recipe):
    layers: tuple[int, ...]
    rate: float
    penalty: float
    dropout: float
    epochs: float  # for 1,000 rows

    most_rows = _SMOOTH_ROWS

    def fit(self, train: Examples, test: Examples | None, options: dict[str, Any]) -> Any:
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
            callback=lambda fitted: fitted.n_iter_ == epochs,
            **options,
        )
        return model.fit(train.X, train.y, train.weights).set_params(callback=None, n_jobs=1)


class Linear(Recipe):
    most_rows = _SMOOTH_ROWS

    def fit(self, train: Examples, test: Examples | None, options: dict[str, Any]) -> Any:
        from brisklearn.linear_model import LogisticRegression, RidgeCV

        n_jobs = options["n_jobs"]
        model: Any
        if self.task.n_classes:
            model = LogisticRegression(C=0.1, tol=1e-3, max_iter=2000, n_jobs=n_jobs)
        else:
            model = RidgeCV(np.logspace(-3, 4, 8), n_jobs=n_jobs)
        return model.fit(train.X, train.y, train.weights).set_params(n_jobs=1)

    def joined(self, members: list[Any]) -> Member:
        models = [member.models[0] for member in members]
        mean = copy.copy(models[0])
        mean.coef_ = np.mean([model.coef_ for model in models], axis=0)
        mean.intercept_ = np.mean([model.intercept_ for model in models], axis=0)
        return Smooth([mean])


def recipes_for(task: Task, effort: float, n_folds: int) -> list[Recipe]:
    """The slowest come first, so that threads finish together."""
    common = (task, effort, n_folds)
    n_rows, n_scores = len(task.y), task.n_classes if task.n_classes > 2 else 1
    n_boosters = 1 if task.n_classes > _MOST_CLASSES_FOR_TWO_BOOSTERS else 2
    rounds = effort * min(_MOST_ROUNDS, _MOST_TREES / (n_boosters * n_folds * n_scores))
    rate = float(np.interp(math.log10(n_rows), [3, 5], [0.05, 0.1])) / effort
    # The rounds must suffice for what so many steps of size 1 would do.
    rate = min(0.3, max(rate, 20 / rounds))
    boosting = {
        "learning_rate": rate,
        "max_iter": math.ceil(rounds),
        "n_iter_no_change": math.ceil(2 / rate),
        "l2_regularization": 1.0,
        "max_features": 0.35,
        "min_samples_leaf": 5 if n_rows < 10_000 else 20,
    }
    leaves = round(np.interp(math.log10(n_rows), [3.5, 4.5, 6, 7], [16, 31, 127, 255]))
    depth = round(np.interp(math.log10(n_rows), [4, 6], [4, 8]))
    shallow = {**boosting, "max_depth": depth, "max_leaf_nodes": None, "subsample": 0.7}
    recipes = [
        Boosting("boosting", "trees with flags", *common, {**boosting, "max_leaf_nodes": leaves}),
        Boosting("shallow boosting", "trees", *common, shallow),
    ][:n_boosters]
    return [
        *recipes,
        Network("network", "bells", *common, (128, 96), 0.012, 3.0, 0.1, 50),
        Network("network on bins", "bells and ramps", *common, (48, 48), 0.02, 6.0, 0.0, 32),
        ExtraTrees("extra trees", "trees", *common),
        Linear("linear", "lines and ramps", *common),
    ]
