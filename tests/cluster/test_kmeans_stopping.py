"""Far rows, units and weights neither stop k-means early nor mislead it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn import cluster, dask

SQUARE = np.random.default_rng(0).uniform(0, 10, (1500, 2))
FAR = np.random.default_rng(1).normal(1e6, 1e4, (30, 2))
TABLES = {
    "far row": (np.r_[SQUARE, FAR[:1]], None),
    "wide far group": (np.r_[SQUARE, FAR], None),
    "large column": (np.r_[np.c_[SQUARE, np.zeros(1500)], [[5, 5, 1e9]] * 500], None),
    "heavy row": (np.r_[SQUARE, [[2000, 2000]]], np.r_[np.ones(1500), 1500]),
    "tiny unit": (1e-100 * np.r_[SQUARE, FAR[:1]], None),
}


@pytest.fixture(params=["in memory", "on Dask"])
def fit(request):
    if request.param == "in memory":
        return lambda X, weights=None, **options: cluster.KMeans(**options).fit(X, None, weights)
    da = pytest.importorskip("dask.array")
    return lambda X, weights=None, **options: dask.KMeans(**options).fit(
        da.from_array(X, chunks=1100), None, weights
    )


@pytest.mark.parametrize("table", TABLES)
def test_each_centre_ends_at_the_mean_of_its_rows(fit, table):
    X, weights = TABLES[table]
    model = fit(X, weights, n_clusters=6, init=X[[0, 1, 2, 3, 4, -1]])
    labels = np.asarray(model.labels_)
    shares = (labels == np.arange(6)[:, None]) * (1 if weights is None else weights)
    means = shares @ X / shares.sum(axis=1, keepdims=True)
    assert_allclose(model.cluster_centers_, means, rtol=1e-12, atol=0.003 * np.ptp(X[:1500]))


def test_rows_too_close_for_their_squares_are_refused(fit):
    with pytest.raises(ValueError, match="too near for their squared distances"):
        fit(np.c_[np.ones(1500), 1e-200 * SQUARE], n_clusters=3, random_state=0)


def test_the_nearest_of_centres_too_close_for_their_squares():
    model = cluster.KMeans(3, init=[[0], [1], [2]]).fit([[0], [1], [2]])
    model.cluster_centers_ = np.array([[0], [3e-200], [1]])
    rows = np.tile([[1e-200], [2e-200], [0.9]], (1000, 1))
    assert model.predict(rows).tolist() == [0, 1, 2] * 1000
    assert_allclose(model.transform(rows[:1]), [[1e-200, 2e-200, 1]])
