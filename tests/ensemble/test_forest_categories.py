"""Forests on a column of many categories."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import ensemble
from brisklearn.tree import DecisionTreeRegressor

N_TRAIN = 2400
each_forest = pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
each_task = pytest.mark.parametrize("n_classes", [0, 2, 4])


def table(n_classes, codes, effect):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(len(codes), 4)), columns=list("abcd"))
    y = X.a + np.sin(2 * X.b) + effect * rng.normal(size=codes.max() + 1)[codes]
    y = y.to_numpy() + rng.normal(0, 0.5, len(y))
    X["id"] = np.char.add("id ", codes.astype(str))
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y


def held_out_loss(family, X, y, **params):
    kind = getattr(ensemble, family + ("Regressor" if y.dtype.kind == "f" else "Classifier"))
    model = kind(30, random_state=0, **params).fit(X[:N_TRAIN], y[:N_TRAIN])
    X, y = X[N_TRAIN:], y[N_TRAIN:]
    if y.dtype.kind == "f":
        return np.sqrt(np.mean((model.predict(X) - y) ** 2))
    return -np.log(model.predict_proba(X)[np.arange(len(y)), y].clip(0.01)).mean()


def loss_ratio(family, X, y, **params):
    without = held_out_loss(family, X.drop(columns="id"), y, **params)
    return held_out_loss(family, X, y, **params) / without


def identifiers():
    return np.random.default_rng(1).integers(600, size=2 * N_TRAIN)


@each_forest
@each_task
def test_random_identifiers_do_no_harm(family, n_classes):
    assert loss_ratio(family, *table(n_classes, identifiers(), 0)) < 1.05


@each_forest
@each_task
def test_categories_of_six_rows_are_used(family, n_classes):
    assert loss_ratio(family, *table(n_classes, np.arange(2 * N_TRAIN) % 400, 1.5)) < 0.8


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
@pytest.mark.parametrize(("effect", "most"), [(0, 1.05), (1.5, 0.75)])
def test_other_criteria_tell_noise_from_signal(criterion, effect, most):
    X, y = table(0, np.arange(2 * N_TRAIN) % 400, effect)
    params = {"criterion": criterion, "min_samples_leaf": 3, "max_features": 3}
    assert loss_ratio("RandomForest", X, y + 20, **params) < most


@each_forest
def test_identifiers_do_not_raise_the_number_of_columns_drawn(family):
    X, y = table(2, identifiers(), 0)
    model = getattr(ensemble, family + "Classifier")(150, max_depth=1, random_state=0)
    roots = [member.tree_.feature[0] for member in model.fit(X.drop(columns="d"), y)]
    # With two columns drawn of three, the useless one would hardly ever win.
    assert np.bincount(roots, minlength=4) / 150 == pytest.approx([1 / 3] * 3 + [0], abs=0.1)


def test_many_classes_that_the_category_decides():
    codes = np.arange(600) % 100
    X = pd.DataFrame({"id": pd.Categorical(codes)})
    assert ensemble.RandomForestClassifier(20, random_state=0).fit(X, codes).score(X, codes) > 0.97


@pytest.mark.parametrize("effect", [0, 1])
def test_the_out_of_bag_score_is_the_held_out_score(effect):
    X, y = table(0, identifiers(), effect)
    model = ensemble.RandomForestRegressor(50, oob_score=True, random_state=0)
    model.fit(X[:N_TRAIN], y[:N_TRAIN])
    assert model.oob_score_ == pytest.approx(model.score(X[N_TRAIN:], y[N_TRAIN:]), abs=0.04)


@each_forest
def test_gaps_weights_and_threads(family):
    X, y = table(0, identifiers(), 1)
    X.loc[::10, "id"] = None
    y[::10] += 10
    weights = np.random.default_rng(2).lognormal(size=len(y))
    kind = getattr(ensemble, family + "Regressor")
    first, second = (
        kind(2, max_features=2, random_state=0, n_jobs=n).fit(X, y, weights).predict(X)
        for n in (1, 3)
    )
    np.testing.assert_array_equal(first, second)
    assert first[::10].mean() == pytest.approx(y[::10].mean(), abs=0.5)


def test_few_categories_are_split_as_in_a_lone_tree():
    X, y = table(0, identifiers() % 16, 0)
    forest = ensemble.RandomForestRegressor(1, bootstrap=False, random_state=0).fit(X, y)
    alone = DecisionTreeRegressor(random_state=forest[0].random_state).fit(X, y)
    np.testing.assert_array_equal(forest[0].tree_.threshold, alone.tree_.threshold)
