"""Fitting the members: each on every fold, and then those that count on all rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._meta.splitter import Split
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array
from brisklearn.ensemble._auto.features import Viewer
from brisklearn.ensemble._auto.members import Member
from brisklearn.ensemble._auto.recipes import Examples, Recipe
from brisklearn.ensemble._auto.statistics import TargetStatistics
from brisklearn.ensemble._auto.task import Task

# Larger tables are fitted one model at a time, each on all threads, which holds fewer copies.
_MOST_CELLS_SIDE_BY_SIDE = 2_000_000


@dataclass(frozen=True)
class Training:
    matrix: Array
    task: Task
    viewer: Viewer
    statistics: TargetStatistics
    seed: int
    threads: int
    note_fit: Callable[[], object]

    def on_folds(self, recipes: list[Recipe], splits: list[Split]) -> tuple[list[Recipe], Array]:
        """The recipes for all rows, and their raw scores on the folds' test rows, end to end."""
        finals, scores = [], []
        for recipe, fits in zip(recipes, self._fit_all(recipes, splits), strict=True):
            members = recipe.members([model for model, _ in fits])
            pairs = zip(members, fits, strict=True)
            scores.append(
                np.concatenate([m.scorer()(view, self.threads) for m, (_, view) in pairs])
            )
            finals.append(recipe.after_folds(members, [len(train) for train, _ in splits]))
        return finals, np.array(scores)

    def on_all_rows(self, recipes: list[Recipe]) -> list[Member]:
        rows = np.arange(len(self.matrix))
        fits = self._fit_all(recipes, [(rows, rows[:0])])
        return [r.members([model])[0] for r, [(model, _)] in zip(recipes, fits, strict=True)]

    def _fit_all(self, recipes: list[Recipe], splits: list[Split]) -> list[list[tuple[Any, Any]]]:
        from joblib import Parallel, delayed

        statistics = [self.statistics.of_split(*split) for split in splits]
        is_small = self.matrix.size <= _MOST_CELLS_SIDE_BY_SIDE
        n_workers = max(1, min(self.threads, len(recipes) * len(splits))) if is_small else 1
        calls = [
            delayed(self._fit)(recipe, fold, split, statistics[fold], self.threads // n_workers)
            for recipe in recipes
            for fold, split in enumerate(splits)
        ]
        fits = []
        with single_threaded_blas():
            try:
                for fit in Parallel(n_workers, "threading", return_as="generator")(calls):
                    fits.append(fit)
                    self.note_fit()
            except BaseException:
                self.task.abandoned.set()
                raise
        return [fits[start : start + len(splits)] for start in range(0, len(fits), len(splits))]

    def _fit(
        self, recipe: Recipe, fold: int, split: Split, statistics: tuple[Array, Array], threads: int
    ) -> tuple[Any, Array | None]:
        """The model, and its view of the test rows."""

        def examples(rows: Array, known: Array) -> Examples:
            is_all = len(test) == 0 and len(rows) == len(self.matrix)
            part = self.matrix if is_all else self.matrix[rows]
            view = self.viewer.view(recipe.view, part, known, threads)
            return Examples(view, self.task.y[rows], self.task.weights_of(rows))

        rng = np.random.default_rng([self.seed, fold, *recipe.name.encode()])
        (train, test), (inside, outside) = split, statistics
        if len(train) > (most := recipe.most_rows * max(1, recipe.effort)):
            chosen = self._sample(train, int(most), rng)
            train, inside = train[chosen], inside[chosen]
        tested = examples(test, outside) if len(test) else None
        model = recipe.fit(examples(train, inside), tested, int(rng.integers(2**31)), threads)
        return model, None if tested is None else tested.X

    def _sample(self, rows: Array, count: int, rng: np.random.Generator) -> Array:
        """Places among ``rows``, with every class."""
        chosen = np.sort(rng.choice(len(rows), count, replace=False))
        if self.task.n_classes:
            chosen = np.union1d(chosen, np.unique(self.task.y[rows], return_index=True)[1])
        return chosen
