import numpy as np
import pytest
from scipy import sparse
from sklearn import manifold as theirs

from brisklearn.manifold import trustworthiness
from brisklearn.metrics import pairwise_distances


def by_sorting(X, places, k, metric="euclidean"):
    orders = []
    for distances in (pairwise_distances(X, X.copy(), metric), pairwise_distances(places)):
        np.fill_diagonal(distances, np.inf)
        orders.append(np.argsort(distances, kind="stable"))
    ranks = 1 + np.take_along_axis(np.argsort(orders[0]), orders[1][:, :k], axis=1)
    n = len(places)
    return 1 - 2 * np.maximum(ranks - k, 0).sum() / (n * k * (2 * n - 3 * k - 1))


rng = np.random.default_rng(0)
NORMAL = rng.normal(size=(301, 7))
PLACES = NORMAL[:, :2] + 0.3 * rng.normal(size=(301, 2))
TABLES = {
    "normal": NORMAL,
    "float32": NORMAL.astype(np.float32),
    "ties": NORMAL.round(),
    "duplicates": NORMAL[rng.integers(0, 20, 301)],
    "all equal": np.ones((301, 3)),
    "offset": NORMAL.round(1) + 1.7e9,
    "far clusters": NORMAL + 1e8 * (np.arange(301)[:, None] % 2),
    "tiny": NORMAL * 1e-200,
    "huge": NORMAL * 1e200,
    "one far row": np.vstack([NORMAL[1:], np.full(7, 1e40)]),
    "wide": rng.random((301, 300)).round(1),
    "more columns than rows": np.tile(NORMAL.round(), 50) + 1.7e9 * (rng.random(350) < 0.5),
}


@pytest.mark.parametrize("name", TABLES)
def test_equals_sorting_all_distances(simd_level, name):
    for places, k in ((PLACES, 1), (PLACES.round(), 5), (PLACES, 150)):
        expected = by_sorting(TABLES[name], places, k)
        assert trustworthiness(TABLES[name], places, n_neighbors=k) == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev"])
def test_metrics_on_dense_and_sparse_rows(metric):
    rows = TABLES["wide"] * (np.random.default_rng(0).random((301, 300)) < 0.01)
    expected = by_sorting(rows, PLACES, 5, metric)
    assert trustworthiness(rows, PLACES, metric=metric) == expected
    assert trustworthiness(sparse.csr_array(rows), PLACES, metric=metric) == expected
    distances = pairwise_distances(rows, rows.copy(), metric)
    assert trustworthiness(distances, PLACES, metric="precomputed") == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("name", ["float32", "ties", "duplicates", "offset", "tiny", "huge"])
def test_the_bounds_on_sparse_rows_lose_nothing(name, metric):
    rows = np.pad(TABLES[name] * (TABLES[name] > np.median(TABLES[name])), ((0, 0), (0, 90)))
    found = trustworthiness(sparse.csr_array(rows), PLACES, metric=metric)
    assert found == by_sorting(rows, PLACES, 5, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_equals_scikit_learn(metric):
    expected = theirs.trustworthiness(NORMAL, PLACES, n_neighbors=7, metric=metric)
    found = trustworthiness(NORMAL, PLACES, n_neighbors=7, metric=metric)
    assert found == pytest.approx(expected, abs=1e-15)


def test_the_rows_themselves_score_one_even_with_ties():
    rows = TABLES["ties"].copy()
    assert trustworthiness(rows, rows) == 1
    assert rows.flags.writeable


@pytest.mark.parametrize(
    ("options", "places", "message"),
    [
        ({"n_neighbors": 151}, PLACES, "less than n_samples / 2"),
        ({"n_neighbors": 0}, PLACES, "n_neighbors"),
        ({}, PLACES[1:], "X_embedded has 300"),
        ({}, PLACES * np.nan, "X_embedded"),
        ({"metric": "precomputed"}, PLACES, "square"),
    ],
)
def test_what_is_refused(options, places, message):
    with pytest.raises(ValueError, match=message):
        trustworthiness(NORMAL, places, **options)
