"""What the conformal wrappers share."""

from dataclasses import KW_ONLY, field
from typing import Literal

import numpy as np

from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._meta.wrapper import Wrapper
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import Part
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Folds, ProperShare, Seed, Verbose
from brisklearn.model_selection._held_out import HeldOut, Question, held_out_answers
from brisklearn.model_selection._trials import Task


class Conformal(Wrapper):
    """Learns how wrong a model is on rows that it has not seen.

    Parameters
    ----------
    cv
        Which rows are held out. None makes five shuffled folds or, if the rows are sorted by date,
        tests on later rows; a number or a splitter is as in `evaluate`. The estimator is then
        fitted on all rows. A float holds out that fraction, and fits one model on the rest.
        "prefit" takes a copy of a fitted estimator, which must not have seen the rows of ``fit``.
    n_jobs
        How many fits run at once, as in `cross_validate`.
    random_state
        Seeds the splits and the model of the errors, but not the estimator.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model, which makes the predictions.
    time_order_ : str or None
        The column or index of dates by which the rows were split, if they were.
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    cv: Folds | ProperShare | Literal["prefit"] = None
    n_jobs: ParallelFits = None
    random_state: Seed = 0
    verbose: Verbose = 0

    time_order_: str | None = field(init=False)
    _inner_name = "estimator_"

    def _require_kind(self, kind: str, mend: str) -> None:
        if (found := traits_of(self.estimator).kind) not in (kind, None):
            raise ParameterError(
                f"{type(self).__name__} needs a {kind}, but {type(self.estimator).__name__} is "
                f"a {found}. {mend}"
            )

    def _fit_estimator(
        self,
        task: Task,
        y: Data,
        weights: Array,
        ask: Question,
        codes: Array | None,
        rng: np.random.Generator,
    ) -> HeldOut:
        workers = Workers(type(self).__name__, self.n_jobs, self.verbose)
        held = held_out_answers(task, y, weights, ask, codes, int(rng.integers(2**32)), workers)
        self.estimator_, self.time_order_ = held.model, held.time_order
        return held

    def _routed_parts(self, method: str) -> list[Part]:
        parts = [] if method == "score" else super()._routed_parts(method)
        return [*parts, Part("cv", self.cv, "split")] if method == "fit" else parts
