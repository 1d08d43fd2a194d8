import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.inspection import partial_dependence

import brisklearn
from brisklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from brisklearn.export import to_sklearn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
CODES = RNG.integers(0, 9, 400)
Y = np.exp(X[:, 0] / 2 + CODES % 3 + (X[:, 1] > 0))
X[::7, 1] = np.nan


def table(codes):
    words = pd.Series([f"w{code}" for code in codes]).mask(codes == 4)
    columns = {"a": X[:, 0], "word": words, "b": X[:, 1], "flag": X[:, 2] > 0}
    return pd.DataFrame(columns | {"kind": pd.Categorical(np.roll(codes, 1) * 10)})


@pytest.mark.parametrize("loss", ["squared_error", "quantile", "poisson"])
def test_regressors(loss):
    model = HistGradientBoostingRegressor(loss, quantile=0.3, max_iter=5).fit(X, Y)
    twin = to_sklearn(model)
    np.testing.assert_allclose(twin.predict(X), model.predict(X), 1e-14)
    assert b"brisklearn" not in pickle.dumps(twin)
    assert not np.shares_memory(twin._baseline_prediction, model._baseline)
    assert partial_dependence(twin, X, [0], method="recursion")["average"].std() > 0
    assert clone(twin).fit(X, Y).n_iter_ == twin.n_iter_ == 5


@pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")
@pytest.mark.parametrize("cuts", [[4], [2, 4, 8]])
def test_tables_with_gaps_and_new_categories(cuts):
    labels = np.array(list("wxyz"))[np.digitize(Y + np.roll(CODES, 1) % 2 * 3, cuts)]
    model = HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=5).fit(table(CODES), labels)
    twin, new = to_sklearn(model), table(CODES + 2)
    np.testing.assert_allclose(twin.predict_proba(new), model.predict_proba(new), 1e-12)
    np.testing.assert_array_equal(twin.predict(new), model.predict(new))
    expected = twin.decision_function(new)
    with brisklearn.accelerate():
        np.testing.assert_array_equal(twin.decision_function(new), expected)


def test_declared_categories_of_a_matrix():
    rows = np.c_[X, CODES * 2.5]
    model = HistGradientBoostingRegressor(max_iter=3, categorical_features=[3]).fit(rows, Y)
    np.testing.assert_array_equal(to_sklearn(model).predict(rows), model.predict(rows))


def test_values_beside_a_float32_threshold():
    model = HistGradientBoostingRegressor(max_iter=3).fit(X[:, :1].astype(np.float32), Y)
    twin = to_sklearn(model)
    cuts = twin._bin_mapper.bin_thresholds_[0]
    rows = np.r_[cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)][:, None]
    np.testing.assert_array_equal(twin.predict(rows), model.predict(rows))


def test_dates_are_refused():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=400)})
    with pytest.raises(ValueError, match="dates"):
        to_sklearn(HistGradientBoostingRegressor(max_iter=1).fit(days, Y))
