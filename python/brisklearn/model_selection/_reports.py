"""What `evaluate` and `compare` return, and the words in which it is printed."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Array
from brisklearn.model_selection._layout import Block, Report

GROUP_DUPLICATES = "pass groups='duplicates' to keep them in one fold"
_MOST_CLASSES_SHOWN = 12
# A class is pointed out when its recall is this far below the accuracy.
_NOTABLE_GAP = 0.2


@dataclass(frozen=True, eq=False)
class Estimate:
    """A cross-validated figure: ``mean`` ± ``margin``, from the value on each of the ``folds``.

    The error bar runs from ``lower`` to ``upper``. Where it is lopsided, as near the end of a
    metric's range, ``margin`` is its longer side. The mean leaves out folds that are NaN.

    Examples
    --------
    >>> import numpy as np
    >>> print(Estimate(0.712, 0.021, np.array([0.702, 0.722])))
    0.712 ± 0.021
    """

    mean: float
    margin: float
    folds: Array
    # None for an even bar, and in reports that were stored without it.
    _ends: tuple[float, float] | None = field(default=None, kw_only=True, repr=False)

    @property
    def lower(self) -> float:
        """The low end of the error bar."""
        return self.mean - self.margin if self._ends is None else self._ends[0]

    @property
    def upper(self) -> float:
        """The high end of the error bar."""
        return self.mean + self.margin if self._ends is None else self._ends[1]

    def _figure(self, value: float) -> str:
        """A value with enough digits to show this estimate's margin."""
        if math.isnan(value):
            return "n/a"
        scale = next((abs(x) for x in (self.margin, self.mean) if 0 < abs(x) < math.inf), 1.0)
        decimals = max(1 - math.floor(math.log10(scale)), 0 if abs(self.mean) >= 10 else 3)
        if decimals > 6 and abs(self.mean) > 1e-4:
            decimals = 6
        return f"{value:z.{decimals}f}" if decimals <= 6 and abs(value) < 1e9 else f"{value:.3g}"

    @property
    def _n_left_out(self) -> int:
        return int(np.isnan(self.folds).sum())

    def _with_bar(self) -> str:
        if math.isnan(self.mean):
            return "n/a"
        sides = (self.mean - self.lower, self.upper - self.mean)
        if self._ends is None or self._figure(sides[0]) == self._figure(sides[1]):
            return f"{self._figure(self.mean)} ± {self._figure(self.margin)}"
        return "{} ({} to {})".format(*map(self._figure, (self.mean, *self._ends)))

    def __str__(self) -> str:
        left_out = f", with {self._n_left_out} of {len(self.folds)} folds left out"
        return self._with_bar() + (left_out if self._n_left_out else "")


@dataclass(frozen=True, eq=False)
class MetricSummary(Estimate):
    """One metric of an `Evaluation`: an `Estimate` on held-out rows, and figures to compare.

    Attributes
    ----------
    pooled : float
        The metric of all out-of-fold predictions taken together.
    train : float
        Its mean on the training rows.
    baseline : float
        Its held-out mean when predicting the training rows' commonest class, or their mean.
    """

    pooled: float
    train: float
    baseline: float


@dataclass(frozen=True, eq=False)
class Difference(Estimate):
    """An `Estimate` of one model's score minus another's on the same folds.

    Attributes
    ----------
    p_value : float
        Of the two-sided corrected t-test that the two are equal, times the number of pairs.
    """

    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Report):
    """What `evaluate` found. Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    model : str
        The name of the model's class, or of each step's.
    metrics : dict of `MetricSummary` by name
        Each metric's held-out mean and error bar, with its training score and baseline.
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
        Of two classes, the positive one for precision, recall and F1.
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
        for name, metric in self.metrics.items():
            beside = map(metric._figure, (metric.pooled, metric.train, metric.baseline))
            table.append([name, metric._with_bar(), *beside])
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
        share = "share of weight" if self._is_weighted else "share"
        table = [[title, share, "recall", "precision"]]
        for k in shown:
            table.append(
                [str(labels[k]), *("n/a" if np.isnan(x) else f"{x:.3f}" for x in shares[k])]
            )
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


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Report):
    """What `compare` found. Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    metric : str
        The name of the scoring.
    scores : dict of `Estimate` by model name
        From the best model to the worst.
    best : str
        The name of the first.
    differences : dict of `Difference` by (name, other name)
        The first model's score minus the second's, for every ordered pair. The p-values and error
        bars allow for the number of pairs, so that the bars hold all at once.
    level : float
        The confidence of the error bars.
    n_rows, n_splits, n_duplicates : int
        As in `Evaluation`.
    """

    metric: str
    scores: dict[str, Estimate]
    best: str
    differences: dict[tuple[str, str], Difference]
    level: float
    n_rows: int
    n_splits: int
    n_duplicates: int
    # The defaults are those of reports that were stored without these.
    _notes: tuple[str, ...] = field(default=(), kw_only=True)
    _duplicates_mend: str = field(default=GROUP_DUPLICATES, kw_only=True)

    def _blocks(self) -> list[Block]:
        table = [["model", self.metric, "against the best", "p-value"]]
        unclear = []
        for name, score in self.scores.items():
            if name == self.best:
                table.append([name, score._with_bar(), "", ""])
                continue
            gap = self.differences[name, self.best]
            p_value = "<0.001" if gap.p_value < 0.001 else f"{gap.p_value:.3f}"
            table.append([name, score._with_bar(), gap._with_bar(), p_value.replace("nan", "n/a")])
            if not gap.p_value < 1 - self.level:
                unclear.append(name)
        blocks: list[Block] = [
            f"{len(self.scores)} models on the same {self.n_splits} splits of {self.n_rows:,} "
            f"rows, with {100 * self.level:g}% error bars.",
            table,
            f"These splits cannot tell {self.best!r} from {listing(unclear)}."
            if unclear
            else f"{self.best!r} leads every other model by more than the error bar.",
        ]
        for name, score in self.scores.items():
            if score._n_left_out:
                blocks.append(
                    f"{name!r} has no value on {score._n_left_out} of the splits, which its mean "
                    "and its differences leave out."
                )
        blocks += self._notes
        if self.n_duplicates:
            blocks.append(duplicates_message(self.n_duplicates, self.n_rows, self._duplicates_mend))
        return blocks


def duplicates_message(count: int, n_rows: int, mend: str) -> str:
    return (
        f"{count:,} of the {n_rows:,} rows were tested by a model that was trained on a duplicate "
        f"of them, which can flatter the scores. If they are copies of one record, {mend}."
    )
