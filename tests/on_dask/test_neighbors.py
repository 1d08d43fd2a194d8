import numpy as np
import pytest

from brisklearn import neighbors
from brisklearn.dask import NearestNeighbors, predict
from contract.case import assert_same
from distance_oracle import HARD_TABLES, brute_neighbors
from on_dask.layouts import LAYOUTS, blobs, da, uneven, unknown


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_exactly_the_neighbours_of_brute_force(kind):
    table = HARD_TABLES[kind](np.random.default_rng(0), 230, 4)
    X, queries = table[:200], table[200:]
    # Several blocks have fewer rows than are asked for.
    found = NearestNeighbors(n_neighbors=15).fit(uneven(X)).kneighbors(queries)
    assert_same(found, brute_neighbors(queries, X, 15))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_lazy_queries_and_each_rows_own_neighbours(layout):
    X = HARD_TABLES["ties"](np.random.default_rng(0), 100, 3) + 1.7e9
    model = NearestNeighbors(n_neighbors=3).fit(layout(X))
    expected = neighbors.NearestNeighbors(n_neighbors=3).fit(X)
    assert_same(da.compute(*model.kneighbors()), expected.kneighbors())
    indices = model.kneighbors(unknown(X[:30] + 0.5), 7, return_distance=False)
    assert isinstance(indices, da.Array)
    np.testing.assert_array_equal(indices, expected.kneighbors(X[:30] + 0.5, 7)[1], strict=True)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "minkowski", "cosine", "hamming"])
def test_metrics_radii_and_graphs(metric):
    X = np.random.default_rng(0).integers(-1, 2, size=(80, 3))
    params = {"metric": metric, "p": 3, "radius": 1 if metric != "hamming" else 0.4}
    model = NearestNeighbors(**params).fit(uneven(X))
    expected = neighbors.NearestNeighbors(**params).fit(X)
    assert_same(da.compute(*model.kneighbors()), expected.kneighbors())
    assert_same(model.kneighbors_graph(X), expected.kneighbors_graph(X))
    for found, wanted in zip(model.radius_neighbors(X), expected.radius_neighbors(X), strict=True):
        assert_same(tuple(found), tuple(wanted))


def test_tiny_and_huge_values_have_their_true_neighbours():
    X = np.array([[1e-200], [2e-200], [1], [2], [-1e300], [1e300]])
    model = NearestNeighbors(n_neighbors=1).fit(da.from_array(X, chunks=2))
    assert model.kneighbors([[0.9], [3e-200], [9e299]])[1].tolist() == [[2], [1], [5]]


def test_refitting_moves_between_memory_and_dask():
    X = blobs()
    model = NearestNeighbors().fit(uneven(X[:50])).fit(X)
    assert_same(da.compute(*model.kneighbors(uneven(X))), brute_neighbors(X, X, 5))
    assert_same(model.fit(uneven(X[50:])).kneighbors(X), brute_neighbors(X, X[50:], 5))


def test_refusals():
    X = uneven(blobs(20))
    model = NearestNeighbors().fit(X)
    with pytest.raises(ValueError, match="n_neighbors=20 is too many"):
        model.kneighbors(n_neighbors=20)
    with pytest.raises(ValueError, match="X has 2 features"):
        model.kneighbors(X[:, :2])[0].compute()
    for queries in (X, None):
        with pytest.raises(TypeError, match="must be rows in memory"):
            model.radius_neighbors(queries)
    with pytest.raises(TypeError, match="its own kneighbors"):
        predict(model, X, method="kneighbors")
    with pytest.raises(ValueError, match="precomputed"):
        NearestNeighbors(metric="precomputed").fit(X)
