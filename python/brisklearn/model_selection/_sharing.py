"""One candidate's fit and predictions on a fold, without the work that others have done.

The result must be that of a separate fit. So work is kept only if it had no side effects, a step
that may have changed is checked before it is used again, and code that may write to its input gets
a copy.
"""

from __future__ import annotations

import copy
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from brisklearn._meta.common_work import Candidate, Steps
from brisklearn._meta.likeness import fingerprint, is_plain, only_reads, private_copy, size_of
from brisklearn._meta.prefixes import Prefixes, prefixes_of
from brisklearn._meta.routing import Arguments, fit_part
from brisklearn._meta.side_effects import SideEffects
from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Function
from brisklearn.base import clone
from brisklearn.model_selection._shared_fold import FIT, SharedFold, Stage
from brisklearn.pipeline import Pipeline

_Take = Callable[[], Output]


def _as_pipeline(model: Any) -> Pipeline | None:
    """The model if it is a sound pipeline, or one that fits as scikit-learn's would."""
    if type(model) is getattr(sys.modules.get("sklearn.pipeline"), "Pipeline", None):
        options = ("memory", "verbose", "transform_input", "_skl_callbacks")
        if any(getattr(model, name, None) for name in options):
            return None
        model = Pipeline(model.steps)
    return model if type(model) is Pipeline and model._is_sound() else None


def steps_of(model: Any) -> Steps:
    return [("", model)] if _as_pipeline(model) is None else list(model.steps)


class Sharing:
    """``take`` gives rows of the fold anew, so that they are the caller's own."""

    def __init__(self, fold: SharedFold, candidate: Candidate) -> None:
        self._fold, self._candidate = fold, candidate
        # What the shared work took when it was done, to be added to this candidate's times.
        self.seconds_spared = 0.0
        self._chain: list[Stage] = []
        # How many steps, with any passthroughs among them, the chain stands for.
        self._n_shared = 0
        self._n_fitted = 0
        # Whether the last step's output may be a view of rows that others use.
        self._is_borrowed = False

    def targets(self, rows: Array, take: _Take) -> Output:
        """A copy of ``take()``, which is called once for these rows."""
        known = self._fold.targets
        if (key := rows.tobytes()) not in known:
            known[key] = take()
        return private_copy(known[key])

    def fit(self, model: Any, take: _Take, y: Data, arguments: Arguments) -> Any:
        """The model, fitted in place or else replaced."""
        numbers, family = self._candidate.stages, self._candidate.family
        pipeline = _as_pipeline(model) if len(numbers) > 1 or family is not None else None
        # scikit-learn's has its own ways of handing arguments on.
        if pipeline is not None and pipeline is not model and arguments:
            pipeline = None
        self._take, self._keywords = take, frozenset(arguments)
        self._chain = self._fold.ready(numbers[: None if pipeline else 1], self._keywords)
        try:
            if pipeline is None:
                return self._fit_last(model, None, y, arguments)
            self._pipeline = pipeline
            pipeline._fit("fit", None, y, arguments, self._fit_step)
        finally:
            del self._take  # It refers to us, and the cycle would keep the fold's rows alive.
        model.steps = pipeline.steps
        return model

    def _fit_step(
        self, position: int, step: Any, X: Data, y: Data, arguments: Arguments
    ) -> tuple[Any, Output]:
        """The fitted step and its output. While the chain has the rows, ``X`` is None."""
        if position == len(self._pipeline) - 1:
            return self._fit_last(step, X, y, arguments), None
        self._n_fitted += 1
        if self._n_fitted < len(self._chain):
            stage, self._n_shared = self._chain[self._n_fitted], position + 1
            self.seconds_spared += stage.seconds[FIT]
            return stage.step, None

        number, is_next = self._candidate.stages[self._n_fitted], self._n_fitted == len(self._chain)

        def fit(each: Any) -> tuple[Any, Output]:
            rows = self._input(each, X, is_next)
            with self._using(rows):
                return self._pipeline._fit_step(position, each, rows.X, y, arguments)

        if not (is_next and self._fold.wants(number, self._chain)):
            return fit(step)
        fitted, output = self._fit_and_keep(number, step, fit, (step, y, arguments))
        if len(self._chain) > self._n_fitted:
            self._n_shared = position + 1
        return fitted, output

    def _fit_and_keep(
        self, number: int, step: Any, fit: Function, beside_X: Any
    ) -> tuple[Any, Output]:
        """The fitted step, and its output unless the chain has taken both."""
        is_known = is_plain(step)
        # Later fits would see what it does to y, the weights or a generator that its code names.
        before, start = is_known or fingerprint(beside_X), self.now()
        with SideEffects() as effects:
            # If a later step fails, the pipeline undoes the fit of the one that it gave us.
            fitted, output = fit(clone(step))
        seconds, stage = self.now() - start, Stage(number, self._chain[-1], fitted, self._keywords)
        is_repeatable = not effects.occurred and size_of(output) is not None
        if is_repeatable and not is_known:
            is_repeatable = before is not None and before == fingerprint(beside_X)
        if is_repeatable and (self._fold.is_inspected or not is_known):
            stage.mark = fingerprint(fitted)
            is_repeatable = stage.mark is not None
        if not is_repeatable:
            return fitted, output
        self._fold.keep(stage, FIT, output, seconds)
        self._chain.append(stage)
        return fitted, None

    def _fit_last(self, model: Any, X: Data, y: Data, arguments: Arguments) -> Any:
        is_next = self._n_fitted == len(self._chain) - 1

        def fit(each: Any) -> None:
            rows = self._input(each, X, is_next)
            with self._using(rows):
                fit_part(each, "fit", rows.X, y, arguments)

        is_inspected, prefixes = self._fold.is_inspected, None
        if is_next and self._candidate.family is not None:
            prefixes = prefixes_of(model, is_inspected)
        longest = prefixes and self._longest(model, prefixes, fit)
        if not (prefixes and longest):
            fit(model)
            return model
        self.seconds_spared += longest.seconds[FIT] * prefixes.fit_from(longest.step, model)
        return copy.deepcopy(model) if is_inspected else model

    def _longest(self, model: Any, prefixes: Prefixes, fit: Function) -> Stage | None:
        """The fit that holds this model's, if there is one. Its time is left out of the clock."""
        fold, family, length = self._fold, self._candidate.family, self._candidate.longest
        assert family is not None
        if fold.longest is not None and fold.longest.follows(self._chain[-1], self._keywords):
            return fold.longest
        if family in fold.unshared:
            return None
        longest, start = clone(model).set_params(**{prefixes.length: length}), self.now()
        # Unseeded, the family takes one draw. Each member is then a separate fit with that seed.
        is_unseeded = getattr(model, "random_state", 0) is None
        with SideEffects(is_tentative=True, may_draw=is_unseeded) as effects:
            fit(longest)
        seconds = self.now() - start
        self.seconds_spared -= seconds
        if effects.occurred:
            fold.unshared.add(family)  # A shorter fit may not fail or warn.
            return None
        fold.longest = Stage(family, self._chain[-1], longest, self._keywords)
        fold.longest.seconds[FIT] = seconds
        return fold.longest

    def _input(self, step: Any, X: Data, is_next: bool) -> Preparations:
        """What a step is fitted on: the chain's output if it is next, and else ``X``."""
        was_borrowed, reads = self._is_borrowed, only_reads(step)
        self._is_borrowed = reads and (is_next or was_borrowed)
        if is_next:
            return self._output(len(self._chain) - 1, FIT, self._take, reads)
        return Preparations(private_copy(X) if was_borrowed and not reads else X)

    def ask(self, question: Function, model: Any, side: str, take: _Take) -> Any:
        """``question(model, X)``, which only predicts. It may get the later steps and their X."""
        if self._fold.is_inspected or not self._chain:
            return question(model, take())
        rest = model[self._n_shared :] if self._n_shared else model
        rows = self._output(len(self._chain) - 1, side, take, only_reads(rest))
        with self._using(rows):
            return question(rest, rows.X)

    def _output(self, depth: int, side: str, take: _Take, may_lend: bool) -> Preparations:
        """A stage's output: the shared one if ``may_lend``, and else a copy."""
        stage = self._chain[depth]
        if depth == 0 and not may_lend:
            return Preparations(take())
        if (rows := stage.outputs.get(side)) is not None:
            # The steps' fits are credited one by one.
            self.seconds_spared += 0 if depth and side == FIT else stage.seconds[side]
        elif depth == 0:
            start = self.now()
            rows = self._fold.keep(stage, side, take(), self.now() - start)
        else:
            start = self.now()
            with SideEffects() as effects:
                X = self._output(depth - 1, side, take, only_reads(stage.step)).X
                X = stage.step.transform(X)
            seconds = self.now() - start
            # Only if the earlier steps' output was kept is this one sure to be the same next time.
            is_repeatable = depth == 1 or side in self._chain[depth - 1].outputs
            if is_repeatable and not effects.occurred and size_of(X) and stage.is_unchanged():
                rows = self._fold.keep(stage, side, X, seconds)
            else:
                rows, may_lend = Preparations(X), may_lend or not only_reads(stage.step)
        return rows if may_lend else Preparations(private_copy(rows.X))

    @contextmanager
    def _using(self, rows: Preparations) -> Iterator[None]:
        before = rows.seconds_spared
        try:
            with sharing_work(rows):
                yield
        finally:
            self.seconds_spared += rows.seconds_spared - before

    def now(self) -> float:
        """A clock by which this candidate takes as long as it would alone."""
        return time.perf_counter() + self.seconds_spared
