"""Choosing an estimator's parameters by cross-validation."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, Self

import numpy as np

from brisklearn._meta.routing import scoring_parts
from brisklearn._meta.workers import ParallelFits, PreDispatch, Workers
from brisklearn._meta.wrapper import Wrapper, inner_has
from brisklearn._runtime.errors import ParameterError, listing, warn
from brisklearn._runtime.fitted import check_fitted, forget
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.requests import Part
from brisklearn._runtime.traits import available_if
from brisklearn._runtime.types import Array, Data, Output
from brisklearn._runtime.valid import Count, Folds, Function, Seed, Verbose, check_integer
from brisklearn._scoring.calls import score_labelled
from brisklearn._scoring.one_score import SINGLE, Scorings, is_several
from brisklearn.exceptions import FitFailedWarning
from brisklearn.model_selection._candidates import ParameterGrid, ParameterSampler, Spaces
from brisklearn.model_selection._scoring import (
    ErrorScore,
    Outcome,
    TrialScorer,
    metrics_in,
    scorers_for,
    warn_if_loss_is_maximised,
)
from brisklearn.model_selection._trials import Task, with_params

_BEST = ("best_index_", "best_params_", "best_score_", "best_estimator_", "refit_time_")
# Roughly what a candidate's unfitted model takes, and likewise its outcome on each split.
_BYTES_PER_RECORD = 1000
_Settings = list[dict[str, Any]]


def _ranks(means: Array, has_failed: Array) -> Array:
    """1 for the best; ties share the better rank, and failures share the last."""
    sound = np.sort(-means[~has_failed])
    ranks = np.where(has_failed, len(sound), np.searchsorted(sound, -means)) + 1
    return ranks.astype(np.int32)


def _with_parameter_columns(results: dict[str, Any]) -> dict[str, Any]:
    """The results with a masked column for each parameter, placed before "params"."""
    candidates = results["params"]
    columns = dict(itertools.takewhile(lambda entry: entry[0] != "params", results.items()))
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        given = {row: setting[name] for row, setting in enumerate(candidates) if name in setting}
        is_numeric = all(isinstance(value, Real) for value in given.values())
        dtype = np.array(list(given.values())).dtype if is_numeric else object
        column = np.ma.MaskedArray(np.empty(len(candidates), dtype), mask=True)
        columns[f"param_{name}"] = column
        for row, value in given.items():
            column[row] = value
    return columns | results


class _Search(Wrapper):
    """Cross-validates candidates, and predicts with the best.

    Parameters
    ----------
    estimator
        The model whose parameters are tuned. Copies of it are fitted.
    scoring
        What the candidates are judged by: names of scorers, or ``scorer(model, X, y)``. None means
        the estimator's ``score``.
    n_jobs
        How many fits run at once, sharing the cores; -1 for one on each. With None they take turns,
        and each may use all the cores.
    refit
        Whether to fit the best candidate on all rows. With several scorings, the name of the one
        that decides; or a function from ``cv_results_`` to the position of the best.
    cv
        The splits. A number (None means 5) gives unshuffled folds, stratified for a classifier.
    pre_dispatch
        How many fits joblib may queue: a number, "all", or arithmetic such as "2*n_jobs".
    error_score
        The score of a fit that fails, which also gives a warning. A candidate that fails or scores
        NaN on any split ranks last; a split on which all of them do is left out of the means.
    return_train_score
        Add the scores on the training rows to ``cv_results_``.

    Attributes
    ----------
    best_estimator_ : estimator
        The best candidate, fitted on all rows. Absent with ``refit=False``.
    best_params_ : dict
        Its parameters. With several scorings, absent unless ``refit`` chooses among them.
    best_index_ : int
        Its row in ``cv_results_``. Present when ``best_params_`` is.
    best_score_ : float
        Its mean held-out score. Absent too if ``refit`` is a function.
    cv_results_ : dict of arrays of shape (n_candidates,)
        The parameters, times, scores and ranks of all candidates, ready for a DataFrame.
    scorer_ : callable or dict
        The scorer, or with several scorings a dict of them.
    multimetric_ : bool
        Whether there are several scores.
    n_splits_ : int
        The number of splits.
    refit_time_ : float
        The seconds that the fit on all rows took. Absent with ``refit=False``.
    classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    scoring: Scorings = None
    n_jobs: ParallelFits = None
    refit: bool | str | Function = True
    cv: Folds = None
    verbose: Verbose = 0
    pre_dispatch: PreDispatch = "2*n_jobs"
    error_score: ErrorScore = math.nan
    return_train_score: bool = False

    _inner_name = "best_estimator_"

    def _candidates(self) -> ParameterGrid | ParameterSampler:
        raise NotImplementedError

    def fit(self, X: Data, y: Data = None, *, groups: Data = None, **params: Any) -> Self:
        """Cross-validate every candidate on the same splits, and refit the best on all rows.

        ``groups`` stay together in these splits and in any that the estimator makes. Other
        arguments go to its ``fit``, and the weights of its last step also weight the scores.
        What candidates have in common, such as a pipeline's first steps, is fitted once per split.
        """
        scorers = scorers_for(self.estimator, self.scoring)
        if is_several(self.scoring):
            self._deciding_metric(list(scorers))
        for each in scorers.values():
            warn_if_loss_is_maximised(each)
        settings = self._candidates()
        n_settings = settings.__len__()  # len() cannot return what a vast grid holds.
        task = Task(self.estimator, X, y, groups, params, self.cv, self.scoring)
        scorer = TrialScorer(
            task, self.error_score, on_train=self.return_train_score, weighted=True
        )
        splits = task.splits()
        require_memory(
            n_settings * (1 + (splits.count or 1)) * _BYTES_PER_RECORD,
            f"The results of {n_settings:,} candidates",
            "Try fewer, as RandomizedSearchCV does with a small n_iter.",
        )
        candidates = list(settings)
        models = [with_params(self.estimator, candidate) for candidate in candidates]
        workers = Workers(type(self).__name__, self.n_jobs, self.verbose, self.pre_dispatch)
        outcomes = task.run(scorer, models, splits, workers)

        table = scorer.tabulate(outcomes, map(repr, candidates))
        metrics = metrics_in(table)
        forget(self, *_BEST)
        self.n_splits_ = len(outcomes[0])
        self.multimetric_ = is_several(self.scoring) or metrics != [SINGLE]
        self._metric = self._deciding_metric(metrics) if self.multimetric_ else SINGLE
        self._results = self._summarise(table, candidates, outcomes)
        if callable(self.refit):
            chosen = self.refit(self.cv_results_)
            self.best_index_ = check_integer("The result of refit", chosen, 0, len(models) - 1)
        elif self._metric is not None:
            self.best_index_ = int(self._results[f"rank_test_{self._metric}"].argmin())
            self.best_score_ = float(self._results[f"mean_test_{self._metric}"][self.best_index_])
        else:
            return self
        self.best_params_ = candidates[self.best_index_]
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = task.fit(models[self.best_index_])
            self.refit_time_ = time.perf_counter() - start
        return self

    def _routed_parts(self, method: str) -> list[Part]:
        if method == "score":
            is_named = isinstance(self.scoring, dict) and self.refit in self.scoring
            scoring = self.scoring[self.refit] if is_named else self.scoring
            return scoring_parts(self.estimator, scoring)
        parts = super()._routed_parts(method)
        if method == "fit":
            parts += [*scoring_parts(self.estimator, self.scoring), Part("cv", self.cv, "split")]
        return parts

    def _deciding_metric(self, metrics: list[str]) -> str | None:
        if not self.refit or callable(self.refit):
            return None
        if self.refit not in metrics:
            raise ParameterError(
                f"With several scorings, refit must name the one that decides ({listing(metrics)}),"
                f" or be False or a function; got {self.refit!r}."
            )
        return str(self.refit)

    def _summarise(
        self, table: dict[str, Array], candidates: _Settings, outcomes: list[list[Outcome]]
    ) -> dict[str, Any]:
        results: dict[str, Any] = {}
        used: Array | slice = slice(None)
        for key, values in table.items():
            if key not in ("fit_time", "score_time"):
                results.setdefault("params", candidates)
                results.update({f"split{k}_{key}": column for k, column in enumerate(values.T)})
            # A metric's training scores follow its test scores, and use the same splits.
            if key.startswith("test_"):
                used, has_failed = self._find_failures(key[5:], values, candidates, outcomes)
            with np.errstate(invalid="ignore"):
                results[f"mean_{key}"] = means = values[:, used].mean(axis=1)
                results[f"std_{key}"] = values[:, used].std(axis=1)
            if key.startswith("test_"):
                results[f"rank_{key}"] = _ranks(means, has_failed)
        return results

    def _find_failures(
        self, metric: str, values: Array, candidates: _Settings, outcomes: list[list[Outcome]]
    ) -> tuple[Array | slice, Array]:
        """The splits that tell the candidates apart, and the candidates that fail on one."""
        # Whatever error_score is: a 0 would beat every real score of a negated loss.
        raised = np.array([[f"test_{metric}" not in o.figures for o in row] for row in outcomes])
        lacking = raised | np.isnan(values)
        is_void = lacking.all(axis=0)
        used = ~is_void if is_void.any() and not is_void.all() else slice(None)
        has_failed = lacking[:, used].any(axis=1)
        if has_failed.all() and metric == self._metric:
            errors = (outcome.error for row in outcomes for outcome in row if outcome.error)
            cause = next(errors, "the score is NaN, as when a fold lacks a class that it needs.")
            raise ValueError(f"No candidate has a score on every split, so none is best: {cause}")
        if not isinstance(used, slice):
            warn(
                FitFailedWarning,
                f"The mean test {metric} leaves out {is_void.sum()} of the {len(is_void)} splits, "
                "on which no candidate has one, as when a fold lacks a class or weight.",
            )
        is_unscored = has_failed & ~raised[:, used].any(axis=1)
        if unscored := [candidates[row] for row in np.flatnonzero(is_unscored)]:
            warn(
                FitFailedWarning,
                f"The test {metric} is NaN on some split for {listing(unscored, 3)}; "
                "such candidates rank last.",
            )
        return used, has_failed

    @property
    def cv_results_(self) -> dict[str, Any]:
        """Columns with a row per candidate, ready for a DataFrame."""
        check_fitted(self)
        # The masked "param_" columns repeat "params", so they are not part of the stored state.
        return self._native(lambda: _with_parameter_columns(self._results))

    @property
    def scorer_(self) -> Any:
        """The scorer, or with several scorings a dict of them."""
        check_fitted(self)
        scorers = scorers_for(self.estimator, self.scoring)
        return scorers if is_several(self.scoring) else scorers[SINGLE]

    @property
    def _inner(self) -> Any:
        check_fitted(self)
        if self._inner_name not in vars(self):
            raise AttributeError("This search ran with refit=False, so it holds no fitted model.")
        return self.best_estimator_

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The best model's score, by the scoring that chose it."""
        model, scorer = self._inner, self.scorer_
        if self._metric is None:
            raise ValueError("score needs refit to name one of the several scorings.")
        scorer = scorer[self._metric] if isinstance(scorer, dict) else scorer
        value = score_labelled(scorer, model, X, y, sample_weight)
        return float(value[self._metric] if isinstance(value, dict) else value)

    @available_if(inner_has("predict_interval"))
    def predict_interval(self, X: Data, *, level: float = 0.95) -> Output:
        """The best model's ``(lower, upper)``."""
        return self._inner.predict_interval(self._handed_on(X), level=level)

    @available_if(inner_has("score_samples"))
    def score_samples(self, X: Data) -> Output:
        """The best model's ``score_samples``."""
        return self._inner.score_samples(self._handed_on(X))

    @available_if(inner_has("transform"))
    def transform(self, X: Data) -> Output:
        """The best model's ``transform``."""
        return self._inner.transform(self._handed_on(X))

    @available_if(inner_has("inverse_transform"))
    def inverse_transform(self, X: Data) -> Output:
        """The best model's ``inverse_transform``."""
        return self._inner.inverse_transform(X)


class GridSearchCV(_Search):
    """Cross-validates every combination of hyperparameters, and predicts with the best.

    ``best_score_`` is the best of many scores, and so too optimistic. To estimate the score on new
    data, pass the search to `evaluate`.

    Parameters
    ----------
    param_grid
        The values to try, by parameter name; ``step__name`` reaches into a pipeline.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> grid = {"strategy": ["mean", "median"]}
    >>> search = GridSearchCV(DummyRegressor(), grid, scoring="neg_mean_absolute_error")
    >>> search.fit(np.eye(5), [1, 1, 1, 1, 90]).best_params_
    {'strategy': 'median'}
    """

    param_grid: Spaces

    def _candidates(self) -> ParameterGrid:
        return ParameterGrid(self.param_grid)


class RandomizedSearchCV(_Search):
    """Cross-validates ``n_iter`` random hyperparameter settings, and predicts with the best.

    ``best_score_`` is the best of many scores, and so too optimistic. To estimate the score on new
    data, pass the search to `evaluate`.

    Parameters
    ----------
    param_distributions
        For each parameter's name, a list of values or a distribution from ``scipy.stats``;
        ``step__name`` reaches into a pipeline.
    n_iter
        The number of settings to try. If there are only lists, none comes twice.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyRegressor
    >>> model, space = DummyRegressor(strategy="constant"), {"constant": range(100)}
    >>> search = RandomizedSearchCV(model, space, n_iter=4, cv=2, random_state=0)
    >>> len(search.fit(np.eye(4), [10, 20, 10, 20]).cv_results_["params"])
    4
    """

    param_distributions: Spaces
    _: KW_ONLY
    n_iter: Count = 10
    random_state: Seed = None

    def _candidates(self) -> ParameterSampler:
        seed = self.random_state
        return ParameterSampler(self.param_distributions, self.n_iter, random_state=seed)
