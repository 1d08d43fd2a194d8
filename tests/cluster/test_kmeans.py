import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster as peer

from brisklearn import _core
from brisklearn.cluster import KMeans
from brisklearn.exceptions import ConvergenceWarning
from distance_oracle import HARD_TABLES, direct_distances


def plain_lloyd(X, centres, iterations, weights=None):
    X = X.astype(np.float64)
    for _ in range(iterations):
        labels = direct_distances(X, centres).argmin(axis=1)
        centres = np.array(
            [
                np.average(X[labels == c], axis=0, weights=weights[labels == c])
                if weights is not None
                else X[labels == c].mean(axis=0)
                for c in range(len(centres))
            ]
        )
    return centres


def assert_every_iteration_is_exact(X, start, iterations=(1, 2, 3, 7, 30)):
    problem = _core.KMeans(X, None, 2)
    for count in iterations:
        centres, labels, inertia, _ = problem.lloyd(start, count, 0, False, "none", None)
        distances = direct_distances(X, centres)
        assert_array_equal(labels, distances.argmin(axis=1))
        assert_array_equal(_core.nearest_centres(X, centres, 2), labels)
        assert inertia == pytest.approx((distances.min(axis=1) ** 2).sum(), rel=1e-12, abs=0)
        for bounds in ("gap", "per_centre"):
            bounded = problem.lloyd(start, count, 0, False, bounds, None)
            assert_array_equal(bounded[0], centres, err_msg=bounds)
            assert_array_equal(bounded[1], labels, err_msg=bounds)


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_labels_are_the_exact_nearest_centres(kind, simd_level):
    rng = np.random.default_rng(0)
    for n, d, k in [(5, 1, 1), (403, 2, 9), (307, 21, 35)]:
        X = HARD_TABLES[kind](rng, n, d)
        assert_every_iteration_is_exact(X, X[:k].astype(np.float64))


@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(list(HARD_TABLES)),
    n=st.integers(1, 300),
    d=st.integers(1, 40),
    k=st.integers(1, 70),
    distance_away=st.sampled_from([0, 0, 1, 1e6]),
)
def test_any_shape_and_start(seed, kind, n, d, k, distance_away):
    rng = np.random.default_rng(seed)
    X = HARD_TABLES[kind](rng, n, d)
    start = X[:k] + distance_away * X.std() * rng.normal(size=X[:k].shape)
    assert_every_iteration_is_exact(X, start, (2, 12))


@pytest.mark.parametrize("kind", ["noise", "float32", "offset", "huge", "tiny", "low rank"])
@pytest.mark.parametrize("d", [3, 101])
@pytest.mark.parametrize("weighted", [False, True])
def test_centres_match_a_plain_loop(kind, d, weighted, simd_level):
    rng = np.random.default_rng(1)
    X = HARD_TABLES[kind](rng, 401, d)
    weights = rng.random(401) * (np.arange(401) % 50 != 49) if weighted else None
    model = KMeans(9, init=X[:9], max_iter=6, tol=0).fit(X, sample_weight=weights)
    expected = plain_lloyd(X, X[:9], 6, weights)
    assert_allclose(model.cluster_centers_, expected, rtol=0, atol=1e-14 * np.abs(X).max())


def test_an_outlier_passing_through_a_cluster_leaves_no_trace():
    X = np.array([[0.1], [0.2], [0.4], [1e100], [3e100], [2.9e100]])
    model = KMeans(3, init=[[0], [2.2e100], [3.6e100]], tol=0).fit(np.vstack([X, [[1.2e100]]]))
    assert model.cluster_centers_[0, 0] == pytest.approx(0.7 / 3, rel=1e-15)


def test_rows_too_wide_for_the_grid():
    X = np.random.default_rng(0).normal(size=(12, 66_000)) + np.arange(12)[:, None] % 2
    labels = KMeans(2, random_state=0).fit_predict(X)
    assert_array_equal(labels != labels[0], np.arange(12) % 2 == 1)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_matches_scikit_learn_from_the_same_start(tol):
    X = np.random.default_rng(2).normal(size=(600, 5))
    ours = KMeans(6, init=X[:6], tol=tol).fit(X)
    theirs = peer.KMeans(6, init=X[:6], tol=tol).fit(X)
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X[:50], sample_weight=X[:50, 0] ** 2) == pytest.approx(
        theirs.score(X[:50], sample_weight=X[:50, 0] ** 2)
    )


def test_seeding_draws_by_weighted_squared_distance():
    X, weights = np.array([[0.0], [1.0], [3.0], [9.0]]), np.array([4.0, 2.0, 1.0, 0.0])
    cost = weights * direct_distances(X, X) ** 2
    expected = np.zeros((4, 4))
    for first in range(3):
        shares = cost[first] / cost[first].sum()
        left = np.minimum(cost[first], cost).sum(axis=1)
        for a, b in np.ndindex(4, 4):
            expected[first, a if left[a] <= left[b] else b] += (
                weights[first] / 7 * shares[a] * shares[b]
            )
    problem = _core.KMeans(X, weights, 1)
    seen = np.zeros((4, 4))
    for start in range(4000):
        seen[tuple(problem.seed(2, 0, start))] += 1 / 4000
    assert_allclose(seen, expected, atol=0.025)
    assert not seen[expected == 0].any()


@pytest.mark.parametrize("spread", [1e-2, 1e-9])
def test_seeding_finds_every_group_however_tight(spread, simd_level):
    rng = np.random.default_rng(3)
    groups = rng.normal(size=(20, 7))
    groups[10:] = groups[:10] + 30 * spread * rng.normal(size=(10, 7))
    X = np.repeat(groups, 50, axis=0) + 1e-3 * spread * rng.normal(size=(1000, 7))
    assert sorted(_core.KMeans(X, None, 2).seed(20, 0, 0) // 50) == list(range(20))


def test_more_starts_keep_the_best():
    X = np.random.default_rng(4).normal(size=(200, 2))
    inertias = [
        KMeans(9, init="random", n_init=n, random_state=1).fit(X).inertia_ for n in (1, 3, 20)
    ]
    assert inertias[0] >= inertias[1] >= inertias[2]
    assert inertias[0] > inertias[2]


def test_an_empty_cluster_takes_the_farthest_row():
    model = KMeans(3, init=[[0], [100], [200]], max_iter=1).fit([[0], [1], [2], [7], [20]])
    assert model.cluster_centers_.ravel().tolist() == [1, 20, 7]


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 10)])
@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(8.0).reshape(4, 2)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_fewer_distinct_points_than_clusters(weights, init, metric):
    X = np.repeat([[0.1, 0.7], [1.3, 0.9]], 5, axis=0)
    with pytest.warns(ConvergenceWarning, match="2 distinct clusters"):
        model = KMeans(4, init=init, metric=metric, random_state=0).fit(X, sample_weight=weights)
    assert model.n_iter_ <= 3
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ == 0


def test_spherical_matches_a_plain_loop():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(300, 4)) * rng.lognormal(sigma=3, size=(300, 1))
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    centres = unit[:5]
    for _ in range(8):
        labels = (unit @ centres.T).argmax(axis=1)
        sums = np.array([unit[labels == c].sum(axis=0) for c in range(5)])
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    model = KMeans(5, init=X[:5], metric="cosine", max_iter=8, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centres, atol=1e-14)
    assert_allclose(model.transform(X), 1 - unit @ centres.T, atol=1e-14)
    assert model.inertia_ == pytest.approx((1 - unit @ centres.T).min(axis=1).sum())


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(unit):
    rng = np.random.default_rng(6)
    X, weights = 1e90 * rng.normal(size=(100, 2)), rng.random(100)
    with warnings.catch_warnings(action="error"):
        scaled = KMeans(4, random_state=0).fit(X, sample_weight=weights * unit)
    assert_array_equal(scaled.labels_, KMeans(4, random_state=0).fit(X, None, weights).labels_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMeans(4), "n_clusters=4.*n_samples=3"),
        (KMeans(2, init=[[0, 1]]), "init must have shape"),
        (KMeans(2, init="best"), "init"),
        (KMeans(2, metric="cosine"), "Row 0 of X is all zeros"),
    ],
)
def test_errors_name_their_cause(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0, 0], [1, 0], [2, 1]])
