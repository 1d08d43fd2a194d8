"""The local outlier factor against plain loops over all distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors as theirs

from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.neighbors import LocalOutlierFactor, NearestNeighbors

X = np.random.default_rng(0).normal(size=(150, 3))
METRICS = {
    "euclidean": {},
    "cityblock": {},
    "chebyshev": {},
    "hamming": {},
    "minkowski": {"p": 3},
}


def nearest(distances, k, among):
    return sorted(among, key=lambda j: (distances[j], j))[:k]


def pile_radius(D, i, k):
    places = [a for a in range(len(D)) if D[a, :a].all()]
    count = min(k, max(1, (len(places) - 1) // 2))

    def around(a):
        return nearest(D[a], count, [b for b in places if D[a, b] > 0])

    radius = min(D[i, around(i)[-1]], np.median([D[a, around(a)[-1]] for a in around(i)]))
    return radius * min(1, np.count_nonzero(D[i]) / k)


def brute_force(D, queries, k):
    """The factors of the training rows and of the queries."""
    n = len(D)
    own = [nearest(D[i], k, set(range(n)) - {i}) for i in range(n)]
    radii = np.array([D[i, own[i][-1]] or pile_radius(D, i, k) for i in range(n)])
    density = np.array(
        [1 / np.maximum(D[i, near], radii[near]).mean() for i, near in enumerate(own)]
    )

    def factor(row, near):
        return density[near].mean() * np.maximum(row[near], radii[near]).mean()

    new = [factor(row, nearest(row, k, range(n))) for row in queries]
    return np.array(list(map(factor, D, own))), np.array(new)


def factors(rows, k=20, **parameters):
    return -LocalOutlierFactor(k, **parameters).fit(rows).negative_outlier_factor_


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", ["dense", "offset", "sparse", "precomputed"])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_brute_force_with_ties_and_duplicates(seed, form, metric):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 8))
    rows = rng.integers(2 + 2 * seed, size=(60, 2)).astype(float)
    rows[rng.integers(60, size=12)] = rows[0]
    queries = rng.integers(-2, 9, size=(15, 2)).astype(float)
    D, from_queries = (cdist(each, rows, metric, **METRICS[metric]) for each in (rows, queries))
    given, asked = {
        "dense": (rows, queries),
        "offset": (rows + 1.7e9, queries + 1.7e9),
        "sparse": (sparse.csr_array(rows), sparse.csr_array(queries)),
        "precomputed": (D, from_queries),
    }[form]
    name = form if form == "precomputed" else metric
    model = LocalOutlierFactor(k, metric=name, novelty=True, **METRICS[metric]).fit(given)
    expected = brute_force(D, from_queries, k)
    assert_allclose(-model.negative_outlier_factor_, expected[0], rtol=1e-12)
    assert_allclose(-model.score_samples(asked), expected[1], rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("contamination", ["auto", 0.1])
def test_without_duplicates_it_equals_scikit_learn(metric, contamination):
    settings = {"metric": metric, "contamination": contamination}
    model, peer = LocalOutlierFactor(**settings), theirs.LocalOutlierFactor(**settings)
    assert_array_equal(model.fit_predict(X), peer.fit_predict(X))
    for each in (model, peer):
        each.set_params(novelty=True).fit(X[:100])
    assert_allclose(model.decision_function(X[100:]), peer.decision_function(X[100:]), atol=1e-7)
    assert_array_equal(model.predict(X[100:]), peer.predict(X[100:]))
    assert_array_equal(model.predict(), peer.predict())


PILE = np.zeros((50, 3))
BESIDE_A_PILE = {
    "alone": [PILE],
    "two piles": [PILE, PILE + 1],
    "two piles and a stray": [PILE, PILE + 1, [[0, 0, 1]]],
    "within a cloud": [PILE, X],
    "almost on a row": [PILE, X, [[1e-9, 0, 0]]],
    "a cloud further off": [PILE, X + 100],
    "a grid of piles": [np.random.default_rng(1).integers(3, size=(1000, 3))],
}


@pytest.mark.parametrize("parts", BESIDE_A_PILE.values(), ids=BESIDE_A_PILE)
def test_with_more_duplicates_than_neighbours_the_far_row_scores_highest(parts):
    *others, far = factors(np.vstack([*parts, [[-30, 0, 0]]]))
    assert max(others) < 5 < far < 1000


def test_rows_that_point_the_same_way_are_duplicates_by_cosine():
    pile = np.arange(1, 200)[:, None] * [1.1, 1.3, 0.7]
    *others, far = factors(np.vstack([pile, X / 10 + pile[0], [[-1, 0, 0]]]), metric="cosine")
    assert max(others) < far / 10


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_are_equal_but_for_rounding_are_named(dtype):
    pile = np.full((15, 3), 0.3, dtype)
    rows = np.vstack([pile, np.nextafter(pile, 1), X, [[-30, 0, 0]]]).astype(dtype)
    with pytest.warns(DataWarning, match="not exactly, duplicates"):
        factors(rows)
    *others, far = factors(rows.round(4))
    assert max(others) < 5 < far


def test_float32_rows_that_point_the_same_way_are_named():
    pile = np.arange(1, 200)[:, None] * [1.1, 1.3, 0.7]
    with pytest.warns(DataWarning, match="not exactly, duplicates"):
        factors(np.vstack([pile, X / 10 + pile[0]]).astype(np.float32), metric="cosine")


@pytest.mark.filterwarnings("error")
def test_a_very_far_row_is_not_blamed_on_duplicates():
    assert factors(np.vstack([X, [[1e12, 0, 0]]]))[-1] > 1e11


def test_a_sparse_graph_of_distances_will_do():
    def by_graph(rows):
        graph = NearestNeighbors(n_neighbors=21).fit(rows).kneighbors_graph(rows, mode="distance")
        return factors(graph, metric="precomputed")

    assert_allclose(by_graph(X), factors(X), rtol=1e-12)
    *others, far = by_graph(np.vstack([PILE, X, [[-30, 0, 0]]]))
    assert max(others) < 5 < far


def test_equal_rows_are_inliers_and_any_other_is_not():
    model = LocalOutlierFactor(novelty=True).fit(PILE)
    assert_array_equal(model.negative_outlier_factor_, -1)
    assert model.predict([[0, 0, 0], [0, 0, 1e-30]]).tolist() == [1, -1]
    assert np.isfinite(model.score_samples([[0, 0, 1]]))


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1e150, 1e307])
def test_units_change_nothing(scale):
    rows = np.vstack([PILE, X])
    assert_allclose(factors(rows * scale), factors(rows), rtol=1e-12)


def test_too_few_rows():
    with pytest.warns(UserWarning, match="more than the 5 samples"):
        assert LocalOutlierFactor().fit(X[:5]).n_neighbors_ == 4
    with pytest.raises(ValueError, match="only 1 sample"):
        LocalOutlierFactor().fit(X[:1])


def test_novelty_chooses_the_methods():
    with pytest.raises(AttributeError, match="novelty=True"):
        LocalOutlierFactor().fit(X).predict(X)
    assert not hasattr(LocalOutlierFactor(novelty=True), "fit_predict")


@pytest.mark.filterwarnings("ignore:.*tie for the last")
def test_the_converted_model_keeps_the_radius_of_a_pile():
    model = LocalOutlierFactor(novelty=True, contamination=0.1).fit(np.vstack([PILE, X[:100]]))
    assert_allclose(to_sklearn(model).decision_function(X), model.decision_function(X), atol=1e-7)
    with pytest.raises(ValueError, match="Scale the features up"):
        to_sklearn(model.fit(X * 1e-12))
