"""Choosing where a two-class model's score turns into a decision."""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn._errors import listing
from brisklearn._estimator import atomic, check_fitted, forget
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._input.targets import check_labels, encode_labels
from brisklearn._parameters import (
    ParameterError,
    check_choice,
    check_flag,
    check_integer,
    check_real,
)
from brisklearn._traits import Traits
from brisklearn._typing import Array, Data, Estimator, Seed
from brisklearn._weighted_fit import fit_weighted
from brisklearn.base import ClassifierMixin, clone
from brisklearn.model_selection._cv_argument import splits_for
from brisklearn.model_selection._holdout import StratifiedShuffleSplit
from brisklearn.model_selection._replay import Replay, methods_used
from brisklearn.model_selection._scoring import as_score, refuse_several, weights_for_scoring
from brisklearn.model_selection._splitter import check_same_rows
from brisklearn.model_selection._trials import (
    Trial,
    check_estimator_argument,
    check_fit_params,
    run_trials,
)
from brisklearn.model_selection._workers import Workers
from brisklearn.model_selection._wrapper import Wrapper

_METHODS = ("predict_proba", "decision_function")


@dataclass(frozen=True)
class _Rule:
    """Which of a model's scores is cut, and the label on each side."""

    method: str
    labels: Array  # The negative one, then the positive one.

    def scores(self, model: Estimator, X: Data) -> Array:
        from brisklearn.metrics._scorers import positive_scores

        # The name may come from a model file, which must not choose what is called.
        response = getattr(model, check_choice("response_method", self.method, _METHODS))(X)
        if len(model.classes_) != 2:
            raise ValueError(
                f"The model was fitted on {listing(model.classes_)}, not on two classes. "
                "Use stratified folds, with at least two rows of each class."
            )
        scores = positive_scores(response, np.asarray(model.classes_), self.labels[1])
        return check_finite(scores, f"The result of {self.method}")

    def decide(self, scores: Array, threshold: float) -> Array:
        decided: Array = self.labels[(scores >= np.float64(threshold)).astype(np.intp)]
        return decided


@dataclass(frozen=True)
class _Sweep:
    """Scores a model's decisions at each threshold."""

    rule: _Rule
    scorer: Any
    thresholds: int | Array
    is_weighted: bool

    def __call__(self, trial: Trial) -> tuple[Array, Array]:
        X, y, weights = (get(trial.test) for get in (trial.features, trial.targets, trial.weights))
        return self.curve(trial.fit(), X, y, weights)

    def curve(self, model: Estimator, X: Data, y: Data, weights: Data) -> tuple[Array, Array]:
        scores = self.rule.scores(model, X)
        thresholds = self.thresholds
        if isinstance(thresholds, int):
            if scores.min() == scores.max():
                raise ValueError(
                    "The model gives every held-out row the same score, so no threshold can "
                    "tell them apart."
                )
            thresholds = np.linspace(float(scores.min()), float(scores.max()), thresholds)
        extra = {"sample_weight": weights} if self.is_weighted else {}
        replay = functools.partial(Replay, Traits(kind="classifier"), model.classes_, X)
        decided = (replay({"predict": self.rule.decide(scores, cut)}) for cut in thresholds)
        values = [as_score(self.scorer(each, X, y, **extra), "scoring") for each in decided]
        return thresholds, np.array(values)


class TunedThresholdClassifierCV(ClassifierMixin, Wrapper):
    """A two-class model whose ``predict`` uses the threshold with the best held-out score.

    Parameters
    ----------
    estimator : classifier with ``predict_proba`` or ``decision_function``
    scoring : str or scorer
        A score of predicted labels. Its ``pos_label``, or else the last class, is the positive one.
    response_method : "auto", "predict_proba" or "decision_function"
    thresholds : int or array
        How many to try, evenly over the range of the scores; or the ones to try.
    cv : int, float, splitter or "prefit"
        As in `cross_validate`. A float holds out that share once. "prefit" tunes a fitted
        estimator on the rows given to ``fit``, which it should not have seen.
    refit : bool
        Fit the estimator on all rows; if False, on the training rows of a single split.
    n_jobs : int, optional
    random_state : int, RandomState or Generator, optional
        Seeds the split when ``cv`` is a float.
    store_cv_results : bool
        Keep the "thresholds" and their mean "scores" in ``cv_results_``.

    Attributes
    ----------
    estimator_ : the fitted classifier
    best_threshold_ : float
        A score at or above it predicts the positive class.
    best_score_ : float

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.neighbors import KNeighborsClassifier
    >>> X, y = np.r_[0:20, 17:21].reshape(-1, 1), [0] * 20 + [1] * 4
    >>> model = TunedThresholdClassifierCV(KNeighborsClassifier(), scoring="recall", cv=2)
    >>> model.fit(X, y).best_score_
    1.0
    """

    _inner_name = "estimator_"

    def __init__(
        self,
        estimator: Estimator,
        *,
        scoring: Any = "balanced_accuracy",
        response_method: str = "auto",
        thresholds: Data = 100,
        cv: Any = None,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
        store_cv_results: bool = False,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.response_method = response_method
        self.thresholds = thresholds
        self.cv = cv
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.store_cv_results = store_cv_results

    @atomic
    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:
        """Choose the threshold, and fit the estimator.

        ``groups`` goes to the splitter and other arguments to the estimator's ``fit``.
        ``sample_weight`` also weights the scores.
        """
        check_estimator_argument(self.estimator)
        refit = check_flag("refit", self.refit)
        y = check_labels(y)
        check_same_rows(X=X, y=y)
        params = check_fit_params(params, X)
        sweep = self._sweep(encode_labels(y)[0], params.get("sample_weight"))
        if isinstance(self.cv, str) and self.cv == "prefit":
            if refit:
                raise ParameterError("cv='prefit' keeps the fitted estimator; set refit=False.")
            if unused := set(params) - {"sample_weight"}:
                raise ValueError(f"With cv='prefit' nothing is fitted to take {listing(unused)}.")
            check_fitted(self.estimator)
            curves = [sweep.curve(self.estimator, X, y, params.get("sample_weight"))]
            self.estimator_ = self.estimator
        else:
            curves = self._cross_validate(sweep, X, y, groups, params)

        thresholds = sweep.thresholds
        if isinstance(thresholds, int):
            ends = np.array([(cuts[0], cuts[-1]) for cuts, _ in curves])
            thresholds = np.linspace(ends.min(), ends.max(), thresholds)
        scores = np.mean([np.interp(thresholds, *curve) for curve in curves], axis=0)
        if np.isnan(scores).all():
            raise ValueError("scoring is NaN at every threshold, so none is best.")
        best = np.nanargmax(scores)
        self.best_threshold_, self.best_score_ = float(thresholds[best]), float(scores[best])
        self._method, self._labels = sweep.rule.method, sweep.rule.labels
        forget(self, "cv_results_")
        if check_flag("store_cv_results", self.store_cv_results):
            self.cv_results_ = {"thresholds": thresholds, "scores": scores}
        return self

    def _cross_validate(
        self, sweep: _Sweep, X: Data, y: Array, groups: Data, params: dict[str, Any]
    ) -> list[tuple[Array, Array]]:
        cv = self.cv
        if isinstance(cv, float):
            share = check_real("cv", cv, 0, 1, "()")
            cv = StratifiedShuffleSplit(1, test_size=share, random_state=self.random_state)
        splits = list(splits_for(cv, self.estimator, X, y, groups))
        if not self.refit and len(splits) > 1:
            raise ParameterError("refit=False needs a cv of one split, such as cv=0.2.")
        workers = Workers(type(self).__name__, self.n_jobs)
        (curves,) = run_trials(sweep, [self.estimator], splits, X, y, params, workers)
        if self.refit:
            self.estimator_ = fit_weighted(clone(self.estimator), X, y, **params)
        else:
            self.estimator_ = Trial(self.estimator, X, y, params, *splits[0]).fit()
        return curves

    def _sweep(self, classes: Array, weights: Array | None) -> _Sweep:
        from brisklearn.metrics import check_scoring

        if len(classes) != 2:
            count = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(
                f"Only binary classification is supported. y has {count}: {listing(classes)}."
            )
        asked = check_choice("response_method", self.response_method, ("auto", *_METHODS))
        wanted = _METHODS if asked == "auto" else (asked,)
        method = next((name for name in wanted if hasattr(self.estimator, name)), None)
        if method is None:
            raise ParameterError(
                f"{type(self.estimator).__name__} has no {' or '.join(wanted)} to cut."
            )
        refuse_several(self.scoring, type(self).__name__)
        scorer = check_scoring(self.estimator, self.scoring)
        if self.scoring is None or "predict" not in methods_used(scorer):
            raise ParameterError(
                f"scoring={self.scoring!r} does not depend on the threshold. Choose a score of "
                "labels, such as 'balanced_accuracy' or 'f1'."
            )
        positive = getattr(scorer, "_kwargs", {}).get("pos_label")
        if positive is None and 1 in classes.tolist() and _defaults_to_one(scorer):
            positive = 1
        labels = classes[::-1] if classes.tolist()[0] == positive else classes
        is_weighted = weights is not None and weights_for_scoring(scorer)
        return _Sweep(_Rule(method, labels), scorer, self._checked_thresholds(), is_weighted)

    def _checked_thresholds(self) -> int | Array:
        if isinstance(self.thresholds, Integral):
            return check_integer("thresholds", self.thresholds, 2)
        given = as_floats(as_array(self.thresholds, "thresholds"), "thresholds")
        if given.ndim != 1 or given.size == 0:
            raise ParameterError("thresholds must be a count, or a list of one or more numbers.")
        return np.unique(check_finite(given, "thresholds"))

    def predict(self, X: Data) -> Array:
        """The positive label where the score reaches ``best_threshold_``, else the other."""
        model = self._inner
        rule = _Rule(self._method, self._labels)
        return rule.decide(rule.scores(model, X), self.best_threshold_)

    def _traits(self) -> Traits:
        return replace(super()._traits(), multi_class=False, multi_label=False, multi_output=False)


def _defaults_to_one(scorer: Any) -> bool:
    metric = getattr(scorer, "_score_func", scorer)
    parameter = inspect.signature(metric).parameters.get("pos_label")
    return parameter is not None and bool(parameter.default == 1)
