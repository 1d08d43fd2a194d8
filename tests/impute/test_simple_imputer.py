import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute as theirs

from brisklearn.exceptions import DataWarning
from brisklearn.impute import SimpleImputer
from facilities import CONTAINERS, pl
from tables import MIXED, in_every_form


@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:Dropping the columns")
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
@given(st.integers(0, 2**32 - 1), st.sampled_from([np.nan, -1]), st.booleans(), st.booleans())
def test_agrees_with_sklearn(strategy, seed, marker, add_indicator, keep_empty_features):
    rng = np.random.default_rng(seed)
    train, test = rng.choice([0.1, 2, 7, marker, marker], (2, rng.integers(1, 9), 4))
    train[0, 0] = 3
    options = {
        "strategy": strategy,
        "missing_values": marker,
        "add_indicator": add_indicator,
        "keep_empty_features": keep_empty_features,
    }
    ours, peer = SimpleImputer(**options).fit(train), theirs.SimpleImputer(**options).fit(train)
    assert_allclose(ours.statistics_, peer.statistics_.astype(float), rtol=1e-12)
    assert_allclose(ours.transform(test), peer.transform(test), rtol=1e-12)
    assert_array_equal(ours.transform(test.astype(object)), ours.transform(test))
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


@pytest.mark.parametrize("form", in_every_form(MIXED))
def test_the_commonest_value_of_any_kind(form):
    X = in_every_form(MIXED)[form]
    with pytest.warns(DataWarning, match="without any value: '(nothing|x6)'"):
        filled = SimpleImputer(strategy="most_frequent").fit_transform(X)
    fills = [3, 0.5, "b", True, MIXED["when"][0], MIXED["wait"][1]]
    assert filled.T.tolist() == [
        [fill if value is None else value for value in values]
        for fill, values in zip(fills, MIXED.values(), strict=False)
    ]


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_default_constant_suits_each_column(container):
    imputer = SimpleImputer(strategy="constant").set_output(transform=container)
    filled = imputer.fit_transform(pl.DataFrame({"n": [1, None], "word": [None, "a"]}))
    assert list(filled["word"]) == ["missing_value", "a"]
    assert filled["n"].to_numpy().dtype == float
    assert list(filled["n"]) == [1, 0]


def test_a_word_as_the_marker_and_a_function_as_the_strategy():
    imputer = SimpleImputer(missing_values="?", strategy=np.max)
    assert imputer.fit_transform([[1], ["?"], [None], [4]]).tolist() == [[1], [4], [4], [4]]


def test_a_constant_column_stays_constant():
    X = np.append(np.full(1000, 14.62), np.nan)[:, None]
    assert (SimpleImputer().fit_transform(X) == 14.62).all()


def test_mismatched_types_are_named():
    words, numbers = pd.DataFrame({"a": ["x", None]}), pd.DataFrame({"a": [1, None]})
    with pytest.raises(ValueError, match=r"'a'.*text.*most_frequent"):
        SimpleImputer().fit(words)
    with pytest.raises(ValueError, match=r"'a'.*text"):
        SimpleImputer().fit(numbers).transform(words)
    with pytest.raises(ValueError, match="fill_value"):
        SimpleImputer(strategy="constant", fill_value="none").fit(numbers)


@pytest.mark.parametrize("strategy", ["constant", "most_frequent"])
def test_a_text_column_that_was_empty_in_fit_is_filled_with_a_word(strategy):
    declared = pd.DataFrame({"note": pd.array([None, None], "string"), "other": [1, 2]})
    among_text = pd.DataFrame({"note": [np.nan, np.nan], "other": ["u", "v"]})
    for X in (declared, among_text):
        imputer = SimpleImputer(strategy=strategy, keep_empty_features=True).fit(X)
        filled = imputer.transform(X.assign(note=["x", None]))
        assert filled[:, 0].tolist() == ["x", "missing_value"]


def test_nanoseconds_are_filled_as_times():
    waits = np.array([[5], ["NaT"], [5], [7]], "m8[ns]")
    filled = SimpleImputer(strategy="most_frequent").fit_transform(waits)
    assert [repr(cell) for cell in filled[:, 0]] == [repr(waits[row, 0]) for row in (0, 0, 2, 3)]


@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent"])
def test_a_marker_is_found_in_float32_beside_other_numbers(strategy):
    X = pd.DataFrame({"a": np.array([1, -999.9, 1], np.float32), "b": [1, 2, 3]})
    filled = SimpleImputer(missing_values=-999.9, strategy=strategy).fit_transform(X)
    assert filled.tolist() == [[1, 1], [1, 2], [1, 3]]


def test_large_integers_stay_exact():
    X = np.array([[2**60 + 1], [2**60 + 1], [-1], [2**60]])
    filled = SimpleImputer(missing_values=-1, strategy="most_frequent").fit_transform(X)
    assert filled[2].tolist() == [2**60 + 1]


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_the_largest_floats_do_not_overflow(strategy):
    imputer = SimpleImputer(strategy=strategy).fit([[1.7e308], [np.nan], [1.5e308]])
    assert_allclose(imputer.statistics_, 1.6e308)


@pytest.mark.parametrize("marker", [np.nan, "?"])
def test_a_few_rows_of_text_are_filled_as_many_are(marker):
    X = pd.DataFrame({"a": ["x", None, "?", "x"] * 50, "b": ["u", "v", "v", "w"] * 50})
    imputer = SimpleImputer(strategy="most_frequent", missing_values=marker, add_indicator=True)
    expected = imputer.fit_transform(X)[:4].tolist()
    assert expected[1] == ["x", "v", 1]
    for few in X[:4], X.iloc[:4, ::-1], pl.from_pandas(X[:4]), X[:4].to_dict("records"):
        assert imputer.transform(few).tolist() == expected
    assert imputer.transform({"a": 7.5, "b": None}).tolist() == [[7.5, "v", 0]]


def test_a_frame_of_floats_gives_what_its_array_does():
    rng = np.random.default_rng(0)
    array = np.where(rng.random((900, 3)) < 0.2, np.nan, rng.normal(size=(900, 3)))
    X = pd.DataFrame(array, columns=list("abc"))
    imputer = SimpleImputer(add_indicator=True)
    expected = imputer.fit_transform(array)
    assert_array_equal(imputer.fit_transform(X), expected)
    assert_array_equal(imputer.transform(X.iloc[:, ::-1]), expected)
    for call in imputer.transform, imputer.fit:
        with pytest.raises(ValueError, match="infinity in column 'b'"):
            call(X.assign(b=np.inf))
