import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from allocations import traced_memory
from brisklearn.datasets import load_penguins
from brisklearn.exceptions import DataWarning
from brisklearn.preprocessing import TableEncoder
from tables import MIXED, in_every_form


def encode(train, test=None, **options):
    encoder = TableEncoder(**options).set_output(transform="pandas").fit(pd.DataFrame(train))
    return encoder.transform(pd.DataFrame(train if test is None else test))


def test_complete_rows_are_scaled_and_one_hot():
    X = pd.read_csv(load_penguins().path).dropna()
    steps = [
        (OneHotEncoder() if X[name].dtype.kind == "O" else StandardScaler(), [name]) for name in X
    ]
    expected = make_column_transformer(*steps, sparse_threshold=0).fit_transform(X)
    assert_allclose(TableEncoder().fit_transform(X), expected, atol=1e-12)


def test_the_library_does_not_matter():
    expected = encode(MIXED)
    assert np.isfinite(expected.to_numpy()).all()
    for form, X in in_every_form(MIXED).items():
        encoder = TableEncoder().fit(X)
        assert_array_equal(encoder.transform(X), expected, form)
        assert encoder.get_feature_names_out(list(MIXED)).tolist() == list(expected)


def test_constant_and_tiny_columns():
    varying = np.random.default_rng(0).normal(size=1000)
    encoded = encode({"constant": np.full(1000, 14.62), "tiny": varying * 1e-12})
    assert (encoded["constant"] == 0).all()
    assert_allclose(encoded["tiny"], (varying - varying.mean()) / varying.std(), atol=1e-12)


@pytest.mark.parametrize("gap", [pd.NA, None, np.nan])
def test_gaps_differ_from_the_word_missing(gap):
    encoded = encode({"a": pd.Series(["NA", "missing", gap], dtype=object)})
    assert list(encoded) == ["a_NA", "a_missing", "a_missing_"]
    assert_array_equal(encoded, np.eye(3))


def test_what_fit_did_not_see():
    train = {"x": [1.0, 3.0], "word": ["a", "b"], "flag": [True, False], "none": [None, None]}
    test = {"x": [None, 4], "word": ["c", None], "flag": [None, True], "none": ["text", None]}
    assert_array_equal(encode(train, test), [[0, 0, 0, 0.5, 0], [2, 0, 0, 1, 0]])


def test_rare_categories_share_an_output():
    encoded = encode({"a": list("xxxyyyzw")}, {"a": list("xzq")}, max_categories=3)
    assert encoded.to_dict("list") == {"a_x": [1, 0, 0], "a_y": [0, 0, 0], "a_other": [0, 1, 1]}


def test_dates_show_the_cycles_that_they_cover():
    encoded = encode({"t": pd.date_range("2024-01-01", periods=30)})
    assert list(encoded) == ["t", "t_week_sin", "t_week_cos"]
    assert_allclose(encoded.iloc[7:, 1:], encoded.iloc[:-7, 1:], atol=1e-9)
    assert len(encoded.iloc[:, 1:].round(6).drop_duplicates()) == 7


def test_memory_is_bounded_on_identifiers():
    n_rows = 20_000
    X = pd.DataFrame({"id": [f"user-{row}" for row in range(n_rows)], "x": np.arange(n_rows)})
    encoder = TableEncoder()
    with traced_memory() as memory, pytest.warns(DataWarning, match="'id'.*identifier"):
        encoded = encoder.fit_transform(X)
    assert encoded.shape == (n_rows, 2)
    assert memory.peak < 500 * n_rows
    assert len(pickle.dumps(encoder)) < 2000


def test_integers_beside_floats_are_not_taken_for_rounded():
    steps = np.arange(7)
    encoded = encode({"microseconds": 1_700_000_000_000_000 + steps, "x": steps / 2})
    assert_allclose(encoded["microseconds"], encoded["x"])


def test_a_record_is_encoded_as_its_row_of_a_long_table():
    train = pd.DataFrame({**MIXED, "many": list("xxyyzw")})
    encoder = TableEncoder(max_categories=3).fit(train)
    later = pd.concat([train, train.assign(word="unseen", many=None)] * 20)
    records = later[:12].astype(object).where(later[:12].notna(), None).to_dict("records")
    assert_array_equal(
        np.vstack(list(map(encoder.transform, records))), encoder.transform(later)[:12]
    )
