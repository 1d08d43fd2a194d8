"""KNNImputer against brute force and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import impute as theirs
from sklearn.metrics.pairwise import nan_euclidean_distances

from brisklearn import _core
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.impute import KNNImputer

NAN = np.nan
TABLES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "ties": lambda rng, shape: rng.integers(0, 4, shape) * 1.0,
    "tenths": lambda rng, shape: rng.integers(0, 30, shape) / 10,
    "duplicates": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(0, 9, shape[0])],
    "offset": lambda rng, shape: 1.7e9 + rng.integers(0, 40, shape) / 4,
    "far groups": lambda rng, shape: (
        1.7e9 * rng.integers(0, 3, (shape[0], 1)) + 50 * rng.normal(size=shape)
    ),
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-30, 30, shape[1]),
    "wild values": lambda rng, shape: rng.normal(size=shape) * 1e60 ** (rng.random(shape) < 0.01),
}


def with_gaps(kind="normal", shape=(150, 5), share=0.2, seed=0):
    rng = np.random.default_rng(seed)
    table = TABLES[kind](rng, shape)
    table[rng.random(shape) < share] = NAN
    return table


def brute_force(rows, queries, k):
    """For each gap, its donors' distances and indices, with sums in the library's order."""
    d = rows.shape[1]
    differences = queries[:, None].astype(float) - rows
    squares = np.nan_to_num(differences**2)
    p = [sum((squares[..., j] for j in range(lane, d, 8)), 0.0) for lane in range(8)]
    sums = ((p[0] + p[1]) + (p[2] + p[3])) + ((p[4] + p[5]) + (p[6] + p[7]))
    with np.errstate(invalid="ignore"):
        roots = np.sqrt(sums / (~np.isnan(differences)).sum(axis=2))
    receivers, columns = np.isnan(queries).nonzero()
    offered = np.where(np.isnan(rows.T[columns]), NAN, roots[receivers])
    donors = np.argsort(offered, axis=1, kind="stable")[:, :k]
    distances = np.take_along_axis(offered, donors, axis=1) * np.sqrt(d)
    return distances, np.where(np.isnan(distances), -1, donors)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("n", "d", "share", "k"),
    [(700, 2, 0.2, 3), (333, 7, 0.6, 1), (200, 19, 0.1, 5), (260, 4, 0.3, 70), (90, 101, 0.9, 9)],
)
def test_donors_equal_brute_force_at_every_level(kind, n, d, share, k):
    table = with_gaps(kind, (n + 20, d), share, seed=n)
    rows, queries = table[:n], table[-40:]
    expected, before = brute_force(rows, queries, k), _core.simd_level()
    try:
        for level in _core.simd_levels():
            _core.select_simd_level(level)
            distances, donors = _core.Donors(rows, 2).nearest(queries, k, 2)
            np.testing.assert_array_equal(donors, expected[1])
            np.testing.assert_array_equal(distances, expected[0])
    finally:
        _core.select_simd_level(before)


@pytest.mark.parametrize("kind", ["ties", "duplicates", "offset", "far groups"])
def test_values_are_the_means_of_brute_forces_donors(kind):
    X = with_gaps(kind, share=0.1)
    gaps = np.isnan(X)
    expected = X[brute_force(X, X, 4)[1], gaps.nonzero()[1][:, None]].mean(axis=1)
    filled = KNNImputer(n_neighbors=4).fit_transform(X)
    np.testing.assert_array_equal(filled[gaps], expected)
    np.testing.assert_array_equal(filled[~gaps], X[~gaps])


def pair_distance(a, b, missing_values):
    return np.abs(a - b)[both].mean() if (both := ~np.isnan(a - b)).any() else missing_values


@pytest.mark.filterwarnings("ignore:Dropping the columns")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weights": "distance", "n_neighbors": 3},
        {"weights": lambda distances: np.exp(-distances)},
        {"n_neighbors": 1000, "weights": "distance"},
        {"add_indicator": True},
        {"add_indicator": True, "keep_empty_features": True},
        {"missing_values": -999, "add_indicator": True},
        {"metric": pair_distance},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_like_scikit_learn(settings):
    rows, queries = with_gaps(shape=(60, 6), share=0.4), with_gaps(shape=(25, 6), seed=1)
    rows[:, 1] = rows[3:, 2] = queries[0] = NAN
    marker = settings.get("missing_values", NAN)
    rows, queries = (np.nan_to_num(each, nan=marker) for each in (rows, queries))
    ours, peer = KNNImputer(**settings).fit(rows), theirs.KNNImputer(**settings).fit(rows)
    expected = peer.transform(queries)
    np.testing.assert_allclose(ours.transform(queries), expected, 1e-8, 1e-10)
    # Theirs leaves out the name of an empty column that it keeps.
    names = peer.get_feature_names_out().tolist()
    names[1:1] = ["x1"] * ours.keep_empty_features
    assert ours.get_feature_names_out().tolist() == names
    np.testing.assert_array_equal(to_sklearn(ours).transform(queries), expected)


def test_distances_are_the_nan_euclidean_ones():
    X = with_gaps()
    distances, donors = _core.Donors(X[20:], 1).nearest(X[:20], 3, 1)
    every = nan_euclidean_distances(X[:20], X[20:])[np.isnan(X[:20]).nonzero()[0]]
    np.testing.assert_allclose(distances, np.take_along_axis(every, donors, axis=1), 1e-9)


def test_a_column_at_a_large_offset():
    rows = np.column_stack([1.7e9 + np.arange(10), np.arange(10)])
    assert KNNImputer(n_neighbors=1).fit(rows).transform([[1.7e9 + 5.25, NAN]])[0, 1] == 5


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-540, 2.0**-30, 2.0**500, 2.0**900])
def test_units_do_not_matter(scale):
    X, imputer = with_gaps(), KNNImputer(weights="distance")
    np.testing.assert_allclose(imputer.fit_transform(X * scale) / scale, imputer.fit_transform(X))


def test_a_query_far_beyond_the_donors():
    rows, queries = with_gaps(), with_gaps(seed=1)[:20] * np.logspace(0, 12, 20)[:, None]
    found = _core.Donors(rows, 1).nearest(queries, 2, 1)
    np.testing.assert_array_equal(found[1], brute_force(rows, queries, 2)[1])


def test_exact_matches_share_all_the_weight():
    imputer = KNNImputer(n_neighbors=3, weights="distance").fit([[1, 10], [1, 20], [2, 900]])
    assert imputer.transform([[1, NAN]]).tolist() == [[1, 15]]


def test_one_row_is_donor_enough():
    assert KNNImputer().fit([[1, 2]]).transform([[NAN, 7], [NAN, NAN]]).tolist() == [[1, 7], [1, 2]]


def test_batches_change_nothing(monkeypatch, capsys):
    X = with_gaps(shape=(300, 4))
    expected = KNNImputer().fit_transform(X)
    monkeypatch.setattr("brisklearn._numeric.donors._DONORS_AT_ONCE", 1)
    np.testing.assert_array_equal(KNNImputer(verbose=True).fit_transform(X), expected)
    assert "imputing" in capsys.readouterr().err


def test_the_input_is_neither_changed_nor_kept():
    X = with_gaps()
    given = X.copy()
    imputer = KNNImputer(copy=False).fit(given)
    expected = imputer.transform(given)
    np.testing.assert_array_equal(given, X)
    given[:] = 0
    np.testing.assert_array_equal(imputer.transform(X), expected)


def test_a_frame_with_gaps_of_every_spelling():
    frame = pd.DataFrame(
        {
            "age": pd.array([20, None, 22, 60], "Int64"),
            "empty": NAN,
            "pay": [1.0, 1.1, "?", 9.0],
        },
        index=list("abcd"),
    )
    imputer = KNNImputer(n_neighbors=1, missing_values="?", add_indicator=True)
    with pytest.warns(DataWarning, match="without any value: 'empty'"):
        imputer.set_output(transform="pandas").fit(frame)
    filled = imputer.transform(frame[["pay", "empty", "age"]])
    assert list(filled.index) == list("abcd")
    assert list(filled)[:3] == ["age", "pay", "missingindicator_age"]
    assert filled[["age", "pay"]].to_numpy().tolist() == [[20, 1], [20, 1.1], [22, 1], [60, 9]]


@pytest.mark.parametrize(
    ("settings", "X", "words"),
    [
        ({}, [[1, NAN], [np.inf, 2]], "infinity"),
        ({}, [[1e308, NAN], [-1e308, 2]], "too large for distances"),
        ({"missing_values": "?"}, [["a", 1], ["?", 2]], "distances need numbers"),
        ({"weights": np.zeros_like}, [[1, NAN], [1, 2]], "at least one above zero"),
        ({"weights": np.sum}, [[1, NAN], [3, 2]], "each distance a finite weight"),
    ],
)
def test_bad_input_is_named(settings, X, words):
    with pytest.raises(ValueError, match=words):
        KNNImputer(**settings).fit_transform(X)
