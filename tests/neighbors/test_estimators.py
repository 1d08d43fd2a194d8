import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as peer
from sklearn.metrics import balanced_accuracy_score

from brisklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    NearestNeighbors,
)
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import StandardScaler
from distance_oracle import direct_distances
from reference_data import fashion_mnist

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(120, 6)), RNG.normal(size=(40, 6))
LABELS = np.array(["a", "b", "c"])[(X[:, 0] + 0.5 * RNG.normal(size=120) > 0) * 1 + (X[:, 1] > 1)]
EVERY_ALGORITHM = pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize("metric", ["minkowski", "manhattan", "chebyshev", "cosine"])
def test_votes_match_scikit_learn(weights, metric):
    settings = {"n_neighbors": 4, "weights": weights, "metric": metric}
    ours, theirs = KNeighborsClassifier(**settings), peer.KNeighborsClassifier(**settings)
    ours.fit(X, LABELS), theirs.fit(X, LABELS)
    assert_array_equal(ours.predict(QUERIES), theirs.predict(QUERIES))
    assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))
    for y in (X[:, 0], X[:, :2]):
        assert_allclose(
            KNeighborsRegressor(**settings).fit(X, y).predict(QUERIES),
            peer.KNeighborsRegressor(**settings).fit(X, y).predict(QUERIES),
        )


def test_exact_matches_share_all_the_weight():
    model = KNeighborsRegressor(3, weights="distance").fit([[1], [1], [2]], [10, 20, 900])
    assert model.predict([[1]]).tolist() == [15]


@EVERY_ALGORITHM
def test_timestamps(algorithm):
    search = NearestNeighbors(n_neighbors=3, algorithm=algorithm)
    distances, indices = search.fit(1.7e9 + np.arange(10)[:, None]).kneighbors([[1.7e9 + 5.25]])
    assert indices.tolist() == [[5, 6, 4]]
    assert distances.tolist() == [[0.25, 0.75, 1.25]]


@EVERY_ALGORITHM
@pytest.mark.parametrize("batch", [1, 2100])
def test_the_batch_size_does_not_change_the_answer(algorithm, batch):
    rows = np.full((3, 64), 1e5, np.float32)
    rows[:, 0] += [9, 4, 0]
    search = NearestNeighbors(n_neighbors=3, algorithm=algorithm).fit(rows)
    distances, indices = search.kneighbors(rows[[2] * batch])
    assert indices.tolist() == [[2, 1, 0]] * batch
    assert distances.tolist() == [[0, 4, 9]] * batch


@EVERY_ALGORITHM
def test_leave_one_out_among_duplicates(algorithm):
    rows = np.random.default_rng(1).integers(2, size=(90, 3))
    full = direct_distances(rows, rows)
    np.fill_diagonal(full, np.inf)
    search = NearestNeighbors(n_neighbors=4, radius=1, algorithm=algorithm).fit(rows)
    assert_array_equal(search.kneighbors()[1], np.argsort(full, axis=1, kind="stable")[:, :4])
    assert_array_equal(search.radius_neighbors_graph().toarray(), full <= 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_radius_and_graphs_match_scikit_learn(metric):
    settings = {"radius": 2.0 if metric == "euclidean" else 0.3, "metric": metric}
    ours, theirs = NearestNeighbors(**settings).fit(X), peer.NearestNeighbors(**settings).fit(X)
    found, expected = (
        ours.radius_neighbors(QUERIES),
        theirs.radius_neighbors(QUERIES, None, True, True),
    )
    for q in range(len(QUERIES)):
        assert_allclose(found[0][q], expected[0][q])
        assert_array_equal(found[1][q], expected[1][q])
    assert_allclose(
        ours.kneighbors_graph(mode="distance").toarray(),
        theirs.kneighbors_graph(mode="distance").toarray(),
    )


def test_precomputed_distances_give_the_same_neighbours():
    search = NearestNeighbors(metric="precomputed", radius=2).fit(direct_distances(X, X))
    plain = NearestNeighbors(radius=2).fit(X)
    given = direct_distances(QUERIES, X)
    assert_array_equal(search.kneighbors(given), plain.kneighbors(QUERIES))
    assert_array_equal(search.kneighbors(), plain.kneighbors())
    assert (search.radius_neighbors_graph(given) != plain.radius_neighbors_graph(QUERIES)).nnz == 0


def test_cosine_keeps_small_angles_any_length_and_rows_of_zeros():
    rows = [[1e300, 3e291], [1e-300, 1e-309], [0, 0], [0, 0], [-1, 0]]
    search = NearestNeighbors(metric="cosine").fit(rows)
    distances, indices = search.kneighbors([[1, 0], [0, 0]])
    assert indices[0].tolist() == [1, 0, 2, 3, 4]
    assert_allclose(distances, [[0.5e-18, 4.5e-18, 1, 1, 2], [1] * 5], rtol=1e-6)
    assert_allclose(search.kneighbors(n_neighbors=4)[0][2], 1)


@pytest.mark.parametrize("wrap", [np.asarray, lambda a: pd.DataFrame(a, copy=False)])
def test_the_model_does_not_follow_later_changes_to_the_input(wrap):
    rows = X.copy()
    search = NearestNeighbors().fit(wrap(rows))
    before = search.kneighbors(QUERIES)
    rows[:] = 0
    assert_array_equal(search.kneighbors(QUERIES), before)


def test_a_read_only_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert np.shares_memory(NearestNeighbors().fit(mapped)._rows, mapped)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NearestNeighbors(n_neighbors=121).fit(X).kneighbors(X), "n_neighbors=121.*120"),
        (lambda: NearestNeighbors(n_neighbors=120).fit(X).kneighbors(), "its own neighbour"),
        (lambda: NearestNeighbors(n_neighbors=0).fit(X), "n_neighbors"),
        (lambda: NearestNeighbors(metric="mahalanobis").fit(X), "metric"),
        (lambda: NearestNeighbors(metric_params={"w": [1] * 6}).fit(X), "metric_params"),
        (lambda: NearestNeighbors(metric="precomputed").fit(X), "square"),
        (lambda: NearestNeighbors(p=0.001).fit(X).kneighbors(), "overflow"),
        (lambda: NearestNeighbors().fit(X).radius_neighbors(X, -1), "radius"),
        (lambda: KNeighborsRegressor(weights=lambda d: -d).fit(X, X).predict(X), "weights"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_result_too_large_for_memory_is_refused():
    rows = np.zeros((3_000_000, 1), np.float32)
    with pytest.raises(MemoryError, match="GB"):
        NearestNeighbors(n_neighbors=1_000_000).fit(rows).kneighbors(rows)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_cv_scores_equal_refitting_without_each_row(scoring):
    rows, labels = np.round(X[:40, :2]), LABELS[:40]
    model = KNeighborsClassifierCV([1, 2, 5], scoring=scoring).fit(rows, labels)
    results = model.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        predicted = [
            KNeighborsClassifier(**params)
            .fit(np.delete(rows, i, axis=0), np.delete(labels, i))
            .predict(rows[[i]])[0]
            for i in range(40)
        ]
        balanced = balanced_accuracy_score(labels, predicted)
        assert score == pytest.approx(
            np.mean(predicted == labels) if scoring == "accuracy" else balanced
        )
    assert model.best_score_ == results["mean_test_score"].max()
    best = KNeighborsClassifier(**model.best_params_).fit(rows, labels)
    assert_array_equal(model.predict_proba(QUERIES[:, :2]), best.predict_proba(QUERIES[:, :2]))


@pytest.mark.reference
def test_fashion_mnist_reaches_the_published_accuracy():
    X_train, y_train, X_test, y_test = fashion_mnist()
    model = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X_train, y_train)
    accuracy = model.score(X_test, y_test)
    print(f"Fashion-MNIST, 5 neighbours: {accuracy:.4f}")
    # Xiao, Rasul and Vollgraf (2017), table 3.
    assert accuracy == pytest.approx(0.849, abs=0.005)
