"""The rarer types and habits of Arrow, polars, pandas and scikit-learn."""

import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pytest
import sklearn.base
from scipy import sparse

from brisklearn.base import BaseEstimator, is_classifier
from brisklearn.compose import ColumnTransformer, make_column_selector
from brisklearn.model_selection import train_test_split
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder
from brisklearn.tree import DecisionTreeClassifier
from facilities import pl

LABELS = [0, 1] * 4
TABLES = {
    "string view": pa.table({"x": pa.array(["a", "b"] * 4, pa.string_view())}),
    "binary view": pa.table({"x": pa.array([b"a", None] * 4, pa.binary_view())}),
    "runs": pa.table({"x": pyarrow.compute.run_end_encode(pa.array([3, 5] * 4))}),
    "coded views": pa.table(
        {"x": pa.DictionaryArray.from_arrays(LABELS, pa.array(["a", "b"], pa.string_view()))}
    ),
    "128 bits": pl.DataFrame({"x": pl.Series([1, 2**70] * 4, dtype=pl.Int128)}),
    "a name like a pattern": pl.DataFrame({"^x$": ["a", "b"] * 4}),
}


@pytest.mark.parametrize("name", ["string view", "binary view", "runs", "coded views"])
def test_pandas_may_hold_arrows_rarer_types(name):
    frame = TABLES[name].to_pandas(types_mapper=pd.ArrowDtype)
    kind = frame["x"].dtype
    assert DecisionTreeClassifier().fit(frame, LABELS).predict(frame).tolist() == LABELS
    _, rows, _, series, _, array = train_test_split(
        frame, frame["x"], TABLES[name]["x"], test_size=3, shuffle=False
    )
    assert rows.index.tolist() == series.index.tolist() == [5, 6, 7]
    for column in (pa.array(rows["x"]), pa.array(series), array):
        assert column.to_pylist() == TABLES[name]["x"].to_pylist()[5:]
    assert frame["x"].dtype == kind


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_split_passed_on_and_learned(name):
    train, test, y_train, y_test = train_test_split(TABLES[name], LABELS, shuffle=False)
    passed = ColumnTransformer([], remainder="passthrough")
    for model in (DecisionTreeClassifier(), make_pipeline(passed, DecisionTreeClassifier())):
        assert model.fit(train, y_train).predict(test).tolist() == y_test


def test_repeated_names_are_split_and_a_lazy_frame_is_refused():
    twins = pd.DataFrame(np.arange(8).reshape(4, 2), columns=["u", "u"])
    assert train_test_split(twins, shuffle=False)[1].to_numpy().tolist() == [[6, 7]]
    with pytest.raises(TypeError, match="compute"):
        train_test_split(dask.dataframe.from_pandas(pd.DataFrame({"x": LABELS})))


def test_a_sparse_column_is_selected_by_the_type_of_its_values():
    X = pd.DataFrame({"n": [0.0, 2.0], "b": [False, True]}).astype(
        {"n": "Sparse[float]", "b": "Sparse[bool]"}
    )
    assert make_column_selector(dtype_include="number")(X) == ["n"]


def test_a_polars_part_may_have_no_columns():
    empty = ("empty", FunctionTransformer(lambda X: X.drop("a")), ["a"])
    joined = ColumnTransformer([empty], remainder="passthrough")
    found = joined.set_output(transform="polars").fit_transform(pl.DataFrame({"a": [1], "b": [2]}))
    assert found.to_dicts() == [{"remainder__b": 2}]


def test_a_function_hands_on_the_names_that_it_declares():
    logs = FunctionTransformer(np.log, feature_names_out=lambda _, names: "log_" + names)
    model = make_pipeline(logs, MinMaxScaler()).fit(pd.DataFrame({"price": [1.0, 2.0]}))
    assert model.get_feature_names_out().tolist() == ["log_price"]


def test_each_of_several_validation_sets_is_transformed():
    class Keeper(BaseEstimator):
        def fit(self, X, y, X_val):
            self.sets_ = [each.tolist() for each in X_val]

    sets = (np.array([[5.0]]), np.array([[0.0], [20.0]]))
    model = make_pipeline(MinMaxScaler(), Keeper()).fit([[0], [10]], [0, 1], X_val=sets)
    assert model[-1].sets_ == [[[0.5]], [[0], [2]]]


def test_sparse_output_follows_the_setting_of_scikit_learn():
    joined = ColumnTransformer([("hot", OneHotEncoder(), [0])], sparse_threshold=1)
    for model in (OneHotEncoder(), joined):
        with sklearn.config_context(sparse_interface="sparray"):
            assert type(model.fit_transform([["a"], ["b"]])) is sparse.csr_array
        assert type(model.fit_transform([["a"], ["b"]])) is sparse.csr_matrix


def test_a_mixin_of_scikit_learn_says_what_an_estimator_is():
    class Mixed(sklearn.base.ClassifierMixin, BaseEstimator):
        pass

    assert is_classifier(Mixed())
    assert is_classifier(make_pipeline(MinMaxScaler(), Mixed()))
