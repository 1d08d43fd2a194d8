"""Whatever carries the names of its columns is matched by them."""

import collections

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from brisklearn.compose import ColumnTransformer
from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LinearRegression
from brisklearn.model_selection import train_test_split
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import FunctionTransformer, StandardScaler
from brisklearn.tree import DecisionTreeRegressor
from facilities import pl

pytestmark = pytest.mark.filterwarnings("error")

GRID = np.array([[a, b] for a in range(4) for b in range(4)], float)
X = pd.DataFrame(GRID, columns=["tens", "ones"])
y = 10 * GRID[:, 0] + GRID[:, 1]
RECORDS = [{"ones": 1.0, "tens": 3.0}, {"tens": 0.0, "ones": 2.0}]
Row = collections.namedtuple("Row", "ones tens")
FORMS = {
    "dicts": RECORDS,
    "dict of columns": {"ones": [1, 2], "tens": [3, 0]},
    "Series": [pd.Series(record) for record in RECORDS],
    "named tuples": [Row(**record) for record in RECORDS],
    "structured array": pd.DataFrame(RECORDS).to_records(index=False),
    "RecordBatch": pa.RecordBatch.from_pylist(RECORDS),
}
MODELS = {
    "linear": LinearRegression,
    "tree": DecisionTreeRegressor,
    "columns": lambda: make_pipeline(
        ColumnTransformer([("s", StandardScaler(), ["ones"])], remainder="passthrough"),
        LinearRegression(),
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_named_rows_in_another_order(model):
    fitted = MODELS[model]().fit(X, y)
    for form, rows in FORMS.items():
        assert_allclose(fitted.predict(rows), [31, 2], err_msg=form)
    assert_allclose(fitted.predict(RECORDS[0]), [31])


@pytest.mark.parametrize("model", MODELS)
def test_a_bare_array_after_names_is_taken_by_position_with_a_warning(model):
    fitted = MODELS[model]().fit(X, y)
    for rows in (GRID, GRID.tolist(), pd.DataFrame(GRID)):
        with pytest.warns(DataWarning, match="X does not have valid feature names"):
            assert_allclose(fitted.predict(rows), y, atol=1e-12)


def test_fit_learns_the_names_of_records_and_batches():
    for rows in (X.to_dict("records"), pa.RecordBatch.from_pandas(X)):
        train, _, labels, _ = train_test_split(rows, y, random_state=0)
        assert_allclose(LinearRegression().fit(train, labels).predict(RECORDS), [31, 2])


def test_a_name_that_a_record_lacks_is_named():
    model = LinearRegression().fit(X, y)
    with pytest.raises(ValueError, match="lacks 'ones'"):
        model.predict({"tens": 1})
    with pytest.raises(ValueError, match="Record 1 of X lacks 'ones'"):
        model.predict([RECORDS[0], {"tens": 1}])
    with pytest.raises(ValueError, match=r"Row 1 .* differ in 'ones'"):
        model.fit([RECORDS[0], {"tens": 1}], [0, 1])


def test_windows_of_one_series_have_no_names():
    series = pd.Series(np.arange(12.0) ** 2)
    windows = [series[start : start + 3] for start in range(9)]
    assert_allclose(LinearRegression().fit(windows, series[3:]).predict([series[9:]]), [144])


def test_a_function_still_gets_records_as_they_are():
    ragged = [{"a": 1}, {"a": 2, "b": 3}]
    assert FunctionTransformer().fit_transform(ragged) is ragged


@pytest.mark.parametrize(
    ("fitted", "given"), [([0, 1], ["1", "0"]), (["0", "1"], [1, 0]), ([7, 9], [9, 7])]
)
def test_numbers_and_their_text_are_one_name(fitted, given):
    model = LinearRegression().fit(pd.DataFrame(GRID, columns=fitted), y)
    assert_allclose(model.predict(pd.DataFrame([[1, 3]], columns=given)), [31])


def test_other_numbers_are_refused_unless_one_side_only_counts():
    model = LinearRegression().fit(pd.DataFrame(GRID, columns=[2020, 2021]), y)
    with pytest.raises(ValueError, match="lacks '2020'"):
        model.predict(pd.DataFrame(GRID, columns=[2021, 2022]))
    with pytest.warns(DataWarning, match="matched by position"):
        assert_allclose(model.predict(pd.DataFrame([[3, 1]])), [31])
    with pytest.raises(ValueError, match="same name"):
        model.fit(pd.DataFrame(GRID, columns=[1, "1"]), y)


@pytest.mark.parametrize("flat", [[1.0, 3.0], pd.Series([1.0, 3.0]), pl.Series([1.0, 3.0])])
def test_the_advice_for_one_dimension_works(flat):
    with pytest.raises(ValueError, match="Reshape your data") as refusal:
        StandardScaler().fit(flat)
    for advice, shape in (("np.reshape(list(X), (-1, 1))", (2, 1)), ("[X]", (1, 2))):
        assert advice in str(refusal.value)
        assert StandardScaler().fit_transform(eval(advice, {"np": np, "X": flat})).shape == shape


@pytest.mark.filterwarnings("error")
def test_a_function_that_reorders_columns_and_says_so_keeps_their_names():
    table = pd.DataFrame({"a": [1.0], "b": [2.0]})
    swap = FunctionTransformer(lambda X: X[["b", "a"]], feature_names_out=lambda *_: ["b", "a"])
    assert swap.fit_transform(table).to_dict("list") == {"b": [2.0], "a": [1.0]}


@pytest.mark.filterwarnings("error")
def test_checking_an_inverse_does_not_miss_the_names():
    table = pd.DataFrame({"a": [1.0, 2.0]})
    logs = FunctionTransformer(np.log, np.exp, validate=True).fit(table)
    assert_allclose(logs.inverse_transform(logs.transform(table)), table)
