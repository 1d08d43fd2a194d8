"""``TableEncoder.inverse_transform``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn.cluster import KMeans
from brisklearn.datasets import load_penguins
from brisklearn.preprocessing import TableEncoder
from facilities import pl
from storage.make_fixtures import FIXTURES
from tables import LIBRARIES, MIXED


def there_and_back(X, later=None, **options):
    encoder = TableEncoder(**options).fit(X)
    return encoder.inverse_transform(encoder.transform(X if later is None else later))


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_comes_back_in_its_library(library):
    X = LIBRARIES[library](MIXED)
    back = there_and_back(X)
    assert type(back) is type(X)
    assert pl.DataFrame(back).to_dict(as_series=False) == MIXED


def test_rows_come_back_as_an_array():
    back = there_and_back([[0.1, "a", True], [None, None, None], [39, "b", False]])
    assert back[[0, 2]].tolist() == [[0.1, "a", True], [39, "b", False]]
    assert np.isnan(back[1, 0])
    assert back[1, 1:].tolist() == [None, None]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_decimals_come_back_exactly_and_others_to_rounding(dtype):
    rng = np.random.default_rng(0)
    short = np.c_[
        rng.integers(-999, 999, (500, 3)) / [1, 100, 1e6], rng.integers(9, size=500) + 1e6
    ]
    assert_array_equal(there_and_back(short.astype(dtype)), short.astype(dtype), strict=True)
    X = rng.normal(size=(500, 2)).astype(dtype) * dtype(np.finfo(dtype).max / 5)
    assert_allclose(there_and_back(X), X, atol=4 * np.finfo(dtype).eps * np.abs(X).max())


def test_times_keep_their_instant():
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 300)
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Asia/Tokyo")
    assert (there_and_back(pd.DataFrame({"t": times}))["t"] == times).all()


def test_what_cannot_be_undone():
    train = pd.DataFrame({"many": list("xxxyyzw"), "few": list("ababbab"), "n": np.arange(7.0)})
    later = pd.DataFrame({"many": ["x", "z"], "few": ["a", "unseen"], "n": [1, None]})
    back = there_and_back(train, later, max_categories=3)
    assert back.fillna("?").to_numpy().tolist() == [["x", "a", 1], ["?", "?", 3]]


def test_centres_are_the_means_and_commonest_values_of_their_clusters():
    X = pd.read_csv(load_penguins().path)
    X.loc[::7, "body_mass_g"] = np.nan
    encoder = TableEncoder()
    encoded = encoder.fit_transform(X)
    clusters = KMeans(3, tol=0, random_state=0).fit(encoded)
    centres, members = (
        encoder.inverse_transform(clusters.cluster_centers_),
        X.groupby(clusters.labels_),
    )
    assert_allclose(centres["body_mass_g"], members["body_mass_g"].mean())
    assert centres["island"].tolist() == members["island"].agg(lambda c: c.mode()[0]).tolist()


def test_named_outputs_are_matched_by_name_and_keep_their_index():
    X = pd.DataFrame({"a": [1.0, 3.0], "b": ["u", "v"]}, index=[7, 5])
    encoder = TableEncoder().set_output(transform="pandas")
    pd.testing.assert_frame_equal(
        encoder.inverse_transform(encoder.fit_transform(X).iloc[:, ::-1]), X
    )


def test_a_stored_encoder_can_go_back():
    path = FIXTURES / "v1" / "TableEncoder.pickle"
    with np.load(path.with_suffix(".npz")) as stored:
        X = stored["X"]
    encoder = pickle.loads(path.read_bytes())
    assert_allclose(encoder.inverse_transform(encoder.transform(X)), X)


def test_refusals():
    encoder = TableEncoder().fit(pd.DataFrame({"wait": pd.to_timedelta([1, 2], "D")}))
    with pytest.raises(ValueError, match="the 1 columns of transform"):
        encoder.inverse_transform([[1, 2]])
    with pytest.raises(ValueError, match="too far out to give a duration for column 'wait'"):
        encoder.inverse_transform([[1e30]])
