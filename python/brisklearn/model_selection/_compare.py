"""Several models on the same folds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from brisklearn._meta.workers import ParallelFits, Workers
from brisklearn._runtime.errors import listing
from brisklearn._runtime.types import Data, Estimator
from brisklearn._runtime.valid import (
    Folds,
    Kind,
    ProperShare,
    Seed,
    Verbose,
    check_value,
    checked,
)
from brisklearn._scoring.one_score import OneScoring
from brisklearn._scoring.ranges import lower_is_better
from brisklearn.model_selection._answers import pool
from brisklearn.model_selection._error_bars import difference, estimate
from brisklearn.model_selection._estimates import Difference, Estimate
from brisklearn.model_selection._layout import Block, Report
from brisklearn.model_selection._measure import Measure, methods_for
from brisklearn.model_selection._scoring import SINGLE
from brisklearn.model_selection._study import GROUP_DUPLICATES, Study, duplicates_message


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
        The first model's score less the second's, for every ordered pair. The p-values and error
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


def _are_named(models: Any) -> bool:
    is_dict = isinstance(models, Mapping) and len(models) >= 2
    return is_dict and all(isinstance(name, str) for name in models)


_NamedModels = Annotated[
    Mapping[str, Estimator],
    Kind("a dict from names to two or more models (evaluate takes a single one)", _are_named),
]


@checked
def compare(
    models: _NamedModels,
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
    study = Study(estimators, X, y, groups, sample_weight, cv, scoring, pos_label, random_state)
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
        study.notes.append(f"The differences' bars and p-values allow for all {n_pairs} pairs.")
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
