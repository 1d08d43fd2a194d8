"""One call from models and data to scores that can be defended."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from brisklearn._input.labels import MOST_CLASSES
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.requests import WEIGHTS
from brisklearn._runtime.types import Data, Estimator
from brisklearn._runtime.valid import Folds, Kind, ProperShare, Seed, Verbose, check_value, checked
from brisklearn._scoring.one_score import SINGLE, OneScoring, Scorings, named_scoring
from brisklearn._scoring.ranges import lower_is_better
from brisklearn.metrics import confusion_matrix
from brisklearn.model_selection._answers import Fold, pool
from brisklearn.model_selection._error_bars import defined_mean, difference, estimate
from brisklearn.model_selection._measure import Measure, methods_for
from brisklearn.model_selection._replay import RESPONSE_METHODS
from brisklearn.model_selection._reports import Comparison, Evaluation, MetricSummary
from brisklearn.model_selection._study import Study
from brisklearn.model_selection._trials import Task

_RANKING = ("roc_auc", "average_precision")


def _are_named(models: Any) -> bool:
    is_dict = isinstance(models, Mapping) and len(models) >= 2
    return is_dict and all(isinstance(name, str) for name in models)


_NAMED = Kind("a dict from names to two or more models (evaluate takes a single one)", _are_named)


@checked
def evaluate(
    model: Estimator,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    sample_weight: Data = None,
    cv: Folds = None,
    scoring: Scorings = None,
    pos_label: Any = None,
    level: ProperShare = 0.95,
    random_state: Seed = 0,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
) -> Evaluation:
    """Cross-validate a model, and report metrics with error bars, training scores and baselines.

    Parameters
    ----------
    model : classifier or regressor
        Copies of it are fitted. Given a search, this is nested cross-validation.
    X : table of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,)
        The target.
    groups : array of shape (n_samples,) or "duplicates", optional
        Rows with the same value stay in one fold, in any split inside the model too. "duplicates"
        groups the rows of ``X`` that are equal.
    sample_weight : array of shape (n_samples,), optional
        Used in fitting, and in scoring unless the scorer's ``set_score_request`` declines it.
    cv : int, splitter or list of (train, test), optional
        A number means shuffled folds, stratified for a classifier. The default is 5; but if the
        rows are sorted by a column or an index of dates, it tests on later rows than it trains on.
    scoring : str, scorer, list of str or dict, optional
        The metrics; by default the usual ones for the task. A scorer may use only the model's
        predictions on the rows that it is given.
    pos_label : optional
        With two classes, the positive one for precision, recall and F1. By default 1 where the
        other is 0 or -1, and else the rarer.
    level : float
        The confidence of the error bars.
    random_state : int, RandomState, Generator or None
        Seeds the folds when they are shuffled, unless ``cv`` is a splitter.
    n_jobs, verbose
        As in `cross_validate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> report = evaluate(DummyClassifier(), np.eye(20), [0, 0, 0, 1] * 5, scoring="accuracy")
    >>> print(report.metrics["accuracy"])
    0.750 (0.531 to 0.888)
    """
    task = Task(model, X, y, groups, {WEIGHTS: sample_weight}, cv)
    study = Study([model], task, scoring, pos_label, random_state)
    if study.classes is not None:
        _require_room(len(study.classes), study.n_rows * hasattr(model, "predict_proba"))
    asked = _usual_metrics(study) if scoring is None else scoring
    named = named_scoring([asked] if isinstance(asked, str) else asked)
    measures = {name: Measure(study, each) for name, each in named.items()}

    def digest(fold: Fold) -> tuple[Any, ...]:
        """What is kept of a split: not its training rows, which leave-one-out has n² of."""
        sides = (fold.train, study.baseline(fold.train.rows, fold.test.rows))
        train, baseline = ({n: m.quietly(side) for n, m in measures.items()} for side in sides)
        return fold.test, fold.best_params, train, baseline

    workers = Workers("Evaluation", n_jobs, verbose)
    (results,) = study.run(workers, RESPONSE_METHODS, methods_for(measures.values()), digest)
    held_out, choices, on_train, baselines = map(list, zip(*results, strict=True))
    pooled = pool(held_out, study.classes)
    if scoring is None and list(pooled.by_method) == ["predict"]:
        measures = {name: each for name, each in measures.items() if name not in _RANKING}
    metrics = {
        name: MetricSummary(
            **vars(estimate(measure.on_folds(name, held_out), measure, pooled, level)),
            pooled=measure.quietly(pooled),
            train=defined_mean(np.array([figures[name] for figures in on_train])),
            baseline=defined_mean(np.array([figures[name] for figures in baselines])),
        )
        for name, measure in measures.items()
    }
    predictions, matrix = pooled.by_method["predict"], None
    if study.classes is not None:
        weights = None if study.weights is None else study.weights[pooled.rows]
        truth = study.y[pooled.rows]
        matrix = confusion_matrix(truth, predictions, labels=study.classes, sample_weight=weights)
    return Evaluation(
        model=_describe(model),
        metrics=metrics,
        level=level,
        n_rows=study.n_rows,
        n_splits=study.n_splits,
        rows=pooled.rows,
        predictions=predictions,
        probabilities=pooled.by_method.get("predict_proba"),
        classes=study.classes,
        pos_label=study.pos_label,
        confusion_matrix=matrix,
        best_params=tuple(choice for choice in choices if choice is not None),
        n_incomplete_splits=study.n_incomplete_splits,
        n_duplicates=study.n_duplicates,
        _notes=tuple(study.notes),
        _duplicates_mend=study.duplicates_mend,
        _is_weighted=study.weights is not None,
    )


@checked
def compare(
    models: Annotated[Mapping[str, Estimator], _NAMED],
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    sample_weight: Data = None,
    cv: Folds = None,
    scoring: OneScoring = None,
    pos_label: Any = None,
    level: ProperShare = 0.95,
    random_state: Seed = 0,
    n_jobs: ParallelFits = None,
    verbose: Verbose = 0,
) -> Comparison:
    """Cross-validate models on the same folds, and test their differences fold by fold.

    Parameters
    ----------
    models : dict of estimators by name
        Two or more classifiers, or two or more regressors.
    scoring : str or scorer, optional
        The one metric to compare by; by default accuracy or R².
    X, y, groups, sample_weight, cv, pos_label, level, random_state, n_jobs, verbose
        As in `evaluate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> rare = DummyClassifier(strategy="constant", constant=1)
    >>> result = compare({"rare": rare, "usual": DummyClassifier()}, np.eye(20), [0, 0, 0, 1] * 5)
    >>> result.best, result.differences["usual", "rare"].mean
    ('usual', 0.5)
    """
    estimators = [check_value(f"models[{k!r}]", model, Estimator) for k, model in models.items()]
    task = Task(estimators[0], X, y, groups, {WEIGHTS: sample_weight}, cv)
    study = Study(estimators, task, scoring, pos_label, random_state)
    if scoring is None:
        scoring = "r2" if study.classes is None else "accuracy"
    metric = scoring if isinstance(scoring, str) else SINGLE
    measure = Measure(study, scoring)
    workers = Workers("Comparison", n_jobs, verbose)
    results = study.run(workers, methods_for([measure]), (), lambda fold: fold.test)

    scores, pooled = {}, {}
    for name, answers in zip(models, results, strict=True):
        pooled[name] = pool(answers, study.classes)
        values = measure.on_folds(f"The {metric} of {name!r}", answers)
        scores[name] = estimate(values, measure, pooled[name], level)
    # A model is not to lead because its mean leaves out a hard split.
    table = np.array([score.folds for score in scores.values()])
    shared = table[~np.isnan(table).all(axis=1)]
    is_shared = ~np.isnan(shared).any(axis=0)
    if len(shared) and is_shared.any():
        figures = dict(zip(models, table[:, is_shared].mean(axis=1).tolist(), strict=True))
    else:
        figures = {name: measure.quietly(answers) for name, answers in pooled.items()}
        found = ", ".join(f"{figure:.4g} for {name!r}" for name, figure in figures.items())
        study.notes.append(f"The order is by the {metric} of all splits pooled: {found}.")
    sign = 1 if lower_is_better(measure.scorer) else -1
    ranked = sorted(scores, key=lambda name: np.nan_to_num(sign * figures[name], nan=np.inf))
    n_pairs = math.comb(len(ranked), 2)
    if n_pairs > 1:
        study.notes.append(
            f"The differences' error bars and p-values are corrected for all {n_pairs} pairs."
        )
    differences = {}
    for one, other in itertools.permutations(ranked, 2):
        gaps, both = scores[one].folds - scores[other].folds, (pooled[one], pooled[other])
        differences[one, other] = difference(gaps, measure, both, level, n_pairs)
    return Comparison(
        metric=metric,
        scores={name: scores[name] for name in ranked},
        best=ranked[0],
        differences=differences,
        level=level,
        n_rows=study.n_rows,
        n_splits=study.n_splits,
        n_duplicates=study.n_duplicates,
        _notes=tuple(study.notes),
        _duplicates_mend=study.duplicates_mend,
    )


def _require_room(n_classes: int, n_probability_rows: int) -> None:
    mend = "cross_validate gives the scores alone."
    if n_classes > MOST_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, too many for a confusion matrix. {mend}")
    n_cells = n_classes * (2 * n_classes + 3 * n_probability_rows)
    require_memory(8 * n_cells, f"The report on {n_classes:,} classes", mend)


def _describe(model: Estimator) -> str:
    if hasattr(model, "steps"):
        return " -> ".join(_describe(step) for _, step in model.steps if hasattr(step, "fit"))
    inner = getattr(model, "estimator", None)
    return type(model).__name__ + ("" if inner is None else f"({_describe(inner)})")


def _usual_metrics(study: Study) -> list[str]:
    if study.classes is None:
        return ["r2", "root_mean_squared_error", "mean_absolute_error"]
    shared = ["accuracy", "balanced_accuracy"]
    if len(study.classes) > 2:
        return [*shared, "precision_macro", "recall_macro", "f1_macro"]
    return [*shared, "precision", "recall", "f1", *_RANKING]
