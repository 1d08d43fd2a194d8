"""What a model says of the rows of one split, and of all splits together."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brisklearn._runtime.types import Array
from brisklearn.model_selection._predictions import Constant, align_columns, fit_or_constant, stack
from brisklearn.model_selection._trials import Trial

Methods = Collection[str]


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows, by the name of the method that it was asked through."""

    rows: Array
    classes: Array | None
    by_method: dict[str, Array]

    def part(self, kept: Array) -> Answers:
        by_method = {method: output[kept] for method, output in self.by_method.items()}
        return Answers(self.rows[kept], self.classes, by_method)

    def aligned(self, method: str, classes: Array | None) -> Array:
        """A method's output, with any scores in a column for each of ``classes``."""
        output = self.by_method[method]
        if method == "predict" or classes is None or self.classes is None:
            return output
        return align_columns(method, output, self.classes, classes)


@dataclass(frozen=True)
class Fold:
    test: Answers
    train: Answers
    best_params: dict[str, Any] | None
    was_fitted: bool


@dataclass(frozen=True)
class Questions:
    """Fits a trial, and calls those of the named methods that the model has."""

    on_test: Methods
    on_train: Methods
    classes: Array | None
    # Each row's position among the classes, or -1 if it has no label.
    codes: Array

    def __call__(self, trial: Trial) -> Fold:
        labelled = trial.train[self.codes[trial.train] >= 0]
        if len(labelled) < len(trial.train) == len(trial.labelled(trial.train)):
            # Beside a semi-supervised model, this one would take the marker for a class.
            trial = replace(trial, train=labelled, sharing=None)
        classes = self.classes
        model = fit_or_constant(trial, classes, self.codes)
        was_fitted = not isinstance(model, Constant)
        seen = np.asarray(model.classes_) if hasattr(model, "classes_") else None
        lacks_classes = classes is not None and seen is not None and len(seen) < len(classes)

        def ask(rows: Array, methods: Methods) -> Answers:
            X = trial.features(rows) if methods else None
            offered = (m for m in methods if hasattr(model if was_fitted else trial.estimator, m))
            said = {name: np.asarray(getattr(model, name)(X)) for name in offered}
            answers = Answers(rows, seen, said)
            if lacks_classes and "predict_proba" in said:
                # A class that the model never saw has probability 0, and counts against it.
                said.pop("decision_function", None)
                return Answers(rows, classes, {m: answers.aligned(m, classes) for m in said})
            return answers

        last = model
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        test, train = ask(trial.test, self.on_test), ask(labelled, self.on_train)
        return Fold(test, train, getattr(last, "best_params_", None), was_fitted)


def pool(answers: list[Answers], classes: Array | None) -> Answers:
    """All folds' answers as one, in the order of the rows."""
    rows = np.concatenate([each.rows for each in answers])
    order = np.argsort(rows, kind="stable")
    pooled = {}
    for method in answers[0].by_method:
        if not all(method in each.by_method for each in answers):
            continue  # A search may choose another kind of model in each fold.
        # Scores of a model that saw too few classes may be impossible to line up.
        with contextlib.suppress(ValueError):
            pooled[method] = stack([each.aligned(method, classes) for each in answers], order)
    return Answers(rows[order], classes, pooled)
