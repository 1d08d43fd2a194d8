"""Trees and forests on real data, against published figures."""

import numpy as np
import pandas as pd
import pytest

from brisklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from brisklearn.metrics import log_loss
from brisklearn.model_selection import GridSearchCV, train_test_split
from brisklearn.tree import DecisionTreeClassifier, ObliqueTreeClassifier
from reference_data import adult, fashion_mnist, reference_file

pytestmark = pytest.mark.reference


# Xiao, Rasul and Vollgraf (2017) give 0.798 and 0.873. Their scaling changes no split.
@pytest.mark.parametrize(
    ("model", "least"),
    [
        (DecisionTreeClassifier(max_depth=10, random_state=0), 0.793),
        (RandomForestClassifier(random_state=0), 0.868),
    ],
    ids=["tree", "forest"],
)
def test_fashion_mnist(model, least):
    X_train, y_train, X_test, y_test = fashion_mnist()
    accuracy = model.fit(X_train, y_train).score(X_test, y_test)
    print(f"Fashion-MNIST, {model}: {accuracy:.4f}")
    assert accuracy >= least


def test_adult_as_it_is_with_a_tree_pruned_by_cross_validation():
    X_train, y_train, X_test, y_test = adult()
    assert X_train.isna().any(axis=None)
    grid = {"ccp_alpha": np.geomspace(1e-5, 1e-2, 13)}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid).fit(X_train, y_train)
    error = 1 - search.score(X_test, y_test)
    print(f"Adult: error {error:.2%} with {search.best_estimator_.get_n_leaves()} leaves")
    assert error <= 0.143


def test_california_housing_intervals():
    table = pd.read_csv(reference_file("california-housing.csv.gz"))
    y = table.pop("median_house_value")
    X_train, X_test, y_train, y_test = train_test_split(table, y, random_state=0)
    forest = RandomForestRegressor(random_state=0).fit(X_train, y_train)
    lower, upper = forest.predict_interval(X_test, level=0.9)
    coverage, width = y_test.between(lower, upper).mean(), np.mean(upper - lower)
    print(f"California: {coverage:.1%} covered at a width of {width:,.0f}")
    assert 0.87 <= coverage <= 0.95
    assert width < 170_000


def test_random_identifiers_do_a_forest_no_harm():
    table = pd.read_csv(reference_file("california-housing.csv.gz")).sample(frac=1, random_state=0)
    y = table.pop("median_house_value")
    codes = pd.Categorical(np.random.default_rng(0).integers(600, size=len(table)))
    errors = []
    for X in (table, table.assign(id=codes)):
        forest = RandomForestRegressor(random_state=0).fit(X[:2000], y[:2000])
        errors.append(np.sqrt(np.mean((forest.predict(X[2000:]) - y[2000:]) ** 2)))
    print(f"California: RMSE {errors[0]:,.0f}, and {errors[1]:,.0f} with identifiers")
    assert errors[1] < 1.05 * errors[0]


def test_tail_numbers_do_a_forest_no_harm():
    table = pd.read_csv(reference_file("flights.csv.gz")).dropna(subset="arr_delay")
    table = table.sample(frac=1, random_state=0)
    y = table.arr_delay > 15
    known = ["month", "day", "sched_dep_time", "carrier", "origin", "dest", "distance"]
    losses = []
    for X in (table[known], table[[*known, "tailnum"]]):
        forest = RandomForestClassifier(random_state=0).fit(X[:30_000], y[:30_000])
        losses.append(log_loss(y[30_000:], forest.predict_proba(X[30_000:])))
    print(f"Flights: log loss {losses[0]:.3f}, and {losses[1]:.3f} with tailnum")
    assert losses[1] < 1.01 * losses[0]


def test_planes_help_on_letter_recognition():
    table = pd.read_csv(reference_file("letter-recognition.csv.gz"), header=None)[-20_000:]
    y = table.pop(0)
    oblique, ordinary = (
        kind(random_state=0).fit(table[:16_000], y[:16_000])
        for kind in (ObliqueTreeClassifier, DecisionTreeClassifier)
    )
    scores = [model.score(table[16_000:], y[16_000:]) for model in (oblique, ordinary)]
    print(f"Letters: {scores} with {oblique.get_n_leaves()} and {ordinary.get_n_leaves()} leaves")
    assert scores[0] > scores[1] + 0.01
    assert oblique.get_n_leaves() < ordinary.get_n_leaves() / 2
