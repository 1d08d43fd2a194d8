"""ConformalRegressor takes whatever its model takes, and finds the hard rows in it."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import compose, feature_extraction, linear_model, pipeline, preprocessing

import brisklearn
from brisklearn.compose import ColumnTransformer
from brisklearn.feature_extraction.text import TfidfVectorizer
from brisklearn.linear_model import Ridge
from brisklearn.model_selection import ConformalRegressor
from brisklearn.neighbors import KNeighborsRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import TableEncoder
from facilities import pl

N_ROWS = 400
IS_HARD = np.arange(N_ROWS) % 2 == 1
SIZE, NOISE = np.random.default_rng(0).normal(size=(2, N_ROWS))
Y = SIZE + NOISE * np.where(IS_HARD, 3, 0.2)
TABLE = pd.DataFrame({"size": SIZE, "town": np.where(IS_HARD, "wild", "calm")})


def assert_finds_hard_rows(model, X):
    lower, upper = model.predict_interval(X, level=0.9)
    assert (upper - lower)[IS_HARD].mean() > 2 * (upper - lower)[~IS_HARD].mean()
    return np.array([lower, upper])


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_a_saved_model_answers_a_json_record(container, tmp_path):
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(N_ROWS) * 7 % 90, "D")
    table = TABLE.assign(sold=sold, gaps=np.where(SIZE > 1, np.nan, SIZE))
    X = container(table)
    model = ConformalRegressor(make_pipeline(TableEncoder(), Ridge())).fit(X, Y)
    bounds = assert_finds_hard_rows(model, X)
    records = json.loads(
        table[:9].to_json(orient="records", date_format="iso", double_precision=15)
    )
    np.testing.assert_allclose(model.predict_interval(records, level=0.9), bounds[:, :9])
    brisklearn.save(model, tmp_path / "model")
    loaded = brisklearn.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_interval(records[3], level=0.9), bounds[:, 3:4])
    np.testing.assert_array_equal(loaded.predict_interval(X[list(table)[::-1]], level=0.9), bounds)


def test_the_forest_is_saved_by_a_program_that_imports_no_trees(tmp_path):
    program = """
import sys, numpy as np, brisklearn
from brisklearn.dummy import DummyRegressor
from brisklearn.model_selection import ConformalRegressor
X = np.arange(200.0)[:, None]
model = ConformalRegressor(DummyRegressor()).fit(X, X[:, 0] ** 3 * np.resize([1, -1], 200))
assert "brisklearn.tree" not in sys.modules
brisklearn.save(model, sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "model"], check=True)
    lower, upper = brisklearn.load(tmp_path / "model").predict_interval([[10], [190]])
    assert (upper - lower)[1] > 3 * (upper - lower)[0]


def test_a_pipeline_of_scikit_learn_takes_records_and_unseen_categories():
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    columns = compose.ColumnTransformer([("town", encoder, ["town"])], remainder="passthrough")
    model = ConformalRegressor(pipeline.make_pipeline(columns, linear_model.Ridge()))
    assert_finds_hard_rows(model.fit(TABLE, Y, sample_weight=np.ones(N_ROWS)), TABLE)
    assert np.isfinite(model.predict_interval({"town": "other", "size": 0})).all()


@pytest.mark.parametrize(
    "kind", [ColumnTransformer, compose.ColumnTransformer], ids=["ours", "theirs"]
)
@pytest.mark.parametrize(
    "key",
    [
        ["size"],
        [0],
        slice(0, 1),
        slice("size", "size"),
        [True, False, False],
        pytest.param(lambda X: ["size"], id="function"),
    ],
    ids=str,
)
def test_dropped_columns_play_no_part(kind, key):
    columns = kind([("kept", "passthrough", key)])
    model = ConformalRegressor(make_pipeline(columns, Ridge()), cv=2).fit(TABLE.assign(price=Y), Y)
    known, unknown = (model.predict_interval(TABLE.assign(price=price)) for price in (Y, np.nan))
    np.testing.assert_array_equal(known, unknown)


def test_sparse_rows_give_the_intervals_of_dense_ones():
    X = np.column_stack([SIZE, IS_HARD, np.zeros(N_ROWS)])
    rows = sparse.coo_matrix(X)
    model = ConformalRegressor(KNeighborsRegressor(20)).fit(rows, Y)
    bounds = assert_finds_hard_rows(model, rows)
    np.testing.assert_allclose(model.predict_interval(X, level=0.9), bounds)
    np.testing.assert_allclose(model.fit(X, Y).predict_interval(rows), model.predict_interval(X))


@pytest.mark.parametrize("position", [np.nan, 2**32, -3], ids=["nan", "huge", "negative"])
def test_damaged_positions_are_refused(position):
    rows = sparse.csr_array(np.column_stack([SIZE, IS_HARD]))
    model = ConformalRegressor(Ridge(), cv=2).fit(rows, Y)
    vars(model._clues)["positions"] = [0, position]
    with pytest.raises(IndexError):
        model.predict_interval(rows)


@pytest.mark.parametrize(
    "container", [list, np.array, pd.Series, pl.Series], ids=["list", "array", "pandas", "polars"]
)
def test_texts_are_judged_by_their_length(container):
    texts = container(["so so" if is_hard else "a long and telling text" for is_hard in IS_HARD])
    model = ConformalRegressor(make_pipeline(TfidfVectorizer(), Ridge()), cv=2).fit(texts, Y)
    bounds = assert_finds_hard_rows(model, texts)
    np.testing.assert_allclose(model.predict_interval(["so so"], level=0.9), bounds[:, 1:2])


def test_other_input_is_judged_by_the_prediction():
    bags = [{f"word{row % 7}": size} for row, size in enumerate(SIZE)]
    of_bags = pipeline.make_pipeline(feature_extraction.DictVectorizer(), linear_model.Ridge())
    distances = cdist(SIZE[:, None], SIZE[:, None])
    for inner, X in ((of_bags, bags), (KNeighborsRegressor(9, metric="precomputed"), distances)):
        lower, upper = ConformalRegressor(inner).fit(X, Y).predict_interval(X, level=0.9)
        assert 0.87 < ((lower <= Y) & (upper >= Y)).mean() < 0.96
