"""The statistical claims, tried on many data sets drawn from a known source."""

import numpy as np
import pytest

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
