"""The metrics that scikit-learn lacks, against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from sklearn.metrics import multilabel_confusion_matrix

from brisklearn import metrics

seeds = st.integers(0, 2**32 - 1)


def tied_scores(seed, n=25):
    rng = np.random.default_rng(seed)
    true = np.append([0, 1], rng.integers(0, 2, n - 2))
    return true, np.round(rng.normal(true, 1.0) * 2), rng.integers(1, 4, n)


def counts_by_threshold(true, scores, weights):
    for threshold in sorted(set(scores), reverse=True):
        flagged = weights * (scores >= threshold)
        yield threshold, flagged[true == 1].sum(), flagged[true == 0].sum()


@given(seeds)
def test_interpolated_area_is_the_integral_of_precision(seed):
    true, scores, weights = tied_scores(seed)
    points = np.array([(0, 0, 0), *counts_by_threshold(true, scores, weights)])[:, 1:]

    def precision(share, start, end):
        hits, alarms = start + share * (end - start)
        return hits / (hits + alarms)

    area = sum(
        (end[0] - start[0]) * quad(precision, 0, 1, (start, end))[0]
        for start, end in itertools.pairwise(points)
    )
    score = metrics.interpolated_pr_auc_score(true, scores, sample_weight=weights)
    assert score == pytest.approx(area / points[-1, 0], abs=1e-10)


def test_straight_lines_flatter_a_rare_class_and_interpolation_does_not():
    true = np.repeat([1, 1, 0], [10, 490, 50_000])
    scores = np.arange(len(true)) < 10
    precision, recall, _ = metrics.precision_recall_curve(true, scores)
    assert metrics.auc(recall, precision) > 0.5
    assert 0.03 < metrics.interpolated_pr_auc_score(true, scores) < 0.035


@given(seeds, st.sampled_from([None, 0, 0.2, 0.5]), st.sampled_from([0, 0.6, 0.75, 1]))
def test_threshold_has_the_best_recall_within_the_limits(seed, rate, precision):
    true, scores, weights = tied_scores(seed)
    allowed = [
        (hits, threshold)
        for threshold, hits, alarms in counts_by_threshold(true, scores, weights)
        if hits
        and hits / (hits + alarms) >= precision
        and (rate is None or alarms / weights[true == 0].sum() <= rate)
    ]
    options = {"false_alarm_rate": rate, "precision": precision, "sample_weight": weights / 10}
    words = np.array(["well", "ill"])[true]
    if allowed:
        assert metrics.threshold_for(words, scores, pos_label="ill", **options) == max(allowed)[1]
    else:
        with pytest.raises(ValueError, match="No threshold"):
            metrics.threshold_for(true, scores, **options)


@given(seeds, st.sampled_from([(30,), (30, 3)]))
def test_specificity_by_class(seed, shape):
    rng = np.random.default_rng(seed)
    true, predicted = rng.integers(0, 2 if len(shape) == 2 else 3, (2, *shape))
    for weights in (None, rng.random(30)):
        tables = multilabel_confusion_matrix(true, predicted, sample_weight=weights)
        quiet, alarms = tables[:, 0].T
        for average, expected in [
            (None, quiet / (quiet + alarms)),
            ("micro", quiet.sum() / (quiet + alarms).sum()),
        ]:
            score = metrics.specificity_score(
                true, predicted, average=average, sample_weight=weights
            )
            np.testing.assert_allclose(score, expected, atol=1e-12)


def test_interval_coverage():
    true, lower, upper = [1, 2, 3, 4], [1, -np.inf, 3.5, 0], [1, 0, 9, np.inf]
    assert metrics.interval_coverage(true, lower, upper) == 0.5
    assert metrics.interval_coverage(true, lower, upper, sample_weight=[3, 1, 1, 3]) == 0.75
    assert metrics.interval_coverage([[1, 5], [1, 1]], np.zeros((2, 2)), np.ones((2, 2))) == 0.75


def test_weighted_mutual_information_repeats_rows():
    first, second, weights = np.random.default_rng(0).integers(0, 4, (3, 60))
    repeated = metrics.mutual_info_score(first.repeat(weights), second.repeat(weights))
    assert metrics.mutual_info_score(first, second, sample_weight=weights) == pytest.approx(
        repeated
    )


def test_report_shows_the_majority_class_with_enough_digits():
    true = ["ok"] * 9990 + ["fraud"] * 10
    report = metrics.classification_report(true, ["ok"] * 9998 + ["fraud"] * 2)
    assert "Accuracy is 0.9992; always predicting the majority class, 'ok', gives 0.9990" in report


def test_report_weighs_the_majority_class_and_uses_its_name():
    report = metrics.classification_report(
        [0, 0, 1], [0, 1, 1], sample_weight=[1, 1, 6], target_names=["no", "yes"]
    )
    assert "'yes', gives 0.75" in report
