"""Exported trees reach the same leaves."""

import numpy as np
import pandas as pd
import pytest

from brisklearn import clone, ensemble, tree
from brisklearn.compose import ColumnTransformer
from brisklearn.impute import SimpleImputer
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TableEncoder
from export.sessions import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")


def name_of(model):
    return f"{type(model).__name__}-{getattr(model, 'loss', '')}"


def table(seed, n_rows=2000):
    """Every kind of column, with gaps, and a positive target. Seed 1 has unseen categories."""
    rng = np.random.default_rng(seed)
    shop, colour = rng.integers(300 + 9 * seed, size=n_rows), rng.integers(4 + seed, size=n_rows)
    hours = rng.integers(20_000, size=n_rows)
    X = pd.DataFrame(
        {
            "shop": [f"shop {each}" for each in shop],
            "colour": np.array(["None", "", "grün", "NA", "new"])[colour],
            "grade": pd.Categorical(rng.integers(5 + seed, size=n_rows) / 10),
            "stamp": 1.7e9 + rng.integers(10, size=n_rows) + seed / 2,
            "narrow": rng.normal(size=n_rows).astype(np.float32),
            "when": pd.Timestamp("1969-06-01", tz="Asia/Tokyo") + pd.to_timedelta(hours, "h"),
            "wait": pd.to_timedelta(rng.integers(99, size=n_rows), "ms"),
            "flag": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "blank": np.nan,
        }
    )
    y = shop % 3 * 2 + colour % 2 + (X.stamp - 1.7e9) / 5 + X.narrow**2 + hours / 1e4 + 0.1
    return X.mask(rng.random(X.shape) < 0.05), y.to_numpy()


X, Y = table(0)
LATER = table(1)[0].assign(blank=1.0)


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(3),
        ensemble.ExtraTreesRegressor(3),
        ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"),
        *(
            ensemble.HistGradientBoostingRegressor(loss, max_iter=5, quantile=0.3)
            for loss in ("squared_error", "quantile", "poisson", "gamma")
        ),
    ],
    ids=name_of,
)
def test_regressors_on_a_raw_table(model):
    assert_agrees(clone(model).set_params(random_state=0).fit(X, Y), LATER, within=1e-11)


@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced"),
        ensemble.RandomForestClassifier(4),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2),
    ],
    ids=name_of,
)
def test_classifiers_on_a_raw_table(model, n_classes):
    labels = pd.qcut(Y, n_classes).astype(str)
    model = clone(model).set_params(random_state=0).fit(X, labels)
    assert_agrees(model, LATER)
    if isinstance(model, ensemble.HistGradientBoostingClassifier):
        assert model._category_means[0].any()


def test_an_oblique_tree():
    columns = ["colour", "stamp", "narrow", "when"]
    model = tree.ObliqueTreeClassifier(max_depth=4, random_state=0).fit(X[columns], Y > 5)
    assert len(model.centers_)
    assert_agrees(model, LATER[columns])


def test_exponential_loss():
    model = ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=3)
    assert_agrees(model.fit(X, Y > 5), LATER)


@pytest.mark.parametrize("n_runs", [1, 15, 16, 17, 32, 33, 200])
def test_every_category_of_a_long_set(n_runs):
    codes = np.arange(3 * n_runs + 1)
    words = pd.DataFrame({"word": [f"{code:04}" for code in codes] + ["unseen", None]})
    model = tree.DecisionTreeRegressor(max_depth=1).fit(words[:-2], codes % 3 == 1)
    assert len(model.tree_.categories) == n_runs
    assert_agrees(model, words)


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1.7e9, 200), (0, 1e-9), (0, 1e30)])
def test_values_beside_thresholds(fitted, offset, scale):
    rng = np.random.default_rng(0)
    rows = (offset + scale * rng.normal(size=(50, 1))).astype(fitted)
    model = tree.DecisionTreeRegressor().fit(rows, rng.permutation(50))
    for dtype in (np.float32, np.float64):
        cuts = model.tree_.threshold[model.tree_.feature == 0].astype(dtype)
        near = np.hstack([np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf)])[:, None]
        assert_agrees(model, near, near, within=1e-15)
        assert_agrees(model, near, within=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(), StandardScaler()],
        [MinMaxScaler((-1, 2), clip=True), StandardScaler()],
        [SimpleImputer(add_indicator=True), MinMaxScaler()],
        [TableEncoder()],
        [ColumnTransformer([("words", OneHotEncoder(), ["word"])], remainder=StandardScaler())],
    ],
    ids=["one", "twice", "clipped", "imputed", "table", "columns"],
)
def test_values_on_thresholds_behind_scalers(steps, width, dtype):
    rng = np.random.default_rng(0)
    even, odd = (
        pd.DataFrame((2 * rng.integers(60, size=(200, width)) + shift).astype(dtype) / 10)
        .add_prefix("x")
        .mask(rng.random((200, width)) < 0.05)
        for shift in (0, 1)
    )
    if isinstance(steps[0], ColumnTransformer):
        even["word"] = odd["word"] = "same"
    model = make_pipeline(*map(clone, steps), tree.DecisionTreeRegressor(random_state=0))
    assert_agrees(model.fit(even, rng.permutation(200)), odd, even, within=1e-12)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-200), (0, 1e150), (0, 1e306)])
def test_targets_keep_their_digits(offset, scale):
    rows = np.random.default_rng(0).uniform(1, 9, (60, 2))
    model = ensemble.RandomForestRegressor(50, random_state=0)
    assert_agrees(model.fit(rows, offset + scale * rows[:, 0]), rows, within=1e-11)


@pytest.mark.parametrize("target", [0.0, 2.5])
def test_trees_without_splits(target):
    rows = np.arange(6.0)[:, None]
    for model in (tree.DecisionTreeRegressor(), ensemble.HistGradientBoostingRegressor(max_iter=2)):
        assert_agrees(model.fit(rows, np.full(6, target)), rows)
    assert_agrees(tree.DecisionTreeClassifier().fit(rows, ["only"] * 6), rows)


def test_several_targets():
    model = ensemble.RandomForestRegressor(3, random_state=0)
    assert_agrees(model.fit(X, np.column_stack([Y, -1e9 * Y])), LATER)


def test_early_stopping_keeps_the_best_rounds():
    noise = np.random.default_rng(0).normal(size=len(Y))
    model = ensemble.HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    assert model.fit(X, noise).best_iteration_ < model.n_iter_
    assert_agrees(model, LATER)
