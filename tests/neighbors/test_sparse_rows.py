"""Sparse rows give the bits of dense rows, which test_exactness.py holds to brute force."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import neighbors as theirs

from brisklearn import _core, export
from brisklearn._numeric import indexes
from brisklearn.metrics import pairwise_distances, silhouette_samples, silhouette_score
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsClassifierCV, NearestNeighbors
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sparse_forms import sparse_forms
from sparse_rows import KINDS, words

X, Q = words(), words(40, seed=1)
Y = np.arange(len(X)) % 3
METRICS = {
    **{
        name: {"metric": name}
        for name in ["euclidean", "cosine", "manhattan", "chebyshev", "hamming"]
    },
    "p=3": {"metric": "minkowski", "p": 3},
}
SCALES = {
    "huge": lambda X: X * 1e200,
    "tiny": lambda X: X * 1e-170,
    "subnormal": lambda X: X * 1e-160,
}
ALL_KINDS = KINDS | SCALES


def assert_same(found, expected):
    for ours, dense in zip(found, expected, strict=True):
        assert_array_equal(ours, dense, strict=True)


def assert_same_graph(graph, expected):
    assert_same(*((each.data, each.indices, each.indptr) for each in (graph, expected)))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_distances_and_neighbours_are_those_of_dense_rows(kind, metric):
    rows, queries, options = ALL_KINDS[kind](X[:200]), ALL_KINDS[kind](Q[:12]), METRICS[metric]
    distances = pairwise_distances(queries, rows, **options)
    assert_array_equal(
        pairwise_distances(csr_array(queries), csr_array(rows), **options), distances
    )
    model = NearestNeighbors(**options).fit(csr_array(rows))
    assert isinstance(model._search()._index, indexes.SparseIndex)
    order = np.argsort(distances, axis=1, kind="stable")
    dense = NearestNeighbors(**options).fit(rows)
    for k in (1, 3, 20, 70, 200):
        assert_same(model.kneighbors(csr_array(queries), k), dense.kneighbors(queries, k))
        if metric != "cosine":
            assert_array_equal(model.kneighbors(csr_array(queries), k)[1], order[:, :k])
    radius = np.sort(distances[0])[30]
    assert_same_graph(
        model.radius_neighbors_graph(csr_array(queries), radius, "distance"),
        dense.radius_neighbors_graph(queries, radius, "distance"),
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_either_kind_searches_the_other(metric, monkeypatch):
    monkeypatch.setattr(indexes, "_CELLS_AT_ONCE", 5000)
    dense, sparse = (NearestNeighbors(metric=metric).fit(rows) for rows in (X, csr_array(X)))
    assert_same(sparse.kneighbors(), dense.kneighbors())
    assert_same_graph(sparse.radius_neighbors_graph(), dense.radius_neighbors_graph())
    for model, queries in ((sparse, Q), (dense, csr_array(Q))):
        assert_same(model.kneighbors(queries), dense.kneighbors(Q))
        assert_same_graph(model.radius_neighbors_graph(queries), dense.radius_neighbors_graph(Q))
    for form in sparse_forms(X).values():
        assert_same(NearestNeighbors(metric=metric).fit(form).kneighbors(Q), dense.kneighbors(Q))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_matrices_and_silhouettes(metric):
    rows, full = csr_array(X), np.random.default_rng(0).random((5, X.shape[1]))
    assert_array_equal(pairwise_distances(rows, metric=metric), pairwise_distances(X, None, metric))
    assert_array_equal(pairwise_distances(rows, full, metric), pairwise_distances(X, full, metric))
    assert_array_equal(pairwise_distances(full, rows, metric), pairwise_distances(full, X, metric))
    for first in (0, 10):
        for labels in (Y[first:], np.arange(first, len(X)) // 4):
            assert_array_equal(
                silhouette_samples(rows[first:], labels, metric=metric),
                silhouette_samples(X[first:], labels, metric=metric),
            )


def test_silhouette_of_sparse_distances():
    distances = pairwise_distances(X)
    distances[distances > 1.01] = 0
    options = {"metric": "precomputed", "sample_size": 100, "random_state": 0}
    expected = silhouette_score(distances, Y, **options)
    assert silhouette_score(csr_array(distances), Y, **options) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_without_any_entry(metric):
    zeros = np.zeros((6, 50))
    dense, sparse = (NearestNeighbors(metric=metric).fit(Z) for Z in (zeros, csr_array(zeros)))
    assert_same(sparse.kneighbors(), dense.kneighbors())


def test_a_narrow_one_hot_table_is_searched_as_a_dense_one():
    table = np.hstack([np.eye(3)[np.arange(100) // 3**i % 3] for i in range(4)])
    model = NearestNeighbors().fit(csr_array(table))
    assert isinstance(model._search()._index, indexes.DenseIndex)
    assert_same(model.kneighbors(), NearestNeighbors().fit(table).kneighbors())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_memory_does_not_follow_the_columns(metric):
    narrow = csr_array(X)
    # Each column keeps its partial sum.
    columns = narrow.indices % 8 + narrow.indices // 8 * 2**25
    wide = csr_array((narrow.data, columns, narrow.indptr), (len(X), 2**31 - 8))
    found, expected = (NearestNeighbors(metric=metric).fit(Z).kneighbors(Z) for Z in (wide, X))
    assert_same([each[:9] for each in found], [each[:9] for each in expected])


@pytest.mark.parametrize("groups", [None, np.arange(len(X)) // 7], ids=["rows", "groups"])
def test_leave_one_out(groups):
    dense, sparse = (
        KNeighborsClassifierCV(metric="cosine").fit(rows, Y, groups=groups).cv_results_
        for rows in (X, csr_array(X))
    )
    assert_array_equal(sparse["mean_test_score"], dense["mean_test_score"])


def test_a_sparse_graph_of_distances_keeps_its_zeros():
    graph = NearestNeighbors().fit(X).kneighbors_graph(X, 9, "distance")
    on_graph, on_rows = NearestNeighbors(metric="precomputed").fit(graph), NearestNeighbors().fit(X)
    assert_same(on_graph.kneighbors(), on_rows.kneighbors())
    assert_same(on_graph.kneighbors(graph.tocsc()), on_rows.kneighbors(X))
    assert_same_graph(
        on_graph.radius_neighbors_graph(graph, 0.01), on_rows.radius_neighbors_graph(X, 0.01)
    )
    with pytest.raises(ValueError, match="stores only 9"):
        on_graph.kneighbors(graph, 10)


def test_the_model_keeps_its_own_rows():
    rows = csr_array(X)
    model = KNeighborsClassifier().fit(rows, Y)
    expected = model.predict_proba(Q)
    rows.data[:], rows.indices[:] = 1, 0
    assert_array_equal(model.predict_proba(Q), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(Q), expected)


@pytest.mark.filterwarnings("ignore:.*rows tie")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
def test_export(metric):
    rows = csr_array(X)
    if metric == "precomputed":
        rows = theirs.NearestNeighbors().fit(X).kneighbors_graph(X, 9, "distance")
    model = NearestNeighbors(metric=metric).fit(rows)
    found = export.to_sklearn(model).kneighbors(rows)[0]
    assert_allclose(found, model.kneighbors(rows)[0], atol=1e-7)


def test_export_names_a_metric_that_takes_no_sparse_rows():
    with pytest.raises((TypeError, ValueError), match="chebyshev"):
        export.to_sklearn(NearestNeighbors(metric="chebyshev").fit(csr_array(X)))


@pytest.mark.parametrize(
    "model",
    [LabelSpreading(), LabelSpreading("rbf"), SelfTrainingClassifier(KNeighborsClassifier())],
    ids=["graph", "rbf", "self-training"],
)
def test_semi_supervised(model):
    y = np.where(np.arange(len(X)) % 2, Y, -1)
    expected = model.fit(X, y).predict_proba(Q)
    assert_array_equal(model.fit(csr_array(X), y).predict_proba(csr_array(Q)), expected)


def test_the_core_refuses_what_it_cannot_measure():
    index = _core.SparseIndex(csr_array(X), "euclidean", 2)
    for queries in (Q.copy(), csr_array(Q[:, 1:])):
        with pytest.raises(ValueError, match="wrong shape"):
            index.nearest(queries, 1, 1, None)
    with pytest.raises(ValueError, match="two dense or two sparse"):
        _core.pairwise_distances(X.copy(), csr_array(X), "euclidean", 2, 1)
