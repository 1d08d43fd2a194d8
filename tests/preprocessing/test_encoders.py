import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as theirs

from brisklearn.exceptions import DataWarning, UnsupportedParameterError
from brisklearn.preprocessing import (
    FunctionTransformer,
    LabelEncoder,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
)
from tables import MIXED, in_every_form

SEEDS = st.integers(0, 2**32 - 1)
RARITY = {
    "min_frequency": st.sampled_from([None, 2, 4, 0.2]),
    "max_categories": st.sampled_from([None, 1, 2, 3]),
}


def train_and_test(seed):
    rng = np.random.default_rng(seed)
    pool = np.array(["a", "b", "c", "d", np.nan], object) if seed % 2 else [-1, 0, 2.5, 7, np.nan]
    return rng.choice(pool, (rng.integers(1, 20), 2)), rng.choice(pool, (8, 2))


def fit_both(name, options, train):
    ours, peer = globals()[name](**options).fit(train), getattr(theirs, name)(**options).fit(train)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())
    for attribute in ("categories_", "infrequent_categories_"):
        actual, expected = (
            [str(np.asarray(values).tolist()) for values in getattr(encoder, attribute, ())]
            for encoder in (ours, peer)
        )
        assert actual == expected
    assert_array_equal(getattr(ours, "drop_idx_", None), getattr(peer, "drop_idx_", None))
    return ours, peer


def assert_same_cells(actual, expected):
    pd.testing.assert_frame_equal(*(pd.DataFrame(cells.tolist()) for cells in (actual, expected)))


@pytest.mark.filterwarnings("ignore:Found unknown")
@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
@given(
    SEEDS,
    st.fixed_dictionaries(
        {**RARITY, "handle_unknown": st.sampled_from(["ignore", "infrequent_if_exist", "warn"])}
    ),
)
def test_one_hot_agrees_with_sklearn(drop, seed, options):
    train, test = train_and_test(seed)
    options = {**options, "drop": drop, "sparse_output": False}
    ours, peer = fit_both("OneHotEncoder", options, train)
    encoded = ours.transform(test)
    assert_array_equal(encoded, peer.transform(test))
    assert_array_equal(ours.set_params(sparse_output=True).transform(test).toarray(), encoded)
    # Not against scikit-learn, which can decode a dropped category as one of the rare ones.
    expected = train.astype(object)
    for column, rare in zip(expected.T, getattr(peer, "infrequent_categories_", ()), strict=False):
        column[pd.Series(column).isin([] if rare is None else rare)] = "infrequent_sklearn"
    assert_same_cells(ours.inverse_transform(ours.transform(train)), expected)
    if drop is None and train.dtype == object:
        assert_same_cells(ours.inverse_transform(encoded), peer.inverse_transform(encoded))


@given(
    SEEDS, st.fixed_dictionaries({**RARITY, "encoded_missing_value": st.sampled_from([np.nan, -2])})
)
def test_ordinal_agrees_with_sklearn(seed, options):
    train, test = train_and_test(seed)
    options = {**options, "handle_unknown": "use_encoded_value", "unknown_value": -1}
    ours, peer = fit_both("OrdinalEncoder", options, train)
    assert_array_equal(ours.transform(test), peer.transform(test))


@given(SEEDS)
def test_encoders_can_be_undone(seed):
    train, _ = train_and_test(seed)
    for encoder in (OrdinalEncoder(), OneHotEncoder()):
        assert_same_cells(encoder.inverse_transform(encoder.fit_transform(train)), train)


@pytest.mark.parametrize("gap", [pd.NA, None, np.nan, pd.NaT])
def test_gaps_are_one_category_apart_from_any_word(gap):
    X = pd.DataFrame({"a": pd.Series(["missing", "NA", "nan", gap, None], dtype=object)})
    encoder = OneHotEncoder(sparse_output=False).fit(X)
    assert encoder.transform(X).argmax(axis=1).tolist() == [1, 0, 2, 3, 3]
    assert encoder.get_feature_names_out().tolist() == ["a_NA", "a_missing", "a_nan", "a_nan_"]
    assert_array_equal(OrdinalEncoder().fit_transform(X)[:, 0], [1, 0, 2, np.nan, np.nan])


@pytest.mark.parametrize("encoder", [OneHotEncoder(sparse_output=False), OrdinalEncoder()])
def test_the_library_does_not_matter(encoder):
    forms = in_every_form(MIXED).values()
    expected = encoder.fit_transform(pd.DataFrame(MIXED))
    names = encoder.get_feature_names_out()
    for train in forms:
        assert_array_equal(encoder.fit(train).get_feature_names_out(list(MIXED)), names)
        for test in forms:
            assert_array_equal(encoder.transform(test), expected)


def test_large_integers_stay_apart():
    X = pd.DataFrame({"id": pd.array([2**60, None, 2**60 + 1], dtype="Int64")})
    assert_array_equal(OrdinalEncoder().fit_transform(X)[:, 0], [0, np.nan, 1])


def test_given_categories_and_a_named_drop():
    options = {"categories": [["s", "m", "l"], [1, 2]], "drop": ["m", 2], "sparse_output": False}
    X = np.array([["l", 1], ["m", 2], ["s", 1]], object)
    assert OneHotEncoder(**options).fit_transform(X).tolist() == [[0, 1, 1], [0, 0, 0], [1, 0, 1]]


def test_unknown_categories_are_named():
    train, test = pd.DataFrame({"pet": ["cat", "dog"]}), pd.DataFrame({"pet": ["eel", None]})
    message = r"\['eel', nan\] in column 'pet'"
    for encoder in (OneHotEncoder(), OrdinalEncoder()):
        with pytest.raises(ValueError, match=message):
            encoder.fit(train).transform(test)
    with pytest.warns(DataWarning, match=message):
        OneHotEncoder(handle_unknown="warn").fit(train).transform(test)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (OneHotEncoder(categories=[["a"]]), r"unknown categories \['b'\]"),
        (OneHotEncoder(categories=[["a", "b", "a"]]), "duplicates"),
        (OneHotEncoder(categories=["a", "b"]), "one list for each"),
        (OneHotEncoder(drop=["z"]), "'z'"),
        (OneHotEncoder(dtype=str), "dtype"),
        (OrdinalEncoder(unknown_value=-1), "use_encoded_value"),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=1), "category's code"),
        (
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, dtype=int),
            "hold",
        ),
        (PolynomialFeatures(-1), "degree"),
        (FunctionTransformer("log"), "func"),
    ],
)
def test_bad_parameters_are_named(encoder, message):
    with pytest.raises(ValueError, match=message):
        encoder.fit([["a"], ["b"]])


def test_a_dense_output_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr("brisklearn._runtime.memory.memory_limit", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"'id'.*max_categories"):
        OneHotEncoder(sparse_output=False).fit_transform(pd.DataFrame({"id": range(5000)}))


@given(st.lists(st.integers(-3, 3), min_size=1) | st.lists(st.text("abc", max_size=2), min_size=1))
def test_label_encoder_agrees_with_sklearn(y):
    ours, peer = LabelEncoder(), theirs.LabelEncoder()
    codes = ours.fit_transform(y)
    assert_array_equal(codes, peer.fit_transform(y))
    assert_array_equal(ours.classes_, peer.classes_)
    assert ours.inverse_transform(codes).tolist() == y


def test_label_encoder_refuses_what_it_has_not_seen():
    encoder = LabelEncoder().fit(["a", "b"])
    with pytest.raises(ValueError, match=r"unseen.*'c'"):
        encoder.transform(["c"])
    with pytest.raises(ValueError, match="from 0 to 1"):
        encoder.inverse_transform([-1])


@given(SEEDS, st.sampled_from([1, 2, 4, (2, 3), (0, 2)]), st.booleans(), st.booleans())
def test_polynomial_features_agree_with_sklearn(seed, degree, interaction_only, include_bias):
    X = np.random.default_rng(seed).normal(size=(5, 2 + seed % 3))
    options = {"degree": degree, "interaction_only": interaction_only, "include_bias": include_bias}
    ours, peer = fit_both("PolynomialFeatures", options, X)
    assert_array_equal(ours.powers_, peer.powers_)
    assert_allclose(ours.transform(X), np.prod(X[:, None] ** ours.powers_, axis=2), rtol=1e-12)


def test_polynomial_limits():
    with pytest.raises(ValueError, match="1,000,000"):
        PolynomialFeatures(5).fit(np.ones((1, 784)))
    with pytest.raises(ValueError, match="overflow"):
        PolynomialFeatures(2).fit_transform([[1e200]])


def test_function_transformer():
    X = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]}, index=[7, 5])
    shift = FunctionTransformer(lambda X, by: X + by, kw_args={"by": 1}).fit(X)
    pd.testing.assert_frame_equal(shift.transform(X[["b", "a"]]), X + 1)
    logarithm = FunctionTransformer(np.log, np.exp).fit(X)
    assert_allclose(logarithm.inverse_transform(logarithm.transform(X)), X)
    with pytest.warns(UserWarning, match="does not undo"):
        FunctionTransformer(np.log, np.expm1).fit(X)


def test_renaming_leaves_the_input_frame_alone():
    X = pd.DataFrame({"a": [1.0]})
    rename = FunctionTransformer(feature_names_out=lambda _, names: names + "!")
    assert list(rename.set_output(transform="pandas").fit_transform(X)) == ["a!"]
    assert list(X) == ["a"]


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_a_dtype_that_is_not_for_numbers_is_unsupported_and_a_misspelt_one_is_invalid(encoder):
    with pytest.raises(UnsupportedParameterError, match="dtype"):
        encoder(dtype=object).fit([[1]])
    with pytest.raises(ValueError, match="dtype") as caught:
        encoder(dtype="flaot").fit([[1]])
    assert not isinstance(caught.value, UnsupportedParameterError)


@pytest.mark.parametrize("least", [-(2**63), -3, 2**63 - 10])
def test_close_integers_are_found_at_any_offset(least):
    known = [least + 9, least, least + 4]
    encoder = OrdinalEncoder(
        categories=[known], handle_unknown="use_encoded_value", unknown_value=-1
    ).fit(np.array([known]).T)
    asked = [*range(least, least + 10), -(2**63), 2**63 - 1, -4, 7] * 20
    expected = [known.index(value) if value in known else -1 for value in asked]
    assert_array_equal(encoder.transform(np.array([asked]).T)[:, 0], expected)
    small = np.arange(-128, 128).astype(np.int8)
    expected = [known.index(value) if value in known else -1 for value in small.tolist()]
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(encoder.transform(small[:, None])[:, 0], expected)
