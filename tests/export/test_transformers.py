import datetime as dt

import numpy as np
import pandas as pd
import pytest
import sklearn

from brisklearn import clone
from brisklearn.compose import ColumnTransformer, make_column_selector
from brisklearn.export import to_sklearn
from brisklearn.impute import SimpleImputer
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
    TableEncoder,
)
from export.twins import assert_alike, checked_twin
from facilities import CONTAINERS, pl

pytestmark = pytest.mark.filterwarnings("ignore::brisklearn.exceptions.DataWarning")

SEEN = {
    "word": ["b", "a", None, "d", "b", "b", None, "c"],
    "plain": ["x", "y", "x", "x", "y", "z", "x", "y"],
    "count": [3, None, 5, 3, 9, 3, 5, 3],
    "size": [0.5, 1.5, 2.0, 2.5, 0.5, 4.0, 1.0, 0.5],
    "flag": [True, False, None, True, True, False, True, True],
}
LATER = {
    "word": ["new", None, "b", "c"],
    "plain": [None, "new", "z", "x"],
    "count": [None, 4, 9, 3],
    "size": [None, 7.0, 0.5, 1.5],
    "flag": [None, False, True, True],
}
FORMS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
}
NUMBERS = np.array(
    [[1, np.nan, 0.1 + 0.2, 5], [4, np.nan, 0.3, np.nan], [-2, np.nan, 0.3, 7], [4, np.nan, 0.3, 7]]
)


def frames(*names):
    """The rows seen by fit, and both sets of rows with each library's spelling of gaps."""
    seen, later = ({name: each[name] for name in names or SEEN} for each in (SEEN, LATER))
    return pd.DataFrame(seen), [make(each) for make in FORMS.values() for each in (seen, later)]


def checked_transformer(model, *tables, **options):
    twin = checked_twin(model, *tables, **options)
    assert twin.get_feature_names_out().tolist() == model.get_feature_names_out().tolist()
    return twin


@pytest.mark.parametrize(
    "model",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False, dtype=int),
        OneHotEncoder(handle_unknown="ignore", drop=["b", "y", np.nan, 0.5, True]),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2, drop="if_binary"),
        OneHotEncoder(handle_unknown="ignore", max_categories=2),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=np.nan,
            encoded_missing_value=-2,
            min_frequency=2,
        ),
        SimpleImputer(strategy="most_frequent", add_indicator=True),
        SimpleImputer(strategy="constant"),
        SimpleImputer(strategy="most_frequent", missing_values="b", add_indicator=True),
        TableEncoder(),
        TableEncoder(max_categories=2),
    ],
    ids=repr,
)
def test_gaps_of_every_spelling_and_unseen_categories(model):
    seen, tables = frames()
    checked_transformer(clone(model).fit(seen), *tables)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "model",
    [
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        make_pipeline(TableEncoder(), StandardScaler()),
        ColumnTransformer([("table", TableEncoder(), ["word", "count"])], remainder=MinMaxScaler()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_set_output_is_kept(model, container):
    seen = frames("word", "count", "size")[0].set_axis(range(10, 18))
    checked_transformer(clone(model).set_output(transform=container).fit(seen), seen)


@pytest.mark.filterwarnings("error")
def test_the_global_output_setting_works_on_the_result():
    seen, _ = frames()
    with sklearn.config_context(transform_output="pandas"):
        model = TableEncoder().fit(seen)
        assert_alike(to_sklearn(model).transform(seen), model.transform(seen))


def test_the_word_nan_is_no_gap():
    X = [["nan"], [None], ["a"], [np.nan]]
    checked_transformer(OneHotEncoder().fit(X), X)


def test_an_encoder_without_gaps_is_a_plain_one():
    X = np.array([["b", "x"], ["a", "y"], ["c", "x"]])
    twin = checked_transformer(OneHotEncoder(drop="first").fit(X), X)
    assert twin.inverse_transform(twin.transform(X)).tolist() == X.tolist()
    with pytest.raises(ValueError, match="unknown categories"):
        twin.transform([["d", "x"]])


@pytest.mark.parametrize("kind", [OneHotEncoder, OrdinalEncoder])
def test_numbers_listed_out_of_order(kind):
    X = np.array([[1], [2], [3]])
    checked_transformer(kind(categories=([3, 1, 2],)).fit(X), X)


@pytest.mark.parametrize(
    ("model", "column", "why"),
    [
        (OneHotEncoder(), [dt.date(2020, 1, 1)], "dates or durations"),
        (OrdinalEncoder(), pd.cut([1, 5], [0, 2.5, np.inf]), "intervals"),
        (TableEncoder(), pd.cut([1, 5], 2), "intervals"),
        (TableEncoder(), [dt.datetime(2020, 1, 1)], "dates in column 'x'"),
        (MinMaxScaler(), [1e-310, 2e-310], "too narrow"),
    ],
)
def test_refusals(model, column, why):
    with pytest.raises(ValueError, match=why):
        to_sklearn(model.fit(pd.DataFrame({"x": column})))


def test_gaps_among_text_need_pandas(monkeypatch):
    model = OneHotEncoder().fit([["a"], [None]])
    monkeypatch.setattr("brisklearn._to_sklearn.impute.find_spec", lambda name: None)
    with pytest.raises(ValueError, match="pandas"):
        to_sklearn(model)


def test_label_encoder():
    model = LabelEncoder().fit([7, 3, 5])
    assert checked_twin(model, [5, 7]).inverse_transform([0]).tolist() == [3]
    model.classes_ = np.array([7, 3, 5])
    with pytest.raises(ValueError, match="not in order"):
        to_sklearn(model)


@pytest.mark.parametrize(
    "model",
    [
        StandardScaler(copy=False),
        StandardScaler(with_mean=False),
        StandardScaler(with_mean=False, with_std=False),
        MinMaxScaler([-1, 3], clip=True),
        MinMaxScaler(copy=False),
        SimpleImputer(add_indicator=True, copy=False),
        SimpleImputer(strategy="median", missing_values=4, keep_empty_features=True),
        SimpleImputer(strategy="constant", fill_value=2.5, missing_values=None),
        pytest.param(SimpleImputer(strategy=np.max), id="SimpleImputer(strategy=max)"),
        TableEncoder(),
    ],
    ids=repr,
)
def test_constant_and_empty_columns(model):
    later = np.array([[9, 2, 1, np.nan], [np.nan, -3, 0.3, 4]])
    given = later.copy()
    checked_transformer(model.fit(NUMBERS), NUMBERS, later)
    np.testing.assert_array_equal(later, given)


@pytest.mark.parametrize("strategy", ["mean", "most_frequent", "constant"])
@pytest.mark.parametrize("marker", [np.nan, 3])
def test_imputing_integers_and_none(strategy, marker):
    seen, tables = frames("count", "size")
    model = SimpleImputer(strategy=strategy, missing_values=marker).fit(seen)
    checked_transformer(model, *tables, seen.dropna().astype(int))


def test_a_validated_function_gets_floats():
    X = pd.DataFrame({"a": [1, 2], "b": [4, 8]})
    model = FunctionTransformer(np.reciprocal, np.reciprocal, validate=True).fit(X)
    assert checked_twin(model, X).inverse_transform([[0.5, 0.25]]).tolist() == [[2, 4]]


def test_a_scaler_goes_on_learning():
    model = StandardScaler().fit(NUMBERS[:, [0, 3]])
    twin, more = to_sklearn(model), [[8, 1], [0, 2]]
    assert_alike(twin.partial_fit(more).scale_, model.partial_fit(more).scale_)


@pytest.mark.parametrize(
    "model",
    [PolynomialFeatures([2, 3], include_bias=False), PolynomialFeatures(3, interaction_only=True)],
)
def test_polynomial(model):
    X = pd.DataFrame(np.arange(9.0).reshape(3, 3), columns=list("abc"))
    checked_transformer(model.fit(X), X)


@pytest.mark.parametrize("remainder", ["drop", "passthrough", MinMaxScaler()])
@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_column_transformer(remainder, sparse_threshold):
    entries = [
        (
            "text",
            OneHotEncoder(handle_unknown="ignore"),
            make_column_selector(dtype_include=object),
        ),
        ("none", StandardScaler(), []),
        ("left", "drop", [False, False, False, False]),
        ("same", "passthrough", slice("count", "count")),
    ]
    seen, tables = frames("size", "word", "plain", "count")
    model = ColumnTransformer(
        entries,
        remainder=remainder,
        sparse_threshold=sparse_threshold,
        transformer_weights={"same": 2},
    )
    twin = checked_transformer(model.fit(seen), *tables[:4])
    assert twin.output_indices_ == model.output_indices_
    assert twin._repr_html_()


def test_column_transformer_on_an_array_with_a_bare_position():
    as_column = FunctionTransformer(np.reshape, kw_args={"shape": (-1, 1)})
    model = ColumnTransformer([("bare", as_column, -1)], remainder="passthrough")
    checked_twin(model.fit(NUMBERS), NUMBERS)


def test_names_that_only_a_returned_frame_tells():
    seen, _ = frames("count", "size")
    checked_transformer(
        ColumnTransformer([("log", FunctionTransformer(np.log), [1])]).fit(seen), seen
    )
