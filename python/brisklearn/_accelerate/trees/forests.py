"""Random forests and extra trees."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import _forest

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.trees import walking
from brisklearn._accelerate.trees.plans import (
    CLASSIFIERS,
    REGRESSORS,
    Plan,
    new_member,
    overriding,
    require_supported,
)
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.types import Array

_ONE_TREES_JOB = inspect.signature(_forest._parallel_build_trees)


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    require_supported(self, X, y, sample_weight)
    require(
        type(self.estimator) in CLASSIFIERS | REGRESSORS,
        "an estimator is not one of scikit-learn's trees",
    )
    templates: list[Any] = []

    def make_member(append: bool, random_state: Any) -> Any:
        if not templates:
            templates.append(type(self)._make_estimator(self, append=False))
        return new_member(templates[0], random_state)

    def grow_all(jobs: Iterator[tuple[Any, Any, Any]]) -> list[Any]:
        _, arguments, options = next(jobs)
        trees = [arguments[0], *(job[1][0] for job in jobs)]
        job = _ONE_TREES_JOB.bind(*arguments, **options).arguments
        plan = Plan(trees[0], job["X"], job["y"], None, check_input=False)
        draws = job["n_samples_bootstrap"] if self.bootstrap else 0
        balances = bool(draws) and self.class_weight == "balanced_subsample"
        with progress_bar(self.verbose, len(trees), "forest", "tree") as bar:
            plan.grow(trees, job["sample_weight"], self.n_jobs, draws, balances, bar.update)
        return trees

    body = original(
        _forest.BaseForest.fit,
        Parallel=lambda **options: grow_all,
        delayed=lambda function: lambda *arguments, **options: (function, arguments, options),
    )
    with overriding(self, _make_estimator=make_member):
        return body(self, X, y, sample_weight)


def _trees_and_rows(self: Any, X: Any, kinds: set[type]) -> tuple[list[Any], Any]:
    trees = walking.trees_of(self.estimators_, kinds, self.n_features_in_)
    rows = walking.plain_rows(self, X)
    return trees, self._validate_X_predict(X) if rows is None else rows


def _means(self: Any, X: Any, kinds: set[type], shape: tuple[int, ...]) -> Array:
    trees, rows = _trees_and_rows(self, X, kinds)
    means = walking.sums(trees, rows, shape, self.n_jobs)
    means /= len(trees)
    return means


def predict_proba(self: Any, X: Any) -> Array:
    require(self.n_outputs_ == 1, "classification with several outputs")
    return _means(self, X, CLASSIFIERS, (int(self.n_classes_),))


def predict(self: Any, X: Any) -> Array:
    return _means(self, X, REGRESSORS, (self.n_outputs_,) if self.n_outputs_ > 1 else ())


def apply(self: Any, X: Any) -> Array:
    return walking.leaves(*_trees_and_rows(self, X, CLASSIFIERS | REGRESSORS), self.n_jobs).T
