"""Choosing where a two-class model's score turns into a decision."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np

from brisklearn._input.groups import group_codes
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._meta.early_stopping import hold_out
from brisklearn._meta.folds import strata_of
from brisklearn._meta.routing import scoring_parts
from brisklearn._meta.splitter import check_same_rows
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._meta.wrapper import Wrapper
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.requests import WEIGHTS, Part
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import Traits, with_traits
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import (
    Folds,
    Function,
    ProperShare,
    Seed,
    TwoOrMore,
    Values,
    check_choice,
)
from brisklearn._scoring.calls import positive_scores
from brisklearn._scoring.labelled import labelled_rows, only_labelled
from brisklearn._scoring.one_score import OneScoring, as_score
from brisklearn.base import ClassifierMixin
from brisklearn.exceptions import FitFailedWarning
from brisklearn.metrics import check_scoring, get_scorer
from brisklearn.model_selection._holdout import StratifiedShuffleSplit
from brisklearn.model_selection._predictions import class_totals, read_labels
from brisklearn.model_selection._replay import Replay, methods_used
from brisklearn.model_selection._scoring import scorer_arguments, warn_if_loss_is_maximised
from brisklearn.model_selection._trials import Task, Trial

_METHODS = ("predict_proba", "decision_function")


@dataclass(frozen=True)
class _Rule:
    """Which of a model's scores is cut, and the label on each side."""

    method: str
    labels: Array  # The negative one, then the positive one.

    def scores(self, model: Any, X: Data) -> Array:
        # The name may come from a model file, which must not choose what is called.
        response = getattr(model, check_choice("response_method", self.method, _METHODS))(X)
        if len(classes := np.asarray(model.classes_)) != 2:
            raise ValueError(f"The model was fitted on {listing(classes)}, not on two classes.")
        scores = positive_scores(response, classes, self.labels[1])
        return check_finite(scores, f"The result of {self.method}")

    def decide(self, scores: Array, threshold: float) -> Array:
        return self.labels.take(scores >= np.float64(threshold))


class _Curve(NamedTuple):
    """The score at each threshold on one split, and the model if it is to be kept."""

    thresholds: Array
    scores: Array
    is_flat: bool
    model: Estimator | None


@dataclass(frozen=True)
class _Sweep:
    """Scores a model's decisions at each threshold."""

    rule: _Rule
    scorer: Any
    thresholds: int | Array
    codes: Array
    weights: Array | None
    keeps_model: bool

    def __call__(self, trial: Trial) -> _Curve | None:
        """None for a split that lacks the classes or the weight to tell thresholds apart."""
        sides = (trial.train, trial.test)
        learnt, tested = (class_totals(self.codes, rows, self.weights) for rows in sides)
        if np.count_nonzero(learnt) < 2 or not tested.any():
            return None
        rows = trial.labelled(trial.test)
        return self.curve(trial.fit(), trial.features(rows), trial.targets(rows), rows)

    def curve(self, model: Any, X: Data, y: Data, rows: Array) -> _Curve:
        scores = self.rule.scores(model, X)
        thresholds, is_flat = self.thresholds, False
        if isinstance(thresholds, int):
            low, high = float(scores.min()), float(scores.max())
            is_flat = low == high
            step = np.array([low, np.nextafter(low, np.inf)])
            thresholds = step if is_flat else np.linspace(low, high, thresholds)
        extra = {} if self.weights is None else {WEIGHTS: self.weights[rows]}
        replay = functools.partial(Replay, Traits(kind="classifier"), model.classes_, X)
        decided = (replay({"predict": self.rule.decide(scores, cut)}) for cut in thresholds)
        values = [as_score(self.scorer(each, X, y, **extra), "scoring") for each in decided]
        return _Curve(thresholds, np.array(values), is_flat, model if self.keeps_model else None)


def _prefit(sweep: _Sweep, task: Task) -> _Curve:
    if unused := set(task.params) - {WEIGHTS}:
        raise ValueError(f"With cv='prefit' nothing is fitted to take {listing(unused)}.")
    check_fitted(task.estimator)
    X, y = only_labelled(labelled_rows(task.estimator, task.y), task.X, task.y)
    # A copy, since a later fit of the original would not suit the threshold.
    model = copy.deepcopy(task.estimator)
    return sweep.curve(model, X, check_labels(y), np.flatnonzero(sweep.codes >= 0))


def _usable(curves: list[_Curve | None]) -> list[_Curve]:
    usable = [each for each in curves if each is not None and not np.isnan(each.scores).all()]
    if not any(curves):
        raise ValueError(
            "No split has both classes to train on, and rows to test on. Each class needs rows, "
            "with a sample_weight above zero, in two folds or more."
        )
    if not usable:
        raise ValueError("scoring is NaN at every threshold, so none is best.")
    if all(each.is_flat for each in usable):
        raise ValueError(
            "The model gives every held-out row of a split the same score, so no threshold can "
            "tell them apart."
        )
    if len(usable) < len(curves):
        warn(
            FitFailedWarning,
            f"The choice of threshold leaves out {len(curves) - len(usable)} of the "
            f"{len(curves)} splits, which lack a class or weight, or have no score.",
        )
    return usable


def _check_thresholds(name: str, given: Data) -> Array:
    """The distinct ones, in order."""
    thresholds = as_floats(as_array(given, name), name)
    if thresholds.ndim != 1 or thresholds.size == 0:
        raise ParameterError(f"{name} must be a count, or a list of one or more numbers.")
    return np.unique(check_finite(thresholds, name))


class TunedThresholdClassifierCV(ClassifierMixin, Wrapper):
    """A binary classifier whose decision threshold is tuned by cross-validation.

    Parameters
    ----------
    estimator
        A classifier with ``predict_proba`` or ``decision_function``.
    scoring : str or scorer
        A score of predicted labels. Its ``pos_label``, or else the last class, is the positive one.
    response_method
        The method whose output is compared with the threshold; "auto" prefers ``predict_proba``.
    thresholds
        How many to try, evenly over the range of the scores; or the ones to try.
    cv
        As in `cross_validate`. A float holds out that fraction. "prefit" tunes a copy of a
        fitted estimator on the rows given to ``fit``, which it should not have seen.
    refit
        Fit the estimator on all rows; if False, keep the model fitted on the single split.
    n_jobs
        How many fits run at once, as in `cross_validate`.
    random_state
        Seeds the split when ``cv`` is a float.
    store_cv_results
        Keep the score of every threshold in ``cv_results_``.

    Attributes
    ----------
    estimator_ : estimator
        The fitted classifier.
    best_threshold_ : float
        A score at or above it predicts the positive class.
    best_score_ : float
        The mean held-out score at that threshold.
    cv_results_ : dict of arrays of shape (n_thresholds,)
        The "thresholds" and their mean "scores". Only with ``store_cv_results=True``.
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = np.r_[0:20, 17:21].reshape(-1, 1), [0] * 20 + [1] * 4
    >>> model = TunedThresholdClassifierCV(KNeighborsClassifier(), scoring="recall", cv=2)
    >>> model.fit(X, y).best_score_
    1.0
    """

    _: KW_ONLY
    scoring: OneScoring = "balanced_accuracy"
    response_method: Literal["auto", "predict_proba", "decision_function"] = "auto"
    thresholds: TwoOrMore | Annotated[Values, _check_thresholds] = 100
    cv: Folds | ProperShare | Literal["prefit"] = None
    refit: bool = True
    n_jobs: ParallelFits = None
    random_state: Seed = None
    store_cv_results: bool = False

    _inner_name = "estimator_"

    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:
        """Choose the threshold, and fit the estimator.

        ``groups`` stay together in these splits and in any that the estimator makes. Other
        arguments go to its ``fit``, and the weights of its last step also weight the scores.
        """
        is_prefit = isinstance(self.cv, str)
        if is_prefit and self.refit:
            raise ParameterError("cv='prefit' keeps the fitted estimator; set refit=False.")
        method, scorer = self._method_to_cut(), self._label_scorer()
        task = Task(self.estimator, X, y, groups, params, self.cv, self.scoring)
        task.y, classes, codes = read_labels(self.estimator, task.y)
        check_same_rows(X=task.X, y=task.y, groups=task.groups)
        rule = _Rule(method, _ordered(classes, scorer))
        asked = scorer_arguments(scorer, self.estimator, task.metadata, weighted=True)
        weights, thresholds = asked.pop(WEIGHTS, None), self.thresholds
        if asked:
            raise ValueError(f"The scoring of thresholds takes weights, but not {listing(asked)}.")
        if not isinstance(thresholds, int):
            thresholds = _check_thresholds("thresholds", thresholds)
        sweep = _Sweep(rule, scorer, thresholds, codes, weights, keeps_model=not self.refit)
        curves = _usable([_prefit(sweep, task)] if is_prefit else self._cross_validate(sweep, task))
        self.estimator_ = task.fit(self.estimator) if self.refit else curves[0].model

        if isinstance(thresholds, int):
            ends = np.array([curve.thresholds[[0, -1]] for curve in curves])
            thresholds = np.linspace(ends.min(), ends.max(), thresholds)
        scores = np.mean([np.interp(thresholds, c.thresholds, c.scores) for c in curves], axis=0)
        if np.isnan(scores).all():
            raise ValueError("scoring is NaN at every threshold, so none is best.")
        best = np.nanargmax(scores)
        self.best_threshold_, self.best_score_ = float(thresholds[best]), float(scores[best])
        self._method, self._labels = rule.method, rule.labels
        forget(self, "cv_results_")
        if self.store_cv_results:
            self.cv_results_ = {"thresholds": thresholds, "scores": scores}
        return self

    def _routed_parts(self, method: str) -> list[Part]:
        parts = [] if method in ("predict", "score") else super()._routed_parts(method)
        if method == "fit":
            parts += [*scoring_parts(self.estimator, self.scoring), Part("cv", self.cv, "split")]
        return parts

    def _cross_validate(self, sweep: _Sweep, task: Task) -> list[_Curve | None]:
        if isinstance(self.cv, float):
            task.cv = self._single_split(self.cv, task.y, task.groups)
        splits = task.splits()
        if not self.refit:
            pairs = list(itertools.islice(splits, 2))
            if len(pairs) > 1:
                raise ParameterError("refit=False needs a cv of one split, such as cv=0.2.")
            splits = replace(splits, pairs=pairs)
        workers = Workers(type(self).__name__, self.n_jobs)
        return task.run(sweep, [self.estimator], splits, workers)[0]

    def _single_split(self, share: float, y: Data, groups: Data) -> Any:
        if groups is None:
            return StratifiedShuffleSplit(1, test_size=share, random_state=self.random_state)
        codes = encode_labels(np.asarray(strata_of(self.estimator, y)))[1]
        rows, seed = np.arange(len(codes)), draw_seed(self.random_state)
        members = group_codes(groups, len(codes))
        try:
            return [hold_out(rows, codes, share, seed, members)]
        except ValueError:
            raise ValueError(
                f"cv={share} cannot hold out whole groups and keep every class to train on. Each "
                "class needs rows in two groups or more."
            ) from None

    def _method_to_cut(self) -> str:
        wanted = _METHODS if self.response_method == "auto" else (self.response_method,)
        for method in wanted:
            if hasattr(self.estimator, method):
                return method
        name = type(self.estimator).__name__
        raise ParameterError(f"{name} has no {' or '.join(wanted)} to cut.")

    def _label_scorer(self) -> Function:
        scorer: Function = check_scoring(self.estimator, self.scoring)
        if self.scoring is None or "predict" not in methods_used(scorer):
            raise ParameterError(
                f"scoring={self.scoring!r} does not depend on the threshold. Choose a score of "
                "labels, such as 'balanced_accuracy' or 'f1'."
            )
        warn_if_loss_is_maximised(scorer)
        return scorer

    def predict(self, X: Data) -> Array:  # type: ignore[override]
        """The positive label where the score reaches ``best_threshold_``, else the other."""
        model = self._inner
        rule = _Rule(self._method, self._labels)
        return rule.decide(rule.scores(model, self._handed_on(X)), self.best_threshold_)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of the labelled rows whose label is predicted correctly."""
        return float(get_scorer("accuracy")(self, X, y, sample_weight))

    _traits = with_traits(multi_class=False, multi_label=False, multi_output=False)


def _ordered(classes: Array, scorer: Function) -> Array:
    """The two classes, of which the second is the one that the scorer takes to be positive."""
    if len(classes) != 2:
        count = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise ValueError(
            f"Only binary classification is supported. y has {count}: {listing(classes)}."
        )
    positive = getattr(scorer, "_kwargs", {}).get("pos_label")
    if positive is None and 1 in classes.tolist():
        metric = getattr(scorer, "_score_func", scorer)
        parameter = inspect.signature(metric).parameters.get("pos_label")
        positive = 1 if parameter is not None and parameter.default == 1 else None
    return classes[::-1] if classes.tolist()[0] == positive else classes
