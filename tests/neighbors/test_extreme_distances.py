"""Powers that leave float64's range change no neighbour and no distance."""

from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import _core
from brisklearn.metrics import pairwise_distances, silhouette_samples
from brisklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from distance_oracle import HARD_TABLES, brute_neighbors


def decimal_distances(queries, rows, p):
    def distance(a, b):
        powers = (abs(Decimal(x) - Decimal(y)) ** Decimal(p) for x, y in zip(a, b, strict=True))
        return float(sum(powers) ** (1 / Decimal(p)))

    return np.array([[distance(a, b) for b in rows.tolist()] for a in queries.tolist()])


@pytest.mark.parametrize("p", [2, 3, 40, 200.5, 2000])
@pytest.mark.parametrize("unit", [1e-300, 1e-161, 1e-9, 0.03, 1e4, 1e154, 1e300])
def test_any_power_in_any_unit_gives_the_true_neighbours(p, unit):
    rng = np.random.default_rng(0)
    rows, queries = unit * rng.normal(size=(70, 2)), unit * rng.normal(size=(2, 2))
    rows[0], queries[1] = (1, 1), rows[5]
    expected = decimal_distances(queries, rows, p)
    nearest = expected.argsort(axis=1, kind="stable")[:, :4]
    measured = pairwise_distances(queries, rows, "minkowski", p=p)
    assert_allclose(measured, expected, rtol=1e-13)
    for algorithm in ("brute", "kd_tree"):
        search = NearestNeighbors(n_neighbors=4, p=p, algorithm=algorithm).fit(rows)
        distances, indices = search.kneighbors(queries)
        assert_array_equal(indices, nearest)
        assert_array_equal(distances, np.take_along_axis(measured, nearest, 1))
        assert_array_equal(search.radius_neighbors(queries, distances[0, -1])[1][0], nearest[0])


@pytest.mark.parametrize("algorithm", ["direct", "grid", "projection", "cells", "kd_tree"])
@pytest.mark.parametrize("table", ["noise", "ties", "heavy tails", "low rank"])
@pytest.mark.parametrize("exponent", [-900, -530, 503, 510, 900])
def test_every_filter_gives_the_same_bits_in_any_power_of_two(algorithm, table, exponent):
    X = HARD_TABLES[table](np.random.default_rng(1), 420, 12)
    distances, indices = brute_neighbors(X[:20], X[20:], 3)
    scaled = np.ldexp(X, exponent)
    index = _core.NeighborIndex(scaled[20:], "euclidean", 2, algorithm)
    found = index.nearest(scaled[:20], 3, 1, None)
    assert_array_equal(found[1], indices)
    assert_array_equal(found[0], np.ldexp(distances, exponent))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_only_a_distance_beyond_float64_is_refused(metric):
    X = [[-1.7e308], [1.7e308], [1.6e308]]
    search = NearestNeighbors(n_neighbors=2, metric=metric).fit(X)
    assert search.kneighbors([[1.7e308]])[0].tolist() == [[0, 1.7e308 - 1.6e308]]
    for call in (search.kneighbors, lambda: pairwise_distances(X, metric=metric)):
        with pytest.raises(ValueError, match="overflow float64"):
            call()


@pytest.mark.parametrize("unit", [1e-300, 1.5e307])
def test_silhouettes_have_no_unit(unit):
    X, labels = np.array([[0.0], [1], [2], [8], [9], [11]]), [0, 0, 0, 1, 1, 1]
    assert_allclose(silhouette_samples(unit * X, labels), silhouette_samples(X, labels))


@pytest.mark.parametrize(("weights", "mean"), [("uniform", 1.4e308), ("distance", 1.55e308)])
def test_the_mean_of_the_largest_targets(weights, mean):
    model = KNeighborsRegressor(2, weights=weights).fit([[0], [4]], [1.7e308, 1.1e308])
    assert_allclose(model.predict([[1]]), [mean])
