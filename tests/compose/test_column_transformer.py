import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import compose as theirs
from sklearn import preprocessing as their_preprocessing
from sklearn.feature_extraction.text import CountVectorizer

from brisklearn import clone
from brisklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from brisklearn.impute import SimpleImputer
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from facilities import CONTAINERS, needs_polars, pl
from tables import LIBRARIES, MIXED

NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 4)), columns=list("abcd"))
PEOPLE = {"age": [20, None, 40, 60], "pet": ["cat", "dog", None, "cat"], "id": [4, 3, 2, 1]}


def usual(**options):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    words = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(sparse_output=False))
    return ColumnTransformer([("num", numbers, ["age"]), ("cat", words, ["pet"])], **options)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("remainder", ["drop", "passthrough", their_preprocessing.MinMaxScaler()])
@pytest.mark.parametrize(
    "columns",
    [
        ["c", "a"],
        [-1, 0],
        [],
        slice("b", "c"),
        slice(1, None, 2),
        np.array([True, False, False, True]),
        pd.Index(["b"]),
        make_column_selector("[ad]"),
    ],
)
def test_agrees_with_sklearn(columns, remainder):
    entries = [("scale", StandardScaler(), columns), ("keep", "passthrough", ["a"])]
    options = {"remainder": remainder, "transformer_weights": {"scale": 2}}
    ours = ColumnTransformer(entries, **options).fit(NUMBERS)
    peer = theirs.ColumnTransformer(entries, **options).fit(NUMBERS)
    for X in (NUMBERS, NUMBERS[list("dcba")], NUMBERS.to_numpy()):
        assert_allclose(ours.transform(X), peer.transform(NUMBERS), rtol=1e-12)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    assert ours.output_indices_ == peer.output_indices_
    assert list(ours.named_transformers_) == list(peer.named_transformers_)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.9])
def test_sparse_output_and_a_column_of_documents(threshold):
    X = pd.DataFrame({"text": ["red fox", "red hen", "old owl"], "n": [1, 0, 3]})
    pairs = [(CountVectorizer(), "text"), (OneHotEncoder(), ["n"]), ("passthrough", ["n"])]
    ours = make_column_transformer(*pairs, sparse_threshold=threshold)
    peer = theirs.make_column_transformer(*pairs, sparse_threshold=threshold)
    actual, expected = ours.fit(X).transform(X), peer.fit_transform(X)
    assert sparse.issparse(actual) == sparse.issparse(expected)
    assert_array_equal(sparse.csr_array(actual).toarray(), sparse.csr_array(expected).toarray())
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


@pytest.mark.parametrize("container", ["default", *CONTAINERS])
@pytest.mark.parametrize("make", LIBRARIES.values())
def test_the_library_does_not_matter(make, container):
    model = clone(usual(remainder="passthrough").set_output(transform=container))
    root = np.sqrt(2)
    expected = [[-root, 1, 0, 0, 4], [0, 0, 1, 0, 3], [0, 0, 0, 1, 2], [root, 1, 0, 0, 1]]
    for result in (model.fit_transform(make(PEOPLE)), model.transform(make(PEOPLE))):
        assert_allclose(np.asarray(result), expected, rtol=1e-12)
        assert type(result).__module__.startswith(container.replace("default", "numpy"))


def test_frames_keep_their_index_and_types():
    X = pd.DataFrame(PEOPLE, index=[9, 9, 1, 5]).astype({"pet": "category"})
    renumber = FunctionTransformer(lambda part: part.reset_index(drop=True))
    model = make_column_transformer(
        (renumber, ["age"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pd.testing.assert_frame_equal(model.set_output(transform="pandas").fit_transform(X), X)


@needs_polars
def test_rows_of_mixed_cells_become_typed_columns():
    model = ColumnTransformer([], remainder="passthrough").set_output(transform="polars")
    assert model.fit_transform([[1, "a"], [2, np.nan]]).rows() == [(1, "a"), (2, None)]


def test_names():
    entries = [("one", "passthrough", ["a"]), ("two", "passthrough", ["a"])]
    model = ColumnTransformer(
        entries, verbose_feature_names_out="{feature_name}:{transformer_name}"
    )
    assert model.fit(NUMBERS).get_feature_names_out().tolist() == ["a:one", "a:two"]
    with pytest.raises(ValueError, match="'a' are not unique"):
        model.set_params(verbose_feature_names_out=False).get_feature_names_out()


def test_only_dropped_columns_may_come_and_go():
    X = pd.DataFrame(PEOPLE)
    model = usual().fit(X)
    assert_array_equal(model.transform(X.rename(columns={"id": "new"})), model.transform(X))
    with pytest.raises(ValueError, match="lacks 'pet'"):
        model.transform(X.drop(columns="pet"))
    with pytest.raises(ValueError, match="did not see 'new'"):
        usual(remainder="passthrough").fit(X).transform(X.assign(new=1))


def test_numbered_columns_are_selected_and_matched():
    X = pd.DataFrame({5: ["a", "b"], 0: [1.0, 3.0]})
    model = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number"))
    )
    assert model.fit(X).transform(X[[0, 5]]).tolist() == [[-1], [1]]


def test_members_are_parameters_and_get_the_weights():
    model = usual().set_params(cat="drop", num__simpleimputer__strategy="most_frequent")
    model.fit(pd.DataFrame(PEOPLE), sample_weight=[1, 1, 0, 2])
    assert model.named_transformers_.num[-1].mean_ == [40]
    assert model.get_feature_names_out().tolist() == ["num__age"]
    assert not hasattr(model.transformers[0][1][-1], "mean_")


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (np.number, ["count", "size"]),
        (["int64", pl.Float64], ["count", "size"]),
        (object, ["word"]),
        (["category", bool], ["flag", "group"]),
        (["datetime64[ns]", "timedelta"], ["when", "wait"]),
    ],
)
def test_selecting_by_type(types, expected):
    X = pd.DataFrame(MIXED).drop(columns="nothing").convert_dtypes()
    X["group"] = X["word"].astype("category")
    for frame in (X, pl.from_pandas(X), pl.from_pandas(X).to_arrow()):
        assert make_column_selector(dtype_include=types)(frame) == expected
        assert make_column_selector(dtype_exclude=types)(frame) == list(X.drop(columns=expected))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("s", StandardScaler(), ["z"])], "'z', but X has only 'a'"),
        ([("s", StandardScaler(), [4])], "column 4"),
        ([("s", StandardScaler(), [True])], "mask of 1"),
        ([("s", StandardScaler(), {"a"})], "must be names"),
        ([("s", "passthrough", "a")], "put the column in a list"),
        ([("s", StandardScaler(), "a")], "put the column in a list"),
        ([("s", StandardScaler, ["a"])], r"write StandardScaler\(\)"),
        ([("s", "keep", ["a"])], "'passthrough'"),
        ([("s", "drop", ["a"])] * 2, "unique"),
        ([(StandardScaler(), ["a"])], "name, transformer, columns"),
    ],
)
def test_mistakes_are_named(entries, message):
    with pytest.raises(ValueError, match=message):
        ColumnTransformer(entries).fit(NUMBERS)
