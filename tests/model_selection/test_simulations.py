"""The statistical claims, tried on many data sets drawn from a known source."""

import numpy as np
import pytest

from brisklearn import metrics
from brisklearn.linear_model import LinearRegression, LogisticRegression
from brisklearn.model_selection import GridSearchCV, compare, evaluate
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

pytestmark = [
    pytest.mark.reference,
    pytest.mark.filterwarnings("ignore::brisklearn.exceptions.UndefinedMetricWarning"),
]


@pytest.mark.parametrize(
    ("model", "metric"),
    [(KNeighborsClassifier(1), "accuracy"), (KNeighborsRegressor(10), "mean_absolute_error")],
)
def test_error_bars_cover_the_expected_score(model, metric):
    rng = np.random.default_rng(0)

    def draw(n_rows):
        X = rng.normal(size=(n_rows, 5))
        y = X[:, 0] + rng.normal(size=n_rows)
        return X, (y > 0 if metric == "accuracy" else y)

    def fresh_score():
        X, y = draw(500)
        predicted = model.fit(*draw(80)).predict(X)
        return np.mean(predicted == y if metric == "accuracy" else abs(predicted - y))

    expected = np.mean([fresh_score() for _ in range(500)])
    bars = [evaluate(model, *draw(100), scoring=metric).metrics[metric] for _ in range(400)]
    coverage = np.mean([bar.lower <= expected <= bar.upper for bar in bars])
    print(f"{metric}: coverage {coverage:.3f}")
    assert 0.93 <= coverage <= 0.99


def two_clusters(share, gap):
    def draw(rng, n_rows):
        y = np.arange(n_rows) < share * n_rows
        return rng.normal(gap * y)[:, None], y

    return draw


def skewed_noise(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    return X, 2 * X[:, 0] + rng.lognormal(size=n_rows)


@pytest.mark.parametrize(
    ("model", "draw", "name", "scorer", "least"),
    [
        (LogisticRegression(), two_clusters(0.5, 4.6), "accuracy", "accuracy", 0.93),
        (LogisticRegression(), two_clusters(0.1, 3), "recall", "recall", 0.93),
        (LogisticRegression(), two_clusters(0.1, 3), "roc_auc", "roc_auc", 0.93),
        (LinearRegression(), skewed_noise, "mean_squared_error", "neg_mean_squared_error", 0.85),
    ],
)
def test_error_bars_cover_in_hard_cases(model, draw, name, scorer, least):
    rng, score = np.random.default_rng(0), metrics.get_scorer(scorer)
    fresh = [score(model.fit(*draw(rng, 80)), *draw(rng, 5000)) for _ in range(200)]
    bars = [evaluate(model, *draw(rng, 100), scoring=name).metrics[name] for _ in range(400)]
    coverage = np.mean([bar.lower <= abs(np.mean(fresh)) <= bar.upper for bar in bars])
    print(f"{name} of {abs(np.mean(fresh)):.2f}: coverage {coverage:.3f}")
    assert coverage >= least


def test_compare_seldom_separates_any_of_many_equal_models():
    rng = np.random.default_rng(0)
    models = {str(k): KNeighborsClassifier(k) for k in (1, 3, 7, 15, 31)}
    results = (
        compare(models, rng.normal(size=(100, 5)), rng.random(100) < 0.5) for _ in range(200)
    )
    rate = np.mean([min(d.p_value for d in each.differences.values()) < 0.05 for each in results])
    print(f"false alarms among five {rate:.3f}")
    assert rate <= 0.06


def test_compare_seldom_separates_models_that_are_equally_good():
    rng = np.random.default_rng(0)
    # On noise every model has an accuracy of one half.
    models = {"near": KNeighborsClassifier(1), "far": KNeighborsClassifier(15)}
    results = (
        compare(models, rng.normal(size=(100, 5)), rng.random(100) < 0.5) for _ in range(400)
    )
    rate = np.mean([result.differences["near", "far"].p_value < 0.05 for result in results])
    print(f"false alarms {rate:.3f}")
    assert 0.01 <= rate <= 0.07


def test_a_nested_search_scores_at_chance_on_noise():
    rng = np.random.default_rng(0)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 9, 15, 25]}, cv=3)
    nested, flattering = [], []
    for _ in range(60):
        X, y = rng.normal(size=(60, 5)), rng.random(60) < 0.5
        nested.append(evaluate(search, X, y, scoring="accuracy").metrics["accuracy"].mean)
        flattering.append(search.fit(X, y).best_score_)
    print(f"nested {np.mean(nested):.3f}, best_score_ {np.mean(flattering):.3f}")
    assert np.mean(nested) == pytest.approx(0.5, abs=0.03)
    assert np.mean(flattering) > np.mean(nested) + 0.04
