"""Several models on the same folds."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from brisklearn._errors import listing
from brisklearn._parameters import ParameterError, check_real
from brisklearn._typing import Data, Estimator, Seed
from brisklearn.model_selection._estimates import Difference, Estimate, difference, estimate
from brisklearn.model_selection._layout import Block, Report
from brisklearn.model_selection._scoring import SINGLE, is_several
from brisklearn.model_selection._study import LOSSES, Study, duplicates_message, methods_for
from brisklearn.model_selection._workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Report):
    """What `compare` found. Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    metric : str
    scores : dict of `Estimate` by model name
        From the best model to the worst.
    best : str
        The name of the first.
    differences : dict of `Difference` by (name, other name)
        The first model's score less the second's, for every ordered pair. The p-values do not
        allow for the number of pairs.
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

    def _blocks(self) -> list[Block]:
        table = [["model", self.metric, "against the best", "p-value"]]
        unclear = []
        for name, score in self.scores.items():
            if name == self.best:
                table.append([name, str(score), "", ""])
                continue
            gap = self.differences[name, self.best]
            p_value = "<0.001" if gap.p_value < 0.001 else f"{gap.p_value:.3f}"
            table.append([name, str(score), str(gap), p_value])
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
        if self.n_duplicates:
            blocks.append(duplicates_message(self.n_duplicates, self.n_rows))
        return blocks


def compare(
    models: Mapping[str, Estimator],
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
) -> Comparison:
    """Cross-validate models on the same folds, and test their differences fold by fold.

    ``models`` maps names to two or more classifiers, or regressors. ``scoring`` is one metric, by
    default accuracy or R². The other arguments are those of `evaluate`.

    Examples
    --------
    >>> import numpy as np
    >>> from brisklearn.dummy import DummyClassifier
    >>> rare = DummyClassifier(strategy="constant", constant=1)
    >>> result = compare({"rare": rare, "usual": DummyClassifier()}, np.eye(20), [0, 0, 0, 1] * 5)
    >>> result.best, result.differences["usual", "rare"].mean
    ('usual', 0.5)
    """
    is_named = isinstance(models, Mapping) and all(isinstance(name, str) for name in models)
    if not is_named or len(models) < 2:
        raise ParameterError(
            "models must be a dict from names to two or more models; evaluate takes a single one."
        )
    if is_several(scoring):
        raise ParameterError("compare takes one scoring; evaluate reports several.")
    level = check_real("level", level, 0, 1, "()")
    entrants = list(models.values())
    study = Study(entrants, X, y, groups, sample_weight, cv, pos_label, random_state)
    if scoring is None:
        scoring = "r2" if study.classes is None else "accuracy"
    metric = scoring if isinstance(scoring, str) else SINGLE
    scorer = study.scorer(scoring)
    results = study.run(entrants, Workers("Comparison", n_jobs, verbose), methods_for([scorer]))

    scores = {}
    for name, folds in zip(models, results, strict=True):
        values = study.score(f"The {metric} of {name!r}", scorer, [fold.test for fold in folds])
        scores[name] = estimate(values, study.test_ratio, level)
    sign = 1 if metric in LOSSES else -1
    ranked = sorted(scores, key=lambda name: np.nan_to_num(sign * scores[name].mean, nan=np.inf))
    return Comparison(
        metric=metric,
        scores={name: scores[name] for name in ranked},
        best=ranked[0],
        differences={
            (one, other): difference(
                scores[one].folds - scores[other].folds, study.test_ratio, level
            )
            for one, other in itertools.permutations(ranked, 2)
        },
        level=level,
        n_rows=len(study.y),
        n_splits=len(study.splits),
        n_duplicates=study.warn_of_duplicates(),
    )
