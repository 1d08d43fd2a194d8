"""One call from a model and data to scores that can be defended."""

from __future__ import annotations

import contextlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._parameters import check_real
from brisklearn._typing import Array, Data, Estimator, Seed
from brisklearn.model_selection._cross_validation import align_columns
from brisklearn.model_selection._estimates import MetricSummary, estimate
from brisklearn.model_selection._layout import Block, Report
from brisklearn.model_selection._replay import RESPONSE_METHODS
from brisklearn.model_selection._scoring import named_scoring
from brisklearn.model_selection._study import Answers, Study, duplicates_message, methods_for
from brisklearn.model_selection._workers import Workers

_MOST_CLASSES_SHOWN = 12
# A class is pointed out when its recall is this far below the accuracy.
_NOTABLE_GAP = 0.2
_RANKING = ("roc_auc", "average_precision")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Report):
    """What `evaluate` found. Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    model : str
        The name of the model's class, or of each step's.
    metrics : dict of `MetricSummary` by name
    level : float
        The confidence of the error bars.
    n_rows, n_splits : int
    rows : array of shape (n_predictions,)
        The row of ``X`` that each prediction is for, ascending. With plain folds, all in order.
    predictions : array of shape (n_predictions,)
        Each by a model that was not fitted on that row.
    probabilities : array of shape (n_predictions, n_classes), or None
    classes : array of shape (n_classes,), or None
    pos_label : the class that precision, recall and F1 speak of, or None
    confusion_matrix : array of shape (n_classes, n_classes), or None
        Pooled counts or weights, with the true class down and the predicted one across.
    best_params : tuple of dict
        If the model is a search, what it chose within each split.
    n_incomplete_splits : int
        How many splits test no row of some class.
    n_duplicates : int
        How many rows were tested with a duplicate of them among the training rows.
    """

    model: str
    metrics: dict[str, MetricSummary]
    level: float
    n_rows: int
    n_splits: int
    rows: Array
    predictions: Array
    probabilities: Array | None
    classes: Array | None
    pos_label: Any
    confusion_matrix: Array | None
    best_params: tuple[dict[str, Any], ...]
    n_incomplete_splits: int
    n_duplicates: int

    def _blocks(self) -> list[Block]:
        nested = "nested " if self.best_params else ""
        title = f"{self.model}: {nested}cross-validation on {self.n_rows:,} rows"
        positive = "" if self.pos_label is None else f" The positive class is {self.pos_label!r}."
        table = [["metric", f"held out ({100 * self.level:g}%)", "pooled", "training", "baseline"]]
        table += [
            [
                name,
                str(metric),
                *map(metric._figure, (metric.pooled, metric.train, metric.baseline)),
            ]
            for name, metric in self.metrics.items()
        ]
        trivial = "mean" if self.classes is None else "commonest class"
        blocks: list[Block] = [
            f"{title}, {self.n_splits} splits.{positive}",
            table,
            f"The baseline always predicts the {trivial} of the training rows.",
            *self._class_blocks(),
        ]
        for name, metric in self.metrics.items():
            if absent := int(np.isnan(metric.folds).sum()):
                blocks.append(f"{name} has no value on {absent} of the splits.")
        if self.classes is None and len(self.rows) == self.n_splits:
            blocks.append("Each split tests a single row, so prefer the pooled figures.")
        if self.n_incomplete_splits:
            blocks.append(
                f"{self.n_incomplete_splits} of the splits test no row of some class, which "
                "distorts the means of per-class metrics. Prefer their pooled figures."
            )
        if self.best_params:
            chosen = Counter(map(repr, self.best_params)).most_common(5)
            blocks.append([["chosen by the search", "splits"], *([c, str(n)] for c, n in chosen)])
        if self.n_duplicates:
            blocks.append(duplicates_message(self.n_duplicates, self.n_rows))
        return blocks

    def _class_blocks(self) -> list[Block]:
        if self.classes is None or self.confusion_matrix is None:
            return []
        matrix, labels = self.confusion_matrix, self.classes.tolist()
        hits, sizes = matrix.diagonal(), matrix.sum(axis=1)
        with np.errstate(invalid="ignore"):
            shares = np.c_[sizes / sizes.sum(), hits / sizes, hits / matrix.sum(axis=0)]
        recalls = shares[:, 1]
        shown = np.sort(np.argsort(recalls, kind="stable")[:_MOST_CLASSES_SHOWN])
        title = "class" if len(shown) == len(labels) else f"weakest of {len(labels):,} classes"
        table = [[title, "share", "recall", "precision"]]
        table += [
            [str(labels[k]), *("n/a" if np.isnan(x) else f"{x:.3f}" for x in shares[k])]
            for k in shown
        ]
        weakest, accuracy = np.nanargmin(recalls), hits.sum() / sizes.sum()
        if recalls[weakest] > accuracy - _NOTABLE_GAP:
            return [table]
        return [
            table,
            f"The accuracy of {accuracy:.1%} hides a weak class: the model misses "
            f"{1 - recalls[weakest]:.0%} of the rows labelled {labels[weakest]!r}. Always "
            f"predicting {labels[sizes.argmax()]!r} would be right {shares[:, 0].max():.1%} of "
            "the time.",
        ]


def evaluate(
    model: Estimator,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    sample_weight: Data = None,
    cv: Any = 5,
    scoring: Any = None,
    pos_label: Any = None,
    level: float = 0.95,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Evaluation:
    """Cross-validate a model, and report each metric with its error bar and what to judge it by.

    Parameters
    ----------
    model : classifier or regressor
        Copies of it are fitted. Given a search, this is nested cross-validation.
    X : table of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    groups : array of shape (n_samples,) or "duplicates", optional
        Rows with the same value stay in one fold, within a search too. "duplicates" groups the
        rows of ``X`` that are equal.
    sample_weight : array of shape (n_samples,), optional
        Weights both the fits and the scores.
    cv : int, splitter or list of (train, test)
        A number means shuffled folds, stratified for a classifier.
    scoring : str, scorer, list of str or dict, optional
        The metrics; by default the usual ones for the task. A scorer may use only the model's
        predictions on the rows that it is given.
    pos_label : optional
        With two classes, the one that precision, recall and F1 speak of. By default 1 where the
        other is 0 or -1, and else the rarer.
    level : float
        The confidence of the error bars.
    random_state : int, RandomState, Generator or None
        Seeds the folds when ``cv`` is a number.
    n_jobs, verbose
        As in `cross_validate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> report = evaluate(DummyClassifier(), np.eye(20), [0, 0, 0, 1] * 5, scoring="accuracy")
    >>> print(report.metrics["accuracy"])
    0.750 ± 0.000
    """
    from brisklearn.metrics import confusion_matrix

    level = check_real("level", level, 0, 1, "()")
    study = Study([model], X, y, groups, sample_weight, cv, pos_label, random_state)
    named = _by_name(_usual_metrics(study) if scoring is None else scoring)
    scorers = {name: study.scorer(each) for name, each in named.items()}
    workers = Workers("Evaluation", n_jobs, verbose)
    (folds,) = study.run([model], workers, RESPONSE_METHODS, methods_for(scorers.values()))
    held_out, training = [fold.test for fold in folds], [fold.train for fold in folds]
    pooled = _pool(held_out, study.classes)
    if scoring is None and list(pooled.by_method) == ["predict"]:
        scorers = {name: scorer for name, scorer in scorers.items() if name not in _RANKING}

    baseline = [_baseline_answers(study, train, test) for train, test in study.splits]
    metrics = {
        name: MetricSummary(
            **vars(estimate(study.score(name, scorer, held_out), study.test_ratio, level)),
            pooled=study.side_figure(scorer, [pooled]),
            train=study.side_figure(scorer, training),
            baseline=study.side_figure(scorer, baseline),
        )
        for name, scorer in scorers.items()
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
        n_rows=len(study.y),
        n_splits=len(folds),
        rows=pooled.rows,
        predictions=predictions,
        probabilities=pooled.by_method.get("predict_proba"),
        classes=study.classes,
        pos_label=study.pos_label,
        confusion_matrix=matrix,
        best_params=tuple(fold.best_params for fold in folds if fold.best_params is not None),
        n_incomplete_splits=study.count_incomplete_splits(),
        n_duplicates=study.warn_of_duplicates(),
    )


def _describe(model: Estimator) -> str:
    if hasattr(model, "steps"):
        return " → ".join(_describe(step) for _, step in model.steps if hasattr(step, "fit"))
    inner = getattr(model, "estimator", None)
    return type(model).__name__ + ("" if inner is None else f"({_describe(inner)})")


def _by_name(scoring: Any) -> dict[str, Any]:
    return named_scoring([scoring] if isinstance(scoring, str) else scoring)


def _usual_metrics(study: Study) -> list[str]:
    if study.classes is None:
        return ["r2", "root_mean_squared_error", "mean_absolute_error"]
    shared = ["accuracy", "balanced_accuracy"]
    if len(study.classes) > 2:
        return [*shared, "precision_macro", "recall_macro", "f1_macro"]
    return [*shared, "precision", "recall", "f1", *_RANKING]


def _pool(answers: list[Answers], classes: Array | None) -> Answers:
    """All folds' answers as one, in the order of the rows."""
    rows = np.concatenate([each.rows for each in answers])
    order = np.argsort(rows, kind="stable")
    pooled = {}
    for method in answers[0].by_method:
        if not all(method in each.by_method for each in answers):
            continue  # A search may choose another kind of model in each fold.
        # Scores of a model that saw too few classes may be impossible to line up.
        with contextlib.suppress(ValueError):
            parts = [_aligned(each, method, classes) for each in answers]
            pooled[method] = np.concatenate(parts)[order]
    return Answers(rows[order], classes, pooled)


def _aligned(answers: Answers, method: str, classes: Array | None) -> Array:
    output = answers.by_method[method]
    if method == "predict" or classes is None or answers.classes is None:
        return output
    return align_columns(method, output, answers.classes, classes)


def _baseline_answers(study: Study, train: Array, test: Array) -> Answers:
    weights = None if study.weights is None else study.weights[train]
    if study.classes is None:
        one = {"predict": np.average(study.y[train], axis=0, weights=weights)}
    else:
        totals = np.bincount(study.codes[train], weights, len(study.classes))
        one = {"predict": study.classes[totals.argmax()], "predict_proba": totals / totals.sum()}
    each = {method: np.repeat([answer], len(test), axis=0) for method, answer in one.items()}
    return Answers(test, study.classes, each)
