import pickle
import signal
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.base import clone
from sklearn.cluster import DBSCAN, OPTICS, MeanShift
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.manifold import Isomap
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from accelerate.comparing import falling_back, natively
from brisklearn import _core
from brisklearn._accelerate.distances.box_tree import orders_leaves_alike
from facilities import needs_timer_signals

METRICS = [{}, {"p": 1}, {"p": 3}, {"metric": "chebyshev"}, {"metric": "cosine"}]


def table(n_rows, n_columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


@pytest.mark.parametrize("options", METRICS[:4])
@pytest.mark.parametrize(("n_rows", "leaf_size"), [(12, 30), (61, 30), (129, 1), (3000, 7)])
def test_fit_leaves_the_tree_that_scikit_learn_builds(n_rows, leaf_size, options):
    X = table(n_rows).round(1)
    plain = NearestNeighbors(leaf_size=leaf_size, **options).fit(X)
    with natively("NearestNeighbors.fit"):
        model = clone(plain).fit(X)
    assert {k: type(v) for k, v in vars(model).items()} == {
        k: type(v) for k, v in vars(plain).items()
    }
    stored = pickle.dumps(model)
    assert b"brisklearn" not in stored
    ours, theirs = pickle.loads(stored)._tree.__getstate__(), plain._tree.__getstate__()
    assert ours[4:11] == theirs[4:11]
    assert_array_equal(ours[3], theirs[3])
    # Their radius, which only guides a search of two trees, is always 1 for Chebyshev.
    for field in theirs[2].dtype.names[: 3 if "metric" in options else 4]:
        assert_allclose(ours[2][field], theirs[2][field])
    # The order within a leaf decides among ties.
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("options", METRICS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_columns", [3, 20])
def test_kneighbors(n_columns, dtype, options):
    X, queries = table(400, n_columns).astype(dtype), table(300, n_columns, 1).astype(dtype)
    model = NearestNeighbors(**options).fit(X)
    for some in queries, queries[:1], queries[:12].tolist(), None:
        expected = model.kneighbors(some)
        with natively("NearestNeighbors.kneighbors"):
            found = model.kneighbors(some)
        assert [each.dtype for each in found] == [each.dtype for each in expected]
        assert_allclose(found[0], expected[0], atol=1e-5 if dtype == np.float32 else 1e-12)
        assert np.mean(found[1] != expected[1]) <= (0.01 if dtype == np.float32 else 0)
    assert X.flags.writeable


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "chebyshev"}])
@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree"])
@pytest.mark.parametrize("scale", [1, 30, 1000], ids=["all tied", "many tied", "few tied"])
def test_a_tree_settles_ties_as_it_does_without_us(scale, algorithm, options):
    X = (table(1000, 5) * scale / 3).round() / 10
    X[:20] = X[-1]
    with natively("NearestNeighbors.kneighbors"):
        model = NearestNeighbors(algorithm=algorithm, **options).fit(X)
        found = [model.kneighbors(queries) for queries in (X[:1], X[:12] + 0.1, X + 0.1, None)]
    for ours, queries in zip(found, (X[:1], X[:12] + 0.1, X + 0.1, None), strict=True):
        distances, indices = model.kneighbors(queries)
        assert_array_equal(ours[1], indices)
        assert_allclose(ours[0], distances, rtol=1e-14)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, int, np.uint8, bool])
def test_without_a_tree_ties_give_the_same_votes(dtype, p):
    X, queries = np.split((table(800, 20) > 0).astype(dtype), [500])
    model = KNeighborsClassifier(p=p).fit(X, np.arange(500) % 7)
    for some in queries[:1], queries, np.tile(queries, (2, 1)):
        expected = model.predict_proba(some), np.sort(model.kneighbors(some)[1])
        with natively("KNeighborsClassifier.predict_proba"):
            assert_allclose(model.predict_proba(some), expected[0])
            assert_array_equal(np.sort(model.kneighbors(some)[1]), expected[1])


def test_mostly_tied_neighbours_fall_back():
    X = np.sign(table(500, 16))
    with falling_back("KNeighborsClassifier.predict", "mostly tied", force=False):
        KNeighborsClassifier(15).fit(X, X[:, 0]).predict(X)


def test_a_metric_that_was_set_after_the_fit():
    X, queries = table(200, 20), table(50, 20, 1)
    model = KNeighborsClassifier().fit(X, np.arange(200) % 3).set_params(p=1)
    expected = model.predict(queries)
    with falling_back("KNeighborsClassifier.predict", "after the fit"):
        assert_array_equal(model.predict(queries), expected)


@pytest.mark.parametrize("options", METRICS)
@pytest.mark.parametrize("algorithm", ["auto", "brute"])
def test_radius_neighbors(algorithm, options):
    X = table(700)
    radius = 0.05 if options.get("metric") == "cosine" else 0.9
    model = NearestNeighbors(radius=radius, algorithm=algorithm, **options).fit(X)
    for queries, sorts in [
        (None, False),
        (table(40, seed=1), True),
        ([[9, 9, 9], X[0] * 1.1], False),
    ]:
        expected = model.radius_neighbors(queries, sort_results=sorts)
        with natively("NearestNeighbors.radius_neighbors"):
            found = model.radius_neighbors(queries, sort_results=sorts)
            alone = model.radius_neighbors(queries, return_distance=False)
        assert found[1].dtype == object
        assert list(map(len, found[1])) == list(map(len, expected[1])) == list(map(len, alone))
        assert_array_equal(np.hstack(found[1]), np.hstack(expected[1]), strict=True)
        assert_allclose(np.hstack(found[0]), np.hstack(expected[0]), atol=1e-12)


@pytest.mark.parametrize("radius", [0, 0.5, 0.6, np.sqrt(0.03), np.inf])
def test_rows_on_the_boundary_fall_as_in_scikit_learn(radius):
    X = np.random.default_rng(0).integers(0, 6, (400, 6)) / 10
    model = NearestNeighbors(radius=radius).fit(X)
    for queries in X, X[:3]:
        expected = model.radius_neighbors_graph(queries)
        with natively("NearestNeighbors.radius_neighbors"):
            assert (model.radius_neighbors_graph(queries) != expected).nnz == 0


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("n_columns", [3, 20])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_classifier(n_outputs, n_columns, weights):
    X, queries = (pd.DataFrame(table(n, n_columns, n)).add_prefix("x") for n in (200, 50))
    y = np.random.default_rng(0).choice(list("abc"), (200, n_outputs)).squeeze()
    model = KNeighborsClassifier(4, weights=weights).fit(X, y)
    for method in "predict", "predict_proba":
        expected = getattr(model, method)(queries)
        with natively(f"KNeighborsClassifier.{method}", "KNeighborsClassifier.kneighbors"):
            found = getattr(model, method)(queries)
        assert type(found) is type(expected)
        (assert_array_equal if method == "predict" else assert_allclose)(
            found, expected, strict=True
        )


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (neighbors.KNeighborsRegressor(weights="distance"), "predict"),
        (neighbors.RadiusNeighborsRegressor(radius=2), "predict"),
        (neighbors.RadiusNeighborsClassifier(radius=2), "predict_proba"),
        (neighbors.LocalOutlierFactor(novelty=True), "score_samples"),
        (neighbors.KNeighborsTransformer(), "transform"),
        (neighbors.RadiusNeighborsTransformer(), "transform"),
    ],
)
def test_other_estimators(model, method):
    def result():
        found = getattr(clone(model).fit(table(200), np.arange(200.0) % 3), method)(
            table(30, seed=1)
        )
        return found.toarray() if method == "transform" else found

    expected, name = result(), type(model).__name__
    search = "radius_neighbors" if "Radius" in name else "kneighbors"
    with natively(f"{name}.fit", f"{name}.{search}"):
        assert_allclose(result(), expected)


@pytest.mark.parametrize(
    "use",
    [
        lambda X: DBSCAN(0.5).fit_predict(X.round(1)),
        lambda X: OPTICS().fit_predict(X[:60]),
        lambda X: MeanShift(bandwidth=1.5, bin_seeding=True).fit(X).cluster_centers_,
        lambda X: Isomap(n_neighbors=8).fit(X).dist_matrix_,
        lambda X: mutual_info_regression(X, X.sum(axis=1), random_state=0),
        lambda X: mutual_info_classif(X, X.sum(axis=1) > 0, random_state=0),
    ],
)
def test_users_of_neighbours(use):
    expected = use(table(150))
    with natively("NearestNeighbors.fit", force=not orders_leaves_alike()):
        assert_allclose(use(table(150)), expected)


def test_a_tree_that_would_order_ties_differently_is_left_to_scikit_learn(monkeypatch):
    probe = "brisklearn._accelerate.distances.neighbors.orders_leaves_alike"
    monkeypatch.setattr(probe, lambda: False)
    with falling_back("NearestNeighbors.fit", "another C", force=False):
        NearestNeighbors().fit(table(150))


def test_writing_into_the_fitted_rows_shows_at_once():
    X = table(2000, 20)
    queries = X[:300].copy()
    with natively("NearestNeighbors.kneighbors"):
        model = NearestNeighbors(n_neighbors=1).fit(X)
        assert_array_equal(model.kneighbors(queries)[1].ravel(), np.arange(300))
        X[:] = X[::-1].copy()
        assert_array_equal(model.kneighbors(queries)[1].ravel(), 1999 - np.arange(300))
    X[5] = np.nan
    with falling_back("NearestNeighbors.kneighbors", "missing"):
        model.kneighbors(queries)


def test_a_damaged_tree_is_refused():
    X = table(100)
    order, _, corners = _core.build_box_tree(X, 3, 1)
    tree = _core.BoxTree(X, order + 1000, *corners, "euclidean", 2)
    with pytest.raises(ValueError, match="missing row"):
        tree.nearest(X, 1, 2)
    with pytest.raises(ValueError, match="missing row"):
        tree.within(X, 1, True, False, False, 2)
    with pytest.raises(ValueError, match="wrong shape"):
        _core.BoxTree(X, order, *corners[:, :, :2], "euclidean", 2)


def test_a_warning_comes_once():
    model = KNeighborsClassifier().fit(pd.DataFrame(table(50, 20)).add_prefix("x"), [0, 1] * 25)
    with natively("KNeighborsClassifier.predict"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(table(3, 20))
    assert ["valid feature names" in str(each.message) for each in caught] == [True]


@pytest.mark.parametrize(
    ("model", "X", "reason"),
    [
        (NearestNeighbors(metric="cosine"), table(30) * 1e-17, "tiny"),
        (NearestNeighbors(metric="canberra"), table(30), "canberra"),
        (NearestNeighbors(metric_params={"w": np.ones(3)}), table(30), "weighted"),
        (NearestNeighbors(), neighbors.KDTree(table(30)), "tree"),
        (NearestNeighbors(p=1), NearestNeighbors().fit(table(30)), "another metric"),
        (NearestNeighbors(), table(30) * 1e120, "huge"),
    ],
)
def test_fallbacks(model, X, reason):
    expected = clone(model).fit(X).kneighbors()
    with falling_back("NearestNeighbors.kneighbors", reason):
        assert_array_equal(clone(model).fit(X).kneighbors(), expected)


@needs_timer_signals
def test_ctrl_c_is_looked_for_between_slow_radius_queries():
    X = table(40_000, 100)
    tree = _core.BoxTree(X, np.arange(len(X)), X.min(0)[None], X.max(0)[None], "minkowski", 2.5)
    queries, looks = X[:8], []
    previous = signal.signal(signal.SIGVTALRM, lambda *_: looks.append(None))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        tree.within(queries, 1.0, False, False, False, 1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    # One look comes after the batch in any case. A slower machine only adds more.
    assert len(looks) > 1
