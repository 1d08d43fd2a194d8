"""One call from a model and data to scores that can be defended."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.labels import MOST_CLASSES
from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Data, Estimator
from brisklearn._runtime.valid import (
    Folds,
    ProperShare,
    Seed,
    Verbose,
    checked,
)
from brisklearn._scoring.one_score import Scorings
from brisklearn.metrics import confusion_matrix
from brisklearn.model_selection._answers import Answers, Fold, pool
from brisklearn.model_selection._error_bars import estimate
from brisklearn.model_selection._estimates import MetricSummary, defined_mean
from brisklearn.model_selection._layout import Block, Report
from brisklearn.model_selection._measure import Measure, methods_for
from brisklearn.model_selection._replay import RESPONSE_METHODS
from brisklearn.model_selection._scoring import named_scoring
from brisklearn.model_selection._study import GROUP_DUPLICATES, Study, duplicates_message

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
        Each metric's held-out mean and error bar, and what to judge it by.
    level : float
        The confidence of the error bars.
    n_rows, n_splits : int
        The number of rows of ``X``, and of the splits that were scored.
    rows : array of shape (n_predictions,)
        The row of ``X`` that each prediction is for, ascending. With shuffled folds, all of
        them; rows that come before the first test in time, or have no label, are absent.
    predictions : array of shape (n_predictions,)
        Each by a model that was not fitted on that row.
    probabilities : array of shape (n_predictions, n_classes), or None
        Likewise out of fold, if the model has ``predict_proba``.
    classes : array of shape (n_classes,), or None
        A classifier's labels, in sorted order.
    pos_label : label or None
        Of two classes, the one that precision, recall and F1 speak of.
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
    # The defaults are those of reports that were stored without these.
    _notes: tuple[str, ...] = field(default=(), kw_only=True)
    _duplicates_mend: str = field(default=GROUP_DUPLICATES, kw_only=True)
    _is_weighted: bool = field(default=False, kw_only=True)

    def _blocks(self) -> list[Block]:
        nested = "nested " if self.best_params else ""
        title = f"{self.model}: {nested}cross-validation on {self.n_rows:,} rows"
        positive = "" if self.pos_label is None else f" The positive class is {self.pos_label!r}."
        table = [["metric", f"held out ({100 * self.level:g}%)", "pooled", "training", "baseline"]]
        table += [
            [
                name,
                metric._with_bar(),
                *map(metric._figure, (metric.pooled, metric.train, metric.baseline)),
            ]
            for name, metric in self.metrics.items()
        ]
        trivial = "mean" if self.classes is None else "commonest class"
        if self._is_weighted:
            trivial = "weighted mean" if self.classes is None else "class with the most weight"
        blocks: list[Block] = [
            f"{title}, {self.n_splits} splits.{positive}",
            *self._notes,
            table,
            f"The baseline always predicts the {trivial} of the training rows.",
            *self._class_blocks(),
        ]
        for count in sorted({metric._n_left_out for metric in self.metrics.values()} - {0}):
            names = [name for name, metric in self.metrics.items() if metric._n_left_out == count]
            verb = "has" if len(names) == 1 else "have"
            blocks.append(
                f"{', '.join(names)} {verb} no value on {count} of the splits; the mean leaves "
                "those out."
            )
        if self.classes is None and len(self.rows) == self.n_splits:
            blocks.append("Each split tests a single row, so prefer the pooled figures.")
        if self.n_incomplete_splits:
            blocks.append(
                f"{self.n_incomplete_splits} of the splits test no row of some class. For "
                "per-class metrics, prefer the pooled figures, which count every tested row."
            )
        if self.best_params:
            chosen = Counter(map(repr, self.best_params)).most_common(5)
            blocks.append([["chosen by the search", "splits"], *([c, str(n)] for c, n in chosen)])
        if self.n_duplicates:
            blocks.append(duplicates_message(self.n_duplicates, self.n_rows, self._duplicates_mend))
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
        table = [
            [title, "share of weight" if self._is_weighted else "share", "recall", "precision"]
        ]
        table += [
            [str(labels[k]), *("n/a" if np.isnan(x) else f"{x:.3f}" for x in shares[k])]
            for k in shown
        ]
        weakest, accuracy = np.nanargmin(recalls), hits.sum() / sizes.sum()
        if recalls[weakest] > accuracy - _NOTABLE_GAP:
            return [table]
        part = "weight of the rows" if self._is_weighted else "rows"
        return [
            table,
            f"The accuracy of {accuracy:.1%} hides a weak class: the model misses "
            f"{1 - recalls[weakest]:.0%} of the {part} labelled {labels[weakest]!r}. Always "
            f"predicting {labels[sizes.argmax()]!r} has an accuracy of {shares[:, 0].max():.1%}.",
        ]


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
    """Cross-validate a model, and report each metric with its error bar and what to judge it by.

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
        Weights the fits, and the scores of every scorer whose request does not decline it.
    cv : int, splitter or list of (train, test), optional
        A number means shuffled folds, stratified for a classifier. The default is 5; but if the
        rows are sorted by a column or an index of dates, it tests on later rows than it trains on.
    scoring : str, scorer, list of str or dict, optional
        The metrics; by default the usual ones for the task. A scorer may use only the model's
        predictions on the rows that it is given.
    pos_label : optional
        With two classes, the one that precision, recall and F1 speak of. By default 1 where the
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
    study = Study([model], X, y, groups, sample_weight, cv, scoring, pos_label, random_state)
    if study.classes is not None:
        _require_room(len(study.classes), study.n_rows * hasattr(model, "predict_proba"))
    asked = _usual_metrics(study) if scoring is None else scoring
    named = named_scoring([asked] if isinstance(asked, str) else asked)
    measures = {name: Measure(study, each) for name, each in named.items()}

    def digest(fold: Fold) -> _Result:
        sides = (fold.train, study.baseline(fold.train.rows, fold.test.rows))
        train, baseline = ({n: m.quietly(side) for n, m in measures.items()} for side in sides)
        return _Result(fold.test, fold.best_params, train, baseline)

    workers = Workers("Evaluation", n_jobs, verbose)
    (results,) = study.run(workers, RESPONSE_METHODS, methods_for(measures.values()), digest)
    held_out = [result.answers for result in results]
    pooled = pool(held_out, study.classes)
    if scoring is None and list(pooled.by_method) == ["predict"]:
        measures = {name: each for name, each in measures.items() if name not in _RANKING}
    metrics = {
        name: MetricSummary(
            **vars(estimate(measure.on_folds(name, held_out), measure, pooled, level)),
            pooled=measure.quietly(pooled),
            train=defined_mean(np.array([result.train[name] for result in results])),
            baseline=defined_mean(np.array([result.baseline[name] for result in results])),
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
        best_params=tuple(each.best_params for each in results if each.best_params is not None),
        n_incomplete_splits=study.n_incomplete_splits,
        n_duplicates=study.n_duplicates,
        _notes=tuple(study.notes),
        _duplicates_mend=study.duplicates_mend,
        _is_weighted=study.weights is not None,
    )


class _Result(NamedTuple):
    """What is kept of a split: not its training rows, which leave-one-out has n² of."""

    answers: Answers
    best_params: dict[str, Any] | None
    train: dict[str, float]
    baseline: dict[str, float]


def _require_room(n_classes: int, n_probability_rows: int) -> None:
    mend = "cross_validate gives the scores alone."
    if n_classes > MOST_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, too many for a confusion matrix. {mend}")
    n_cells = n_classes * (2 * n_classes + 3 * n_probability_rows)
    require_memory(8 * n_cells, f"The report on {n_classes:,} classes", mend)


def _describe(model: Estimator) -> str:
    if hasattr(model, "steps"):
        return " → ".join(_describe(step) for _, step in model.steps if hasattr(step, "fit"))
    inner = getattr(model, "estimator", None)
    return type(model).__name__ + ("" if inner is None else f"({_describe(inner)})")


def _usual_metrics(study: Study) -> list[str]:
    if study.classes is None:
        return ["r2", "root_mean_squared_error", "mean_absolute_error"]
    shared = ["accuracy", "balanced_accuracy"]
    if len(study.classes) > 2:
        return [*shared, "precision_macro", "recall_macro", "f1_macro"]
    return [*shared, "precision", "recall", "f1", *_RANKING]
