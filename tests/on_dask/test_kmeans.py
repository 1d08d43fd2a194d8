import numpy as np
import pytest

from brisklearn import cluster
from brisklearn.dask import KMeans, _kept, _lloyd
from brisklearn.exceptions import ConvergenceWarning
from distance_oracle import HARD_TABLES, direct_distances
from on_dask.layouts import LAYOUTS, blobs, by_columns, da, uneven, unknown, whole


def assert_matches(X, layout=uneven, weights=None, weight_layout=unknown, **params):
    expected = cluster.KMeans(len(params["init"]), **params).fit(X, sample_weight=weights)
    spread_weights = None if weights is None else weight_layout(weights)
    model = KMeans(len(params["init"]), **params).fit(layout(X), sample_weight=spread_weights)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_, strict=True)
    margin = 4 * np.spacing(np.abs(expected.cluster_centers_).max(axis=0) + np.ptp(X, axis=0))
    assert (np.abs(model.cluster_centers_ - expected.cluster_centers_) <= 4 * margin).all()
    assert model.n_iter_ == expected.n_iter_
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-9, abs=0)
    return model, expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_same_steps_as_one_machine(layout):
    X = blobs()
    model, expected = assert_matches(X, layout, init=X[:6])
    assert model.n_iter_ > 3
    np.testing.assert_allclose(model.transform(layout(X)).compute(), expected.transform(X))
    assert model.score(layout(X[::2])) == pytest.approx(expected.score(X[::2]))


@pytest.mark.parametrize("kind", ["offset", "float32", "huge", "tiny", "mixed scales", "ties"])
def test_hard_tables(kind):
    X = HARD_TABLES[kind](np.random.default_rng(0), 200, 3)
    assert_matches(X, init=np.unique(X, axis=0)[::5][:4], tol=0)


@pytest.mark.parametrize("share", [0, 0.5], ids=["none", "some"])
@pytest.mark.parametrize("shape", [(900, 3, 6), (900, 140, 20)], ids=["narrow", "wide"])
def test_kept_blocks_change_no_bit(share, shape, monkeypatch):
    X = np.random.default_rng(0).normal(size=shape[:2])
    model, table = (
        KMeans(shape[2], n_init=2, max_iter=6, random_state=0),
        da.from_array(X, (300, -1)),
    )
    expected = model.fit(table).cluster_centers_, model.inertia_
    monkeypatch.setattr(_kept, "_room_on", lambda worker: share * (2 * X.nbytes + 40 * len(X)))
    np.testing.assert_equal((model.fit(table).cluster_centers_, model.inertia_), expected)
    assert not _kept._SHELVES


def test_later_steps_sum_only_the_rows_that_move(monkeypatch):
    calls, original = [], _lloyd._Sums.of
    monkeypatch.setattr(_lloyd._Sums, "of", lambda *given: calls.append(1) or original(*given))
    X = blobs()
    assert assert_matches(X, whole, init=X[:6])[0].n_iter_ > 3
    assert len(calls) == 1


def test_rows_that_leave_a_cluster_leave_no_rounding_in_it():
    X = np.array([[4e11 + 0.3], *[[0.1]] * 5, *[[6e11]] * 5])
    model, _ = assert_matches(X, whole, init=[[0], [9e11]], tol=0)
    assert 0.1 in model.cluster_centers_


def test_a_row_halfway_between_centres_goes_to_the_first():
    X = 1.7e9 + np.array([[0.0], [1], [2], [2], [3], [3], [4], [5]])
    model, _ = assert_matches(X, init=1.7e9 + np.array([[1.0], [3]]))
    assert model.labels_.compute().tolist() == [0, 0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("weight_layout", [np.asarray, uneven, unknown])
@pytest.mark.parametrize("unit", [1, 1e300])
def test_weights_in_any_chunks_and_blocks_without_weight(weight_layout, unit):
    X = blobs()
    weights = unit * np.random.default_rng(1).integers(4, size=len(X))
    weights[:220] = 0
    assert_matches(X, unknown, weights, weight_layout, init=X[-4:])


def test_cosine():
    X = blobs()
    assert_matches(X, by_columns, init=X[:4], metric="cosine")
    X[70] = 0
    with pytest.raises(ValueError, match=r"Row 10 of X\[60:200\] is all zeros"):
        KMeans(2, metric="cosine").fit(uneven(X))


@pytest.mark.parametrize("max_iter", [1, 300])
def test_empty_clusters_take_the_farthest_rows(max_iter):
    X = blobs().round()
    assert_matches(X, init=[X[0], X[1], X[0] + 1e3, X[0] - 1e3], max_iter=max_iter)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(init):
    X = np.repeat([[0.1, 0.7], [1.7e9, 0.3]], 20, axis=0)
    with pytest.warns(ConvergenceWarning, match="found 2 .* too few distinct rows"):
        model = KMeans(4, init=init, n_init=2, random_state=0).fit(uneven(X))
    assert model.inertia_ == 0
    assert model.n_iter_ <= 3


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_seed_gives_the_same_start_for_any_chunks(init):
    X = blobs()

    def centres(layout, seed):
        model = KMeans(6, init=init, n_init=1, max_iter=1, random_state=seed)
        return model.fit(layout(X)).cluster_centers_

    for layout in (uneven, unknown):
        np.testing.assert_allclose(centres(layout, 0), centres(whole, 0), rtol=1e-12)
    assert not np.allclose(centres(whole, 1), centres(whole, 0))


def test_random_starts_are_drawn_in_proportion_to_weight():
    from brisklearn.dask._blocks import Table
    from brisklearn.dask._kept import KeptTable
    from brisklearn.dask._seeding import Starts

    with KeptTable(Table(da.arange(4, chunks=3)[:, None], 1, weights=[1, 0, 3, 6])) as kept:
        picks = [int(Starts(kept, False).random_start(1, seed, 0)[0, 0]) for seed in range(200)]
    assert np.bincount(picks)[1] == 0
    np.testing.assert_allclose(np.bincount(picks) / 200, [0.1, 0, 0.3, 0.6], atol=0.08)


def test_timing_few_rows_gives_the_winners_of_all(monkeypatch):
    from brisklearn.dask import _seeding

    X, timed, original = blobs(3000), [], _seeding._log_waits
    model = KMeans(4, max_iter=1, random_state=0)
    monkeypatch.setattr(_seeding, "_log_waits", lambda u, r: timed.append(len(u)) or original(u, r))
    expected = model.fit(whole(X)).cluster_centers_
    assert max(timed) < 300
    monkeypatch.setattr(_seeding, "_FIELD", 0)
    np.testing.assert_array_equal(model.fit(whole(X)).cluster_centers_, expected)
    assert max(timed) == 3000


def test_seeding_is_as_good_as_k_means_plus_plus():
    X = blobs(2000, 6, k=20) * [3, 3, 3, 1, 1, 1]

    def mean_inertia(make, table, **params):
        models = (make(20, max_iter=1, n_init=1, random_state=s, **params) for s in range(5))
        return np.mean([model.fit(table).inertia_ for model in models])

    found = mean_inertia(KMeans, da.from_array(X, chunks=(700, 6)))
    assert found <= mean_inertia(cluster.KMeans, X) < mean_inertia(cluster.KMeans, X, init="random")


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_seeding_finds_groups_that_farther_ones_hide(noise):
    rng = np.random.default_rng(0)
    places = 50.0 ** np.arange(8)[:, None]
    X = np.repeat(places, 200, axis=0) + noise * rng.normal(size=(1600, 1))
    model = KMeans(8, max_iter=1, random_state=0).fit(da.from_array(X, chunks=(700, 1)))
    assert direct_distances(places, model.cluster_centers_).min(axis=1).max() < 0.01


def test_the_best_of_several_starts_is_kept():
    X = whole(blobs(k=8))
    one, best = (KMeans(8, init="random", n_init=n, random_state=0).fit(X) for n in (1, 6))
    assert best.inertia_ < one.inertia_
    assert best.inertia_ == pytest.approx(-best.score(X))


@pytest.mark.parametrize(
    ("params", "weights", "message"),
    [
        ({"n_clusters": 401}, None, "more than the rows to cluster, n_samples=400"),
        ({"init": print}, None, "init cannot be a function"),
        ({"init": np.zeros((8, 2))}, None, "init must have shape"),
        ({"tol": -1}, None, "tol"),
        ({}, np.ones(399), "one weight for each of the 400 rows"),
        ({}, np.zeros(400), "not all zero"),
        ({}, np.r_[np.ones(399), -1], "not negative"),
        ({}, np.r_[np.ones(399), np.nan], "finite"),
    ],
)
def test_refusals(params, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**params).fit(uneven(blobs()), None, None if weights is None else uneven(weights))
