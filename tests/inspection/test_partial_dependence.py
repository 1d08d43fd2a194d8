"""Partial dependence, against scikit-learn and against setting a column by hand."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import inspection as theirs
from sklearn.ensemble import RandomForestRegressor as TheirForest

from brisklearn import ensemble
from brisklearn.cluster import KMeans
from brisklearn.exceptions import NotFittedError
from brisklearn.export import to_sklearn
from brisklearn.inspection import partial_dependence
from brisklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from brisklearn.svm import LinearSVC
from brisklearn.tree import DecisionTreeClassifier
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(200, 2)), rng.integers(4, size=200)])
Y = X[:, 0] * X[:, 2] + np.sin(3 * X[:, 1])
THREE = np.digitize(Y, [-0.5, 0.5])
MODELS = {
    "linear": (LinearRegression(), np.column_stack([Y, X[:, 1]])),
    "logistic": (LogisticRegression(), Y > 0),
    "scores": (LinearSVC(), THREE),
    "tree": (DecisionTreeClassifier(max_depth=4), THREE),
    "forest": (ensemble.RandomForestRegressor(8, max_depth=3), np.column_stack([Y, -Y])),
    "two classes": (ensemble.RandomForestClassifier(8, max_depth=2), Y > 0),
    "boosting": (ensemble.HistGradientBoostingRegressor(max_iter=20, max_depth=2), Y),
    "poisson": (ensemble.HistGradientBoostingRegressor("poisson", max_iter=9), Y**2),
    "boosted classes": (ensemble.HistGradientBoostingClassifier(max_iter=9, max_depth=2), THREE),
    "exact boosting": (ensemble.GradientBoostingClassifier(n_estimators=9), Y > 0),
    "theirs": (TheirForest(2), Y),
}


@pytest.mark.parametrize("features", [[0], [2, 1]], ids=["one", "pair"])
@pytest.mark.parametrize("name", MODELS)
def test_results_are_scikit_learns(name, features):
    model, y = MODELS[name]
    options = {"kind": "both", "grid_resolution": 12, "sample_weight": np.arange(200) % 3}
    expected = theirs.partial_dependence(model.fit(X, y), X, features, **options)
    found = partial_dependence(model, X, features, **options)
    for key in "average", "individual":
        assert_allclose(found[key], expected[key], atol=1e-12, strict=True)
    for ours, its in zip(found.grid_values, expected.grid_values, strict=True):
        assert_allclose(ours, its, strict=True)


@pytest.mark.parametrize("features", [[1], [0, 2]], ids=["one", "pair"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ensemble.RandomForestRegressor(4, random_state=0), Y),
        (ensemble.HistGradientBoostingRegressor(max_iter=9), Y),
        (ensemble.GradientBoostingClassifier(n_estimators=5), THREE),
    ],
    ids=["forest", "boosting", "exact boosting"],
)
def test_recursion_is_scikit_learns(model, y, features):
    options = {"method": "recursion", "grid_resolution": 9}
    expected = theirs.partial_dependence(to_sklearn(model.fit(X, y)), X, features, **options)
    assert_allclose(partial_dependence(model, X, features, **options).average, expected.average)


TABLE = pd.DataFrame(
    {
        "size": np.where(np.arange(200) % 9, X[:, 0], np.nan).astype(np.float32),
        "rooms": rng.integers(40, size=200),
        "floors": pd.array([None, *rng.integers(40, size=199)], "Int64"),
        "town": rng.choice(np.array(["a", "b", "c", None]), 200),
        "grade": pd.Categorical(rng.choice([10, 20, 30], 200), [30, 20, 10, 5]),
        "new": X[:, 1] > 0,
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=200), "D"),
        "moment": pd.date_range("2021-03-01", periods=200, freq="7h", tz="Europe/Paris"),
        "wait": pd.to_timedelta(rng.integers(5000, size=200), "s"),
    },
    index=np.arange(200) // 2,
)
PRICE = (
    Y
    + (TABLE["town"] == "b").to_numpy()
    + sum(
        TABLE[name].rank(pct=True).fillna(0).to_numpy(float) for name in TABLE.columns.drop("town")
    )
)
TABLE_MODELS = {
    "boosting": ensemble.HistGradientBoostingRegressor(max_iter=25, max_depth=3).fit(TABLE, PRICE),
    "pipeline": make_pipeline(TableEncoder(), Ridge()).fit(TABLE, PRICE),
}


def by_hand(model, name, value):
    if name == "moment":
        value = pd.Timestamp(value, tz="UTC").tz_convert("Europe/Paris")
    column = pd.Series([value] * 200, TABLE.index, TABLE[name].dtype)
    return model.predict(TABLE.assign(**{name: column.array}))


@pytest.mark.parametrize("name", TABLE.columns)
@pytest.mark.parametrize("kind", TABLE_MODELS)
def test_every_kind_of_column_in_every_library(kind, name):
    model, before = TABLE_MODELS[kind], TABLE.copy()
    found = partial_dependence(model, TABLE, name, grid_resolution=5, kind="both")
    (grid,) = found.grid_values
    assert_allclose(found.individual[0].T, [by_hand(model, name, value) for value in grid])
    assert found.is_categorical == [name in ("town", "grade", "new")]
    pd.testing.assert_frame_equal(TABLE, before)
    again = partial_dependence(model, TABLE, name, custom_values={name: grid[::-1]})
    assert_allclose(again.average, found.average[:, ::-1])
    plain = TABLE.astype({"grade": int}).reset_index(drop=True)
    for other in plain[plain.columns[::-1]], pl.from_pandas(plain), pa.table(plain):
        assert_allclose(
            partial_dependence(model, other, name, grid_resolution=5).average, found.average
        )


def test_grids_hold_values_that_the_column_could():
    def grid(name):
        model = TABLE_MODELS["boosting"]
        return partial_dependence(model, TABLE, name, grid_resolution=7).grid_values[0]

    assert grid("rooms").dtype.kind == grid("floors").dtype.kind == "i"
    assert_array_equal(grid("day"), grid("day").astype("M8[D]"))
    assert list(map(str, grid("town"))) == ["a", "b", "c", "nan"]
    assert grid("grade").tolist() == [10, 20, 30]
    assert np.isfinite(grid("size")).all()


@pytest.mark.parametrize("kind", TABLE_MODELS)
def test_custom_values_may_be_fractions_gaps_and_dates_as_text(kind):
    model = TABLE_MODELS[kind]
    found = partial_dependence(model, TABLE, "rooms", custom_values={"rooms": [20.5, None]})
    expected = [model.predict(TABLE.assign(rooms=value)).mean() for value in (20.5, np.nan)]
    assert_allclose(found.average[0], expected)
    found = partial_dependence(model, TABLE, "day", custom_values={"day": ["2021-05-01"]})
    assert found.average.item() == pytest.approx(by_hand(model, "day", "2021-05-01").mean())
    lacking = TABLE[TABLE["town"] != "b"]
    found = partial_dependence(model, lacking, "town", custom_values={"town": ["b"]})
    assert found.average.item() == pytest.approx(model.predict(lacking.assign(town="b")).mean())


def test_a_category_that_no_row_has_keeps_the_columns_type():
    class Strict(Ridge):
        def predict(self, X):
            return X["grade"].cat.codes

    found = partial_dependence(Strict().fit(X, Y), TABLE, "grade", custom_values={"grade": [5, 30]})
    assert_allclose(found.average, [[3, 0]])


def test_recursion_follows_categories_and_gaps():
    model = ensemble.HistGradientBoostingRegressor(max_iter=9, interaction_cst="no_interactions")
    table = TABLE[["town", "size"]]
    model.fit(table, 3 * (table["town"] == "b") + X[:, 0])
    for name, values in ("town", ["a", "b", None]), ("size", [-1, 1, np.nan]):
        exact, quick = (
            partial_dependence(model, table, name, custom_values={name: values}, method=method)
            for method in ("brute", "recursion")
        )
        assert np.ptp(exact.average) > 0
        assert_allclose(np.diff(quick.average), np.diff(exact.average), atol=1e-12)


def test_boosting_with_more_categories_than_bins():
    codes = np.arange(600) % 12
    table = pd.DataFrame({"code": codes, "other": np.arange(600) % 7})
    model = ensemble.HistGradientBoostingClassifier(max_iter=4, max_bins=8)
    model.set_params(categorical_features=["code"]).fit(table, codes % 3)
    found = partial_dependence(model, table, "code", grid_resolution=3)
    expected = [model.predict_proba(table.assign(code=code)).mean(axis=0) for code in range(12)]
    assert_allclose(found.average.T, expected)


def test_arrays_of_other_types():
    whole = np.rint(X * 9).astype(np.int8)
    model = LinearRegression().fit(whole, Y)
    options = {"custom_values": {"a": [0.5, 300]}, "feature_names": ["a", "b", "c"]}
    expected = partial_dependence(model, whole.astype(float), ["a", "c"], **options).average
    for other in whole, whole.tolist(), sparse.csc_array(whole), whole.astype(np.float32):
        assert_allclose(
            partial_dependence(model, other, ["a", "c"], **options).average, expected, 1e-5
        )
    forest = TheirForest(2).fit(sparse.csr_matrix(X), Y)
    dense, thin = (partial_dependence(forest, rows, 2) for rows in (X, sparse.csr_matrix(X)))
    assert_allclose(thin.average, dense.average)


def test_tiny_huge_and_mostly_zero_columns_get_a_grid():
    steps = np.arange(200)
    model = LinearRegression().fit(X[:, :1], Y)
    for column in steps * 1e-12, steps + 1.7e9, steps * 2**50 + 2**62, np.maximum(steps - 194.0, 0):
        grid = partial_dependence(model, column[:, None], 0, grid_resolution=4).grid_values[0]
        assert column[0] <= grid[0] < grid[1] < grid[2] < grid[3] <= column[-1]


def test_a_huge_prediction_leaves_no_trace_further_along_the_curve():
    x = np.arange(100.0)[:, None]
    model = ensemble.RandomForestRegressor(30, max_samples=8, random_state=0)
    model.fit(x, np.where(x[:, 0] == 0, 1e18, x[:, 0]))
    found = partial_dependence(model, x[:1], 0, custom_values={0: x[:, 0]})
    assert_allclose(found.average[0], model.predict(x), 1e-11)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "sise"}, "no column of X.*'size'"),
        ({"features": -1}, "from 0 to 8"),
        ({"features": [0, "size"]}, "each once"),
        ({"features": []}, "one or more"),
        ({"percentiles": (0.9, 0.1)}, "low to high"),
        ({"grid_resolution": 1}, "grid_resolution"),
        ({"response_method": "predict_proba"}, "for classifiers"),
        ({"method": "recursion", "kind": "both"}, "no individual curves"),
        ({"method": "recursion", "estimator": TABLE_MODELS["pipeline"]}, "Use method='brute'"),
        ({"custom_values": {"size": [[1, 2]]}}, "flat list"),
        ({"categorical_features": [True]}, "1 flags"),
        ({"sample_weight": [1, 2]}, "sample_weight"),
        ({"X": TABLE.assign(size=np.nan)}, "only missing values"),
        ({"estimator": KMeans(2).fit(X)}, "regressor or classifier"),
    ],
)
def test_bad_arguments_are_named(options, message):
    usual = {"estimator": TABLE_MODELS["boosting"], "X": TABLE, "features": "size"}
    with pytest.raises(ValueError, match=message):
        partial_dependence(**usual | options)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        partial_dependence(Ridge(), X, 0)
