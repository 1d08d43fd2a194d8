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


def nearly_perfect(rng, n):
    true = np.arange(n) % 2 == 0
    return true, true ^ (rng.random(n) < 0.03)


def few_positives(rng, n):
    true = np.arange(n) < 6
    return true, rng.normal(1.5 * true)


def skewed_errors(rng, n):
    return np.zeros(n), rng.exponential(size=n)


HARD_CASES = {
    "accuracy of 97%, 30 rows": (metrics.accuracy_score, nearly_perfect, 0.97, 30),
    "recall of 97%, 10 positives": (metrics.recall_score, nearly_perfect, 0.97, 20),
    "ROC AUC, 6 positives": (
        metrics.roc_auc_score,
        few_positives,
        stats.norm.cdf(1.5 / 2**0.5),
        150,
    ),
    "squared error, 20 rows": (metrics.mean_squared_error, noisy_numbers, 1, 20),
    "squared error, skewed, 50 rows": (metrics.mean_squared_error, skewed_errors, 2, 50),
}


@pytest.mark.reference
@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("case", HARD_CASES)
def test_intervals_cover_in_hard_cases(case):
    covered = coverage(*HARD_CASES[case], n_trials=300, n_resamples=400)
    print(f"{case}: {covered:.3f}")
    assert covered >= 0.915


def test_a_share_is_covered_whatever_its_true_value():
    def share(true, predicted):
        return np.count_nonzero(true == predicted) / len(true)

    true, counts = np.arange(20) % 2, np.arange(21)
    bars = [confidence_interval(share, true, true ^ (counts[:20] >= k)) for k in counts]
    for value in np.linspace(0.01, 0.99, 50):
        holds = [bar.lower <= value <= bar.upper for bar in bars]
        assert stats.binom.pmf(counts, 20, value)[holds].sum() > 0.93


def test_skewed_errors_are_covered():
    def squared(true, predicted):
        return np.square(true - predicted).mean()

    assert coverage(squared, skewed_errors, 2, n_rows=30, n_trials=150, n_resamples=200) > 0.88


def test_matches_scipy_on_a_large_sample():
    true, predicted = noisy_numbers(np.random.default_rng(0), 2000)
    interval = confidence_interval(metrics.mean_squared_error, true, predicted, level=0.9)
    expected = stats.bootstrap(
        [(true - predicted) ** 2], np.mean, confidence_level=0.9, n_resamples=3000, rng=0
    )
    assert (interval.lower, interval.upper) == pytest.approx(expected.confidence_interval, rel=0.01)
    assert interval.estimate == metrics.mean_squared_error(true, predicted)


def test_a_light_class_is_not_judged_by_the_weights_of_a_heavy_one():
    true = np.arange(200) < 100
    options = {"sample_weight": np.where(true, 1, 1000), "n_resamples": 400}
    assert 0.95 < confidence_interval(metrics.recall_score, true, true, **options).lower < 1


WORDS = np.array(["cat", "dog", "eel"] * 10)
CHANCES = 0.1 + 0.7 * np.tile(np.eye(3), (10, 1))


@pytest.mark.parametrize(
    ("metric", "true", "predicted", "options"),
    [
        (metrics.accuracy_score, WORDS, WORDS.astype(object), {}),
        (metrics.accuracy_score, WORDS[:, None], WORDS, {}),
        (metrics.f1_score, WORDS, WORDS, {"average": "macro"}),
        (metrics.f1_score, CHANCES > 0.5, CHANCES > 0.5, {"average": "micro"}),
        (metrics.roc_auc_score, WORDS, CHANCES, {"multi_class": "ovr"}),
        (metrics.roc_auc_score, WORDS == "cat", CHANCES[:, 0], {}),
        (metrics.adjusted_rand_score, WORDS, np.arange(30) % 3, {}),
    ],
)
def test_a_perfect_score_is_not_certainty(metric, true, predicted, options):
    interval = confidence_interval(metric, true, predicted, n_resamples=200, **options)
    assert 0.6 < interval.lower < interval.estimate == interval.upper == 1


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


def test_numbers_without_any_error_give_no_width():
    with pytest.warns(DataWarning, match="no width"):
        confidence_interval(metrics.mean_absolute_error, [0, 1, 1], [0, 1, 1], n_resamples=20)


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
