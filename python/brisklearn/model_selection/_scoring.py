"""Fitting and scoring one trial, and reporting the trials that fail."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.targets import check_weights
from brisklearn._meta.routing import Arguments, score_arguments
from brisklearn._meta.splitter import Split
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.requests import WEIGHTS, Request, forwards, keywords_of, requests_of
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import Function, Kind
from brisklearn._scoring.calls import own_score
from brisklearn._scoring.one_score import as_score, is_several
from brisklearn._scoring.ranges import lower_is_better
from brisklearn.exceptions import FitFailedWarning
from brisklearn.metrics import check_scoring
from brisklearn.model_selection._replay import Replay, methods_used
from brisklearn.model_selection._trials import Trial, is_weights

# The name of the metric when there is only one, as in "test_score".
SINGLE = "score"
_NOTHING_TO_SCORE = "nothing to score:"
# NaN and infinity serve too.
ErrorScore = Literal["raise"] | Annotated[float, Kind("a number", lambda x: isinstance(x, Real))]


def named_scoring(scoring: Any) -> dict[str, Any]:
    """One scoring, a list of names or a dict of scorings, as a dict by name."""
    if not is_several(scoring):
        return {SINGLE: scoring}
    if not scoring or not all(isinstance(name, str) for name in scoring):
        raise ParameterError(
            "scoring must be a name, a callable, a list of names, or a dict from names to "
            f"either; got {scoring!r:.80}."
        )
    if isinstance(scoring, Mapping):
        return dict(scoring)
    names = sorted(scoring) if isinstance(scoring, (set, frozenset)) else scoring
    return {name: name for name in names}


def scorers_for(estimator: Estimator, scoring: Any) -> dict[str, Function]:
    return {name: check_scoring(estimator, each) for name, each in named_scoring(scoring).items()}


def warn_if_loss_is_maximised(scorer: Any) -> None:
    if lower_is_better(scorer):
        warn(
            UserWarning,
            f"{scorer._score_func.__name__} is a loss, but the highest score wins here, so the "
            "worst is chosen. Give make_scorer greater_is_better=False.",
        )


def _takes_weights(scorer: Any, estimator: Any) -> bool:
    """Whether a scorer can be given the weights that the fits get, with a warning if not."""
    metric = estimator.score if scorer is own_score else getattr(scorer, "_score_func", scorer)
    names, takes_others = keywords_of(metric)
    if WEIGHTS in names or takes_others:
        return True
    name = getattr(metric, "__name__", "The scorer")
    warn(UserWarning, f"{name} does not take sample_weight: the fits are weighted, its scores not.")
    return False


def scorer_arguments(
    scorer: Function, estimator: Any, metadata: Arguments, *, weighted: bool
) -> Arguments:
    """A scorer's keyword arguments, for all the rows. ``weighted`` is the default for weights."""
    if not metadata:
        return {}
    asker = estimator if scorer is own_score else scorer
    request = requests_of(asker, "score").get(WEIGHTS)
    weights = _weights_for_scoring(scorer, estimator, metadata, request, weighted)
    return score_arguments(asker, metadata) | ({} if weights is None else {WEIGHTS: weights})


def _weights_for_scoring(
    scorer: Function, estimator: Any, params: Arguments, request: Request, by_default: bool
) -> Array | None:
    """The weights among the arguments of ``fit`` that a scorer gets. Any others are pointed out."""
    if isinstance(request, str):
        weights = params.get(request)
        return None if weights is None else check_weights(weights, len(weights), request)
    given = [key for key, value in params.items() if is_weights(key) and value is not None]
    if not given or request is False:
        return None
    key = next((key for key in _keys_of_final_weights(estimator) if key in given), None)
    if key is None:
        warn(
            UserWarning,
            f"{given[0]} weights the fits of one step, but not the scores. A plain sample_weight "
            "goes to every step that takes it.",
        )
    elif not (by_default or request):
        warn(
            UserWarning,
            f"{key} in params weights the fits, but not the scores. To weight both, pass "
            "scoring=metrics.get_scorer(name).set_score_request(sample_weight=True); with False "
            "there, the scores stay as they are.",
        )
    elif _takes_weights(scorer, estimator):
        return np.asarray(params[key])
    return None


def _keys_of_final_weights(estimator: Any) -> list[str]:
    """The keywords by which weights reach the last step of any pipelines and searches."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return [WEIGHTS, *(f"{name}__{key}" for key in _keys_of_final_weights(last))]
    return _keys_of_final_weights(estimator.estimator) if forwards(estimator) else [WEIGHTS]


@dataclass
class Outcome:
    """What came of one trial. A score that could not be had is absent."""

    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, dict[str, float]] = field(default_factory=lambda: {"test": {}, "train": {}})
    is_fitted: bool = False
    error: str | None = None
    is_type_error: bool = False
    model: Estimator | None = None
    split: Split | None = None


class TrialScorer:
    """Fits and scores trials, by the ``scoring`` and ``error_score`` of the public functions."""

    def __init__(
        self,
        estimator: Estimator,
        scoring: Any,
        error_score: ErrorScore,
        metadata: Arguments,
        *,
        on_train: bool = False,
        weighted: bool = False,
        keep_model: bool = False,
        keep_split: bool = False,
    ) -> None:
        self._scorers = scorers_for(estimator, scoring)
        self._arguments = {
            name: scorer_arguments(each, estimator, metadata, weighted=weighted)
            for name, each in self._scorers.items()
        }
        # Scorers given by name need only predictions, which they can share.
        self._sharing = {k for k, each in named_scoring(scoring).items() if isinstance(each, str)}
        self._raises = error_score == "raise"
        self._absent = math.nan if isinstance(error_score, str) else error_score
        self._on_train, self._keep_model, self._keep_split = on_train, keep_model, keep_split

    def __call__(self, trial: Trial) -> Outcome:
        outcome = Outcome(split=(trial.train, trial.test) if self._keep_split else None)
        start = time.perf_counter()
        try:
            model = trial.fit()
        except Exception as error:
            self._note(error, outcome, "")
            return outcome
        finally:
            outcome.fit_time = time.perf_counter() - start
        outcome.is_fitted = True
        outcome.model = model if self._keep_model else None
        self._score(model, trial, "test", outcome)
        outcome.score_time = time.perf_counter() - start - outcome.fit_time
        if self._on_train:
            self._score(model, trial, "train", outcome)
        return outcome

    def _score(self, model: Estimator, trial: Trial, side: str, outcome: Outcome) -> None:
        rows = trial.labelled(getattr(trial, side))
        if len(rows) == 0:
            outcome.error = f"{_NOTHING_TO_SCORE} the {side} rows of the split have no label."
            return
        X = trial.features(rows)
        data: tuple[Data, ...] = (X,) if trial.y is None else (X, trial.targets(rows))
        shared = Replay.of(model, X) if len(self._sharing) > 1 else model
        for name, scorer in self._scorers.items():
            extra = trial.cut(self._arguments[name], rows)
            if WEIGHTS in extra and not extra[WEIGHTS].any():
                outcome.error = f"{_NOTHING_TO_SCORE} the {side} rows of the split have no weight."
                continue
            # A scorer that cannot be served should name the model, not its stand-in.
            shares = name in self._sharing and any(hasattr(model, m) for m in methods_used(scorer))
            try:
                value = scorer(shared if shares else model, *data, **extra)
            except Exception as error:
                self._note(error, outcome, "while scoring, ")
                continue
            values = value if isinstance(value, Mapping) else {name: value}
            outcome.scores[side].update({key: as_score(v, key) for key, v in values.items()})

    def _note(self, error: Exception, outcome: Outcome, stage: str) -> None:
        if self._raises:
            raise error
        notes = getattr(error, "__notes__", ())
        outcome.error = " ".join([f"{stage}{type(error).__name__}: {error}", *notes])
        outcome.is_type_error = isinstance(error, TypeError)

    def tabulate(
        self, outcomes: list[list[Outcome]], labels: list[str] | None = None
    ) -> dict[str, Array]:
        """Times and scores as (n_estimators, n_splits) arrays, after reporting any failures."""
        self._report(outcomes, labels)
        flat = [outcome for row in outcomes for outcome in row]
        names = dict.fromkeys(name for outcome in flat for name in outcome.scores["test"])
        if list(self._scorers) != [SINGLE] or not names:
            names = dict.fromkeys([*self._scorers, *names])
        table = {
            "fit_time": [outcome.fit_time for outcome in flat],
            "score_time": [outcome.score_time for outcome in flat],
        }
        for name in names:
            for side in ("test", "train") if self._on_train else ("test",):
                table[f"{side}_{name}"] = [
                    each.scores[side].get(name, self._absent) for each in flat
                ]
        return {key: np.reshape(values, (len(outcomes), -1)) for key, values in table.items()}

    def _report(self, outcomes: list[list[Outcome]], labels: list[str] | None) -> None:
        flat = [outcome for row in outcomes for outcome in row]
        counts = Counter(outcome.error for outcome in flat if outcome.error)
        if not counts:
            return
        culprits: dict[str | None, str] = {}
        for label, row in zip(labels or (), outcomes, strict=False):
            for outcome in row:
                culprits.setdefault(outcome.error, f", first with {label}")
        causes = "".join(
            f"\n  {count} time(s){culprits.get(error, '')}: {error}"
            for error, count in counts.most_common(5)
        )
        was_raised = any(not error.startswith(_NOTHING_TO_SCORE) for error in counts)
        advice = "\nerror_score='raise' shows the traceback." * was_raised
        if not any(outcome.is_fitted for outcome in flat):
            kind = ParameterError if flat[0].is_type_error else ValueError
            raise kind(f"All the {len(flat)} fits failed:{causes}{advice}")
        warn(
            FitFailedWarning,
            f"{counts.total()} of {len(flat)} fits failed, and their scores are set to "
            f"{self._absent}:{causes}{advice}",
        )
