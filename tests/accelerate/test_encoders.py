"""The encoders give scikit-learn's very categories, matrices, warnings and errors."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, OrdinalEncoder, TargetEncoder

from accelerate.comparing import falling_back, natively
from accelerate.outcomes import same_outcome
from facilities import CONTAINERS, pl

N = 300


def frame(seed, n_levels):
    random = np.random.default_rng(seed)

    def drawn(*values):
        return np.array(values, object)[random.geometric(0.4, N) % n_levels]

    words = ("b", None, "a", "Z", "", "é", "new")
    return pd.DataFrame(
        {
            "str": pd.array(drawn(*words), "str"),
            "object": pd.Series(
                drawn("x", None, np.nan, float("nan"), "y", "w", "v"), dtype=object
            ),
            "category": pd.Categorical(drawn(*words), ["unused", "new", "é", "b", "a", "Z", ""]),
            "codes": pd.Categorical(drawn(7, 5, 3, 1, -1, -3, 0).astype(int)),
            "bins": pd.cut(drawn(*range(7)).astype(int), range(-1, 8)),
            "integers": drawn(10, 2**40, -3, 4, 5, 6, 7).astype(int),
            "floats": drawn(0.5, np.nan, -np.nan, 2, 3, 4, 5).astype(np.float32),
            "nullable": pd.array(drawn(1, None, 3, 4, 5, 6, 7), "Int64"),
            "flags": random.random(N) < 0.5,
        },
        index=random.permutation(N),
    )


TEXT = ["str", "category"]
FORMS = {
    "pandas": lambda X: X,
    "objects": lambda X: X[["str", "object", "integers"]].to_numpy(),
    "unicode": lambda X: X[TEXT].to_numpy().astype(str),
    "numbers": lambda X: X[["floats", "integers"]].to_numpy(),
    "list": lambda X: X[["str", "integers"]].to_numpy().tolist(),
    "polars text": lambda X: pl.from_pandas(X[TEXT]),
    "polars": lambda X: pl.from_pandas(X[["str", "integers", "nullable"]]),
    "polars numbers": lambda X: pl.from_pandas(X[["floats", "integers"]]),
}
TRAIN, TEST = frame(0, 6), frame(1, 7)
ENCODERS = [
    OneHotEncoder(handle_unknown="ignore"),
    OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False, dtype=np.int8),
    OneHotEncoder(handle_unknown="warn", drop="if_binary", max_categories=2),
    OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=25),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    OrdinalEncoder(
        handle_unknown="use_encoded_value",
        unknown_value=np.nan,
        encoded_missing_value=-2,
        max_categories=3,
    ),
]


def use(encoder, train, *others):
    encoder = clone(encoder)
    return encoder.fit_transform(train), encoder, [encoder.transform(X) for X in others]


@pytest.mark.parametrize("encoder", ENCODERS, ids=range(len(ENCODERS)))
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_tables_with_gaps_and_unknown_values(encoder, form):
    ran = same_outcome(partial(use, encoder, form(TRAIN), form(TEST), form(TEST[3:4])))
    name = type(encoder).__name__
    assert {f"{name}.fit", f"{name}.transform"} <= ran


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (TRAIN[TEXT], TEST[TEXT]),
        (TRAIN[TEXT], TRAIN[TEXT[::-1]]),
        (TRAIN[TEXT], TRAIN[TEXT].to_numpy()),
        (TRAIN[TEXT], TRAIN[TEXT][:0]),
        (TRAIN[TEXT].astype("string"), TRAIN[TEXT]),
        (TRAIN[["str", "str"]], None),
        ([["a"], [1]], None),
        ([[1], [2]], [[1.0], [2.5]]),
        ([[1], [2]], [["1"]]),
        ([["a"]], [[np.nan]]),
        ([[1], [2]], np.array([["1"]])),
        ([[1.0], [np.inf]], None),
        (np.array([[np.float32("nan")], ["a"]], object), np.array([[np.nan]], object)),
        (np.arange(N, 0.0, -1)[:, None], [[7], [np.nan]]),
        (["a", "b"], None),
        ([["a1b2c"], ["a2b1c"], ["a1b2c "[:5]], [""]], [["a2b1c"], ["a3b3c"]]),
    ],
)
def test_odd_tables(train, test):
    for encoder in OneHotEncoder(), ENCODERS[4]:
        same_outcome(partial(use, encoder, train, test))


@pytest.mark.parametrize("kind", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize("least", [None, 2])
def test_given_categories(kind, least):
    encoder = kind(categories=[["z", "b", "a"], [1, 2, 5]], min_frequency=least)
    X = pd.DataFrame({"word": ["a", "b", "a"], "number": [5, 5, 1]})
    assert f"{kind.__name__}.fit" in same_outcome(partial(use, encoder, X))
    same_outcome(partial(use, encoder, X.replace("a", "c")))


def test_output_settings():
    for container in CONTAINERS:
        for encoder in ENCODERS[:2] + ENCODERS[4:5]:
            with sklearn.config_context(transform_output=container):
                same_outcome(partial(use, encoder, TRAIN[TEXT], TEST[TEXT]))
    with sklearn.config_context(sparse_interface="sparray"):
        assert same_outcome(partial(use, ENCODERS[0], TRAIN[TEXT]))


def test_target_encoder():
    ran = same_outcome(lambda: TargetEncoder().fit(TRAIN, TRAIN["flags"]).transform(TEST))
    assert "TargetEncoder.transform" in ran


@pytest.mark.parametrize("name", TRAIN.columns)
def test_label_encoder(name):
    assert "LabelEncoder.fit_transform" in same_outcome(partial(use, LabelEncoder(), TRAIN[name]))
    for other in TRAIN[name][:5], TRAIN[name].dropna().tolist(), TEST[name]:
        same_outcome(lambda: LabelEncoder().fit(TRAIN[name]).transform(other))  # noqa: B023


def test_labels_keep_their_type():
    words = pl.Series(["b", "aa"] * N)
    assert same_outcome(partial(use, LabelEncoder(), words, words))
    same_outcome(partial(use, LabelEncoder(), np.array(["1", "a"], object), [1, "a"]))


@pytest.mark.parametrize("seed", range(6))
def test_the_same_zero_names_its_column(seed):
    X = np.random.default_rng(seed).normal(size=(N, 1)).round()
    same_outcome(lambda: OneHotEncoder().fit(X).get_feature_names_out())


def test_changed_categories_and_data_are_seen():
    X = np.array([["a"], ["b"]], object)
    with natively("OrdinalEncoder.transform"):
        encoder = OrdinalEncoder()
        assert encoder.fit_transform(X).tolist() == [[0], [1]]
        encoder.categories_[0][:] = ["b", "a"]
        assert encoder.transform(X).tolist() == [[1], [0]]
        X[0] = "b"
        assert encoder.transform(X).tolist() == [[0], [0]]


def test_dates_fall_back():
    with falling_back("OneHotEncoder.fit", "neither numbers nor text"):
        OneHotEncoder().fit(pd.DataFrame({"day": pd.date_range("2020", periods=2)}))
