"""Fitting and scoring one trial, and reporting the trials that fail."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np

from brisklearn._input.targets import check_weights
from brisklearn._meta.routing import Arguments, score_arguments
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.requests import WEIGHTS, Request, forwards, keywords_of, requests_of
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import Function, Kind
from brisklearn._scoring.calls import only_predicts, own_score
from brisklearn._scoring.one_score import SINGLE, as_score, named_scoring
from brisklearn._scoring.ranges import lower_is_better
from brisklearn.exceptions import FitFailedWarning
from brisklearn.metrics import check_scoring
from brisklearn.model_selection._replay import Replay, methods_used
from brisklearn.model_selection._trials import Task, Trial, is_weights

_NOTHING_TO_SCORE = "nothing to score:"
# NaN and infinity serve too.
ErrorScore = Literal["raise"] | Annotated[float, Kind("a number", lambda x: isinstance(x, Real))]


def scorers_for(estimator: Estimator, scoring: Any) -> dict[str, Function]:
    return {name: check_scoring(estimator, each) for name, each in named_scoring(scoring).items()}


def warn_if_loss_is_maximised(scorer: Any) -> None:
    if lower_is_better(scorer):
        warn(
            UserWarning,
            f"{scorer._score_func.__name__} is a loss, but the highest score wins here, so the "
            "worst is chosen. Give make_scorer greater_is_better=False.",
        )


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
    metric = estimator.score if scorer is own_score else getattr(scorer, "_score_func", scorer)
    if key is None:
        doubt = (
            f"{given[0]} weights the fits of one step, but not the scores. A plain sample_weight "
            "goes to every step that takes it."
        )
    elif not (by_default or request):
        doubt = (
            f"{key} in params weights the fits, but not the scores. To weight both, pass "
            "scoring=metrics.get_scorer(name).set_score_request(sample_weight=True); with False "
            "there, the scores stay as they are."
        )
    else:
        names, takes_others = keywords_of(metric)
        if WEIGHTS in names or takes_others:
            return np.asarray(params[key])
        name = getattr(metric, "__name__", "The scorer")
        doubt = f"{name} does not take sample_weight: the fits are weighted, its scores not."
    warn(UserWarning, doubt)
    return None


def _keys_of_final_weights(estimator: Any) -> list[str]:
    """The keywords by which weights reach the last step of any pipelines and searches."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return [WEIGHTS, *(f"{name}__{key}" for key in _keys_of_final_weights(last))]
    return _keys_of_final_weights(estimator.estimator) if forwards(estimator) else [WEIGHTS]


@dataclass
class Outcome:
    """What came of one trial: figures such as "test_score", of which any that failed is absent."""

    figures: dict[str, float]
    is_fitted: bool = False
    error: str | None = None
    is_type_error: bool = False
    model: Estimator | None = None


class TrialScorer:
    """Fits and scores trials, by the ``scoring`` and ``error_score`` of the public functions."""

    def __init__(
        self,
        task: Task,
        error_score: ErrorScore,
        *,
        on_train: bool = False,
        weighted: bool = False,
        keep_model: bool = False,
    ) -> None:
        self._scorers = scorers_for(task.estimator, task.scoring)
        self._arguments = {
            name: scorer_arguments(each, task.estimator, task.metadata, weighted=weighted)
            for name, each in self._scorers.items()
        }
        # Scorers given by name need only predictions, which they can share.
        named = named_scoring(task.scoring)
        self._sharing = {name for name, each in named.items() if isinstance(each, str)}
        self._error_score, self._on_train, self._keep_model = error_score, on_train, keep_model
        self.is_inspecting = keep_model or not all(map(only_predicts, self._scorers.values()))

    def __call__(self, trial: Trial) -> Outcome:
        outcome, start = Outcome({"score_time": 0.0}), trial.now()
        try:
            model = trial.fit()
        except Exception as error:
            self._note(error, outcome, "")
            return outcome
        finally:
            outcome.figures["fit_time"] = trial.now() - start
        outcome.is_fitted, start = True, trial.now()
        outcome.model = model if self._keep_model else None
        self._score(model, trial, "test", outcome)
        outcome.figures["score_time"] = trial.now() - start
        if self._on_train:
            self._score(model, trial, "train", outcome)
        return outcome

    def _score(self, model: Estimator, trial: Trial, side: str, outcome: Outcome) -> None:
        rows = trial.labelled(getattr(trial, side))
        if len(rows) == 0:
            outcome.error = f"{_NOTHING_TO_SCORE} the {side} rows of the split have no label."
            return

        def respond(method: str) -> Output:
            return trial.ask(lambda model, X: getattr(model, method)(X), model, side, rows)

        replay = Replay.of(model, rows, respond) if len(self._sharing) > 1 else None
        for name, scorer in self._scorers.items():
            extra = trial.cut(self._arguments[name], rows)
            if WEIGHTS in extra and not extra[WEIGHTS].any():
                outcome.error = f"{_NOTHING_TO_SCORE} the {side} rows of the split have no weight."
                continue
            # A scorer that cannot be served should name the model, not its stand-in.
            shares = name in self._sharing and any(hasattr(model, m) for m in methods_used(scorer))
            y = () if trial.y is None else (trial.targets(rows),)
            score = functools.partial(_score_by, scorer, y, extra)
            try:
                if replay is not None and shares:
                    value = score(replay, rows)
                elif extra and scorer is own_score and _transforms_by_metadata(model):
                    value = score(model, trial.features(rows))
                else:
                    value = trial.ask(score, model, side, rows)
            except Exception as error:
                self._note(error, outcome, "while scoring, ")
                continue
            values = value if isinstance(value, Mapping) else {name: value}
            outcome.figures |= {f"{side}_{key}": as_score(v, key) for key, v in values.items()}

    def _note(self, error: Exception, outcome: Outcome, stage: str) -> None:
        if self._error_score == "raise":
            raise error
        notes = getattr(error, "__notes__", ())
        outcome.error = " ".join([f"{stage}{type(error).__name__}: {error}", *notes])
        outcome.is_type_error = isinstance(error, TypeError)

    def tabulate(
        self, outcomes: list[list[Outcome]], labels: Iterable[str] = ()
    ) -> dict[str, Array]:
        """Times and scores as (n_models, n_splits) arrays, after reporting any failures."""
        absent = math.nan if isinstance(self._error_score, str) else self._error_score
        _report_failures(outcomes, labels, absent)
        names = metrics_in(key for row in outcomes for outcome in row for key in outcome.figures)
        if list(self._scorers) != [SINGLE] or not names:
            names = [*self._scorers, *names]
        sides = ("test", "train") if self._on_train else ("test",)
        keys = ["fit_time", "score_time", *(f"{side}_{name}" for name in names for side in sides)]
        return {
            key: np.array(
                [[outcome.figures.get(key, absent) for outcome in row] for row in outcomes]
            )
            for key in keys
        }


def _score_by(scorer: Function, y: tuple[Data, ...], extra: Arguments, model: Any, X: Data) -> Any:
    return scorer(model, X, *y, **extra)


def _transforms_by_metadata(model: Any) -> bool:
    """Whether a pipeline's ``score`` hands arguments on to a transformer."""
    steps = getattr(model, "steps", ())[:-1]
    return any(any(requests_of(step, "transform").values()) for _, step in steps)


def metrics_in(keys: Iterable[str]) -> list[str]:
    """The names in the keys that are "test_<name>", each once."""
    return [key.removeprefix("test_") for key in dict.fromkeys(keys) if key.startswith("test_")]


def _report_failures(outcomes: list[list[Outcome]], labels: Iterable[str], absent: float) -> None:
    flat = [outcome for row in outcomes for outcome in row]
    counts = Counter(outcome.error for outcome in flat if outcome.error)
    if not counts:
        return
    culprits: dict[str | None, str] = {}
    for label, row in zip(labels, outcomes, strict=False):
        for outcome in row:
            culprits.setdefault(outcome.error, f", first with {label}")
    causes = "".join(
        f"\n  {count} time(s){culprits.get(error, '')}: {error}"
        for error, count in counts.most_common(5)
    )
    if any(not error.startswith(_NOTHING_TO_SCORE) for error in counts):
        causes += "\nerror_score='raise' shows the traceback."
    if not any(outcome.is_fitted for outcome in flat):
        kind = ParameterError if flat[0].is_type_error else ValueError
        raise kind(f"All the {len(flat)} fits failed:{causes}")
    share = f"{counts.total()} of {len(flat)}"
    warn(FitFailedWarning, f"{share} fits failed, and their scores are set to {absent}:{causes}")
