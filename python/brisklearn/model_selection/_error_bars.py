"""Error bars for a mean over folds.

Folds share most of their training rows, so their scores are correlated and the plain standard
error s/√k is too small. Nadeau and Bengio's correction uses s·√(1/k + n_test/n_train) instead,
with Student's t on k − 1 degrees of freedom.

A few folds often agree by chance. So a bar is also never narrower than the luck of the tested rows
alone would make it.
"""

import math
from typing import Any

import numpy as np

from brisklearn._meta.splitter import split_by
from brisklearn._runtime.types import Array
from brisklearn.model_selection._answers import Answers
from brisklearn.model_selection._measure import Measure
from brisklearn.model_selection._reports import Difference, Estimate
from brisklearn.model_selection._study import Study

_JACKKNIFE_BLOCKS = 100
# Folds tie if they differ by no more than rounding.
_TIE = 1e-12


def defined_mean(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def estimate(values: Array, measure: Measure, pooled: Answers, level: float) -> Estimate:
    """The mean of a measure's ``values`` on the folds, whose answers are ``pooled``."""
    from scipy.special import ndtri, stdtrit

    mean, share = defined_mean(values), (1 + level) / 2
    error, freedom = _corrected_error(values, measure.study.test_ratio)
    if math.isnan(error):
        return Estimate(mean, math.nan, values)
    below = above = float(stdtrit(freedom, share)) * error
    is_tied, z = error <= _TIE * abs(mean), float(ndtri(share))
    low, high = measure.range
    if _is_bounded(measure):
        count = _effective_count(measure, pooled, is_tied)
        ends = _wilson((mean - low) / (high - low), count, z)
        lower, upper = (low + (high - low) * end for end in ends)
        below, above = max(below, mean - lower), max(above, upper - mean)
    elif is_tied:
        error = _jackknife(measure, pooled)
        below = above = z * error
        if error <= _TIE * abs(mean):
            # The rows agree too, yet a share of other rows may fare no better than a constant.
            unseen = _wilson(0, _count(measure.study, pooled.rows, True), z)[1]
            constant = measure.study.baseline(pooled.rows, pooled.rows)
            shift = unseen * float(np.nan_to_num(measure.quietly(constant) - mean))
            below, above = max(below, -shift), max(above, shift)
    elif math.isfinite(low):
        above = _on_log_scale(above, mean - low)
    elif math.isfinite(high):
        below = _on_log_scale(below, high - mean)
    return Estimate(folds=values, **_bar(mean, below, above, *measure.range))


def difference(
    values: Array, measure: Measure, pooled: tuple[Answers, Answers], level: float, n_pairs: int
) -> Difference:
    """Of two models, with Bonferroni's allowance for ``n_pairs`` such differences."""
    from scipy.special import ndtr, ndtri, stdtr, stdtrit

    mean, share = defined_mean(values), 1 - (1 - level) / (2 * n_pairs)
    error, freedom = _corrected_error(values, measure.study.test_ratio)
    if math.isnan(error):
        return Difference(mean, math.nan, values, math.nan)
    is_tied, least = error <= _TIE * abs(mean), 0.0
    width = measure.range[1] - measure.range[0]
    # A ranking moves in far finer steps than a row's worth.
    if _is_bounded(measure) and (is_tied or "predict" in pooled[0].by_method):
        # McNemar's variance if every row on which the two differ favours one, and two rows more.
        count = max(_effective_count(measure, each, is_tied) for each in pooled)
        least = width * math.sqrt((abs(mean) / width + 2 / count) / count)
    elif is_tied:
        least = _jackknife(measure, *pooled)
    margin = max(float(stdtrit(freedom, share)) * error, float(ndtri(share)) * least)
    with np.errstate(divide="ignore"):
        scores = -abs(mean) / np.array([error, least]) if mean else np.zeros(2)
    p_value = min(1.0, 2 * n_pairs * float(max(stdtr(freedom, scores[0]), ndtr(scores[1]))))
    return Difference(folds=values, p_value=p_value, **_bar(mean, margin, margin, -width, width))


def _bar(mean: float, below: float, above: float, low: float, high: float) -> dict[str, Any]:
    """The fields of an `Estimate` whose bar is cut off at ``low`` and ``high``."""
    below, above = max(0.0, min(below, mean - low)), max(0.0, min(above, high - mean))
    ends = None if below == above else (max(mean - below, low), min(mean + above, high))
    return {"mean": mean, "margin": max(below, above), "_ends": ends}


def _corrected_error(values: Array, test_ratio: float) -> tuple[float, int]:
    """The standard error of the mean of the values that are not NaN, and its degrees of freedom."""
    defined = values[~np.isnan(values)]
    if len(defined) < 2 or not np.isfinite(defined).all():
        return math.nan, 1
    spread = math.hypot(*(defined - defined.mean())) / math.sqrt(len(defined) - 1)
    return spread * math.sqrt(1 / len(defined) + test_ratio), len(defined) - 1


def _is_bounded(measure: Measure) -> bool:
    return all(map(math.isfinite, measure.range))


def _on_log_scale(margin: float, loss: float) -> float:
    """The worse side of a loss's bar. Losses are skewed: a sample seldom holds the largest errors.

    It is at most doubled, since with two or three folds the exponent can be anything.
    """
    return min(2 * margin, loss * math.expm1(margin / loss)) if loss > margin / 2 else 2 * margin


def _wilson(share: float, count: float, z: float) -> tuple[float, float]:
    """Wilson's interval for a share of ``count`` rows."""
    share, pull = min(max(share, 0), 1), z**2 / count
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def _count(study: Study, rows: Array, by_group: bool) -> float:
    """How many equally weighted rows, or groups, would be as informative as these (Kish)."""
    rows = np.flatnonzero(np.bincount(rows))
    weights = np.ones(len(rows)) if study.weights is None else study.weights[rows]
    if by_group and study.group_codes is not None:
        weights = np.bincount(study.group_codes[rows], weights)
    if not weights.any():
        return 1.0
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _effective_count(measure: Measure, pooled: Answers, by_group: bool) -> float:
    """The number of rows of which a share would vary as this bounded metric does.

    Folds that differ show how alike the rows of a group are. Folds that tie do not, and then only
    groups count.
    """
    study, rows, name = measure.study, pooled.rows, measure.function_name
    average = measure.options.get("average", "binary")
    is_of_all_rows = name.endswith(("_loss", "accuracy_score")) and "balanced" not in name
    if study.classes is None or is_of_all_rows or average in ("micro", "weighted"):
        return _count(study, rows, by_group)
    positive = measure.options.get("pos_label")
    if positive is not None and average == "binary":
        actual = study.y[rows] == positive
        flagged = pooled.by_method.get("predict", study.y[rows]) == positive
        parts = {
            "precision_score": [flagged],
            "specificity_score": [~actual],
            "f1_score": [actual, flagged],
        }
        # Each row once, however often it was tested.
        once = np.diff(rows, prepend=-1) > 0
        return sum(_count(study, rows[part & once], by_group) for part in parts.get(name, [actual]))
    by_class = split_by(study.codes[rows], rows)
    counts = np.array([_count(study, each, by_group) for each in by_class if len(each)])
    if name == "roc_auc_score" and len(counts) == 2:
        # By Hanley and McNeil's variance near 1, where the spread of a few folds says least.
        return 2 * float(counts.min())
    return float(len(counts) ** 2 / (1 / counts).sum())


def _jackknife(measure: Measure, answers: Answers, rival: Answers | None = None) -> float:
    """The standard error of a score, less a rival's, from leaving out blocks of rows or groups."""
    groups = measure.study.group_codes
    units = answers.rows if groups is None else groups[answers.rows]
    distinct, places = np.unique(units, return_inverse=True)
    blocks = np.random.default_rng(0).permutation(len(distinct))[places] % _JACKKNIFE_BLOCKS
    figures = np.empty(blocks.max() + 1)
    for block in range(len(figures)):
        kept = blocks != block
        less = 0.0 if rival is None else measure.quietly(rival.part(kept))
        figures[block] = measure.quietly(answers.part(kept)) - less
    figures = figures[np.isfinite(figures)]
    if len(figures) < 2:
        return 0.0
    return math.hypot(*(figures - figures.mean())) * math.sqrt(1 - 1 / len(figures))
