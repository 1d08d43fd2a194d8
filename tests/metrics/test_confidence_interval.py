import numpy as np
import pytest
from scipy import stats

from brisklearn import metrics
from brisklearn.exceptions import DataWarning, UndefinedMetricWarning
from brisklearn.metrics import confidence_interval


def noisy_labels(rng, n):
    true = rng.random(n) < 0.3
    return true, true ^ (rng.random(n) < 0.15)


def shifted_scores(rng, n):
    true = rng.random(n) < 0.3
    return true, rng.normal(1.5 * true)


def noisy_numbers(rng, n):
    true = rng.normal(size=n)
    return true, true + rng.normal(size=n)


def coverage(metric, draw, truth, n_rows, n_trials, n_resamples):
    rng = np.random.default_rng(0)
    intervals = (
        confidence_interval(metric, *draw(rng, n_rows), n_resamples=n_resamples, random_state=seed)
        for seed in range(n_trials)
    )
    return np.mean([interval.lower <= truth <= interval.upper for interval in intervals])


@pytest.mark.reference
@pytest.mark.parametrize(
    ("metric", "draw", "truth"),
    [
        (metrics.accuracy_score, noisy_labels, 0.85),
        (metrics.f1_score, noisy_labels, 2 * 0.3 * 0.85 / (2 * 0.3 * 0.85 + 0.15)),
        (metrics.roc_auc_score, shifted_scores, stats.norm.cdf(1.5 / np.sqrt(2))),
        (metrics.mean_squared_error, noisy_numbers, 1),
    ],
    ids=["accuracy", "f1", "roc_auc", "squared_error"],
)
def test_intervals_cover_about_95_percent(metric, draw, truth):
    covered = coverage(metric, draw, truth, n_rows=100, n_trials=300, n_resamples=400)
    print(f"{metric.__name__}: {covered:.3f}")
    assert 0.915 <= covered <= 0.985  # Three standard errors of 300 trials are 0.038.


def test_matches_scipy_on_a_skewed_metric():
    true, predicted = noisy_numbers(np.random.default_rng(0), 40)
    interval = confidence_interval(
        metrics.mean_squared_error, true, predicted, level=0.9, n_resamples=10_000
    )
    expected = stats.bootstrap(
        [(true - predicted) ** 2], np.mean, confidence_level=0.9, n_resamples=100_000, rng=0
    )
    assert (interval.lower, interval.upper) == pytest.approx(
        expected.confidence_interval, rel=0.015
    )
    assert interval.estimate == metrics.mean_squared_error(true, predicted)


def test_the_seed_decides_the_result():
    data = noisy_numbers(np.random.default_rng(0), 30)
    first, again, other = (
        confidence_interval(metrics.r2_score, *data, n_resamples=50, **seed)
        for seed in ({}, {}, {"random_state": 1})
    )
    assert first == again != other


def test_weights_and_options_reach_every_resample():
    true, predicted = ["ill"] * 60, ["ill"] * 30 + ["well"] * 30
    interval = confidence_interval(
        metrics.recall_score,
        true,
        predicted,
        sample_weight=[9] * 30 + [1] * 30,
        pos_label="ill",
        n_resamples=200,
    )
    assert 0.8 < interval.lower < interval.estimate == 0.9 < interval.upper < 0.96


def test_resamples_without_the_rare_class_are_reported():
    true = np.isin(np.arange(40), [20, 35])
    with pytest.warns(UndefinedMetricWarning, match=r"undefined on \d+ of 200") as caught:
        interval = confidence_interval(metrics.roc_auc_score, true, range(40), n_resamples=200)
    assert len(caught) == 1
    assert interval.lower < interval.estimate < interval.upper


def test_a_perfect_score_is_not_certainty():
    with pytest.warns(DataWarning, match="no width"):
        confidence_interval(metrics.accuracy_score, [0, 1, 1], [0, 1, 1], n_resamples=20)


@pytest.mark.parametrize(
    ("metric", "true", "options", "message"),
    [
        ("f1", [0, 1], {}, "must be a function"),
        (metrics.f1_score, [0, 1, 1], {}, "Inconsistent"),
        (metrics.f1_score, [0, 1], {"level": 95}, "level"),
        (metrics.f1_score, [0, 1], {"average": None}, "one number"),
    ],
)
def test_bad_arguments(metric, true, options, message):
    with pytest.raises(ValueError, match=message):
        confidence_interval(metric, true, [0, 1], **options)
