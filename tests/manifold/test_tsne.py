from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import _t_sne as theirs

from brisklearn import _core
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.export import to_sklearn
from brisklearn.manifold import TSNE, trustworthiness
from brisklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from reference_data import reference_file

METHODS = ["barnes_hut", "exact"]


def blobs(n=150, seed=0):
    """Multiples of 1/1024, which an offset leaves exact."""
    labels = np.arange(n) % 5
    rows = 6 * np.eye(5, 8)[labels] + np.random.default_rng(seed).normal(size=(n, 8))
    return np.round(rows * 1024) / 1024, labels


X, LABELS = blobs()


def short(**settings):
    return TSNE(**{"perplexity": 10, "max_iter": 400, "random_state": 0} | settings)


def accuracy(places, labels, new_places=None, new_labels=None):
    model = KNeighborsClassifier(3).fit(places, labels)
    return model.score(*((places, labels) if new_places is None else (new_places, new_labels)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_clusters_come_apart(simd_level, n_components, method):
    places = short(n_components=n_components, method=method).fit_transform(X)
    assert (places.shape, places.dtype) == ((150, n_components), np.float32)
    assert accuracy(places, LABELS) > 0.98
    assert trustworthiness(X, places) > 0.94


@pytest.mark.parametrize("n_components", [1, 2, 3, 4])
def test_the_divergence_is_scikit_learns(n_components):
    model = short(n_components=n_components, method="exact").fit(X)
    joint = theirs._joint_probabilities(squareform(pdist(X, "sqeuclidean")), 10, 0)
    places, freedom = model.embedding_.astype(float).ravel(), max(n_components - 1, 1)
    expected = theirs._kl_divergence(places, joint, freedom, len(X), n_components)[0]
    assert model.kl_divergence_ == pytest.approx(expected, rel=1e-4)


def test_the_divergence_of_neighbours_is_scikit_learns():
    model = short().fit(X)
    graph = NearestNeighbors(n_neighbors=31).fit(X).kneighbors_graph(mode="distance").power(2)
    joint = squareform(theirs._joint_probabilities_nn(graph, 10, 0).toarray())
    expected = theirs._kl_divergence(model.embedding_.astype(float).ravel(), joint, 1, len(X), 2)[0]
    assert model.kl_divergence_ == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("settings", "last"),
    [
        ({"max_iter": 250}, 249),
        ({"max_iter": 333}, 332),
        ({"min_grad_norm": 1e9}, 99),
        ({"learning_rate": 1e-30, "min_grad_norm": 0, "n_iter_without_progress": 60}, 399),
    ],
)
def test_stopping(settings, last):
    start = np.resize([[-1.0, 1], [1, -1], [-2, -1], [2, 1], [0, 0]], (150, 2))
    model = short(**{"max_iter": 2000, "angle": 0, "init": start} | settings).fit(X)
    assert model.n_iter_ == last
    assert 0 < model.kl_divergence_ < 10


def test_the_automatic_learning_rate():
    assert short().fit(X).learning_rate_ == 50
    assert short(early_exaggeration=1, max_iter=250).fit(blobs(400)[0]).learning_rate_ == 100


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("method", METHODS)
def test_offsets_and_scales_change_nothing(method, form):
    new = blobs(20, seed=1)[0]
    model = short(method=method).fit(X)
    changes = [lambda rows, scale=scale: rows * scale for scale in (1e-9, 1e150, 1e-250, 1e300)]
    changes += [lambda rows: rows + 1.7e9, lambda rows: np.insert(rows, 8, 1e300, axis=1)]
    for change in changes:
        changed = short(method=method).fit(form(change(X)))
        np.testing.assert_array_equal(changed.embedding_, model.embedding_)
        np.testing.assert_array_equal(changed.transform(form(change(new))), model.transform(new))


def test_one_far_row_spoils_nothing():
    rows = np.vstack([X, np.full(8, 1e30)])
    assert accuracy(short().fit_transform(rows)[:-1], LABELS) > 0.98


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
@pytest.mark.parametrize("method", METHODS)
def test_identical_rows_share_the_place_that_one_of_them_would_have(method, metric):
    rows = X.copy()
    rows[0] = 0
    picks = np.concatenate([np.arange(150), np.zeros(300, int), np.arange(50)])
    repeated = rows[picks]
    repeated[200] = -0.0
    if metric == "precomputed":
        rows, repeated = cdist(rows, rows), cdist(repeated, repeated)
    model = short(method=method, metric=metric, init="random")
    expected = model.fit_transform(rows)[picks]
    np.testing.assert_array_equal(model.fit_transform(repeated), expected)
    np.testing.assert_array_equal(model.transform(repeated), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_distinct", [1, 2, 3, 12])
def test_few_distinct_rows(n_distinct, form):
    groups = np.arange(600) % n_distinct
    rows = np.column_stack([groups**1.2, np.zeros(600)])
    model = TSNE().fit(form(rows))
    places = model.embedding_
    np.testing.assert_array_equal(places, places[groups])
    assert len(np.unique(places, axis=0)) == n_distinct
    assert np.isfinite(model.transform([[0.3, 5]])).all()
    if n_distinct == 12:
        assert trustworthiness(rows[:12], places[:12], n_neighbors=2) > 0.9


def test_a_map_that_exaggeration_shrinks_comes_back():
    noise = np.random.default_rng(0).normal(size=(300, 40))
    places = TSNE(perplexity=60, learning_rate=8, min_grad_norm=0).fit_transform(noise)
    assert len(np.unique(places, axis=0)) == 300
    assert places.std(axis=0).min() > 0.5


def test_only_a_random_start_depends_on_the_seed():
    for init, is_same in (("pca", True), ("random", False)):
        first, second = (short(init=init, random_state=seed).fit_transform(X) for seed in (1, 2))
        assert np.array_equal(first, second) == is_same


def test_a_given_start_is_followed():
    start = np.column_stack([-LABELS, X[:, 7] / 100]) * 20.0
    places = short(init=start, early_exaggeration=1).fit_transform(X)
    assert (np.diff([places[label == LABELS, 0].mean() for label in range(5)]) < 0).all()


@pytest.mark.parametrize(
    ("metric", "options"), [("cityblock", {}), ("cosine", {}), ("minkowski", {"p": 3})]
)
def test_a_metric_gives_the_map_of_its_distances(metric, options):
    new = blobs(20, seed=1)[0]
    model = short(metric=metric, metric_params=options, init="random").fit(X)
    to_old, to_new = (cdist(rows, X, metric, **options) for rows in (X, new))
    for form in (np.array, lambda d: sparse.csr_array(d * (d <= np.sort(d)[:, [35]]))):
        given = short(metric="precomputed", init="random").fit(form(to_old))
        np.testing.assert_array_equal(given.embedding_, model.embedding_)
        np.testing.assert_array_equal(given.transform(form(to_new)), model.transform(new))


def test_a_stored_zero_of_a_graph_joins_two_rows():
    picks = np.concatenate([np.arange(150), np.zeros(60, int), np.arange(20)])
    search = NearestNeighbors(n_neighbors=32).fit(X[picks])
    graph = search.kneighbors_graph(X[picks], mode="distance")
    model = short(metric="precomputed", init="random").fit(graph)
    np.testing.assert_array_equal(model.embedding_, model.embedding_[picks])
    np.testing.assert_array_equal(model.transform(graph), model.embedding_)
    assert accuracy(model.embedding_[:150], LABELS) > 0.97


@pytest.mark.parametrize(
    ("n_components", "method"), [(1, METHODS[0]), (2, METHODS[0]), (3, METHODS[0]), (4, "exact")]
)
def test_new_rows_go_to_their_clusters_whatever_their_batch(n_components, method):
    new, labels = blobs(60, seed=1)
    model = short(n_components=n_components, method=method).fit(X)
    places = model.transform(new)
    assert accuracy(model.embedding_, LABELS, places, labels) > 0.96
    assert cdist(places, model.embedding_).min() > 0
    np.testing.assert_array_equal(model.transform(new[::-1])[::-1], places)
    np.testing.assert_array_equal(np.vstack([model.transform([row]) for row in new]), places)
    np.testing.assert_array_equal(model.transform(X), model.embedding_)


def test_a_row_beside_a_training_row_lands_beside_it():
    model = short().fit(X)
    assert np.median(np.hypot(*(model.transform(X + 1e-6) - model.embedding_).T)) < 0.3


def test_the_model_keeps_its_own_rows_and_places():
    rows = X.copy()
    model = short()
    places = model.fit_transform(rows)
    expected = places.copy()
    rows[:], places[:] = 0, 0
    np.testing.assert_array_equal(model.transform(X), expected)


@pytest.mark.parametrize("places", [np.full((150, 2), np.nan), np.zeros((3, 2)), np.zeros((0, 2))])
def test_a_damaged_map_is_refused(places):
    model = short().fit(X)
    model._places = places.astype(np.float32)
    with pytest.raises((ValueError, IndexError)):
        model.transform(X + 0.5)


@pytest.mark.parametrize(
    ("settings", "rows", "error", "message"),
    [
        ({"perplexity": 150}, X, ValueError, r"perplexity \(150.0\) must be less than n_samples"),
        ({"n_components": 4}, X, ValueError, "method='exact'"),
        ({"max_iter": 100}, X, ValueError, "max_iter"),
        ({"metric": "precomputed"}, cdist(X, X), ValueError, "init='random'"),
        ({"metric": "precomputed", "init": "random"}, X, ValueError, "square"),
        ({"metric": "precomputed", "init": "random"}, -cdist(X, X), ValueError, "Negative"),
        ({"metric": "precomputed", "init": "random"}, sparse.eye_array(50), ValueError, "only 0"),
        ({"metric": "jaccard"}, X, UnsupportedParameterError, "jaccard"),
        ({"init": X}, X, ValueError, r"init must have the shape.*\(150, 2\)"),
        ({"init": np.ones((150, 2))}, X, ValueError, "one place"),
        ({"learning_rate": 1e30}, X, ValueError, "Lower learning_rate"),
        ({"method": "exact"}, np.arange(1e6)[:, None], MemoryError, "barnes_hut"),
    ],
)
def test_what_is_refused(settings, rows, error, message):
    with pytest.raises(error, match=message):
        short(**settings).fit(rows)


def test_conversion_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="has no transform"):
        to_sklearn(short().fit(X))


@pytest.mark.reference
def test_digits_are_mapped_as_faithfully_as_by_scikit_learn():
    pixels = pd.read_csv(reference_file("mnist-5k.csv.gz"), header=None).to_numpy(float)[:, :-1]
    model = TSNE().fit(pixels)
    # scikit-learn 1.9.1's TSNE(random_state=0) on these rows: five neighbours, and its divergence.
    assert trustworthiness(pixels, model.embedding_) == pytest.approx(0.99005, abs=0.003)
    assert model.kl_divergence_ == pytest.approx(1.4686, abs=0.03)
    assert model.n_iter_ == 999


@pytest.mark.reference
def test_three_components_are_as_faithful_as_with_scikit_learns_forces(monkeypatch):
    pixels = pd.read_csv(reference_file("mnist-5k.csv.gz"), header=None).to_numpy(float)[:, :-1]
    model = TSNE(3).fit(pixels)
    monkeypatch.setattr(_core, "MapDescent", partial(_core.MapDescent, is_steep=True))
    steep = TSNE(3).fit(pixels)
    ours, theirs = (trustworthiness(pixels, each.embedding_) for each in (model, steep))
    assert ours > theirs - 0.003
    assert model.kl_divergence_ < steep.kl_divergence_ - 0.1
