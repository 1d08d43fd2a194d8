"""What a model says of the rows of one split, and of all splits together."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.model_selection._classes import Constant, align_columns, fit_or_constant
from brisklearn.model_selection._trials import Trial


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows, by the name of the method that it was asked through."""

    rows: Array
    classes: Array | None
    by_method: dict[str, Array]

    def part(self, kept: Array) -> Answers:
        by_method = {method: output[kept] for method, output in self.by_method.items()}
        return Answers(self.rows[kept], self.classes, by_method)


@dataclass(frozen=True)
class Fold:
    test: Answers
    train: Answers
    best_params: dict[str, Any] | None
    was_fitted: bool


@dataclass(frozen=True)
class Questions:
    """Fits a trial, and calls those of the named methods that the model has."""

    on_test: Collection[str]
    on_train: Collection[str]
    classes: Array | None
    # Each row's position among the classes, or -1 if it has no label.
    codes: Array

    def __call__(self, trial: Trial) -> Fold:
        labelled = trial.train[self.codes[trial.train] >= 0]
        if len(labelled) < len(trial.train) == len(trial.labelled(trial.train)):
            # Beside a semi-supervised model, this one would take the marker for a class.
            trial = replace(trial, train=labelled)
        model = fit_or_constant(trial, self.classes, self.codes)
        was_fitted = not isinstance(model, Constant)

        def ask(rows: Array, methods: Collection[str]) -> Answers:
            X = trial.features(rows) if methods else None
            offered = (m for m in methods if hasattr(model if was_fitted else trial.estimator, m))
            seen = np.asarray(model.classes_) if hasattr(model, "classes_") else None
            said = {name: np.asarray(getattr(model, name)(X)) for name in offered}
            return self._with_all_classes(Answers(rows, seen, said))

        last = model
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        test, train = ask(trial.test, self.on_test), ask(labelled, self.on_train)
        return Fold(test, train, getattr(last, "best_params_", None), was_fitted)

    def _with_all_classes(self, answers: Answers) -> Answers:
        """A class that the model never saw has probability 0, and counts against it."""
        seen, said = answers.classes, answers.by_method
        if self.classes is None or seen is None or "predict_proba" not in said:
            return answers
        if len(seen) >= len(self.classes):
            return answers
        kept = (method for method in said if method != "decision_function")
        return Answers(
            answers.rows, self.classes, {m: _aligned(answers, m, self.classes) for m in kept}
        )


def pool(answers: list[Answers], classes: Array | None) -> Answers:
    """All folds' answers as one, in the order of the rows."""
    rows = np.concatenate([each.rows for each in answers])
    order = np.argsort(rows, kind="stable")
    places = np.split(np.argsort(order), np.cumsum([len(each.rows) for each in answers])[:-1])
    pooled = {}
    for method in answers[0].by_method:
        if not all(method in each.by_method for each in answers):
            continue  # A search may choose another kind of model in each fold.
        # Scores of a model that saw too few classes may be impossible to line up.
        with contextlib.suppress(ValueError):
            parts = [_aligned(each, method, classes) for each in answers]
            pooled[method] = _placed(parts, places)
    return Answers(rows[order], classes, pooled)


def _placed(parts: list[Array], places: list[Array]) -> Array:
    """The parts' rows at these places, with no copy on the way: probabilities can be large."""
    layout = np.concatenate([part[:0] for part in parts])
    whole = np.empty((sum(map(len, places)), *layout.shape[1:]), layout.dtype)
    for part, rows in zip(parts, places, strict=True):
        whole[rows] = part
    return whole


def _aligned(answers: Answers, method: str, classes: Array | None) -> Array:
    output = answers.by_method[method]
    if method == "predict" or classes is None or answers.classes is None:
        return output
    return align_columns(method, output, answers.classes, classes)
