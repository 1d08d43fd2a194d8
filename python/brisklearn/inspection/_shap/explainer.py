"""Choosing how to explain a model, and against what."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.frames import count_rows
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data, Output
from brisklearn.exceptions import DataWarning
from brisklearn.inspection._shap import outputs, steps
from brisklearn.inspection._shap.linear import Line, is_centring, line_of, linear_credits, mean_of
from brisklearn.inspection._shap.result import Credits, part_of
from brisklearn.inspection._shap.sampling import Sampler, thinned
from brisklearn.inspection._shap.task import Task
from brisklearn.inspection._shap.trees import Trees, sum_of, trees_of

_TRAINING_ROWS = "the training rows"
# The mean of fewer rows is too far from any that a user would call typical.
_FEWEST_ROWS = 20


class Answer(NamedTuple):
    credits: Credits
    outputs: outputs.Outputs
    method: str
    background: str


@dataclass
class Explainer:
    task: Task
    sampler: Sampler
    max_background: int
    threads: int
    progress: Callable[[Any], object]

    def __post_init__(self) -> None:
        *transformers, self.model = self.task.chain
        n_traced, self.players = steps.trace(transformers, self.task.players)
        self.traced, self.rest = transformers[:n_traced], transformers[n_traced:]
        self.rows = steps.transformed(self.traced, self.task.X)
        self.classes, self.n_players = outputs.classes_of(self.model), len(self.task.names)

    def explain(self, method: str) -> Answer:
        if method != "sampled" and not self.rest:
            if trees := trees_of(self.model):
                return self._of_trees(trees)
            if line := line_of(self.model):
                return self._of_line(line)
            if method == "auto" and hasattr(self.model, "_summands"):
                return self._of_blend()
        if self.rest:
            reason = f"{type(self.rest[0]).__name__} may mix the columns"
        else:
            reason = f"{type(self.model).__name__} is neither a sum of trees nor linear"
        if method == "exact":
            raise ValueError(f"There are no exact SHAP values: {reason}. Pass method='auto'.")
        background, described = self._background(self.max_background)
        if method == "auto":
            warn(
                UserWarning,
                f"The SHAP values are estimates from {self.sampler.n_permutations} sampled orders "
                f"of the features, as {reason}. Pass method='sampled' to silence this warning.",
            )
        # Without a step before it, the model matches the columns of X to its own.
        players = self.players if self.traced else np.arange(self.n_players)
        found = self.sampler.credits(self._predict, self.rows, background, players, self.progress)
        return self._answer(found, outputs.predictor_of(self.model)[1], "sampled", described)

    def _answer(self, found: Credits, units: str, method: str, background: str) -> Answer:
        named = outputs.outputs_for(units, self.classes, len(found.base))
        return Answer(found, named, method, background)

    def _predict(self, rows: Data) -> Array:
        return outputs.predictor_of(self.model)[0](steps.transformed(self.rest, rows))

    def _background(self, most: int | None) -> tuple[Output, str]:
        """As the traced steps leave it, and in words."""
        task = self.task
        if task.background is not None:
            rows, source = steps.transformed(self.traced, task.background), "the given background"
        elif task.are_terms:
            empty = type(task.data)((1, self.n_players), dtype=task.data.dtype)
            return steps.transformed(self.traced, empty), "an empty document"
        else:
            _check_own_background(task.data.shape[0], self.model)
            rows, source = self.rows, "X"
        if (count := count_rows(rows)) <= (most or count):
            return rows, f"the {count:,} rows of {source}" if count > 1 else source
        assert most is not None
        rows = thinned(rows, self._predict, most, self.sampler.seed)
        return rows, f"{most:,} of the {count:,} rows of {source}"

    def _given_background(self) -> tuple[Output, str]:
        """For a model that knows its training rows."""
        if self.task.background is None:
            return None, _TRAINING_ROWS
        return self._background(self.max_background)

    def _of_trees(self, trees: Trees) -> Answer:
        rows, (given, described) = trees.read(self.rows), self._given_background()
        others, players = None if given is None else trees.read(given), self.players[trees.sources]
        found = trees.total.credits(
            rows, others, players, self.n_players, self.threads, self.progress
        )
        return self._answer(found, trees.units, "exact", described)

    def _of_line(self, line: Line) -> Answer:
        rows = line.read(self.rows)
        if self.task.background is None and self.traced and is_centring(self.traced[-1]):
            mean, described = np.zeros(rows.shape[1]), _TRAINING_ROWS
        else:
            background, described = self._background(None)
            mean = mean_of(rows if background is self.rows else line.read(background))
        found = linear_credits(line.coef, line.intercept, rows, mean, self.players, self.n_players)
        self.progress(rows.shape[0])
        return self._answer(found, line.units, "exact", described)

    def _of_blend(self) -> Answer:
        """An automatic model's score is a weighted sum, and so are its values."""
        model, (given, described) = self.model, self._given_background()
        if given is None:
            described = "the model's summary of the training rows"
        base, summands = model._summands(self.rows, given, self.threads)
        values, method = np.zeros((self.task.data.shape[0], self.n_players, len(base))), "exact"
        progress = part_of(self.progress, len(summands))
        for each in summands:
            players = self.players[each.sources]
            if each.trees is not None:
                others = None if given is None else each.background
                total = sum_of(each.trees, is_classifier=False)
                found = total.credits(
                    each.rows, others, players, self.n_players, self.threads, progress
                )
            elif each.line is not None:
                mean = mean_of(each.background)
                coef, intercept = each.line
                found = linear_credits(coef, intercept, each.rows, mean, players, self.n_players)
                progress(len(values))
            else:
                method = "partly sampled"
                found = self.sampler.credits(
                    each.score, each.rows, each.background, players, progress
                )
            values += each.factor * found.values
            base = base + each.factor * found.base
        if self.classes is None:
            named = outputs.Outputs(outputs.TARGET, None)
        else:
            learned = self.classes[model._learned]
            named = outputs.outputs_for(outputs.logit_units(len(base)), learned, len(base))
        return Answer(Credits(values, base), named, method, described)


def _check_own_background(n_rows: int, model: Any) -> None:
    cause = f"{type(model).__name__} keeps no training data to compare with"
    if n_rows == 1:
        raise ValueError(
            f"One row cannot be explained by itself: {cause}. Pass background=X_train."
        )
    if n_rows < _FEWEST_ROWS:
        warn(
            DataWarning,
            f"The {n_rows} rows of X are compared only with each other: {cause}. "
            "Pass background=X_train.",
        )
