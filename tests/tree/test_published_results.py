"""Trees and forests on real data, against published figures."""

import numpy as np
import pandas as pd
import pytest

from brisklearn.ensemble import RandomForestClassifier, RandomForestRegressor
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
